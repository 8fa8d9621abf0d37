"""The hypothesis tests and intervals, on arrays whose last axis is the datasets."""

from functools import lru_cache
from math import floor, log2
from typing import Literal

import numpy as np
import pandas as pd
import scipy  # its parts load on first use; scipy.stats would double the start-up of a command

ALPHA = 0.05
DECIMALS = 12  # scores that agree this far are tied; the rest is rounding error
NEGLIGIBLE = 1e-4  # to the gate, a smaller change in a score counts as none
RESAMPLES = 2000

# scipy's defaults for when a Wilcoxon test is exact, so that anyone can check our p-values.
_EXACT_UP_TO = 50
_EXACT_WITH_TIES_UP_TO = 13


def ranked(values: np.ndarray, axis: Literal[0, 1]) -> np.ndarray:
    """Ranks from 1 upwards, where ties share their mean."""
    return pd.DataFrame(values).rank(axis=axis).to_numpy()


def friedman(ranks: np.ndarray) -> tuple[float, float]:
    """The tie-corrected statistic and its p-value, from ranks of shape (models, datasets)."""
    freedom, centred = len(ranks) - 1, ranks - (len(ranks) + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = freedom * (centred.sum(axis=1) ** 2).sum() / (centred**2).sum()
    return float(statistic), float(scipy.special.chdtrc(freedom, statistic))


def wilcoxon(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of signed ranks and the two-sided p-value of each row, with zeros dropped.

    The p-values are those of `scipy.stats.wilcoxon`, which takes up to seconds for one short
    row with ties and chooses one method for all the rows that it is given.
    """
    n = differences.shape[1]
    signs = np.sign(differences)
    zeros = (signs == 0).sum(axis=1, keepdims=True)
    ranks = (ranked(np.abs(differences), axis=1) - zeros) * np.abs(signs)
    totals = (signs * ranks).sum(axis=1)
    variances = (ranks**2).sum(axis=1)
    p_values = 2 * scipy.special.ndtr(-np.abs(totals) / np.sqrt(np.maximum(variances, 1)))
    untied = variances == n * (n + 1) * (2 * n + 1) // 6  # any tie or zero lowers the variance
    for row in np.flatnonzero((n <= _EXACT_WITH_TIES_UP_TO) | (untied & (n <= _EXACT_UP_TO))):
        cumulative = _null_distribution(tuple(np.sort(2 * ranks[row]).astype(int)))
        smaller_side = int(ranks[row].sum() - abs(totals[row]))
        p_values[row] = min(1.0, 2 * cumulative[smaller_side])
    return totals, p_values


@lru_cache(maxsize=4096)
def _null_distribution(doubled_ranks: tuple[int, ...]) -> np.ndarray:
    """P(twice the sum of the positive ranks <= index), when each sign is a coin toss."""
    mass = np.zeros(sum(doubled_ranks) + 1)
    mass[0] = 1.0
    for rank in doubled_ranks:
        mass = (mass + np.roll(mass, rank)) / 2
    return np.cumsum(mass)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Step-down adjusted p-values. (statsmodels runs the garbage collector on every call.)"""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def datasets_needed(tests: int) -> int:
    """The fewest datasets on which Holm can reject any of so many Wilcoxon tests."""
    return floor(log2(2 * max(tests, 1) / ALPHA)) + 1  # the least p-value is 2 / 2**datasets


def resampled_means(scores: np.ndarray) -> np.ndarray:
    """Bootstrap means of shape (models, RESAMPLES). All models share the resampled datasets."""
    n = scores.shape[1]
    counts = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), size=RESAMPLES)
    return scores @ counts.T / n


def percentile_intervals(means: np.ndarray) -> np.ndarray:
    """The 95% interval of each row of resampled means."""
    return np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2], axis=1).T
