"""Penalised regression by Newton's method, on a terms × rows matrix."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from hugiml.classifier.jit import kernel
from hugiml.classifier.losses import Loss

BLOCK_ROWS = 8192


class Penalties(NamedTuple):
    """For each weight w: l1·|w| + l2·w²/2, and the sign that it must keep, or 0 for any."""

    l1: np.ndarray
    l2: np.ndarray
    signs: np.ndarray


class Solution(NamedTuple):
    """Weights, with the penalised loss, and each row's score and share of the derivatives."""

    coef: np.ndarray
    loss: float
    score: np.ndarray
    residual: np.ndarray
    curvature: np.ndarray


def solution_at(loss: Loss, penalties: Penalties, coef: np.ndarray, score: np.ndarray) -> Solution:
    value, residual, curvature = loss.at(score)
    value += penalties.l1 @ np.abs(coef) + penalties.l2 @ coef**2 / 2
    return Solution(coef, value, score, residual, curvature)


def minimise(
    design: np.ndarray,
    loss: Loss,
    penalties: Penalties,
    start: np.ndarray,
    tolerance: float = 1e-13,
) -> Solution:
    """Minimise the penalised loss. Stops after a step that promised less than `tolerance`."""

    def at(coef: np.ndarray) -> Solution:
        return solution_at(loss, penalties, coef, combine(design, coef))

    best = at(np.where(start * penalties.signs < 0, 0.0, start))
    promised, hessian = np.inf, np.empty(0)
    for _ in range(100):
        if promised > 0.05:  # after a small step the old matrix serves as well
            hessian = gram(design, best.curvature) + np.diag(penalties.l2)
        slope = correlate(design, best.residual) - penalties.l2 * best.coef
        step = _newton_step(hessian, slope, best.coef, penalties)
        promised = step @ hessian @ step / 2
        trial = at(best.coef + step)
        while trial.loss > best.loss + 1e-12 * abs(best.loss):
            step /= 2
            trial = at(best.coef + step)
        best = trial
        if promised < tolerance:
            break
    return best


def gram(design: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """design · diag(curvature) · designᵀ, kept positive definite in spite of rounding."""
    total, root = np.zeros((len(design), len(design))), np.sqrt(curvature).astype(np.float32)
    for start in range(0, len(root), BLOCK_ROWS):
        block = design[:, start : start + BLOCK_ROWS] * root[start : start + BLOCK_ROWS]
        total += block @ block.T
    total.flat[:: len(total) + 1] *= 1 + 1e-6
    return total


def correlate(design: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """design · residual, summed in double precision."""
    out = np.empty(len(design))
    _correlate(design, residual, out)
    return out


def combine(design: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """coef · design, summed in double precision."""
    out = np.zeros(design.shape[1])
    _combine(design, coef, out)
    return out


def gains_alone(design: np.ndarray, fit: Solution) -> np.ndarray:
    """The nats that each term would gain if only its weight and the intercept could move."""
    means = correlate(design, fit.curvature) / (fit.curvature.sum() + 1e-300)
    centred = design - means[:, None].astype(np.float32)
    return correlate(centred, fit.residual) ** 2 / (2 * correlate(centred**2, fit.curvature) + 2)


def _newton_step(
    hessian: np.ndarray, slope: np.ndarray, coef: np.ndarray, penalties: Penalties
) -> np.ndarray:
    if not penalties.l1.any():
        _, step, singular = dposv(hessian, slope)
        if not singular and ((coef + step) * penalties.signs >= 0).all():
            return step
    moved = coef.copy()
    _descend(hessian, slope.copy(), moved, penalties.l1, penalties.signs)
    return moved - coef


@kernel
def _descend(
    hessian: np.ndarray,  # (terms, terms)
    slope: np.ndarray,  # (terms,), overwritten
    coef: np.ndarray,  # (terms,), moved to the minimum
    l1: np.ndarray,  # (terms,)
    signs: np.ndarray,  # (terms,)
) -> None:
    """Coordinate descent on the quadratic model with its L1 penalty."""
    first = 0.0
    for sweep in range(2000):
        gained = 0.0
        for j in range(len(coef)):
            curvature = hessian[j, j] + 1e-12
            pull = slope[j] + curvature * coef[j]
            shrunk = pull - l1[j] if pull > l1[j] else pull + l1[j] if pull < -l1[j] else 0.0
            change = (0.0 if shrunk * signs[j] < 0 else shrunk / curvature) - coef[j]
            if change != 0:
                coef[j] += change
                gained += curvature * change * change
                for k in range(len(coef)):
                    slope[k] -= change * hessian[j, k]
        if sweep == 0:
            first = gained
        if gained <= 1e-7 * first:
            return


@kernel
def _combine(
    design: np.ndarray,  # (terms, rows)
    coef: np.ndarray,  # (terms,)
    out: np.ndarray,  # (rows,), added to
) -> None:
    for j in range(len(coef)):
        term, w = design[j], coef[j]
        for i in range(len(out)):
            out[i] += w * term[i]


@kernel
def _correlate(
    design: np.ndarray,  # (terms, rows)
    residual: np.ndarray,  # (rows,)
    out: np.ndarray,  # (terms,)
) -> None:
    for j in range(len(design)):
        term, total = design[j], 0.0
        for i in range(len(residual)):
            total += term[i] * residual[i]
        out[j] = total
