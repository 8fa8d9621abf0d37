"""The Bayesian signed-rank test (Benavoli et al., 2014): better, worse, or practically the same?"""

from functools import lru_cache

import numpy as np

from hugiml.stats.significance import DECIMALS

MOST_DRAWS = 20_000
FEWEST_DRAWS = 1_000

_PRIOR = 0.5  # the weight of a pseudo-observation of 0
_WORK = 2 * 10**8  # weights multiplied for all pairs together: about half a second
_NORMAL_FROM = 50  # datasets, where there are too many pairs to draw for
_ALWAYS_NORMAL_FROM = 300


def signed_rank_probabilities(leads: np.ndarray, rope: float, n_pairs: int = 1) -> np.ndarray:
    """P(better), P(equivalent) and P(worse), (rows, 3), from finite leads (rows, datasets).

    `n_pairs` is the number of rows that will be asked for in all. Many share fewer draws, and on
    many datasets the posterior is so nearly normal that it is drawn as such.
    """
    n = leads.shape[1]
    draws = min(MOST_DRAWS, _WORK // (n_pairs * n))
    is_normal = n >= _ALWAYS_NORMAL_FROM or (n >= _NORMAL_FROM and draws < FEWEST_DRAWS)
    masses = _normal_masses if is_normal else _dirichlet_masses
    draws = max(draws, FEWEST_DRAWS)
    probabilities = np.empty((len(leads), 3))
    for row, values in enumerate(np.sort(leads, axis=1)):
        above, below = masses(values, 2 * rope + 10.0**-DECIMALS, draws)
        outside = np.maximum(above, below) > 1 - above - below
        better = np.count_nonzero(outside & (above > below))
        worse = np.count_nonzero(outside) - better
        probabilities[row] = better, draws - better - worse, worse
    return probabilities / draws


def _dirichlet_masses(values: np.ndarray, limit: float, draws: int) -> tuple[np.ndarray, ...]:
    """In each draw, the weight of the pairs of sorted values that sum above limit, or below -limit.

    The datasets' weights are exchangeable, so one set of draws serves any sorted values.
    """
    weights, before, prior = _weights(len(values), draws)
    not_above = np.searchsorted(values, limit - np.append(values, 0), side="right")
    below = np.searchsorted(values, -limit - np.append(values, 0), side="left")

    def mass(partners: np.ndarray) -> np.ndarray:
        among_datasets = np.einsum("id,id->d", weights, before[partners[:-1]])
        return among_datasets + 2 * prior * before[partners[-1]]

    return 1 - prior**2 - mass(not_above), mass(below)


@lru_cache(maxsize=1)
def _weights(n: int, draws: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The datasets' weights (n, draws), their running sums (n + 1, draws), and the prior's."""
    drawn = np.random.default_rng(0).dirichlet([_PRIOR, *[1] * n], draws).T
    weights = np.ascontiguousarray(drawn, dtype=np.float32)
    before = np.zeros_like(weights)
    np.cumsum(weights[1:], axis=0, out=before[1:])
    return weights[1:], before, weights[0]


def _normal_masses(values: np.ndarray, limit: float, draws: int) -> tuple[np.ndarray, ...]:
    """The same masses, from the normal distribution with their mean and first-order covariance."""
    n = len(values)
    above = n - np.searchsorted(values, limit - values, side="right")
    below = np.searchsorted(values, -limit - values, side="left")
    with_zero = np.array([values > limit, values < -limit])
    with_itself = np.array([2 * values > limit, 2 * values < -limit])
    partners, total = np.array([above, below]), n + _PRIOR
    means = (partners + with_itself + 2 * _PRIOR * with_zero).sum(axis=1) / (total * (total + 1))
    centred = (partners - partners.mean(axis=1, keepdims=True)) / total
    variances, axes = np.linalg.eigh(4 * centred @ centred.T / (total * (total + 1)))
    return tuple(means[:, None] + axes * np.sqrt(variances.clip(0)) @ _normal_draws(draws))


@lru_cache(maxsize=1)
def _normal_draws(draws: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((2, draws))
