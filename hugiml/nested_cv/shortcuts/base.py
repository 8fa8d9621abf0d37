"""What every shortcut provides, and the pieces that several of them use."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from numbers import Integral, Real
from typing import ClassVar, TypeGuard, TypeVar, cast

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.multiclass import type_of_target

from hugiml.estimators import Estimator
from hugiml.nested_cv.fitter import Fitter, Scoring
from hugiml.nested_cv.rows import PreparedSplit

logger = logging.getLogger(__name__)

E = TypeVar("E")
T = TypeVar("T")
Rule = Callable[[object], bool]
FamilyKey = tuple[object, ...]


class Shortcut(Fitter[E]):
    """Gives the general path's outputs, bit for bit, with less work.

    If it raises, the family goes down the general path, so users see their library's own errors.
    """

    # The values for which it is exact. Any other parameter must be at its default.
    allowed: ClassVar[Mapping[str, Rule]]
    # The parameters in which the members of a family differ.
    shared_over: ClassVar[tuple[str, ...]] = ("n_estimators",)
    # Whether the estimator draws afresh in each fit where `random_state` is None.
    needs_seed: ClassVar[bool] = False
    tasks: ClassVar[tuple[str, ...]] = ("binary", "multiclass", "regression")
    takes_weights: ClassVar[bool] = True
    helps_one: ClassVar[bool] = True  # whether it saves anything on a family of one
    # The candidates on which it must prove itself before its first use, and what makes them stop.
    check_grid: ClassVar[Mapping[str, Sequence[object]]] = {}
    check_stopping: ClassVar[Mapping[str, object]] = {}

    def __init__(self, split: PreparedSplit, scoring: Scoring) -> None:
        super().__init__(split, scoring)
        self._memo: dict[object, object] = {}

    @classmethod
    def family(cls, candidate: E) -> FamilyKey | None:
        """A key common to the candidates that are fitted together; None to step aside."""
        parameters = cast(Estimator, candidate).get_params(deep=False)
        if cls.needs_seed and parameters["random_state"] is None:
            return cls.step_aside("random_state", None)
        kind: type = type(candidate)
        defaults = _defaults(kind)
        for name, value in parameters.items():
            at_default = name in defaults and repr(value) == defaults[name]
            if not at_default and not (name in cls.allowed and cls.allowed[name](value)):
                return cls.step_aside(name, value)
        return kind, key_of(parameters, without=cls.shared_over)

    @classmethod
    def step_aside(cls, parameter: str, value: object) -> FamilyKey | None:
        """Log the cause, and give what `family` then returns."""
        logger.info("%s steps aside for %s=%r", cls.name, parameter, value)
        return None

    def suits(self, candidate: E) -> bool:
        """False to step aside for this split."""
        return is_classifier(candidate) == (self.classes is not None) and self._is_plain_table

    def remembered(self, key: object, compute: Callable[[], T]) -> T:
        """For work that several families can use."""
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(T, self._memo[key])

    @cached_property
    def _is_plain_table(self) -> bool:
        """Finite floats, and a target that is too or that holds every class."""
        X, y = self.train.X, np.asarray(self.train.y)
        for rows in filter(None, (self.train, self.test, self.training.stopping)):
            if not _is_finite_matrix(rows.X) or rows.X.shape != (len(rows.y), X.shape[1]):
                return False
        if self.classes is None:
            return y.ndim == 1 and y.dtype.kind in "iuf" and bool(np.isfinite(y).all())
        is_label = type_of_target(y) in ("binary", "multiclass")
        return is_label and len(np.unique(y)) == len(self.classes)

    @property
    def n_classes(self) -> int:
        """0 for regression."""
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def target(self) -> np.ndarray:
        return self.numbered(self.train.y)

    def numbered(self, y: np.ndarray) -> np.ndarray:
        """Training or validation labels, with classes numbered from 0."""
        return y if self.classes is None else np.searchsorted(np.unique(self.train.y), y)

    def from_probabilities(self, values: np.ndarray, candidate: E) -> np.ndarray:
        """The output, from each class's or the second's probability, or from predicted values."""
        if self.classes is None:
            return values
        if values.ndim == 1:
            values = np.column_stack([1 - values, values])
        wants_labels = self.scoring.method(candidate) == "predict"
        return self.classes.labels[values.argmax(axis=1)] if wants_labels else values


def from_margins(values: np.ndarray) -> np.ndarray:
    """The output of a `decision_function`, which for two classes has one column."""
    return np.column_stack([-values, values]) if values.ndim == 1 else values


def key_of(parameters: Mapping[str, object], without: Sequence[str]) -> FamilyKey:
    # With its type, because max_features=1 is one column and 1.0 is all of them.
    kept = sorted(set(parameters) - set(without))
    return tuple((name, type(parameters[name]), str(parameters[name])) for name in kept)


def whole(minimum: int, maximum: float = np.inf) -> Rule:
    return lambda v: is_number(v) and isinstance(v, Integral) and minimum <= int(v) <= maximum


def one_of(*choices: object) -> Rule:
    return lambda value: any(type(value) is type(choice) and value == choice for choice in choices)


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def passed_on(names: str) -> dict[str, Rule]:
    """Parameters that go to the library as they are, and that it checks itself."""
    return dict.fromkeys(names.split(), _is_scalar)


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | Real | np.bool_)


@cache
def _defaults(kind: type) -> dict[str, str]:
    return {name: repr(value) for name, value in kind().get_params(deep=False).items()}


def _is_finite_matrix(X: object) -> bool:
    if type(X) is not np.ndarray or X.ndim != 2 or not X.size:
        return False
    return X.dtype in (np.float32, np.float64) and bool(np.isfinite(X).all())
