"""The rank tests and their correction, on arrays whose last axis is the datasets."""

from functools import lru_cache
from math import floor, log2
from typing import Literal

import numpy as np
import pandas as pd
import scipy  # its parts load on first use; scipy.stats would double the start-up of a command

ALPHA = 0.05
DECIMALS = 12  # scores that agree this far are tied; the rest is rounding error
NEGLIGIBLE = 1e-4  # to the gate, a smaller change in a score counts as none

_EXACT_UP_TO = 50  # non-zero differences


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

    A row with up to 50 non-zero differences gets the exact p-value, tied or not, and a longer one
    the normal approximation. (SciPy counts the zeros when it chooses, and is slow with ties.)
    """
    signs = np.sign(differences)
    zeros = (signs == 0).sum(axis=1, keepdims=True)
    ranks = (ranked(np.abs(differences), axis=1) - zeros) * np.abs(signs)
    totals = (signs * ranks).sum(axis=1)
    variances = (ranks**2).sum(axis=1)
    p_values = 2 * scipy.special.ndtr(-np.abs(totals) / np.sqrt(np.maximum(variances, 1)))
    for row in np.flatnonzero(np.count_nonzero(signs, axis=1) <= _EXACT_UP_TO):
        doubled = np.sort(2 * ranks[row, signs[row] != 0]).astype(int)
        smaller_side = int(ranks[row].sum() - abs(totals[row]))
        p_values[row] = min(1.0, 2 * _null_distribution(tuple(doubled.tolist()))[smaller_side])
    return totals, p_values


@lru_cache(maxsize=1024)
def _null_distribution(doubled_ranks: tuple[int, ...]) -> np.ndarray:
    """P(twice the sum of the positive ranks <= index), when each sign is a coin toss."""
    ways = np.zeros(sum(doubled_ranks) // 2 + 1)  # the lower half is all that is looked up
    ways[0] = 1.0
    for rank in doubled_ranks:
        ways[rank:] += ways[:-rank]
    return np.cumsum(ways) / 2 ** len(doubled_ranks)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Step-down adjusted p-values. (statsmodels runs the garbage collector on every call.)"""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def datasets_needed(tests: int) -> int:
    """The fewest datasets on which Holm can reject any of so many Wilcoxon tests."""
    return floor(log2(2 * max(tests, 1) / ALPHA)) + 1  # the least p-value is 2 / 2**datasets
