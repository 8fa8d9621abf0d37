"""The features of the teacher's Gaussian process. Each block of them is features × rows."""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import dtrtri

from hugiml.classifier.bins import Bins
from hugiml.classifier.ranking import descending

WAVINESS = 0.7  # of a column's curve, beside its straight line
MAX_ADDITIVE = 400  # features of all the curves and levels
LENGTH_SCALE = 2.0  # where the coordinates' variances add up to 1
RELEVANCE = 0.7  # the power of a column's merit that gives its share of that variance
MAX_COLUMNS = 60
MIN_LEVEL_SHARE = 0.01


def additive_features(bins: Bins, merit: np.ndarray) -> list[np.ndarray]:
    """A block for each column that fits, in order of merit: its levels, or a line and waves."""
    blocks, room = [], MAX_ADDITIVE
    for column in descending(merit, MAX_ADDITIVE):
        shares = bins.sizes[column] / bins.sizes[column].sum()
        table, count = _places(bins, column, shares, 0), bins.counts[column]
        if count > 2 and not bins.categorical[column]:
            rank = (shares.cumsum() - shares / 2 - shares[0]) / (1 - shares[0])
            along = (rank + (np.arange(len(shares)) - 0.5) / count) / 2
            k = np.arange(1, int(count**0.5) + 1)[:, None]
            waves = WAVINESS * np.cos(np.pi * k * along) / k  # those of a Brownian motion
            waves[:, 0] = 0
            table = np.vstack([table, waves])
        if 0 < len(table) <= room:
            room -= len(table)
            blocks.append(table.astype("f4").take(bins.codes[:, column], axis=1))
    return blocks


def coordinates(bins: Bins, merit: np.ndarray) -> np.ndarray:
    """Coordinates × rows, in which a column spreads further the more it matters."""
    columns = descending(merit, MAX_COLUMNS)
    relevance = merit[columns] ** RELEVANCE
    blocks = []
    for column, part in zip(columns, relevance / (relevance.sum() + 1e-300), strict=True):
        shares = bins.sizes[column] / bins.sizes[column].sum()
        places = _places(bins, column, shares, MIN_LEVEL_SHARE)
        places -= (places @ shares)[:, None]
        places *= np.sqrt(part / ((places**2 @ shares).sum() + 1e-9))
        blocks.append(places.astype("f4").take(bins.codes[:, column], axis=1))
    return np.vstack(blocks)


def kernel_features(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Nyström's features of the Matérn 3/2 kernel, with the rows `centres` as its basis."""
    points = points * np.float32(3**0.5 / LENGTH_SCALE)
    lengths, ones = (points**2).sum(axis=0), np.ones(points.shape[1], "f4")
    left = np.vstack([-2 * points[:, centres], lengths[centres], ones[centres]])
    distance = left.T @ np.vstack([points, ones, lengths])
    np.sqrt(np.abs(distance, out=distance), out=distance)
    similarity = np.negative(distance)
    np.exp(similarity, out=similarity)
    distance += 1
    similarity *= distance
    among = similarity[:, centres] + 1e-3 * np.eye(len(centres))
    whitener = dtrtri(cholesky(among, check_finite=False), overwrite_c=1)[0]
    return strmm(1, whitener.astype("f4"), similarity.T, side=1, overwrite_b=1).T


def _places(bins: Bins, column: int, shares: np.ndarray, rare: float) -> np.ndarray:
    """Places × codes: one for each level that is not `rare`, or for the value and for a blank."""
    if bins.categorical[column]:
        return np.eye(len(shares))[shares > rare]
    # Halfway between rank and value, which tames a long tail without hiding it.
    values = bins.starts[column] - bins.starts[column, 1] + bins.means[column]
    place = _standard(shares.cumsum() - shares / 2, shares) + _standard(values, shares)
    missing = 2.0 * (np.arange(len(shares)) == 0)
    return np.array([place / 2, missing] if shares[0] else [place / 2])


def _standard(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A value for each code, scaled to mean 0 and variance 1 where present; 0 where missing."""
    present = shares[1:] / (shares[1:].sum() + 1e-300)
    centred = np.where(present > 0, values[1:] - present @ values[1:], 0)
    return np.append(0, centred / (np.sqrt(present @ centred**2) + 1e-300))
