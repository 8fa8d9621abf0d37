"""What the protocol needs to know about any estimator, without importing its library."""

import random
import re
from collections.abc import Iterator, Mapping
from inspect import isroutine, signature
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

_SEED_NAMES = ("random_state", "random_seed", "seed")


def is_a(estimator: Any, *names: str) -> bool:
    """`isinstance`, for classes named like "xgboost.XGBClassifier"."""
    return any(
        f"{cls.__module__.partition('.')[0]}.{cls.__name__}" in names
        for cls in type(estimator).__mro__
    )


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def final_step(estimator: Any) -> Any:
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[-1][1]
    return estimator


def estimators_in(value: Any) -> Iterator[Any]:
    """Every estimator in an estimator or a grid, however deeply nested."""
    if is_estimator(value):
        yield value
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from estimators_in(item)


def reproducible(value: Any, seed: int) -> Any:
    """A copy of an estimator or a grid, seeded and on one thread wherever that was left open."""
    value = clone(value, safe=False)
    for estimator in estimators_in(value):
        parameters = estimator.get_params(deep=False)
        seeds = [name for name in _SEED_NAMES if name in parameters]
        if seeds and all(parameters[name] is None for name in seeds):
            estimator.set_params(**{seeds[0]: seed})
        if "n_jobs" in parameters and _leaves_threads_open(estimator, parameters["n_jobs"]):
            estimator.set_params(n_jobs=1)
    return value


def seed_globals(seed: int) -> None:
    """For models that draw from the global generators."""
    np.random.seed(seed)
    random.seed(seed)


def _leaves_threads_open(estimator: Any, n_jobs: Any) -> bool:
    if n_jobs is not None:
        return n_jobs == _defaults(type(estimator)).get("n_jobs")
    # None is one thread in scikit-learn, where some estimators warn if n_jobs is set.
    bases = (cls for cls in type(estimator).__mro__ if cls.__module__.startswith("sklearn."))
    return not any("n_jobs" in _defaults(cls) for cls in bases)


def plain(value: Any) -> Any:
    """A parameter's value as JSON data: itself where possible, or else text without addresses."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if np.isfinite(value) else repr(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return in_words(value)


def in_words(value: Any) -> str:
    """One line that reads like the code which builds the value, and is the same in every run."""
    if is_estimator(value) and not is_a(value, "hugiml.ForeignEstimator"):
        defaults = _defaults(type(value))
        changed = (
            f"{name}={in_words(setting)}"
            for name, setting in value.get_params(deep=False).items()
            if name not in defaults or repr(setting) != repr(defaults[name])
        )
        return f"{type(value).__name__}({', '.join(changed)})"
    if type(value) in (list, tuple):
        items = ", ".join(map(in_words, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(in_words, value)))}}}"
    if isinstance(value, type) or isroutine(value):
        return value.__name__
    return re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))


def _defaults(cls: type) -> dict[str, Any]:
    # XGBoost's classes pass most of their arguments on to a base class.
    constructors = [
        vars(base)["__init__"] for base in cls.__mro__[-2::-1] if "__init__" in vars(base)
    ]
    return {k: p.default for init in constructors for k, p in signature(init).parameters.items()}
