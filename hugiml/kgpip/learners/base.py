"""What all learners share."""

from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from hugiml.kgpip.limits import UNLIMITED, TimeLimits
from hugiml.kgpip.losses import Loss, row_losses
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.table import EncodedRows

Validation = tuple[EncodedRows, np.ndarray] | None
FEWEST_ROWS = 200  # that a fit uses, however little time it has


class Learner(BaseEstimator):
    """Predicts a column of probabilities for each class, or one column of values.

    After a fit, `settings_` also holds what the validation rows and the limits decided, such as
    the number of rounds, and `cut_short_` says whether the limits kept the model from improving.
    """

    noisy: ClassVar[bool] = False  # whether a refit gains from being averaged with the folds' fits
    extrapolates_ = False  # whether the fit is to be believed far beyond its training rows

    def __init__(
        self, settings: Settings, classes: int = 0, seed: int = 0, loss: Loss = "squared"
    ) -> None:
        self.settings = settings
        self.classes = classes  # 0 for regression
        self.seed = seed
        self.loss = loss  # followed where the method allows

    def fit(
        self,
        rows: EncodedRows,
        y: np.ndarray,
        valid: Validation = None,
        limits: TimeLimits = UNLIMITED,
    ) -> Self:
        affordable = max(limits.left / self.row_cost(rows.width), FEWEST_ROWS)
        self.settings_ = dict(self.settings)
        self.cut_short_ = affordable < len(rows)
        if self.cut_short_:
            rows, y = rows[: int(affordable)], y[: int(affordable)]
        self._fit(rows, y, valid, limits)
        return self

    @staticmethod
    def lengthened(settings: Settings, factor: float, hungry: bool) -> Settings:
        """Settled settings, changed for a refit that may take `factor` times as many steps."""
        return settings

    def row_cost(self, width: int) -> float:
        """Roughly the seconds that a training row adds to the shortest fit worth having."""
        raise NotImplementedError

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        raise NotImplementedError

    def predict(self, rows: EncodedRows) -> np.ndarray:
        raise NotImplementedError

    def _number(self, name: str) -> float:
        return float(self.settings[name])

    def _count(self, name: str) -> int:
        return int(self.settings[name])

    def _mean_loss(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
        return float(np.average(row_losses(self.loss, outputs, y, self.classes), weights=weights))
