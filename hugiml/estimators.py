"""What the protocol needs to know about any estimator, without importing its library."""

import random
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from inspect import Parameter, isroutine, signature
from operator import attrgetter
from typing import Protocol, Self, TypeGuard, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from hugiml.json_data import Json

K = TypeVar("K")
T = TypeVar("T")

_ANY_THREADS = (None, -1, -2)  # as values of n_jobs; the last is EBM's default
_SEED_NAMES = ("random_state", "random_seed", "seed")
# The function that seeds each framework's global generator. TensorFlow's Keras loads `keras`.
_FRAMEWORK_SEEDS = {
    "torch": "manual_seed",
    "keras.utils": "set_random_seed",
    "tensorflow": "random.set_seed",
}
# CatBoost's own defaults take every core, write a folder and print each round. Each of ours
# applies unless the user has set one of the parameters beside it.
_CATBOOST_DEFAULTS = {
    "thread_count": (1, ()),
    "allow_writing_files": (False, ("train_dir", "save_snapshot")),
    "verbose": (False, ("silent", "logging_level", "verbose_eval")),
}


class Estimator(Protocol):
    """What scikit-learn asks of a model or a transformer. All else is looked up by name."""

    def get_params(self, deep: bool = ...) -> dict[str, object]: ...

    def set_params(self, **parameters: object) -> Self: ...

    def fit(self, X: object, y: object, *args: object, **kwargs: object) -> object: ...


def is_a(estimator: object, *names: str) -> bool:
    """`isinstance`, for classes named like "xgboost.XGBClassifier"."""
    return any(
        f"{cls.__module__.partition('.')[0]}.{cls.__name__}" in names
        for cls in type(estimator).__mro__
    )


def is_estimator(value: object) -> TypeGuard[Estimator]:
    return hasattr(value, "get_params") and not isinstance(value, type)


def final_step(estimator: T) -> T:
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[-1][1]
    return estimator


def takes_argument(estimator: object, name: str) -> bool:
    """Whether `fit` names it, or hands its further keywords to a base class's `fit` that does."""
    for cls in type(estimator).__mro__:
        if isroutine(fit := vars(cls).get("fit")):
            parameters = signature(fit).parameters
            if name in parameters:
                return True
            if all(p.kind is not Parameter.VAR_KEYWORD for p in parameters.values()):
                return False
    return False


def estimators_in(value: object) -> Iterator[Estimator]:
    """Every estimator in an estimator or a grid, however deeply nested."""
    if is_estimator(value):
        yield value
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from estimators_in(item)


def configured(estimator: T, parameters: Mapping[str, object]) -> T:
    """A fresh copy with a candidate's parameters, made as `GridSearchCV` makes it.

    Copy the result with `deepcopy`: `clone` would lose what `get_params` does not list.
    """
    copy = clone(estimator)
    copy.set_params(**clone(dict(parameters), safe=False))
    return copy


def reproducible(value: T, seed: int) -> T:
    """A copy of an estimator or a grid, seeded and on one thread wherever that was left open."""
    value = clone(value, safe=False)
    for estimator in estimators_in(value):
        parameters = estimator.get_params(deep=False)
        if is_a(estimator, "catboost.CatBoost"):  # which lists only the parameters that were set
            parameters = {"random_seed": None} | parameters
            for name, (default, others) in _CATBOOST_DEFAULTS.items():
                if parameters.keys().isdisjoint((name, *others)):
                    estimator.set_params(**{name: default})
        seeds = [name for name in _SEED_NAMES if name in parameters]
        if seeds and all(parameters[name] is None for name in seeds):
            estimator.set_params(**{seeds[0]: seed})
        if "n_jobs" in parameters and _leaves_threads_open(estimator, parameters["n_jobs"]):
            estimator.set_params(n_jobs=1)
    return value


def with_threads(estimator: T, threads: int) -> T:
    """A copy whose last step has this many threads, unless the user has set a number."""
    estimator = clone(estimator, safe=False)
    if is_estimator(last := final_step(estimator)):
        parameters = last.get_params(deep=False)
        if is_a(last, "catboost.CatBoost"):
            last.set_params(thread_count=parameters.get("thread_count", threads))
        elif "n_jobs" in parameters and parameters["n_jobs"] in _ANY_THREADS:
            last.set_params(n_jobs=threads)
    return estimator


def loaded_frameworks() -> list[str]:
    """The imported frameworks that have a global generator of their own."""
    return [name for name in _FRAMEWORK_SEEDS if sys.modules.get(name)]


def seed_globals(seed: int) -> None:
    """For models that draw from the global generators, of NumPy, Python or a framework."""
    for name in loaded_frameworks():
        attrgetter(_FRAMEWORK_SEEDS[name])(sys.modules[name])(seed)
    np.random.seed(seed)
    random.seed(seed)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators, and afterwards restore those that can be read."""
    with ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(random.setstate, random.getstate())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        seed_globals(seed)
        yield


def _leaves_threads_open(estimator: Estimator, n_jobs: object) -> bool:
    if n_jobs is not None:
        return n_jobs == constructor_defaults(type(estimator)).get("n_jobs")
    # None is one thread in scikit-learn, where some estimators warn if n_jobs is set.
    bases = (cls for cls in type(estimator).__mro__ if cls.__module__.startswith("sklearn."))
    return not any("n_jobs" in constructor_defaults(cls) for cls in bases)


def as_json(value: object) -> Json:
    """A parameter's value as JSON data: itself where possible, or else text without addresses."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if np.isfinite(value) else repr(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return as_json_object(value)
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return in_words(value)


def as_json_object(values: Mapping[K, object]) -> dict[str, Json]:
    return {str(key): as_json(value) for key, value in values.items()}


def in_words(value: object) -> str:
    """One line that reads like the code which builds the value, and is the same in every run."""
    if is_estimator(value) and not is_a(value, "hugiml.ForeignEstimator"):
        defaults = constructor_defaults(type(value))
        changed = (
            f"{name}={in_words(setting)}"
            for name, setting in value.get_params(deep=False).items()
            if name not in defaults or repr(setting) != repr(defaults[name])
        )
        return f"{type(value).__name__}({', '.join(changed)})"
    if isinstance(value, np.number):
        return repr(value.item())
    if is_a(value, "scipy.rv_frozen"):
        return _distribution_in_words(value)
    if isinstance(value, list | tuple) and type(value) in (list, tuple):
        items = ", ".join(map(in_words, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(in_words, value)))}}}"
    if isinstance(value, type) or isroutine(value):
        return value.__name__
    return re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))


def _distribution_in_words(distribution: object) -> str:
    name, values, named = attrgetter("dist.name", "args", "kwds")(distribution)
    if name in ("uniform", "loguniform", "reciprocal", "randint"):  # whose arguments mislead
        low, high = attrgetter("support")(distribution)()
        return f"{name}({low:.10g} to {high:.10g})"
    arguments = [*map(str, values), *(f"{key}={value}" for key, value in named.items())]
    return f"{name}({', '.join(arguments)})"


def constructor_defaults(cls: type) -> dict[str, object]:
    """Every named argument of the class's constructors, with its default."""
    # XGBoost's classes pass most of their arguments on to a base class.
    constructors = [
        vars(base)["__init__"] for base in cls.__mro__[-2::-1] if "__init__" in vars(base)
    ]
    return {k: p.default for init in constructors for k, p in signature(init).parameters.items()}
