"""Penalised logistic regression by Newton's method, on a terms × rows matrix."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from hugiml.classifier.jit import kernel

BLOCK_ROWS = 8192


class Fit(NamedTuple):
    """Weights, with the penalised loss and each row's share of its derivatives."""

    coef: np.ndarray
    loss: float
    residual: np.ndarray
    curvature: np.ndarray


def fit_logistic(
    design: np.ndarray,
    sign: np.ndarray,
    weight: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    start: np.ndarray,
    tolerance: float = 1e-15,
) -> Fit:
    """Minimise the log loss + Σ l1·|w| + Σ l2·w²/2, for labels `sign` of ±1.

    Stops after a step that promised to gain less than `tolerance`.
    """

    def at(coef: np.ndarray) -> Fit:
        residual, curvature = np.zeros((2, len(sign)))
        loss = _loss(design, coef, sign, weight, residual, curvature)
        return Fit(coef, loss + l1 @ np.abs(coef) + l2 @ coef**2 / 2, residual, curvature)

    fit, promised, hessian = at(start), np.inf, np.empty(0)
    for _ in range(100):
        if promised > 0.05:  # after a small step the old matrix serves as well
            hessian = gram(design, fit.curvature) + np.diag(l2)
        slope = correlate(design, fit.residual) - l2 * fit.coef
        step = _newton_step(hessian, slope, fit.coef, l1)
        promised = step @ hessian @ step / 2
        trial = at(fit.coef + step)
        while trial.loss > fit.loss * (1 + 1e-12):
            step /= 2
            trial = at(fit.coef + step)
        fit = trial
        if promised < tolerance:
            break
    return fit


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


def _newton_step(
    hessian: np.ndarray, slope: np.ndarray, coef: np.ndarray, l1: np.ndarray
) -> np.ndarray:
    if not l1.any():
        _, step, singular = dposv(hessian, slope)
        if not singular:
            return step
    moved = coef.copy()
    _descend(hessian, slope.copy(), moved, l1)
    return moved - coef


@kernel
def _descend(hessian: np.ndarray, slope: np.ndarray, coef: np.ndarray, l1: np.ndarray) -> None:
    """Coordinate descent on the quadratic model with its L1 penalty."""
    first = 0.0
    for sweep in range(2000):
        gained = 0.0
        for j in range(len(coef)):
            curvature = hessian[j, j] + 1e-12
            pull = slope[j] + curvature * coef[j]
            shrunk = pull - l1[j] if pull > l1[j] else pull + l1[j] if pull < -l1[j] else 0.0
            change = shrunk / curvature - coef[j]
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
def _loss(
    design: np.ndarray,
    coef: np.ndarray,
    sign: np.ndarray,
    weight: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> float:
    log_odds = residual  # zeros so far
    for j in range(len(coef)):
        term, w = design[j], coef[j]
        for i in range(len(sign)):
            log_odds[i] += w * term[i]
    loss = 0.0
    for i in range(len(sign)):
        margin = sign[i] * log_odds[i]
        odds = np.exp(-abs(margin))
        likelier = 1 / (1 + odds)
        loss += weight[i] * ((-margin if margin < 0 else 0.0) - np.log(likelier))
        residual[i] = weight[i] * sign[i] * (likelier if margin < 0 else odds * likelier)
        curvature[i] = weight[i] * odds * likelier * likelier
    return loss


@kernel
def _correlate(design: np.ndarray, residual: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(design)):
        term, total = design[j], 0.0
        for i in range(len(residual)):
            total += term[i] * residual[i]
        out[j] = total
