"""What every shortcut provides, and the pieces that several of them use."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.multiclass import type_of_target

from hugiml.nested_cv.fitter import Fitter, Split
from hugiml.nested_cv.metrics import Metric

Rule = Callable[[Any], bool]


class Shortcut(Fitter):
    """Gives the general path's responses, bit for bit, with less work.

    If it raises, the family goes down the general path, so users see their library's own errors.
    """

    # The values for which it is exact. Any other parameter must be at its default.
    allowed: ClassVar[Mapping[str, Rule]]
    # The parameters in which the members of a family differ.
    shared_over: ClassVar[tuple[str, ...]] = ("n_estimators",)
    # Whether the estimator draws afresh in each fit where `random_state` is None.
    needs_seed: ClassVar[bool] = False
    # The candidates on which it must prove itself before its first use.
    check_grid: ClassVar[Mapping[str, Sequence[Any]]]
    check_tasks: ClassVar[tuple[str, ...]] = ("binary", "multiclass", "regression")

    def __init__(self, split: Split, metric: Metric, classes: Any) -> None:
        super().__init__(split, metric, classes)
        self.memo: dict[object, Any] = {}  # for work that several families can use

    @classmethod
    def family(cls, candidate: Any) -> tuple | None:
        """A key common to the candidates that are fitted together; None to step aside."""
        parameters = candidate.get_params(deep=False)
        if cls.needs_seed and parameters["random_state"] is None:
            return None
        kind: Any = type(candidate)
        defaults = _defaults(kind)
        for name, value in parameters.items():
            at_default = name in defaults and repr(value) == defaults[name]
            if not at_default and not (name in cls.allowed and cls.allowed[name](value)):
                return None
        return kind, key_of(parameters, without=cls.shared_over)

    def suits(self, candidate: Any) -> bool:
        """False to step aside for this split."""
        return is_classifier(candidate) == (self.classes is not None) and self._is_plain_table

    @cached_property
    def _is_plain_table(self) -> bool:
        """Finite floats, and a target that is too or that holds every class."""
        X, y = self.split.X_train, np.asarray(self.split.y_train)
        if not all(_is_finite_matrix(part) for part in (X, self.split.X_valid)):
            return False
        if y.shape != (len(X),) or X.shape[1] != self.split.X_valid.shape[1]:
            return False
        if self.classes is None:
            return y.dtype.kind in "iuf" and bool(np.isfinite(y).all())
        is_label = type_of_target(y) in ("binary", "multiclass")
        return is_label and np.array_equal(np.unique(y), self.classes)

    @cached_property
    def target(self) -> np.ndarray:
        """The training target, with classes numbered from 0."""
        y = np.asarray(self.split.y_train)
        return y if self.classes is None else np.unique(y, return_inverse=True)[1]

    def as_response(self, output: np.ndarray) -> np.ndarray:
        """From predictions, or from the probabilities of each class or of the positive one."""
        is_two_columns = output.ndim == 2 and output.shape[1] == 2
        return output[:, 1] if is_two_columns else output


def key_of(parameters: Mapping[str, Any], without: Sequence[str]) -> tuple:
    # With its type, because max_features=1 is one column and 1.0 is all of them.
    kept = sorted(set(parameters) - set(without))
    return tuple((name, type(parameters[name]), str(parameters[name])) for name in kept)


def whole(minimum: int) -> Rule:
    return lambda value: is_number(value) and isinstance(value, Integral) and int(value) >= minimum


def one_of(*choices: Any) -> Rule:
    return lambda value: any(type(value) is type(choice) and value == choice for choice in choices)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def passed_on(names: str) -> dict[str, Rule]:
    """Parameters that go to the library as they are, and that it checks itself."""
    return dict.fromkeys(names.split(), _is_scalar)


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | Real)


@cache
def _defaults(kind: Any) -> dict[str, str]:
    return {name: repr(value) for name, value in kind().get_params(deep=False).items()}


def _is_finite_matrix(X: Any) -> bool:
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size > 0
    return is_matrix and X.dtype in (np.float32, np.float64) and bool(np.isfinite(X).all())
