"""The sign that a term's weight needs, for a sum to be monotone in some columns.

Each term is made monotone by itself, so the sum is monotone on every input, seen or not.
"""

from collections.abc import Hashable, Mapping, Sequence
from math import inf, prod

import numpy as np

from hugiml.classifier import terms
from hugiml.classifier.table import InputColumn
from hugiml.classifier.terms import Factor, Term
from hugiml.errors import InputError

Constraints = Mapping[Hashable, int] | Sequence[int] | np.ndarray | None
Directions = tuple[tuple[int, int], ...]


def read_directions(
    constraints: Constraints, columns: Sequence[InputColumn], n_classes: int
) -> Directions:
    """The position and direction of each constrained column, from `monotonic_cst`."""
    if constraints is None:
        return ()
    positions = {column.source.name: position for position, column in enumerate(columns)}
    if not isinstance(constraints, Mapping):
        if np.shape(constraints) != (len(columns),):
            raise InputError(f"monotonic_cst must be a dict, or a list of {len(columns)} values")
        constraints = dict(zip(positions, constraints, strict=True))
    directions = []
    for name, direction in constraints.items():
        if name not in positions:
            unnamed = list(positions) == list(range(len(columns)))
            advice = (
                ". The table has no names: use positions, or keep the names with native=True in a"
                " hugiml.Model, or set_output(transform='pandas') in a pipeline"
            )
            raise InputError(
                f"monotonic_cst names {name!r}, which is not a column{advice if unnamed else ''}"
            )
        if direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst must be -1, 0 or 1, but {name!r} has {direction!r}")
        if not direction:
            continue
        if columns[positions[name]].source.kind == "category":
            raise InputError(
                f"monotonic_cst names {name!r}, whose levels have no order; make it an ordered"
                " category"
            )
        directions.append((positions[name], int(direction)))
    if directions and n_classes > 2:
        raise InputError("monotonic_cst needs two classes, or a quantity to predict")
    return tuple(sorted(directions))


def needed_sign(term: Term, directions: Mapping[int, int]) -> int | None:
    """1 or -1; 0 if any weight will do; None if no weight but 0 will."""
    needed = {
        directions[factor.column] * _response(term, position)
        for position, factor in enumerate(term.factors)
        if factor.column in directions and not _is_flat(factor)
    }
    if 0 in needed or len(needed) > 1:
        return None
    return needed.pop() if needed else 0


def needed_signs(allowed: Sequence[Term], directions: Mapping[int, int]) -> np.ndarray:
    if not directions:
        return np.zeros(len(allowed))
    return np.array([needed_sign(term, directions) for term in allowed], float)


def _response(term: Term, position: int) -> int:
    """Whether the term rises (1) or falls (-1) with this factor's column; 0 if it may do both."""
    slope = _slope(term.factors[position])
    if term.form == terms.PRODUCT:
        return slope * prod(_sign(f) for at, f in enumerate(term.factors) if at != position)
    if term.form == terms.DIFFERENCE:
        return -slope if position else slope
    return slope if term.form in (terms.AT_LEAST, terms.SUM) else 0


def _is_flat(factor: Factor) -> bool:
    """Whether the factor only asks if the cell is there."""
    unbounded = factor.kind == terms.RANGE and (factor.low, factor.high) == (-inf, inf)
    return unbounded or factor.kind == terms.MISSING


def _slope(factor: Factor) -> int:
    if factor.kind == terms.RANGE:
        return int(factor.high == inf) - int(factor.low == -inf)
    if factor.kind == terms.RAMP:
        return 1
    # Only a Boolean column has levels and a direction, and its level 1 is True.
    return 1 if (factor.kind == terms.LEVEL) == (factor.low == 1) else -1


def _sign(factor: Factor) -> int:
    """The sign of the factor's values, or 0 if it has both."""
    if factor.kind != terms.RAMP or factor.origin <= factor.low:
        return 1
    return -1 if factor.origin >= factor.high else 0
