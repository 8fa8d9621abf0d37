"""A least-squares support vector machine that learns its own metric.

The metric comes from the gradients of a first fit, as in Radhakrishnan et al.'s recursive feature
machines.
"""

import math

import numpy as np

from hugiml.kgpip.learners.cells import CellLearner, squared_distances
from hugiml.kgpip.limits import TimeLimits

_METRIC_ROWS = 1000
_MOST_ROTATED_COLUMNS = 150


class KernelLearner(CellLearner):
    def _learn_kernel(
        self, matrix: np.ndarray, target: np.ndarray, weights: np.ndarray, limits: TimeLimits
    ) -> None:
        self.penalty_ = self._number("penalty")
        self._rescale(np.ones(matrix.shape[1], np.float32), matrix)
        if self.settings["metric"] != "fixed":
            pair_seconds = self._pair_seconds(matrix, target, weights)
            head = int(np.clip(math.sqrt(limits.left / pair_seconds / 15), 50, _METRIC_ROWS))
            for _ in range(2):
                self._adapt(matrix[:head], target[:head], weights[:head])

    def _placed(self, matrix: np.ndarray) -> np.ndarray:
        return matrix * self.metric_ if self.metric_.ndim == 1 else matrix @ self.metric_

    def _rescale(self, metric: np.ndarray, matrix: np.ndarray) -> None:
        """Adopt a metric, scaled so that two rows are typically `1 / width` apart."""
        self.metric_ = metric.astype(np.float32)
        spread = math.sqrt(2 * self._placed(matrix[:_METRIC_ROWS]).var(0).sum())
        self.metric_ /= (spread or 1.0) * self._number("width")

    def _kernel(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        values = squared_distances(left, right)
        if self.settings["kernel"] == "laplace":
            np.sqrt(values, out=values)
        np.minimum(values, 30, out=values)  # subnormal numbers are very slow
        return np.exp(np.negative(values, out=values), out=values)

    def _adapt(self, matrix: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
        """Stretch the directions in which the fitted function changes."""
        points = self._placed(matrix)
        if target.shape[1] > 4:
            mix = np.random.default_rng(self.seed).standard_normal((target.shape[1], 4), np.float32)
            target = target @ mix
        solution = self._solve(points, target[:, :1] if self.classes == 2 else target, weights)
        slopes = self._kernel(points, points)
        if self.settings["kernel"] == "laplace":
            distances = np.sqrt(squared_distances(points, points))
            slopes *= (distances > 3e-3) / (distances + 1e-3)
        gradients = np.vstack(
            [slopes @ (w[:, None] * points) - (slopes @ w)[:, None] * points for w in solution.T]
        )
        gradients = (
            gradients * self.metric_ if self.metric_.ndim == 1 else gradients @ self.metric_.T
        )
        gradients = gradients.astype(float) / (np.abs(gradients).max() + 1e-30)
        if self.settings["metric"] == "full" and matrix.shape[1] <= _MOST_ROTATED_COLUMNS:
            strengths, directions = np.linalg.eigh(gradients.T @ gradients)
            self._rescale(directions * (np.abs(strengths) + 1e-9) ** 0.4, matrix)
        else:
            self._rescale(np.sqrt(np.square(gradients).sum(0) + 1e-9), matrix)
