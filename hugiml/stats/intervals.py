"""Intervals for a mean over datasets. benchmarks/accuracy/intervals.py simulates their coverage."""

from functools import lru_cache

import numpy as np
import scipy

from hugiml.stats.significance import ALPHA, DECIMALS

Interval = tuple[float, float]

FEWEST_DATASETS = 10  # with fewer, a few values that happen to agree make it too narrow
RESAMPLES = 1000

_STUDENT_FROM = 200  # with so many datasets, resampling adds time and no coverage


def mean_intervals(values: np.ndarray, fewest: int = FEWEST_DATASETS) -> np.ndarray:
    """The 95% interval of each row's mean, (rows, 2), from values of shape (rows, datasets).

    It is the symmetric bootstrap-t interval, and never narrower than Student's. It is NaN with too
    few datasets, and where too few of a row's values differ for their spread to be known.
    """
    n = values.shape[1]
    if n < fewest:
        return np.full((len(values), 2), np.nan)
    means = values.mean(axis=1)
    centred = values - means[:, None]
    spreads = centred.std(axis=1)
    factors = np.full(len(values), scipy.special.stdtrit(n - 1, 1 - ALPHA / 2) / np.sqrt(n - 1))
    if n < _STUDENT_FROM:
        factors = np.maximum(factors, _resampled_factors(centred))
    reach = np.where(np.isfinite(factors) & (spreads > 10.0**-DECIMALS), factors, np.nan) * spreads
    return np.column_stack([means - reach, means + reach])


def as_interval(bounds: np.ndarray) -> Interval | None:
    return (float(bounds[0]), float(bounds[1])) if np.isfinite(bounds).all() else None


@lru_cache(maxsize=8)
def resampled_counts(n: int, resamples: int) -> np.ndarray:
    """How often each resample draws each of n datasets: (resamples, n). It is always the same."""
    return np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), size=resamples).astype(float)


def _resampled_factors(centred: np.ndarray) -> np.ndarray:
    """For each row, the 95th percentile over resamples of |mean| / standard deviation."""
    n = centred.shape[1]
    shares = resampled_counts(n, RESAMPLES).T / n
    means, squares = centred @ shares, centred**2 @ shares
    variances = squares - means**2
    varies = variances > 1e-10 * squares  # the rest is rounding error
    ratios = np.divide(means**2, variances, out=np.full(means.shape, np.inf), where=varies)
    return np.sqrt(np.quantile(ratios, 1 - ALPHA, axis=1, method="higher"))
