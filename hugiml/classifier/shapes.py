"""A column's shape: the sum of the terms that read it and no other."""

import numpy as np
from scipy.special import ndtri

from hugiml.classifier import terms
from hugiml.classifier.model import TermModel, WeightedSum
from hugiml.classifier.terms import evaluate_on_column


def shape_at(
    model: TermModel, fitted: WeightedSum, column: int, points: np.ndarray, level: float = 0.95
) -> tuple[np.ndarray, np.ndarray | None]:
    """The shape, measured from its training mean, and the half-width of its band, if it has one."""
    parts = fitted.shape(column)
    if not parts:
        return np.zeros(len(points)), None
    usual, shares = model.marginal(column).with_missing()
    own = [part.term for part in parts]
    centred = evaluate_on_column(own, points) - (evaluate_on_column(own, usual) @ shares)[:, None]
    shape = np.array([part.weight for part in parts]) @ centred
    if column not in fitted.covariances:
        return shape, None
    variance = (fitted.covariances[column] @ centred * centred).sum(axis=0)
    return shape, ndtri((1 + level) / 2) * np.sqrt(variance.clip(0))


def breakpoints(
    fitted: WeightedSum, column: int, kinds: tuple[int, ...] = (terms.RANGE, terms.RAMP)
) -> np.ndarray:
    """Where the shape jumps (ranges) or bends (ramps), in ascending order."""
    factors = [f for part in fitted.shape(column) for f in part.term.factors if f.kind in kinds]
    ends = np.unique([end for factor in factors for end in (factor.low, factor.high)])
    return ends[np.isfinite(ends)]
