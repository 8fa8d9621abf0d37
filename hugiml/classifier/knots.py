"""Moving the ends and origins of all a sum's ramps at once, by a Gauss-Newton step.

The search places one factor at a time, given the others, so it misses moves that pay only
together. A sum that has run out of units has no other way to improve.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from hugiml.classifier.monotone import needed_sign
from hugiml.classifier.newton import Solution, correlate, gram
from hugiml.classifier.problem import SumProblem
from hugiml.classifier.redundancy import MAX_R2
from hugiml.classifier.terms import PRODUCT, RAMP, Factor, Term, evaluate

DAMPINGS = (0.003, 0.03, 0.3)
MOST_PLACES = 200  # on a column, where a knot may stand


class _Knot(NamedTuple):
    """A value of a column that is one or two `fields` of a ramp."""

    term: int
    factor: int
    fields: tuple[str, ...]
    value: float
    places: np.ndarray
    slope: np.ndarray  # of each row's score, were the knot to cross the column's whole range


class KnotMover:
    """Offers a sum's terms with their knots moved, always to values of the table."""

    def __init__(self, problem: SumProblem) -> None:
        self.problem = problem
        self._places = cache(lambda column: _places(problem.values[column]))

    def moves(
        self, terms: list[Term], design: np.ndarray, fit: Solution, ridges: np.ndarray
    ) -> Iterator[tuple[list[Term], np.ndarray]]:
        """The terms and their values after a bold step, then after more cautious ones."""
        knots = [knot for j, term in enumerate(terms) for knot in self._knots(j, term, fit.coef[j])]
        if not knots:
            return
        knots.sort(key=lambda knot: -len(knot.places))
        slopes = np.vstack([design, *(knot.slope for knot in knots)])
        hessian, pull = gram(slopes, fit.curvature), correlate(slopes, fit.residual)
        pull[: len(terms)] -= ridges * fit.coef
        for damping in DAMPINGS:
            damped = np.append(ridges, damping * hessian.diagonal()[len(terms) :]) + 1e-6
            upper = cholesky(hessian + np.diag(damped), check_finite=False)
            yield self._allowed(_stepped(terms, knots, upper, pull), terms, design)

    def _knots(self, j: int, term: Term, weight: float) -> Iterator[_Knot]:
        # A free origin gives a factor both signs, which a monotone term cannot have.
        free = term.units > 1 and not term.columns & self.problem.directions.keys()
        for at, ramp in enumerate(term.factors):
            if ramp.kind != RAMP or term.form != PRODUCT:
                continue
            x, places = self.problem.values[ramp.column], self._places(ramp.column)
            others = Term(term.factors[:at] + term.factors[at + 1 :])
            rest = evaluate([others], self.problem.values)[0]
            rest *= (x == x) * np.float32(weight * np.ptp(places) / ramp.scale)
            bounded = _bounded(ramp, places)
            ends = {"low": (bounded.low, x < ramp.low), "high": (bounded.high, x > ramp.high)}
            for end, (value, beyond) in ends.items():
                # Rows on the knot follow only an inward move, the only one at the column's edge.
                slope = rest * (beyond + (x == value) * np.float32(0.5 if beyond.any() else 1))
                if value == ramp.origin and not free:
                    yield _Knot(j, at, (end, "origin"), value, places, slope - rest)
                else:
                    yield _Knot(j, at, (end,), value, places, slope)
            if free:
                yield _Knot(j, at, ("origin",), ramp.origin, places, -rest)

    def _allowed(
        self, moved: list[Term], terms: list[Term], design: np.ndarray
    ) -> tuple[list[Term], np.ndarray]:
        """The moved terms and their values, but not moves that break a constraint or repeat."""
        directions, share = self.problem.directions, self.problem.weight / self.problem.weight.sum()
        moved = [
            new if needed_sign(new, directions) == needed_sign(old, directions) else old
            for new, old in zip(moved, terms, strict=True)
        ]
        values = evaluate(moved, self.problem.values)
        while True:
            changed = np.array([new != old for new, old in zip(moved, terms, strict=True)])
            covariance = gram(values - correlate(values, share).astype("f4")[:, None], share)
            limit = (MAX_R2 - 1e-3) * np.outer(covariance.diagonal(), covariance.diagonal())
            alike = np.tril(covariance**2 > limit, -1) & (changed | changed[:, None])
            alike[:, 0] = False  # the intercept
            if not alike.any():
                return moved, values
            for later, earlier in np.argwhere(alike).tolist():
                j = later if changed[later] else earlier
                moved[j], values[j] = terms[j], design[j]


def _stepped(
    terms: list[Term], knots: list[_Knot], upper: np.ndarray, pull: np.ndarray
) -> list[Term]:
    """The terms after Newton's step, given the Cholesky factor of its matrix.

    Each knot is rounded to a place as it is solved for, the last first, so that the earlier
    knots and the weights make up for the rounding.
    """
    aim, step = solve_triangular(upper, pull, trans="T", check_finite=False), np.zeros(len(pull))
    factors = [list(term.factors) for term in terms]
    for i, knot in reversed(list(enumerate(knots, len(terms)))):
        span = knot.places[-1] - knot.places[0]
        wanted = knot.value + span * (aim[i] - upper[i] @ step) / upper[i, i]
        place = knot.places.item(np.abs(knot.places - wanted).argmin())
        if abs(place - wanted) < abs(knot.value - wanted):
            ramp = factors[knot.term][knot.factor]
            ramp = _bounded(ramp, knot.places)._replace(**dict.fromkeys(knot.fields, place))
            if ramp.low < ramp.high:
                factors[knot.term][knot.factor], step[i] = ramp, (place - knot.value) / span
    return [
        term._replace(factors=tuple(sorted(own))) for term, own in zip(terms, factors, strict=True)
    ]


def _bounded(ramp: Factor, places: np.ndarray) -> Factor:
    return ramp._replace(low=max(ramp.low, places.item(0)), high=min(ramp.high, places.item(-1)))


def _places(x: np.ndarray) -> np.ndarray:
    """The column's values, or if they are many some of its quantiles, with both ends."""
    present = np.sort(x[x == x])
    if len(distinct := np.unique(present)) <= MOST_PLACES:
        return distinct
    return np.unique(present[np.linspace(0, len(present) - 1, MOST_PLACES).astype(int)])
