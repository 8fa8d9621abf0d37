"""The teacher's smooth member: a Gaussian process that learns how much each of its parts matters.

The parts are a curve, or the levels' effects, for each column, and one kernel on all the columns.
Each is a block of features under a ridge of its own, so the process is one linear model.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import dtrtri

from hugiml.classifier.bins import Bins
from hugiml.classifier.boosting import TreeScores
from hugiml.classifier.features import additive_features, coordinates, kernel_features
from hugiml.classifier.problem import SumProblem
from hugiml.classifier.softmax import joint_loss

CENTRES = 96  # of the kernel, tripled for as long as it is crowded
CLEAR_TARGET = 0.4  # the share of the loss that the trees explain
CROWDED = 0.5  # degrees of freedom for each centre
MOST_WORK = 1e9  # rows × centres²
UPDATES = 3  # of the parts' variances
POOLING = 1.0  # degrees of freedom by which a column's variance leans toward that of them all


class _Posterior(NamedTuple):
    weights: np.ndarray  # sums × features
    root: np.ndarray  # upper triangular: the weights' covariance is root · rootᵀ
    ridges: np.ndarray  # of each part
    freedom: np.ndarray  # of each part


def smooth(
    problem: SumProblem, bins: Bins, trees: TreeScores, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scores of all the rows of `bins`, and those of the trees' held rows, each left out.

    It takes one Newton step from the `guess`. Scores are sums × rows.
    """
    n = len(problem.weight)
    _, residual, curvature = joint_loss(problem.losses, guess)
    # Classes share one curvature, and so one decomposition.
    precision = curvature.sum(axis=0) / min(len(guess), 2) + 1e-3 * problem.weight
    guess = guess - guess.mean(axis=0) if len(guess) > 1 else guess
    target = guess + residual / precision
    mean, root = np.average(target, 1, precision)[:, None], np.sqrt(precision).astype("f4")
    weighted = ((target - mean) * root).astype("f4")
    curves, points = additive_features(bins, trees.merit), coordinates(bins, trees.merit)
    noise = np.mean(residual**2 / precision) + 1e-9
    ridge = noise / max(guess.var(axis=1).mean(), 1e-3 * noise)
    ridges = np.append(np.full(len(curves), ridge * len(curves)), ridge)
    order = np.random.default_rng(0).permutation(n)
    for count in _centre_counts(n, trees.explained):
        blocks = [*curves, kernel_features(points, order[:count])]
        features = np.vstack(blocks)
        features -= (features[:, :n] @ (precision / precision.sum()).astype("f4"))[:, None]
        design = features[:, :n] * root
        posterior = _learn(design, weighted, [len(block) for block in blocks], ridges)
        if posterior.freedom[-1] < CROWDED * count:
            break
        ridges = posterior.ridges
    scores, held = mean + posterior.weights @ features, trees.held_rows
    whitened = strmm(1, posterior.root, design.take(held, axis=1).T, side=1, overwrite_b=1)
    leverage = np.minimum(np.einsum("ij,ij->i", whitened, whitened), 0.99)
    return scores, target[:, held] - (target[:, held] - scores[:, held]) / (1 - leverage)


def _centre_counts(rows: int, explained: float) -> Iterator[int]:
    """The sizes of kernel to try. Under much noise a larger one finds nothing more."""
    count, most = min(CENTRES, rows), min(rows, int((MOST_WORK / rows) ** 0.5))
    yield count
    while explained > CLEAR_TARGET and most > 1.5 * count:
        yield (count := min(3 * count, most))


def _learn(
    design: np.ndarray, target: np.ndarray, sizes: list[int], ridges: np.ndarray
) -> _Posterior:
    """Ridge regression, with MacKay's updates of the ridges toward the highest evidence."""
    part = np.repeat(np.arange(len(sizes)), sizes)
    hessian, pull = (design @ design.T).astype(float), (target @ design.T).astype(float)
    least = 1e-6 * hessian.diagonal().max() + 1e-9  # single precision resolves no smaller ridge
    for _ in range(UPDATES):
        ridge = ridges[part] + least
        root = dtrtri(cholesky(hessian + np.diag(ridge), check_finite=False), overwrite_c=1)[0]
        weights = (pull @ root @ root.T).astype("f4")
        freedom = np.bincount(part, 1 - ridge * np.einsum("ij,ij->i", root, root)) + 1e-9
        squares = np.bincount(part, (weights**2).mean(axis=0)) + 1e-20
        pooled = squares[:-1].sum() / (freedom[:-1].sum() + 1e-9)
        lean = POOLING * (np.arange(len(sizes)) < len(sizes) - 1)
        errors = ((target - weights @ design) ** 2).mean(axis=0).sum(dtype=float)
        noise = errors / max(design.shape[1] - freedom.sum(), 1)
        ridges = noise * (freedom + lean) / (squares + lean * pooled)
    return _Posterior(weights, root.astype("f4"), ridges, freedom)
