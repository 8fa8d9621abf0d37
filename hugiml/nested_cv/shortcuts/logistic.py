"""Two-class logistic regression by liblinear, without checking the same table for each fit."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import Shortcut, is_number, one_of, whole

_LARGEST_VALUE = 1e30  # beyond it liblinear hangs, and scikit-learn raises


def _is_positive(value: Any) -> bool:
    return is_number(value) and 0 < value < np.inf


class Liblinear(Shortcut):
    name = "direct-liblinear"
    needs_seed = True
    shared_over = ()
    allowed: ClassVar = {
        "solver": one_of("liblinear"),
        "C": _is_positive,
        "tol": _is_positive,
        "penalty": one_of("l1", "l2"),
        "l1_ratio": one_of(0, 1, 0.0, 1.0),
        "class_weight": one_of("balanced"),
        "max_iter": whole(1),
        "random_state": whole(0),
    }
    check_tasks = ("binary",)
    check_grid: ClassVar = {
        "solver": ["liblinear"],
        "l1_ratio": [0, 1],
        "class_weight": [None, "balanced"],
        "random_state": [0],
    }

    @classmethod
    def family(cls, candidate: Any) -> tuple | None:
        return super().family(candidate) if candidate.solver == "liblinear" else None

    def suits(self, candidate: Any) -> bool:
        is_plain_binary = super().suits(candidate) and len(self.classes) == 2
        return is_plain_binary and self.split.X_train.max() <= _LARGEST_VALUE

    def responses(self, family: Sequence[Any]) -> list[np.ndarray]:
        model, y = family[0], self.target
        penalty = getattr(model, "penalty", None)
        if penalty not in ("l1", "l2"):  # from scikit-learn 1.8 the ratio decides
            penalty = "l1" if model.l1_ratio == 1 else "l2"
        class_weights = len(y) / (2 * np.bincount(y)) if model.class_weight else np.ones(2)
        weights = private.fit_liblinear(model, penalty, self.split.X_train, y, class_weights)
        scores = self.split.X_valid @ weights[:, :-1].T + weights[:, -1]
        return [scores.ravel()] * len(family)
