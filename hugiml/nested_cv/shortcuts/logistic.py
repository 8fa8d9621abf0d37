"""Two-class logistic regression by liblinear, without checking the same table for each fit."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from hugiml.nested_cv.rows import Rows
from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import (
    FamilyKey,
    Shortcut,
    from_margins,
    is_number,
    one_of,
    whole,
)

_LARGEST_VALUE = 1e30  # beyond it liblinear hangs, and scikit-learn raises


def _is_positive(value: object) -> bool:
    return is_number(value) and 0 < value < np.inf


class DirectLiblinear(Shortcut[LogisticRegression]):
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
    tasks = ("binary",)
    check_grid: ClassVar = {
        "solver": ["liblinear"],
        "l1_ratio": [0, 1],
        "class_weight": [None, "balanced"],
        "random_state": [0],
    }

    @classmethod
    def family(cls, candidate: LogisticRegression) -> FamilyKey | None:
        # scikit-learn 1.10, which has `alpha`, retires liblinear and rounds its input otherwise.
        if candidate.solver != "liblinear" or hasattr(candidate, "alpha"):
            return cls.step_aside("solver", candidate.solver)
        return super().family(candidate)

    def suits(self, candidate: LogisticRegression) -> bool:
        if not super().suits(candidate) or self.train.X.max() > _LARGEST_VALUE:
            return False
        return bool(np.bincount(self.target, self.train.weights).all())

    def outputs(self, family: Sequence[LogisticRegression]) -> list[np.ndarray]:
        model, X, y = family[0], self.train.X, self.target
        penalty = getattr(model, "penalty", None)
        if penalty not in ("l1", "l2"):  # from scikit-learn 1.8 the ratio decides
            penalty = "l1" if model.l1_ratio == 1 else "l2"
        weights = np.ones(len(y)) if self.train.weights is None else self.train.weights
        sizes = np.bincount(y, weights)
        class_weights = sizes.sum() / (2 * sizes) if model.class_weight else np.ones(2)
        fitted = private.fit_liblinear(model, penalty, Rows(X, y, weights), class_weights)
        margins = (self.test.X @ fitted[:, :-1].T + fitted[:, -1]).ravel()
        method = self.scoring.method(model)
        if method == "decision_function":
            return [from_margins(margins)] * len(family)
        probabilities = expit(margins) if method == "predict_proba" else (margins > 0).astype(float)
        return [self.from_probabilities(probabilities, model)] * len(family)
