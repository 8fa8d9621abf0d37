"""How a column was distributed in training, which plots, reasons and scorecards compare with."""

from typing import NamedTuple

import numpy as np

MAX_POINTS = 256  # enough for every level
QUANTILES = 100
MAX_ROWS = 30_000


class Marginal(NamedTuple):
    """Ascending values, and the share of the rows that each stands for. The rest were missing."""

    points: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, cells: np.ndarray, weight: np.ndarray) -> "Marginal":
        if len(cells) > MAX_ROWS:
            rows = np.random.default_rng(0).integers(len(cells), size=MAX_ROWS)
            cells, weight = cells[rows], weight[rows]
        present = ~np.isnan(cells)
        points, places = np.unique(cells[present], return_inverse=True)
        shares = np.bincount(places, weight[present]) / weight.sum()
        if len(points) <= MAX_POINTS:
            return cls(points, shares)
        middles = (np.arange(QUANTILES) + 0.5) / QUANTILES * shares.sum()
        points, counts = np.unique(
            points[shares.cumsum().searchsorted(middles)], return_counts=True
        )
        return cls(points, counts / QUANTILES * shares.sum())

    @property
    def missing(self) -> float:
        return round(max(1 - float(self.shares.sum()), 0), 9)

    @property
    def median(self) -> float:
        return self.points.item(self.shares.cumsum().searchsorted(self.shares.sum() / 2 - 1e-9))

    def with_missing(self) -> tuple[np.ndarray, np.ndarray]:
        """The points and then NaN, with shares that add up to 1."""
        return np.append(self.points, np.nan), np.append(self.shares, self.missing)
