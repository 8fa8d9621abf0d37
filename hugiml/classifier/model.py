"""Steps 6 to 8, which both methods share: from chosen terms to a weighted sum of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hugiml.classifier.jit import kernel
from hugiml.classifier.logistic import fit_logistic
from hugiml.classifier.redundancy import find_redundant
from hugiml.classifier.table import Column
from hugiml.classifier.terms import INTERCEPT, Packed, Term, evaluate


class Problem(NamedTuple):
    """One class (sign +1) against the rest (sign -1)."""

    values: np.ndarray
    columns: Sequence[Column]
    sign: np.ndarray
    weight: np.ndarray


class Selection(NamedTuple):
    """Terms in order of precedence, originals first, with their penalties and starting weights."""

    terms: tuple[Term, ...]
    originals: int
    l1: tuple[float, ...]
    l2: tuple[float, ...]
    start: tuple[float, ...]


class Weighted(NamedTuple):
    """A term of a fitted model, with its standard deviation, and its penalties for a refit."""

    term: Term
    weight: float
    support: float
    spread: float
    l1: float
    l2: float


class Removed(NamedTuple):
    term: Term
    reason: str
    because_of: Term | None = None
    vif: float | None = None
    r2: float | None = None


@dataclass(frozen=True)
class WeightedSum:
    """The log-odds of one class. The term that moves them most comes first."""

    intercept: float
    parts: tuple[Weighted, ...]
    removed: tuple[Removed, ...]

    @cached_property
    def used_columns(self) -> set[int]:
        return {factor.column for part in self.parts for factor in part.term.factors}

    @cached_property
    def _arrays(self) -> tuple[Packed, np.ndarray]:
        weights = np.array([self.intercept, *(part.weight for part in self.parts)])
        return Packed.of([INTERCEPT, *(part.term for part in self.parts)]), weights[:, None]

    def contributions(self, values: np.ndarray) -> np.ndarray:
        """Rows × (the intercept, then each term)."""
        packed, weights = self._arrays
        return np.hstack([block * weights for _, block in packed.blocks(values)]).T

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        packed, weights = self._arrays
        # Not a matrix product, whose rounding depends on a row's position and so breaks ties.
        sums = [np.multiply(b, weights, out=b).sum(axis=0) for _, b in packed.blocks(values)]
        return np.concatenate(sums)


def fit_sum(problem: Problem, selection: Selection, class_weight: np.ndarray) -> WeightedSum:
    """Remove the redundant terms, then weigh the rest. `class_weight` has a value for each row."""
    terms = selection.terms
    design = evaluate([INTERCEPT, *terms], problem.values)
    removals = find_redundant(design[1:], problem.weight, selection.originals)
    gone = {removal.term for removal in removals}
    kept = [j for j in range(len(terms)) if j not in gone]
    if gone:
        for row, j in enumerate(kept, 1):  # in place: the design may be most of the memory
            design[row] = design[j + 1]
        design = design[: len(kept) + 1]
    l1, l2, start = (np.array([0.0, *(given[j] for j in kept)]) for given in selection[2:])
    weight = problem.weight * class_weight
    start[0] = prior_log_odds(problem.sign, weight) - start @ design.mean(axis=1, dtype=float)
    coef = fit_logistic(design, problem.sign, weight, l1, l2, start).coef.tolist()
    supports, spreads = np.zeros((2, len(design)))
    _summarise(design, problem.weight / problem.weight.sum(), supports, spreads)
    facts = zip(coef, supports.tolist(), spreads.tolist(), l1.tolist(), l2.tolist(), strict=True)
    parts = [Weighted(terms[j], *f) for j, f in zip(kept, list(facts)[1:], strict=True) if f[0]]
    removed = [
        Removed(terms[j], reason, None if cause is None else terms[cause], vif, r2)
        for j, reason, cause, vif, r2 in removals
    ]
    parts.sort(key=lambda part: -round(abs(part.weight) * part.spread, 6))
    return WeightedSum(coef[0], tuple(parts), tuple(removed))


def prior_log_odds(sign: np.ndarray, weight: np.ndarray) -> float:
    return float(np.log(weight @ (sign > 0) + 1e-12) - np.log(weight @ (sign < 0) + 1e-12))


def reselect(
    fitted: WeightedSum, unwanted: Collection[Term]
) -> tuple[Selection, tuple[Removed, ...]]:
    """The terms that are left for a refit, and the record of all that went before it."""
    left = [part for part in fitted.parts if part.term not in unwanted]
    dropped = [Removed(part.term, "dropped") for part in fitted.parts if part.term in unwanted]
    selection = Selection(
        tuple(part.term for part in left),
        len(left),  # they have been through the VIF analysis, which is made only once
        tuple(part.l1 for part in left),
        tuple(part.l2 for part in left),
        (0.0,) * len(left),
    )
    return selection, (*fitted.removed, *dropped)


@kernel
def _summarise(
    design: np.ndarray, share: np.ndarray, supports: np.ndarray, spreads: np.ndarray
) -> None:
    for j in range(len(design)):
        term, support, mean, square = design[j], 0.0, 0.0, 0.0
        for i in range(len(share)):
            support += share[i] * (term[i] != 0)
            mean += share[i] * term[i]
            square += share[i] * term[i] * term[i]
        supports[j], spreads[j] = support, np.sqrt(abs(square - mean * mean))
