"""A Gaussian process that learns how to bend each column, by the marginal likelihood.

Each column is cut into ramps between its quantiles. A row's place on that column is a weighted sum
of the ramps, so the column can be stretched where the target changes and flattened elsewhere. The
covariance of two rows is

    signal × Matérn(distance between their places) + Σ over ramps of gain² × their values

The second part is an additive model, which is often all that a noisy table supports.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from hugiml.kgpip.learners.cells import CellLearner, squared_distances
from hugiml.kgpip.limits import TimeLimits, now

_MOST_RAMPS = 360  # but each column has one
_SAMPLED_ROWS = 4000
_LEARNED_CELLS = 2_000_000  # rows times ramps
_BATCH_ROWS = 400
_MOST_BATCHES = 8  # that count as independent evidence against the priors
_RATE = 0.2
_LEAST_NOISE = 3e-4
_LEARNING_SHARE = 0.6  # of the time
_UNTIMED_START = 0.2  # of that, so that a slow first step cannot change a fit that has plenty
_FARTHEST = 20  # subnormal numbers are very slow


class Ramps:
    """For each pair of a column's neighbouring quantiles, a centred ramp that rises between."""

    def __init__(self, matrix: np.ndarray, pieces: int) -> None:
        sample = matrix[:_SAMPLED_ROWS]
        pieces = int(np.clip(_MOST_RAMPS // matrix.shape[1], 1, pieces))
        knots = np.sort(sample, axis=0)[np.linspace(0, len(sample) - 1, pieces + 1).astype(int)].T
        widths = np.diff(knots, axis=1)
        rising = widths > 1e-6
        rising[:, 0] |= ~rising.any(1)  # a constant column has one too, which stays flat
        self.columns, piece = np.nonzero(rising)
        self.counts = rising.sum(1)
        self._starts, self._widths = knots[self.columns, piece], widths[rising].clip(1e-6)
        # Halfway between equal heights, which give ranks, and those that give the column itself.
        shares = self._widths / (self.by_column(self._widths) * self.counts)[self.columns]
        self._heights = np.sqrt(shares).astype(np.float32)
        self._means = self._risen(sample).mean(0)

    def of(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, ramps)"""
        return self._risen(matrix) - self._means

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Sums over each column's ramps, which run along the last axis."""
        return np.add.reduceat(values, self.counts.cumsum() - self.counts, axis=-1)

    def _risen(self, matrix: np.ndarray) -> np.ndarray:
        return ((matrix[:, self.columns] - self._starts) / self._widths).clip(0, 1) * self._heights


class Covariance(NamedTuple):
    """The parameters of the covariance, or the slopes of a loss by their logarithms."""

    stretches: np.ndarray  # of each ramp
    gains: np.ndarray  # of each ramp
    signal: float
    noise: float  # beyond `_LEAST_NOISE`


class GaussianProcessLearner(CellLearner):
    noisy = True

    def row_cost(self, width: int) -> float:
        return super().row_cost(width + min(4 * width, _MOST_RAMPS) + width)

    def _learn_kernel(
        self, matrix: np.ndarray, target: np.ndarray, weights: np.ndarray, limits: TimeLimits
    ) -> None:
        """Adam on the logarithms of the parameters, which have normal priors."""
        seconds, started = _LEARNING_SHARE * limits.left + 1e-9, now()
        self.ramps_ = Ramps(matrix, self._count("pieces"))
        ramps = self.ramps_.of(matrix[: max(_LEARNED_CELLS // len(self.ramps_.columns), 1000)])
        target = target[:, :1] if self.classes == 2 else target
        target = target / (target.std() + 1e-9)
        spreads, first = self._prior_spreads(), self._first_covariance(ramps)
        logs, momentum, variance = np.zeros((3, len(spreads)))
        random, steps = np.random.default_rng(self.seed), self._count("steps")
        evidence = np.clip(len(ramps) / _BATCH_ROWS, 1, _MOST_BATCHES)
        self.covariance_ = first
        for step in range(1, steps + 1):
            spent = (now() - started) / seconds
            progress = max((step - 1) / steps, spent if spent > _UNTIMED_START else 0)
            if progress >= 1:
                break
            batch = self._batch(ramps, random, is_local=step % 2 == 1)
            slopes = self._slopes(ramps[batch], target[batch], weights[batch])
            slope = evidence * self._by_logs(slopes) + logs / spreads**2
            momentum += 0.3 * (slope - momentum)
            variance += max(0.1, 1 / step) * (slope**2 - variance)
            rates = _RATE * min(1, 2 * (1 - progress)) * np.minimum(spreads, 1.5)
            logs -= rates * momentum / (np.sqrt(variance) + 1e-6)
            self.covariance_ = self._moved(first, logs)
        self.penalty_ = _LEAST_NOISE + self.covariance_.noise

    def _first_covariance(self, ramps: np.ndarray) -> Covariance:
        """Two rows are typically 1 apart, and each part explains some of a unit variance."""
        distance = math.sqrt(2 * self.ramps_.by_column(ramps).var(0).sum()) or 1.0
        size = math.sqrt(ramps.var(0).sum()) or 1.0
        ones = np.ones(ramps.shape[1], np.float32)
        return Covariance(ones / distance, 0.3 * ones / size, 0.6, 0.25)

    def _prior_spreads(self) -> np.ndarray:
        """The logarithms are of factors of: each column's stretches, each ramp's stretch, each
        column's gains, all stretches, all gains, the signal, and the noise.
        """
        width, count = len(self.ramps_.counts), len(self.ramps_.columns)
        relevance, bend = self._number("relevance"), self._number("bend")
        return np.repeat([relevance, bend, relevance, 2, 3], [width, count, width, 3, 1])

    def _moved(self, first: Covariance, logs: np.ndarray) -> Covariance:
        width, owners = len(self.ramps_.counts), self.ramps_.columns
        stretches, bends, gains = np.split(logs[:-4], [width, width + len(owners)])
        return Covariance(
            first.stretches * np.exp(stretches[owners] + bends + logs[-4]).astype(np.float32),
            first.gains * np.exp(gains[owners] + logs[-3]).astype(np.float32),
            first.signal * math.exp(logs[-2]),
            first.noise * math.exp(logs[-1]),
        )

    def _by_logs(self, slopes: Covariance) -> np.ndarray:
        stretches, gains, signal, noise = slopes
        by_column, shared = self.ramps_.by_column, [stretches.sum(), gains.sum(), signal, noise]
        return np.concatenate([by_column(stretches), stretches, by_column(gains), shared])

    def _batch(self, ramps: np.ndarray, random: np.random.Generator, is_local: bool) -> np.ndarray:
        """Random rows show the broad shape. One row's neighbours show the detail and the noise."""
        batch = random.choice(len(ramps), min(len(ramps), _BATCH_ROWS), replace=False)
        if not is_local or len(ramps) < 1.5 * _BATCH_ROWS:
            return batch
        places = self._places(ramps)
        distances = squared_distances(places[batch[:1]], places)[0]
        return np.argpartition(distances, _BATCH_ROWS)[:_BATCH_ROWS]

    def _slopes(self, ramps: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Covariance:
        """Of the negative log-likelihood, by the logarithm of each parameter."""
        stretches, gains, signal, noise = self.covariance_
        places, terms = self._places(ramps), ramps * gains
        distances = np.sqrt(squared_distances(places, places))
        np.fill_diagonal(distances, 0)
        decays = signal * np.exp(-np.minimum(distances, _FARTHEST))
        matern = decays if self._is_rough else decays * (1 + distances)
        gram = matern + terms @ terms.T
        rounding = 1e-5 * gram.diagonal()
        gram[np.diag_indices(len(gram))] += (_LEAST_NOISE + noise) / weights + rounding
        factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
        if failed:  # rounding outweighed the noise, so ask for more
            return Covariance(0 * stretches, 0 * gains, 0.0, -1.0)
        root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        inverse = root.T @ root
        solution = inverse @ target
        by_gram = (inverse * target.shape[1] - np.dot(solution, solution.T)) / 2
        pulls = by_gram * decays
        if self._is_rough:
            pulls *= (distances > 3e-3) / (distances + 1e-3)
        by_places = 2 * (pulls @ places - pulls.sum(1)[:, None] * places)
        return Covariance(
            (by_places[:, self.ramps_.columns] * ramps).sum(0) * stretches,
            2 * ((by_gram @ terms) * terms).sum(0),
            float(np.vdot(by_gram, matern)),
            float((by_gram.diagonal() / weights).sum() * noise),
        )

    @property
    def _is_rough(self) -> bool:
        """Matérn's order is then 1/2, and otherwise 3/2."""
        return self.settings["kernel"] == "rough"

    def _places(self, ramps: np.ndarray) -> np.ndarray:
        return self.ramps_.by_column(ramps * self.covariance_.stretches)

    def _placed(self, matrix: np.ndarray) -> np.ndarray:
        """A place for each column, and then the additive model's terms."""
        ramps = self.ramps_.of(matrix)
        return np.hstack([self._places(ramps), ramps * self.covariance_.gains])

    def _kernel(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        width = len(self.ramps_.counts)
        distances = squared_distances(left[:, :width], right[:, :width])
        np.sqrt(distances, out=distances)
        values = np.minimum(distances, _FARTHEST)
        np.exp(np.subtract(math.log(self.covariance_.signal), values, out=values), out=values)
        if not self._is_rough:
            distances += 1
            values *= distances
        values += np.matmul(left[:, width:], right[:, width:].T.copy(), out=distances)
        return values

    def _own_kernel(self, points: np.ndarray) -> np.ndarray:
        return self.covariance_.signal + np.square(points[:, len(self.ramps_.counts) :]).sum(1)
