"""What each parameter of the estimators may be."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real

import numpy as np

from hugiml.classifier.training import LINKS
from hugiml.errors import InputError


def check_parameters(parameters: Mapping[str, object]) -> None:
    """Refuse the first value that breaks its rule."""
    for name, value in parameters.items():
        if name in _RULES and not _RULES[name][1](value):
            raise InputError(f"{name} must be {_RULES[name][0]}, not {value!r}")


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0


def _one_of(*names: str) -> tuple[str, Callable[[object], bool]]:
    return " or ".join(map(repr, names)), lambda v: isinstance(v, str) and v in names


_POSITIVE = "a positive number", lambda v: isinstance(v, Real) and 0 < float(v) < np.inf
_FLAG = "True or False", lambda v: isinstance(v, bool | np.bool_)
_RULES: dict[str, tuple[str, Callable[[object], bool]]] = {
    "method": _one_of("stepwise", "published"),
    "loss": _one_of(*(name for name, link in LINKS.items() if link != "logit")),
    "penalty": _POSITIVE,
    "ridge": _POSITIVE,
    "max_length": ("None or a positive integer", lambda v: v is None or _is_count(v)),
    "max_units": ("a positive integer", _is_count),
    "patterns_only": _FLAG,
    "counting": _FLAG,
    "frequency_weights": _FLAG,
    "top_k": ("a positive integer", _is_count),
    "min_gain": ("a number, at least 0", lambda v: isinstance(v, Real) and float(v) >= 0),
    "class_weight": (
        "None, 'balanced' or a dict",
        lambda v: v is None or isinstance(v, dict) or (isinstance(v, str) and v == "balanced"),
    ),
    "n_jobs": (
        "None or an integer other than 0",
        lambda v: v is None or (type(v) is int and v != 0),
    ),
}
