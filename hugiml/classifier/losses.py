"""What a weighted sum is fitted to. Every loss is a negative log-likelihood, in nats."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logsumexp, xlogy

MIN_DISPERSION = 1e-5  # of the target's own; single precision resolves no closer fit
MAX_EXPONENT = 50.0
PRIOR_PRECISION = 10.0  # of a weight, in units of the target's deviation
LEAF_CURVATURE = 4.0
LEAF_ROWS = 5.0


@dataclass(frozen=True)
class Loss(ABC):
    """The loss of one output. Each array has a value for each row.

    `offset` is added to the sum. `counted` says that the weights are numbers of rows.
    `dispersion` is the level of noise, where the kind of loss does not fix it.
    """

    y: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    counted: bool = False
    dispersion: float = 1.0

    @abstractmethod
    def at(self, score: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, and each row's residual (minus the first derivative) and curvature."""

    @abstractmethod
    def mean(self, score: np.ndarray) -> np.ndarray:
        """The y that each row's score expects."""

    @abstractmethod
    def leaf_ridge(self, curvature: np.ndarray) -> float:
        """The ridge on a leaf of the teacher's trees."""

    @abstractmethod
    def constant(self) -> float:
        """About the best sum that is the same on every row."""

    @abstractmethod
    def prior_precision(self, curvature: np.ndarray) -> float:
        """The ridge that suits a newly selected term."""

    @abstractmethod
    def residual_variance(self, residual: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """An estimate of the variance of each row's residual."""

    def cautious_curvature(self, residual: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """With a floor that keeps a few badly fitted rows from promising a huge gain."""
        return np.maximum(curvature, 0.2 * np.abs(residual))

    def calibrated(self, score: np.ndarray, freedom: float) -> Self:
        """This loss, at the level of noise left by a score with so many degrees of freedom."""
        return self

    def on_rows(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], weight=self.weight[rows], offset=self.offset[rows])


@dataclass(frozen=True)
class LogLoss(Loss):
    """One class against the rest. y says whether a row has it, or gives the chance."""

    def at(self, score: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        log_odds = score + self.offset
        odds = np.exp(-np.abs(log_odds))
        likelier = 1 / (1 + odds)
        loss = self.weight @ (np.maximum(log_odds, 0) - self.y * log_odds - np.log(likelier))
        chance = likelier * np.maximum(odds, log_odds > 0)
        return loss, self.weight * (self.y - chance), self.weight * odds * likelier**2

    def mean(self, score: np.ndarray) -> np.ndarray:
        return expit(score + self.offset)

    def leaf_ridge(self, curvature: np.ndarray) -> float:
        return LEAF_CURVATURE

    def constant(self) -> float:
        inside = self.weight @ self.y
        return float(np.log(inside + 1e-12) - np.log(max(self.weight.sum() - inside, 1e-12)))

    def prior_precision(self, curvature: np.ndarray) -> float:
        return 10 * curvature.sum() / self.weight.sum()  # as much as ten rows

    def residual_variance(self, residual: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return curvature if self.counted else curvature * self.weight


@dataclass(frozen=True)
class DispersedLoss(Loss):
    """A loss whose level of noise is not known beforehand, and divides it."""

    def calibrated(self, score: np.ndarray, freedom: float) -> Self:
        _, residual, curvature = replace(self, dispersion=1.0).at(score)
        # The residuals' own variance is right for weights that are costs, and for exposures.
        variance = self._squares(residual).sum()
        left = max(1 - freedom / self.weight.sum(), 0.2)
        return replace(self, dispersion=max(variance / curvature.sum() / left, MIN_DISPERSION))

    def prior_precision(self, curvature: np.ndarray) -> float:
        return PRIOR_PRECISION

    def leaf_ridge(self, curvature: np.ndarray) -> float:
        return LEAF_ROWS * curvature.sum() / self.weight.sum()

    def residual_variance(self, residual: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        # A term's few rows can be fitted too well, so their own squares count for half.
        return (curvature + self._squares(residual)) / 2

    def _squares(self, residual: np.ndarray) -> np.ndarray:
        return residual**2 / self.weight if self.counted else residual**2


@dataclass(frozen=True)
class SquaredError(DispersedLoss):
    """For a target of variance 1."""

    def at(self, score: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        error, curvature = self.y - self.offset - score, self.weight / self.dispersion
        residual = curvature * error
        return residual @ error / 2, residual, curvature

    def cautious_curvature(self, residual: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return curvature  # the quadratic model is exact

    def mean(self, score: np.ndarray) -> np.ndarray:
        return score + self.offset

    def constant(self) -> float:
        return float(np.average(self.y - self.offset, weights=self.weight))


@dataclass(frozen=True)
class Poisson(DispersedLoss):
    """Half the Poisson deviance, with a log link, for a target of mean 1."""

    def at(self, score: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        linear, weight = (
            np.minimum(score + self.offset, MAX_EXPONENT),
            self.weight / self.dispersion,
        )
        mean = np.exp(linear)
        deviance = mean - self.y * (linear + 1) + xlogy(self.y, self.y)
        return weight @ deviance, weight * (self.y - mean), weight * mean

    def mean(self, score: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(score + self.offset, MAX_EXPONENT))

    def constant(self) -> float:
        return float(np.log(self.weight @ self.y + 1e-12) - logsumexp(self.offset, b=self.weight))
