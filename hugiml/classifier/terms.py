"""Terms, the things that a model weighs, and their values on a table."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np

from hugiml.classifier.jit import kernel

# The kinds of factor, and the forms in which a term combines its factors.
KINDS = ("range", "level", "not level", "missing", "ramp")
RANGE, LEVEL, NOT_LEVEL, MISSING, RAMP = range(len(KINDS))
FORMS = ("product", "at least", "exactly", "odd", "sum", "difference", "distance")
PRODUCT, AT_LEAST, EXACTLY, ODD, SUM, DIFFERENCE, DISTANCE = range(len(FORMS))

BLOCK_ROWS = 1024  # a block of every column stays in the processor's cache


class Factor(NamedTuple):
    """A condition on one column, or a ramp: `(clip(x, low, high) - origin) / scale`.

    A range is `low <= x < high`. A level's code is in `low`.
    """

    column: int
    kind: int
    low: float = -inf
    high: float = inf
    origin: float = 0.0
    scale: float = 1.0

    @property
    def is_linear(self) -> bool:
        return self.kind == RAMP and self.low == -inf and self.high == inf


class Term(NamedTuple):
    """Factors combined. `constant` is the m of a count, and is subtracted from other forms.

    A term with a ramp whose cell is missing is 0.
    """

    factors: tuple[Factor, ...]
    form: int = PRODUCT
    constant: float = 0.0
    background: bool = False  # during the search only: see background.py

    @property
    def units(self) -> int:
        return len(self.factors)

    @property
    def columns(self) -> set[int]:
        return {factor.column for factor in self.factors}

    @property
    def is_rule(self) -> bool:
        return all(factor.kind != RAMP for factor in self.factors)


INTERCEPT = Term(())


class Packed(NamedTuple):
    """Terms as the arrays that the kernel reads."""

    terms: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "Packed":
        heads = chain.from_iterable((len(t.factors), t.form, t.constant) for t in terms)
        factors = chain.from_iterable(chain.from_iterable(term.factors for term in terms))
        return cls(
            np.fromiter(heads, float).reshape(-1, 3),
            np.fromiter(factors, float).reshape(-1, len(Factor._fields)),
        )

    def blocks(self, values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Stretches of the table's rows, each with its terms × rows matrix."""
        # Copied because a model loaded from a memory map is read-only, a new type to numba.
        terms, factors = self.terms.copy(), self.factors.copy()
        for start in range(0, values.shape[1], BLOCK_ROWS):
            block = np.empty((len(terms), min(BLOCK_ROWS, values.shape[1] - start)))
            _evaluate(terms, factors, values, start, block)
            yield slice(start, start + BLOCK_ROWS), block


def evaluate(terms: Sequence[Term], values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """The terms × rows matrix. Fitting holds it in single precision, for memory and speed."""
    design: np.ndarray = np.empty((len(terms), values.shape[1]), dtype)
    _evaluate(*Packed.of(terms), values, 0, design)
    return design


def evaluate_on_column(terms: Sequence[Term], cells: np.ndarray) -> np.ndarray:
    """The terms × cells matrix, for terms that read only the column of these cells."""
    moved = [t._replace(factors=tuple(f._replace(column=0) for f in t.factors)) for t in terms]
    return evaluate(moved, np.array([cells], float), float)


@kernel
def _evaluate(
    terms: np.ndarray,  # (terms, 3): the number of factors, the form and the constant
    factors: np.ndarray,  # (factors, 6): the fields of Factor, term after term
    values: np.ndarray,  # (columns, rows)
    start: int,
    out: np.ndarray,  # (terms, some rows from `start` on), filled
) -> None:
    totals, scratch = np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS)
    for at in range(0, out.shape[1], BLOCK_ROWS):
        n, first = min(BLOCK_ROWS, out.shape[1] - at), 0
        for t in range(len(terms)):
            length, row = int(terms[t, 0]), out[t][at : at + n]
            own = factors[first : first + length]
            _term(own, terms[t, 1], terms[t, 2], values, start + at, totals[:n], scratch)
            for i in range(n):
                row[i] = totals[i]
            first += length


@kernel
def _term(
    factors: np.ndarray,  # (the term's factors, 6)
    form: float,
    constant: float,
    values: np.ndarray,  # (columns, rows)
    start: int,
    total: np.ndarray,  # (some rows from `start` on,), filled
    scratch: np.ndarray,  # (at least as many,)
) -> None:
    n = len(total)
    if len(factors) == 0:
        total.fill(1)
    for f in range(len(factors)):
        _factor(factors[f], values[int(factors[f, 0])][start : start + n], scratch if f else total)
        if f and form == PRODUCT:
            for i in range(n):
                total[i] *= scratch[i]
        elif f:
            sign = -1.0 if form >= DIFFERENCE else 1.0
            for i in range(n):
                total[i] += sign * scratch[i]
    if form == AT_LEAST:
        for i in range(n):
            total[i] = total[i] >= constant
    elif form == EXACTLY:
        for i in range(n):
            total[i] = total[i] == constant
    elif form == ODD:
        for i in range(n):
            total[i] = int(total[i]) & 1
    else:
        for i in range(n):
            value = (abs(total[i]) if form == DISTANCE else total[i]) - constant
            total[i] = value if value == value else 0.0


@kernel
def _factor(
    factor: np.ndarray,  # (6,)
    x: np.ndarray,  # (rows,)
    out: np.ndarray,  # (rows,), filled
) -> None:
    kind, low, high, origin, stretch = factor[1], factor[2], factor[3], factor[4], 1 / factor[5]
    if kind == RANGE:
        for i in range(len(x)):
            out[i] = (x[i] >= low) & (x[i] < high)
    elif kind == RAMP:
        for i in range(len(x)):
            raised = low if x[i] < low else x[i]
            out[i] = ((high if raised > high else raised) - origin) * stretch
    elif kind == MISSING:
        for i in range(len(x)):
            out[i] = x[i] != x[i]
    else:
        for i in range(len(x)):
            out[i] = (x[i] == low) == (kind == LEVEL)
