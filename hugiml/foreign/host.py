"""A factory in another environment, and stand-ins for the objects that it makes there."""

import os
import subprocess
import weakref
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from multiprocessing import Pipe
from pathlib import Path
from types import NoneType
from typing import TypeVar

import numpy as np

from hugiml.errors import InputError
from hugiml.foreign import guest
from hugiml.threads import ONE_THREAD

T = TypeVar("T")


class ForeignError(RuntimeError):
    """The code in the other environment failed; the message has its traceback."""


@dataclass(frozen=True)
class Foreign:
    """Make one with `find`. Calling it calls the factory."""

    python: str
    place: str  # a module, or the name of a file
    name: str
    source: str | None  # a file's text, which a remote worker would not have
    versions: dict[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def find(cls, python: str | os.PathLike[str], target: object) -> "Foreign":
        """`target` is "module:name" or "file.py:name"."""
        place, _, name = target.rpartition(":") if isinstance(target, str) else ("", "", "")
        if not (place and name):
            raise InputError(f"with python=, write 'module:name' or 'file.py:name': {target!r}")
        # Not resolved: a virtual environment's interpreter is a link to the one it was made from.
        program = Path(python).expanduser().absolute()
        program = program / "bin" / "python" if program.is_dir() else program
        try:
            source = Path(place).read_text("utf-8") if place.endswith(".py") else None
            found = cls(str(program), Path(place).name, name, source)
            return replace(found, versions=found.process().ask(dict, "environment"))
        except (OSError, ForeignError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"cannot load {target} with {program}: {cause}") from None

    def __repr__(self) -> str:
        return f"{self.place}:{self.name} under another Python"

    def __call__(self, *args: object, **kwargs: object) -> "StandIn":
        return StandIn(self.process(), args, kwargs)

    def keywords(self) -> list[str]:
        """The names of the factory's arguments."""
        return self.process().ask(list, "keywords", None)

    def process(self) -> "_Process":
        """Kept, since its imports take seconds. A fork must not share its parent's."""
        key = os.getpid(), self
        if key not in _processes or _processes[key].has_ended:
            _processes[key] = _Process(self)
        return _processes[key]


class StandIn:
    def __init__(
        self, process: "_Process", args: tuple[object, ...], kwargs: dict[str, object]
    ) -> None:
        self._process, self._key = process, next(process.keys)
        process.ask(NoneType, "make", self._key, args, kwargs)
        weakref.finalize(self, process.forgotten.append, self._key)

    def __getattr__(self, name: str) -> object:
        """The other object's methods that predict, and its `classes_` and `pipeline_`."""
        known = (*guest.METHODS, "classes_", "pipeline_")
        if name not in known or not self._process.ask(bool, "has", self._key, name):
            raise AttributeError(name)
        return partial(self.respond, name) if name in guest.METHODS else self.attribute(name)

    def fit(self, X: object, y: object, **keywords: object) -> None:
        self._process.ask(NoneType, "fit", self._key, X, y, keywords)

    def fit_keywords(self) -> list[str]:
        return self._process.ask(list, "keywords", self._key)

    def respond(self, method: str, X: object) -> np.ndarray:
        return self._process.ask(np.ndarray, "respond", self._key, method, X)

    def attribute(self, name: str) -> object:
        """None where the object has no such attribute."""
        return self._process.ask(object, "attribute", self._key, name)


class _Process:
    """It ends when its channel closes, so at the latest with this process."""

    def __init__(self, foreign: Foreign) -> None:
        self.keys = count()
        self.forgotten: list[int] = []
        self._channel, theirs = Pipe()
        with theirs:
            # -I keeps our own import path, and this folder, out of the other environment.
            self._program = subprocess.Popen(
                [foreign.python, "-I", guest.__file__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD,
            )
        self.ask(NoneType, "load", foreign.place, foreign.name, foreign.source)

    @property
    def has_ended(self) -> bool:
        return self._program.poll() is not None

    def ask(self, answer: type[T], request: str, *arguments: object) -> T:
        """Call the guest's method `request`, which gives a value of the type `answer`."""
        forgotten = [self.forgotten.pop() for _ in range(len(self.forgotten))]
        try:
            guest.send(self._channel, (request, arguments, forgotten))
            value, error = self._channel.recv()
        except (EOFError, ConnectionError):
            hint = "; it needs numpy and pandas" if request == "load" else ""
            status = self._program.wait()
            raise ForeignError(f"the other Python ended with status {status}{hint}") from None
        if error:
            raise ForeignError(error)
        assert isinstance(value, answer)
        return value


_processes: dict[tuple[int, Foreign], _Process] = {}
