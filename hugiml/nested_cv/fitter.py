"""The general path, which every shortcut must equal: a plain fit of each candidate."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from hugiml.nested_cv.metrics import Metric


@dataclass(frozen=True)
class Split:
    """One inner fold, already preprocessed."""

    X_train: Any
    y_train: Any
    X_valid: Any
    y_valid: Any


class Fitter:
    """Fits candidates on one split. This is the general path; a shortcut is a subclass."""

    name = "general"

    def __init__(self, split: Split, metric: Metric, classes: Any) -> None:
        self.split = split
        self.metric = metric
        self.classes = classes

    def responses(self, family: Sequence[Any]) -> list[np.ndarray]:
        """What the metric would get on the validation rows from each candidate's plain fit."""
        return [self._plain_response(candidate) for candidate in family]

    def _plain_response(self, candidate: Any) -> np.ndarray:
        # Copies, because an estimator may write to its input.
        fitted = clone(candidate)
        fitted.fit(deepcopy(self.split.X_train), deepcopy(self.split.y_train))
        return self.metric.response(fitted, deepcopy(self.split.X_valid), self.classes)
