"""Process-wide settings, which a model must find on a worker as they are in the user's process.

Its warnings go the other way, so that the user sees them wherever it ran.
"""

import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple, Self

from hugiml.threads import ONE_THREAD

_MOST_WARNINGS = 50  # of one call
_PANDAS_OPTIONS = ("compute.", "future.", "mode.")  # the others only change what is displayed
# The first changes with every test, and a sandbox sets the others for itself.
_UNSHARED = ("PYTEST_CURRENT_TEST", "LOKY_MAX_CPU_COUNT", "TMPDIR", *ONE_THREAD)

Configuration = dict[str, object]


class _Category(NamedTuple):
    """A class of warnings by name, since the other process may not have imported its module."""

    module: str
    name: str

    def find(self) -> type[Warning] | None:
        return getattr(sys.modules.get(self.module), self.name, None)


class RaisedWarning(NamedTuple):
    category: _Category
    message: str
    file: str
    line: int

    def show(self) -> None:
        """It has passed the filters already, so it goes straight to whoever shows warnings."""
        category = self.category.find()
        message = self.message if category else f"{self.category.name}: {self.message}"
        category = category or UserWarning
        warnings.showwarning(message, category, self.file, self.line)


class _Filter(NamedTuple):
    action: str
    message: str
    category: _Category
    module: str
    line: int


@dataclass(frozen=True)
class Ambient:
    libraries: dict[str, Configuration] = field(default_factory=dict)
    filters: tuple[_Filter, ...] | None = None
    environment: dict[str, str | None] = field(default_factory=dict)  # None unsets a variable

    @classmethod
    def here(cls, inherited: Mapping[str, str] | None = None) -> Self:
        """`inherited` is the environment that the workers have, if they took it from here."""
        filters = tuple(
            _Filter(action, _pattern(message), _category(kind), _pattern(module), line)
            for action, message, kind, module, line in warnings.filters
            if isinstance(kind, type)
        )
        names = () if inherited is None else {*inherited, *os.environ}.difference(_UNSHARED)
        changed = {
            name: os.environ.get(name)
            for name in sorted(names)
            if os.environ.get(name) != (inherited or {}).get(name)
        }
        return cls(library_settings(), filters, changed)

    @contextmanager
    def applied(self, raised: dict[RaisedWarning, None]) -> Iterator[None]:
        """Put the settings in force, and gather the distinct warnings into `raised`."""

        def note(message: object, kind: type[Warning], file: str, line: int, *_: object) -> None:
            if len(raised) < _MOST_WARNINGS:
                raised[RaisedWarning(_category(kind), str(message), file, line)] = None

        with ExitStack() as stack:
            stack.enter_context(_environment(self.environment))
            for library, settings in self.libraries.items():
                stack.enter_context(_configured(library, settings))
            stack.enter_context(warnings.catch_warnings())
            warnings.showwarning = note  # type: ignore[assignment]
            if self.filters is not None:
                _set_filters(self.filters)
            yield


def library_settings() -> dict[str, Configuration]:
    """The global configuration of the libraries that have one and that are loaded."""
    settings: dict[str, Configuration] = {"numpy": dict(import_module("numpy").geterr())}
    for library in ("sklearn", "xgboost"):
        if get_config := getattr(sys.modules.get(library), "get_config", None):
            settings[library] = get_config()
    settings["pandas"] = _changed_pandas_options()
    if get_dtype := getattr(sys.modules.get("torch"), "get_default_dtype", None):
        settings["torch"] = {"dtype": str(get_dtype()).removeprefix("torch.")}
    return {library: values for library, values in settings.items() if values}


def shared_settings() -> dict[str, Configuration]:
    """The part of them that is there whatever has been imported, for a case's identity."""
    return {"sklearn": import_module("sklearn").get_config(), "pandas": _changed_pandas_options()}


def _changed_pandas_options() -> Configuration:
    # pandas has no public way to list its options, or to read one without a deprecation warning.
    from pandas._config import config

    changed = {}
    for name, option in config._registered_options.items():
        if name.startswith(_PANDAS_OPTIONS):
            group, key = config._get_root(name)
            if group[key] != option.defval:
                changed[name] = group[key]
    return changed


def _configured(library: str, settings: Configuration) -> AbstractContextManager[object]:
    if library == "numpy":
        return import_module(library).errstate(**settings)
    if library == "pandas":
        pairs = (part for pair in settings.items() for part in pair)
        return import_module(library).option_context(*pairs)
    if library not in sys.modules:  # the recipe has loaded all that it refers to
        return ExitStack()
    if library == "torch":
        torch, stack = sys.modules[library], ExitStack()
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(getattr(torch, str(settings["dtype"])))
        return stack
    return sys.modules[library].config_context(**settings)


@contextmanager
def _environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    def put(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in changes}
    put(changes)
    try:
        yield
    finally:
        put(before)


def _set_filters(filters: tuple[_Filter, ...]) -> None:
    warnings.resetwarnings()
    for action, message, category, module, line in filters:
        if kind := category.find():
            warnings.filterwarnings(action, message, kind, module, line, append=True)  # type: ignore[arg-type]


def _category(kind: type[Warning]) -> _Category:
    return _Category(kind.__module__, kind.__name__)


def _pattern(matcher: re.Pattern[str] | str | None) -> str:
    if isinstance(matcher, str):  # Python's own default filters hold a plain name
        return re.escape(matcher) + r"\Z"
    return matcher.pattern if matcher else ""
