"""The corrected resampled t-test (Nadeau and Bengio, 2003), for the folds of one table."""

from dataclasses import dataclass

import numpy as np
import scipy

from hugiml.stats.significance import ALPHA, DECIMALS


@dataclass(frozen=True)
class ResampledT:
    """Each row's mean difference, with an error that allows for the folds' shared training rows."""

    means: np.ndarray
    errors: np.ndarray
    freedom: int

    @classmethod
    def of(cls, differences: np.ndarray, test_to_train: float, step: float = 0) -> "ResampledT":
        """From (rows, folds). `test_to_train` is a ratio of rows: 1 / (k - 1) for k folds.

        Scores that move in steps can differ equally in every fold by chance. That shows no spread
        of 0, so the `step` then stands for it.
        """
        n = differences.shape[1]
        is_flat = (np.ptp(differences, axis=1) < 10.0 ** (1 - DECIMALS)) & (differences[:, 0] != 0)
        variances = np.where(is_flat, step**2, differences.var(axis=1, ddof=1))
        errors = np.sqrt(variances * (1 / n + test_to_train))
        return cls(differences.mean(axis=1), np.maximum(errors, 10.0 ** -(2 * DECIMALS)), n - 1)

    def p_values(self) -> np.ndarray:
        """Two-sided."""
        return 2 * scipy.special.stdtr(self.freedom, -np.abs(self.means) / self.errors)

    def intervals(self) -> np.ndarray:
        """95% intervals of shape (rows, 2)."""
        reach = scipy.special.stdtrit(self.freedom, 1 - ALPHA / 2) * self.errors
        return np.column_stack([self.means - reach, self.means + reach])

    def probabilities(self, rope: float | np.ndarray) -> np.ndarray:
        """As a posterior (Corani and Benavoli, 2015): its mass above, in and below the rope."""
        rope = rope + 10.0**-DECIMALS
        above = scipy.special.stdtr(self.freedom, (self.means - rope) / self.errors)
        below = scipy.special.stdtr(self.freedom, (-rope - self.means) / self.errors)
        return np.column_stack([above, (1 - above - below).clip(0), below])
