"""What the kernel machines share: a least-squares solution for each cell of a table.

A large table is divided into overlapping cells, so that time grows in step with the rows.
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

_TIMED_ROWS = 500
_OVERLAP = 1.5
_SHARPNESSES = (0.8, 1.0, 1.25, 1.6, 2.0, 3.0, 4.5)


class CellLearner(Learner):
    """A subclass places the rows as points, and gives the kernel between points."""

    penalty_: float

    def row_cost(self, width: int) -> float:
        return 1.5e-5 + 5e-8 * (width + self.classes)

    def _learn_kernel(
        self, matrix: np.ndarray, target: np.ndarray, weights: np.ndarray, limits: TimeLimits
    ) -> None:
        """Settle `_placed`, `_kernel` and `penalty_`. The target is centred."""
        raise NotImplementedError

    def _placed(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _kernel(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _own_kernel(self, points: np.ndarray) -> np.ndarray | float:
        """Of each point with itself, free of the rounding in `squared_distances`."""
        return 1.0

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        matrix, target = rows.matrix(), target_matrix(y, self.classes)
        weights = np.ones(len(y), np.float32) if rows.weights is None else rows.weights
        self.mean_ = np.average(target, axis=0, weights=weights)
        target -= self.mean_
        self._learn_kernel(matrix, target, weights, limits)
        pair_seconds = self._pair_seconds(matrix, target, weights)
        size = self._cell_rows(len(y), pair_seconds, limits)
        self.cut_short_ |= size < min(len(y), self._count("cell_rows"))
        self._fit_cells(matrix, target, weights, size, limits)
        if valid and self.classes:
            raw, truth, counted = self._raw(valid[0]), valid[1], valid[0].weights
            errors = [
                self._mean_loss(self._sharpened(raw, p), truth, counted) for p in _SHARPNESSES
            ]
            self.settings_["sharpness"] = _SHARPNESSES[int(np.argmin(errors))]

    def predict(self, rows: EncodedRows) -> np.ndarray:
        raw = self._raw(rows)
        return self._sharpened(raw, float(self.settings_["sharpness"])) if self.classes else raw

    def _pair_seconds(self, matrix: np.ndarray, target: np.ndarray, weights: np.ndarray) -> float:
        """The time of a small solution, for each pair of its rows."""
        started = now()
        self._solve(self._placed(matrix[:_TIMED_ROWS]), target[:_TIMED_ROWS], weights[:_TIMED_ROWS])
        return (now() - started + 1e-9) / min(len(matrix), _TIMED_ROWS) ** 2

    def _sharpened(self, raw: np.ndarray, power: float) -> np.ndarray:
        """Probabilities from least-squares outputs, which are too timid."""
        # An output below zero is no proof, and log loss punishes taking it for one.
        least = min(0.01, 0.1 / self.classes) if self.loss == "log" else 1e-4
        odds = np.clip(raw, least, 2) ** np.float32(power)
        return odds / odds.sum(1, keepdims=True)

    def _cell_rows(self, rows: int, pair_seconds: float, limits: TimeLimits) -> int:
        """The largest cells that the limits allow, from the measured time of a small one."""
        size = min(rows, self._count("cell_rows"), 3 * limits.row_seconds / pair_seconds)
        while size > 200:
            covered = rows if size >= rows else _OVERLAP * rows + size
            if covered * size * pair_seconds * (0.8 + size / 2500) < 0.8 * limits.left:
                break
            size *= 0.85
        return int(max(size, min(rows, 200)))

    def _fit_cells(
        self,
        matrix: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray,
        size: int,
        limits: TimeLimits,
    ) -> None:
        """A cell keeps its rows and its solution. Its points can take far more memory."""
        points = self._placed(matrix)
        if size >= len(points):
            self.centres_ = points[:1].copy()
            self.cells_ = [(matrix, self._solve(points, target, weights))]
            return
        count = min(math.ceil(_OVERLAP * len(points) / size), 100)
        clusters = KMeans(count, init="random", n_init=1, max_iter=5, random_state=self.seed)
        centres = clusters.fit(points[: max(2000, 30 * count)]).cluster_centers_
        margins = squared_distances(centres, points)
        margins -= margins.min(0)
        self.cells_ = []
        for margin, _ in zip(margins, limits.batches(count, growth=1), strict=False):
            near = np.argpartition(margin, size)[:size]
            solution = self._solve(points[near], target[near], weights[near])
            self.cells_.append((matrix[near], solution))
        self.centres_ = centres[: len(self.cells_)]

    def _raw(self, rows: EncodedRows) -> np.ndarray:
        points = self._placed(rows.tamed())
        home = pairwise_distances_argmin(points, self.centres_) if len(self.cells_) > 1 else 0
        raw = np.tile(self.mean_, (len(points), 1))
        for cell in np.unique(home):
            matrix, solution = self.cells_[cell]
            support = self._placed(matrix)
            inside = np.flatnonzero(np.broadcast_to(home == cell, len(points)))
            for start in range(0, len(inside), 256):
                part = inside[start : start + 256]
                raw[part] += self._kernel(points[part], support) @ solution
        return raw

    def _solve(self, points: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
        penalty = max(self.penalty_, 3e-7 * len(points))
        while True:
            gram = self._kernel(points, points)
            np.fill_diagonal(gram, self._own_kernel(points) + penalty / weights)
            try:
                factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
            except linalg.LinAlgError:  # rounding outweighed the penalty
                penalty *= 30
            else:
                return linalg.cho_solve(factor, target, check_finite=False)


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """In float32 throughout; scikit-learn's version converts to float64, at thrice the time."""
    squares = (-2 * left) @ right.T
    squares += np.square(left).sum(1)[:, None]
    squares += np.square(right).sum(1)
    return np.abs(squares, out=squares)
