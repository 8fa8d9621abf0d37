"""The teacher's smooth member: kernel ridge regression, on Nyström's approximation."""

import numpy as np
from scipy.linalg import cholesky, eigh
from scipy.linalg.lapack import dtrtri

from hugiml.classifier.bins import Bins
from hugiml.classifier.problem import SumProblem
from hugiml.classifier.ranking import descending
from hugiml.classifier.softmax import joint_loss

CENTRES = 224
LENGTH_SCALE = 2.0  # where the coordinates' variances add up to 1
RELEVANCE = 0.7  # the power of a column's merit that gives its share of that variance
MAX_COLUMNS = 60
MIN_LEVEL_SHARE = 0.01
RIDGES = 2.0 ** np.arange(-9, 7)


def smooth(
    problem: SumProblem, bins: Bins, merit: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scores of all the rows of `bins`, and those of the problem's rows, each left out.

    It takes one Newton step from the `guess`, with the ridge that does best on rows left out.
    Scores are sums × rows. `merit` says how much each column matters.
    """
    n = len(problem.weight)
    _, residual, curvature = joint_loss(problem.losses, guess)
    # Classes share one curvature, and so one decomposition.
    precision = curvature.sum(axis=0) / min(len(guess), 2) + 1e-3 * problem.weight
    target = (guess - guess.mean(axis=0) if len(guess) > 1 else guess) + residual / precision
    mean, root = np.average(target, 1, precision)[:, None], np.sqrt(precision)
    centres = np.random.default_rng(0).permutation(n)[:CENTRES]
    points = _coordinates(bins, merit)
    similarity = _matern(points, points[centres])
    whitener = dtrtri(cholesky(similarity[centres] + 1e-3 * np.eye(len(centres))))[0]
    features = similarity[:n] @ whitener.astype(np.float32) * root.astype(np.float32)[:, None]
    spread, directions = eigh(features.T @ features, driver="evd")
    features = features @ directions
    weighted = ((target - mean) * root).astype(np.float32)
    pull, shrinkages = weighted @ features, (1 / (spread.clip(0) + RIDGES[:, None])).astype("f4")
    leverages = np.minimum(shrinkages @ (features**2).T, 0.99)
    errors = [
        (weighted - pull * shrinkage @ features.T) / (1 - leverage)
        for shrinkage, leverage in zip(shrinkages, leverages, strict=True)
    ]
    best = np.argmin([np.square(error, dtype=float).sum() for error in errors])
    coef = (pull * shrinkages[best] @ (whitener @ directions).T).astype(np.float32)
    return mean + coef @ similarity.T, target - errors[best] / root


def _matern(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The Matérn 3/2 kernel, points × centres."""
    squares = points @ (-2 * centres.T)
    squares += (points**2).sum(axis=1)[:, None]
    squares += (centres**2).sum(axis=1)
    distance = np.sqrt(np.abs(squares, out=squares), out=squares)
    distance *= 3**0.5 / LENGTH_SCALE
    return (1 + distance) * np.exp(-distance)


def _coordinates(bins: Bins, merit: np.ndarray) -> np.ndarray:
    """Rows × coordinates, in which a column spreads further the more it matters."""
    columns = descending(merit, MAX_COLUMNS)
    relevance = merit[columns] ** RELEVANCE
    blocks = []
    for column, part in zip(columns, relevance / relevance.sum(), strict=True):
        shares = bins.sizes[column] / bins.sizes[column].sum()
        if bins.categorical[column]:
            places = np.eye(len(shares))[:, shares >= MIN_LEVEL_SHARE]
        else:
            # Halfway between rank and value, which tames a long tail without hiding it.
            values = bins.starts[column] - bins.starts[column, 1] + bins.means[column]
            place = _standard(shares.cumsum() - shares / 2, shares) + _standard(values, shares)
            missing = 2.0 * (np.arange(len(shares)) == 0)
            places = np.column_stack([place / 2, missing] if shares[0] else [place / 2])
        places = places - shares @ places
        places *= np.sqrt(part / ((shares @ places**2).sum() + 1e-9))
        blocks.append(places.astype(np.float32)[bins.codes[:, column]])
    return np.hstack(blocks)


def _standard(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A value for each code, scaled to mean 0 and variance 1 where present; 0 where missing."""
    present = shares[1:] / (shares[1:].sum() + 1e-300)
    centred = np.where(present > 0, values[1:] - present @ values[1:], 0)
    return np.append(0, centred / (np.sqrt(present @ centred**2) + 1e-300))
