"""A least-squares support vector machine that learns its own metric.

The metric comes from the gradients of a first fit, as in Radhakrishnan et al.'s recursive feature
machines. A large table is divided into overlapping cells with a machine each, so that time grows
in step with the rows.
"""

import math

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from hugiml.kgpip.learners.base import Learner, Validation
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.losses import target_matrix
from hugiml.kgpip.table import EncodedRows

_METRIC_ROWS = 1000
_TIMED_ROWS = 500
_MOST_ROTATED_COLUMNS = 150
_OVERLAP = 1.5
_SHARPNESSES = (0.8, 1.0, 1.25, 1.6, 2.0, 3.0, 4.5)


class KernelLearner(Learner):
    def row_cost(self, width: int) -> float:
        return 1.5e-5 + 5e-8 * (width + self.classes)

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        matrix, target = rows.matrix(), target_matrix(y, self.classes)
        weights = np.ones(len(y), np.float32) if rows.weights is None else rows.weights
        self.mean_ = np.average(target, axis=0, weights=weights)
        target -= self.mean_
        self._rescale(np.ones(matrix.shape[1], np.float32), matrix)
        started = now()
        self._solve(self._placed(matrix[:_TIMED_ROWS]), target[:_TIMED_ROWS], weights[:_TIMED_ROWS])
        pair_seconds = (now() - started) / min(len(y), _TIMED_ROWS) ** 2
        if self.settings["metric"] != "fixed":
            head = int(np.clip(math.sqrt(limits.left / pair_seconds / 15), 50, _METRIC_ROWS))
            for _ in range(2):
                self._adapt(matrix[:head], target[:head], weights[:head])
        size = self._cell_rows(len(y), pair_seconds, limits)
        self.cut_short_ |= size < min(len(y), self.settings["cell_rows"])
        self._fit_cells(self._placed(matrix), target, weights, size, limits)
        if valid and self.classes:
            raw, truth, counted = self._raw(valid[0]), valid[1], valid[0].weights
            errors = [
                self._mean_loss(self._sharpened(raw, p), truth, counted) for p in _SHARPNESSES
            ]
            self.settings_["sharpness"] = _SHARPNESSES[int(np.argmin(errors))]

    def predict(self, rows: EncodedRows) -> np.ndarray:
        raw = self._raw(rows)
        return self._sharpened(raw, self.settings_["sharpness"]) if self.classes else raw

    def _sharpened(self, raw: np.ndarray, power: float) -> np.ndarray:
        """Probabilities from least-squares outputs, which are too timid."""
        # An output below zero is no proof, and log loss punishes taking it for one.
        least = min(0.01, 0.1 / self.classes) if self.loss == "log" else 1e-4
        odds = np.clip(raw, least, 2) ** np.float32(power)
        return odds / odds.sum(1, keepdims=True)

    def _cell_rows(self, rows: int, pair_seconds: float, limits: TimeLimits) -> int:
        """The largest cells that the limits allow, from the measured time of a small one."""
        size = min(rows, self.settings["cell_rows"], 3 * limits.row_seconds / pair_seconds)
        while size > 200:
            covered = rows if size >= rows else _OVERLAP * rows + size
            if covered * size * pair_seconds * (0.8 + size / 2500) < 0.8 * limits.left:
                break
            size *= 0.85
        return int(max(size, min(rows, 200)))

    def _fit_cells(
        self,
        points: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray,
        size: int,
        limits: TimeLimits,
    ) -> None:
        if size >= len(points):
            self.centres_, self.cells_ = (
                points[:1],
                [(points, self._solve(points, target, weights))],
            )
            return
        count = min(math.ceil(_OVERLAP * len(points) / size), 100)
        clusters = KMeans(count, init="random", n_init=1, max_iter=5, random_state=self.seed)
        centres = clusters.fit(points[: max(2000, 30 * count)]).cluster_centers_
        margins = _squared_distances(centres, points)
        margins -= margins.min(0)
        self.cells_ = []
        for margin, _ in zip(margins, limits.batches(count, growth=1), strict=False):
            near = np.argpartition(margin, size)[:size]
            solution = self._solve(points[near], target[near], weights[near])
            self.cells_.append((points[near], solution))
        self.centres_ = centres[: len(self.cells_)]

    def _raw(self, rows: EncodedRows) -> np.ndarray:
        points = self._placed(rows.matrix())
        home = pairwise_distances_argmin(points, self.centres_) if len(self.cells_) > 1 else 0
        raw = np.tile(self.mean_, (len(points), 1))
        for cell, (support, solution) in enumerate(self.cells_):
            inside = np.flatnonzero(np.broadcast_to(home == cell, len(points)))
            for start in range(0, len(inside), 256):
                part = inside[start : start + 256]
                raw[part] += self._kernel(points[part], support) @ solution
        return raw

    def _placed(self, matrix: np.ndarray) -> np.ndarray:
        return matrix * self.metric_ if self.metric_.ndim == 1 else matrix @ self.metric_

    def _rescale(self, metric: np.ndarray, matrix: np.ndarray) -> None:
        """Adopt a metric, scaled so that two rows are typically `1 / width` apart."""
        self.metric_ = metric.astype(np.float32)
        spread = math.sqrt(2 * self._placed(matrix[:_METRIC_ROWS]).var(0).sum())
        self.metric_ /= (spread or 1.0) * self.settings["width"]

    def _kernel(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        values = _squared_distances(left, right)
        if self.settings["kernel"] == "laplace":
            np.sqrt(values, out=values)
        np.minimum(values, 30, out=values)  # subnormal numbers are very slow
        return np.exp(np.negative(values, out=values), out=values)

    def _solve(self, points: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
        penalty = max(self.settings["penalty"], 3e-7 * len(points))
        while True:
            gram = self._kernel(points, points)
            np.fill_diagonal(gram, 1 + penalty / weights)
            try:
                factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
            except linalg.LinAlgError:  # rounding outweighed the penalty
                penalty *= 30
            else:
                return linalg.cho_solve(factor, target, check_finite=False)

    def _adapt(self, matrix: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
        """Stretch the directions in which the fitted function changes."""
        points = self._placed(matrix)
        if target.shape[1] > 4:
            mix = np.random.default_rng(self.seed).standard_normal((target.shape[1], 4), np.float32)
            target = target @ mix
        solution = self._solve(points, target[:, :1] if self.classes == 2 else target, weights)
        slopes = self._kernel(points, points)
        if self.settings["kernel"] == "laplace":
            distances = np.sqrt(_squared_distances(points, points))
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


def _squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """In float32 throughout; scikit-learn's version converts to float64, at thrice the time."""
    squares = (-2 * left) @ right.T
    squares += np.square(left).sum(1)[:, None]
    squares += np.square(right).sum(1)
    return np.abs(squares, out=squares)
