"""The program in the other environment: `python -I guest.py CHANNEL_FD`.

It cannot import hugiml, whose name may be another package's there. It needs numpy and pandas, in
any version, and Python 3.8.
"""

from __future__ import annotations

import hashlib
import importlib
import inspect
import io
import pickle
import platform
import sys
import traceback
from importlib import metadata
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

METHODS = ("predict", "predict_proba", "decision_function")


class _PortablePickler(pickle.Pickler):
    """Arrays and tables go through their public constructors, which all versions share."""

    def reducer_override(self, obj: object) -> tuple:
        if isinstance(obj, pd.DataFrame):
            return pd.DataFrame, (dict(obj.items()),)
        if isinstance(obj, pd.Series):
            values = obj.array if obj.dtype == "category" else obj.to_numpy()
            return pd.Series, (values, None, None, obj.name)
        if isinstance(obj, pd.Categorical):
            return pd.Categorical, (np.asarray(obj), obj.categories.tolist())
        if isinstance(obj, np.generic):
            return type(obj.item()), (obj.item(),)
        if isinstance(obj, np.ndarray) and obj.dtype == object:
            return np.array, (obj.tolist(), "O")
        if isinstance(obj, np.ndarray):
            return np.ndarray, (obj.shape, obj.dtype.str, bytearray(obj.tobytes()))
        return NotImplemented


def send(channel: Connection, message: object) -> None:
    buffer = io.BytesIO()
    _PortablePickler(buffer, protocol=5).dump(message)
    channel.send_bytes(buffer.getbuffer())


class _Guest:
    """Each public method answers one request."""

    def __init__(self) -> None:
        self.objects: dict = {}  # whatever the factory has made, by key

    def load(self, place: str, name: str, source: str | None) -> None:
        if source is None:
            self._module = importlib.import_module(place)
        else:
            self._module = sys.modules["hugiml_guest"] = ModuleType("hugiml_guest")
            exec(compile(source, place, "exec"), vars(self._module))
        self._factory = getattr(self._module, name)

    def environment(self) -> dict[str, str]:
        versions = {found.metadata["Name"]: found.version for found in metadata.distributions()}
        versions["python"] = platform.python_version()
        if file := getattr(self._module, "__file__", None):  # it may be an editable install
            versions[self._module.__name__ + ".py"] = _digest(Path(file))
        return dict(sorted((name, version) for name, version in versions.items() if name))

    def describe(self) -> dict[str, object]:
        """What a scikit-learn estimator can do, and those of its parameters that are plain."""
        estimator = self._factory()
        plain = (type(None), int, float, str)
        parameters = estimator.get_params(deep=False).items()
        return {
            "parameters": {name: value for name, value in parameters if isinstance(value, plain)},
            "methods": [name for name in METHODS if hasattr(estimator, name)],
        }

    def make(self, key: int, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        self.objects[key] = self._factory(*args, **kwargs)

    def keywords(self, key: int | None) -> list[str]:
        """Those of an object's `fit`, or with None those of the factory."""
        function = self._factory if key is None else self.objects[key].fit
        return list(inspect.signature(function).parameters)

    def has(self, key: int, name: str) -> bool:
        return hasattr(self.objects[key], name)

    def fit(self, key: int, X: object, y: object, keywords: dict[str, object]) -> None:
        self.objects[key].fit(X, y, **keywords)

    def respond(self, key: int, method: str, X: object) -> np.ndarray:
        return np.asarray(getattr(self.objects[key], method)(X))

    def attribute(self, key: int, name: str) -> object:
        return _portable(getattr(self.objects[key], name, None))


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:12]


def _portable(value: object) -> object:
    """The host could not load an object of this environment's classes."""
    if isinstance(value, dict):
        return {str(key): _portable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_portable(item) for item in value]
    known = (type(None), int, float, str, np.ndarray, np.generic)
    return value if isinstance(value, known) else repr(value)


def _serve(channel: Connection) -> None:
    guest = _Guest()
    while True:
        try:
            request, arguments, forgotten = channel.recv()
        except EOFError:
            return
        for key in forgotten:
            guest.objects.pop(key, None)
        try:
            send(channel, (getattr(guest, request)(*arguments), None))
        except Exception as error:  # noqa: BLE001 - raised again in the host
            send(channel, (None, f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}"))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
