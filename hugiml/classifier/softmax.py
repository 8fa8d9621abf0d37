"""The sums of several classes, fitted together under one softmax."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize
from scipy.special import softmax

from hugiml.classifier.losses import Loss
from hugiml.classifier.newton import combine, correlate, gram

FEWEST_STEPS, MAX_STEPS = 30, 200
MOST_WORK = 3e8  # steps × classes × rows
TOLERANCE = 0.01  # of each weight's standard error


def sum_offsets(losses: Sequence[Loss], scores: np.ndarray) -> Iterator[np.ndarray]:
    """Each sum's offset. A class's is that which makes its score the log-odds against the rest.

    `scores` is sums × rows. The caller may change a row before asking for the next.
    """
    if len(losses) == 1:
        yield losses[0].offset
        return
    top = scores.max(axis=0)
    # Sums from both ends, since taking a class from the total would cancel where it dominates.
    later = np.exp(scores[:0:-1] - top).cumsum(axis=0)[::-1]
    earlier = np.full(len(top), 1e-300)
    for k in range(len(scores)):
        yield -top - np.log(earlier + later[k] if k < len(later) else earlier)
        earlier = earlier + np.exp(np.minimum(scores[k] - top, 300))


def joint_loss(losses: Sequence[Loss], scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """As `Loss.at`, for all the sums at once. The arrays are sums × rows."""
    if len(losses) == 1:
        value, residual, curvature = losses[0].at(scores[0])
        return value, residual[None], curvature[None]
    y, weight = np.array([loss.y for loss in losses]), losses[0].weight
    chances = softmax(scores, axis=0)
    value = -weight @ np.log((chances * y).sum(axis=0) + 1e-300)
    return value, weight * (y - chances), weight * chances * (1 - chances)


def fit_softmax(
    designs: Sequence[np.ndarray],
    y: np.ndarray,
    weight: np.ndarray,
    ridges: Sequence[np.ndarray],
    starts: Sequence[np.ndarray],
) -> list[np.ndarray]:
    """Each class's weights, which minimise the log loss + Σ ridge·w²/2.

    Each class has its own terms × rows design and row of `y`. The full Hessian would be too large,
    so L-BFGS works in coordinates in which each class's own block of it is the identity.
    """
    edges = np.cumsum([len(start) for start in starts])[:-1]
    chances = np.empty(y.shape)

    def log_loss(coefs: Sequence[np.ndarray]) -> float:
        for k, (design, coef) in enumerate(zip(designs, coefs, strict=True)):
            chances[k] = combine(design, coef)
        np.subtract(chances, chances.max(axis=0), out=chances)
        own = np.einsum("ki,ki->i", chances, y)
        total = np.exp(chances, out=chances).sum(axis=0)
        np.divide(chances, total, out=chances)
        return weight @ (np.log(total) - own)

    log_loss(starts)
    whiteners = [
        dtrtri(cholesky(gram(design, weight * (p * (1 - p) + 1e-6)) + np.diag(ridge + 1e-6)))[0]
        for design, p, ridge in zip(designs, chances, ridges, strict=True)
    ]

    def weights_at(position: np.ndarray) -> list[np.ndarray]:
        moves = zip(starts, whiteners, np.split(position, edges), strict=True)
        return [start + whitener @ move for start, whitener, move in moves]

    def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
        coefs = weights_at(position)
        value, slopes = log_loss(coefs), []
        for k, coef in enumerate(coefs):
            value += ridges[k] @ coef**2 / 2
            slope = correlate(designs[k], weight * (chances[k] - y[k])) + ridges[k] * coef
            slopes.append(slope @ whiteners[k])
        return value, np.concatenate(slopes)

    steps = int(np.clip(MOST_WORK / y.size, FEWEST_STEPS, MAX_STEPS))
    options = {"maxiter": steps, "gtol": TOLERANCE, "ftol": 0}
    origin = np.zeros(sum(map(len, starts)))
    return weights_at(minimize(objective, origin, jac=True, method="L-BFGS-B", options=options).x)
