"""A column's shape: how the score follows it, on average over the other columns."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from hugiml.classifier import terms
from hugiml.classifier.model import TermModel, Weighted, WeightedSum
from hugiml.classifier.terms import evaluate

AVERAGED_ROWS = 500
# The terms fix where a shape bends, which their covariance takes as known. So many degrees of
# freedom are added for that; see benchmarks/accuracy/classifier_stability.py.
FORM_FREEDOM = 5


def shape_at(
    model: TermModel, fitted: WeightedSum, column: int, points: np.ndarray, level: float = 0.95
) -> tuple[np.ndarray, np.ndarray | None]:
    """The shape, measured from its training mean, and the half-width of its band, if it has one."""
    parts = fitted.reading(column)
    if not parts:
        return np.zeros(len(points)), None
    usual, shares = model.marginal(column).with_missing()
    rows, reading = model.drawn_rows(AVERAGED_ROWS), [part.term for part in parts]

    def averages(cells: np.ndarray) -> np.ndarray:
        """Terms × cells."""
        found = []
        for cell in cells:
            rows[column] = cell
            found.append(evaluate(reading, rows, float).mean(axis=1))
        return np.transpose(found)

    centred = averages(points) - (averages(usual) @ shares)[:, None]
    shape = np.array([part.weight for part in parts]) @ centred
    if column not in fitted.covariances:
        return shape, None
    variance = (fitted.covariances[column] @ centred * centred).sum(axis=0).clip(0)
    if not model.columns[column].is_categorical:
        variance += FORM_FREEDOM / fitted.information
    return shape, ndtri((1 + level) / 2) * np.sqrt(variance)


def breakpoints(
    parts: Sequence[Weighted], column: int, kinds: tuple[int, ...] = (terms.RANGE, terms.RAMP)
) -> np.ndarray:
    """Where along the column these parts jump (ranges) or bend (ramps), in ascending order."""
    factors = [f for p in parts for f in p.term.factors if f.column == column and f.kind in kinds]
    ends = np.unique([end for factor in factors for end in (factor.low, factor.high)])
    return ends[np.isfinite(ends)]
