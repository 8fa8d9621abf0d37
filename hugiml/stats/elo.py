"""Elo ratings, as TabArena defines them: a Bradley-Terry fit to who beats whom."""

from collections.abc import Sequence

import numpy as np
import scipy

from hugiml.stats.intervals import resampled_counts
from hugiml.stats.significance import ALPHA

ANCHOR = 1000.0
RESAMPLES = 200
FEWEST_DATASETS = 8  # for an interval; see benchmarks/accuracy/intervals.py

_POINTS = 400 / np.log(10)  # for one unit of strength
_RIDGE = 1 / (1e6 * np.log(10) ** 2)  # it keeps finite the strength of a model that always wins
_MOST_STEPS = 200


def ratings(wins: np.ndarray, anchor: int | None = None) -> np.ndarray:
    """Each model's Elo. The `anchor` has 1000; without one, the models' mean is 1000.

    `wins` (models, datasets) counts the rivals that a model beats on a dataset, a tie as half.
    Every pair meets on every dataset, so nothing else about the games matters.
    """
    return _points(_strengths(wins.sum(axis=1), wins.shape[1], np.zeros(len(wins))), anchor)


def rating_intervals(
    wins: np.ndarray, anchor: int | None, fewest: int = FEWEST_DATASETS
) -> np.ndarray:
    """95% intervals (models, 2) from resamples of the datasets, or NaN with too few datasets.

    The percentiles are widened as Student's t widens a normal interval (Hesterberg, 2015).
    """
    n = wins.shape[1]
    if n < fewest:
        return np.full((len(wins), 2), np.nan)
    fitted = _strengths(wins.sum(axis=1), n, np.zeros(len(wins)))
    totals = resampled_counts(n, RESAMPLES) @ wins.T
    resampled = [_points(_strengths(total, n, fitted), anchor) for total in totals]
    tail = scipy.special.ndtr(np.sqrt(n / (n - 1)) * scipy.special.stdtrit(n - 1, ALPHA / 2))
    return np.quantile(resampled, [tail, 1 - tail], axis=0, method="weibull").T


def is_unbounded(win_rates: Sequence[float]) -> bool:
    """Whether some models never lose to the rest, so that only the penalty sets their lead."""
    n = len(win_rates)
    leaders = np.arange(1, n)
    won = np.cumsum(sorted(win_rates, reverse=True))[:-1] * (n - 1)
    return bool((won > leaders * (leaders - 1) / 2 + leaders * (n - leaders) - 1e-9).any())


def _points(strengths: np.ndarray, anchor: int | None) -> np.ndarray:
    origin = strengths.mean() if anchor is None else strengths[anchor]
    return ANCHOR + _POINTS * (strengths - origin)


def _strengths(totals: np.ndarray, games: int, start: np.ndarray) -> np.ndarray:
    """Maximise the penalised likelihood by Newton's method. Each pair plays so many `games`."""

    def cost(t: np.ndarray) -> float:
        pairs = (np.logaddexp(t[:, None], t).sum() - t.sum()) / 2
        return games * pairs - totals @ t + _RIDGE * (t @ t) / 2

    strengths, lowest = start, cost(start)
    for _ in range(_MOST_STEPS):
        chances = scipy.special.expit(strengths[:, None] - strengths)
        gradient = games * (chances.sum(axis=1) - 0.5) - totals + _RIDGE * strengths
        curvature = games * chances * chances.T
        step = np.linalg.solve(np.diag(curvature.sum(axis=1) + _RIDGE) - curvature, gradient)
        step -= step.mean()  # only the ridge holds the mean, so rounding error would move it
        while np.abs(step).max() > 1e-6 and (reached := cost(strengths - step)) >= lowest:
            step /= 2
        if np.abs(step).max() <= 1e-6:
            break
        strengths, lowest = strengths - step, reached
    return strengths
