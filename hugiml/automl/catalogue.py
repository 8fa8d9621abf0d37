"""The built-in systems."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from hugiml.automl.system import System
from hugiml.columns import TASKS


class _BuiltInSystem(NamedTuple):
    module: str
    factory: str
    libraries: tuple[str, ...] = ()
    reads_text: bool = False
    tasks: tuple[str, ...] = TASKS
    budget_share: float = 1.0  # roughly


_SEARCH_LIBRARIES = ("flaml", "lightgbm", "xgboost")
_CATALOGUE = {
    "kgpip": _BuiltInSystem("kgpip", "kgpip", _SEARCH_LIBRARIES, reads_text=True),
    "flaml": _BuiltInSystem("flaml", "Flaml", _SEARCH_LIBRARIES),
    "random-forest": _BuiltInSystem("floors", "DefaultForest", budget_share=0.05),
    "constant": _BuiltInSystem("floors", "constant", reads_text=True, budget_share=0.001),
    "hugiml": _BuiltInSystem("hugiml", "hugiml", budget_share=0.05),
}

SYSTEM_IDS = tuple(_CATALOGUE)
DEFAULT_SYSTEM_IDS = ("kgpip", "flaml", "random-forest", "constant")


def catalogue_system(name: str) -> System:
    entry = _CATALOGUE[name]
    factory = getattr(import_module(f"{__package__}.systems.{entry.module}"), entry.factory)
    return System(name, factory, reads_text=entry.reads_text, tasks=entry.tasks)


def _foreign(name: str, factory: str, reads_text: bool, python: str) -> System:
    adapter = Path(__file__).parent / "systems" / factory
    return System(name, str(adapter), reads_text=reads_text, python=python)


# Those that run in environments of their own, each built from the path of its Python.
FOREIGN_SYSTEMS = {
    "autogluon": partial(_foreign, "autogluon", "autogluon.py:AutoGluon", True),
    "auto-sklearn": partial(_foreign, "auto-sklearn", "auto_sklearn.py:AutoSklearn", False),
    "volcanoml": partial(_foreign, "volcanoml", "volcanoml.py:VolcanoML", False),
}


def libraries_behind(factory: object) -> tuple[str, ...]:
    """What a built-in system's factory loads, under any name and with any arguments."""
    module = getattr(getattr(factory, "func", factory), "__module__", "")
    ours = {f"{__package__}.systems.{entry.module}": entry for entry in _CATALOGUE.values()}
    return ours[module].libraries if module in ours else ()


def missing_library(name: str) -> str | None:
    """A library that the system needs and that is not installed."""
    libraries = _CATALOGUE[name].libraries if name in _CATALOGUE else ()
    return next((library for library in libraries if find_spec(library) is None), None)


def budget_share(name: str) -> float:
    """How much of its budget the system will use, by which the longest cases start first."""
    return _CATALOGUE[name].budget_share if name in _CATALOGUE else 1.0
