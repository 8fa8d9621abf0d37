"""What the stepwise search builds terms from, and what each term must gain."""

from functools import cached_property
from itertools import groupby
from math import inf, lgamma, log

import numpy as np

from hugiml.classifier import terms
from hugiml.classifier.bins import Bins, condition, cut
from hugiml.classifier.counting import Switches
from hugiml.classifier.problem import Spread, SumProblem
from hugiml.classifier.terms import INTERCEPT, Factor, Term, evaluate

BINS_A_ROOT = 0.9  # of the number of rows
MAX_BINS = 64
USUAL_WIDTH = 30
DISTINCT_CUTS = 8  # neighbouring thresholds are so alike that more hardly add to the choice
UNIT_CHARGE = 1e-4  # in nats a row, so that models do not grow without end with the table
BACKGROUND_COST = 0.003  # enough to drop a weight that is all but 0
MAX_BACKGROUND = 100
TAIL = 0.05


class Vocabulary:
    """The bins and building blocks of one problem, shared by every setting."""

    def __init__(self, problem: SumProblem, bins: Bins) -> None:
        self.problem, self.bins = problem, bins
        self.total = float(problem.weight.sum())
        self.columns = np.arange(len(problem.columns))
        self._linear = _linear_factors(bins)
        self._two_valued = (bins.counts <= 2).tolist()
        self._which_column = log(max(((bins.sizes > 0).sum(axis=1) > 1).sum(), 1))
        cuts = np.where(bins.categorical, bins.counts, (2 * bins.counts - 2).clip(0, DISTINCT_CUTS))
        self._which_cut = np.log(np.maximum(cuts, 2)).tolist()
        self._lengths: dict[Term, float] = {INTERCEPT: 0.0}

    @classmethod
    def of(cls, problem: SumProblem, spread: Spread) -> "Vocabulary":
        n_bins = int(np.clip(BINS_A_ROOT * round(problem.weight.sum()) ** 0.5, 4, MAX_BINS))
        return cls(problem, cut(problem.values, problem.columns, problem.weight, n_bins, spread))

    @cached_property
    def linear(self) -> tuple[list[Term], np.ndarray]:
        """A term for each numeric column, and their values."""
        found = [Term((factor,)) for factor in self._linear.values()]
        return found, evaluate(found, self.problem.values)

    @cached_property
    def background(self) -> tuple[list[Term], np.ndarray]:
        """The original columns as background terms, those with the fewest levels first.

        Choosing among them by the labels would make noise look like evidence.
        """
        groups = [
            [self._linear[j]]
            if j in self._linear
            else [condition(self.bins, j, code, True) for code in range(1 + (n == 2), n + 1)]
            for j, n in enumerate(self.bins.counts.tolist())
            if n > 1
        ]
        groups += [[Factor(j, terms.MISSING)] for j in self.bins.sizes[:, 0].nonzero()[0].tolist()]
        found: list[Term] = []
        for _, alike in groupby(sorted(groups, key=len), len):
            more = [Term((factor,), background=True) for group in alike for factor in group]
            if len(found) + len(more) > MAX_BACKGROUND:
                break
            found += more
        return found, evaluate(found, self.problem.values)

    @cached_property
    def switches(self) -> Switches:
        return Switches(self.bins, self.problem)

    def is_original(self, term: Term) -> bool:
        """Whether the term is an input column, or one of its levels."""
        if len(term.factors) != 1:
            return False
        factor = term.factors[0]
        if factor.kind == terms.RAMP:
            return factor == self._linear[factor.column]
        return factor.kind == terms.LEVEL or self._two_valued[factor.column]

    def cost(self, term: Term, penalty: float) -> float:
        """The log-likelihood that a term must gain to be worth its place."""
        if term.background:
            return BACKGROUND_COST
        length = self.length(term) + UNIT_CHARGE * self.total * term.units
        if term.form != terms.PRODUCT and term.units > 2:
            return length * max(penalty, 1)  # so many are tried that a weak one is luck
        # However low the penalty, a wide table must not pour in more noise than a narrow one.
        width = term.units * max(0, self._which_column - log(USUAL_WIDTH))
        return length * penalty + width * max(0, 1 - penalty)

    def length(self, term: Term) -> float:
        """The term's description length: about the log of the number of terms like it."""
        length = self._lengths.get(term)
        if length is None:
            length = 1 + term.units * self._which_column - lgamma(term.units + 1)
            for factor in term.factors:
                if factor != self._linear.get(factor.column):
                    length += self._which_cut[factor.column]
            length = self._lengths[term] = max(length, term.units)
        return length


def _linear_factors(bins: Bins) -> dict[int, Factor]:
    """Each numeric column from its median, clipped where its tails hold much of its spread."""
    numeric = np.flatnonzero(~bins.categorical & (bins.counts > 2))
    starts, shares = bins.starts[numeric, 1:], bins.sizes[numeric, 1:]
    shares = shares / shares.sum(axis=1, keepdims=True)
    reached, rows = shares.cumsum(axis=1), np.arange(len(numeric))
    first, middle, last = ((reached < q - 1e-9).sum(axis=1) for q in (TAIL, 0.5, 1 - TAIL))
    last = np.maximum(last, first + 1).clip(max=bins.counts[numeric] - 1)
    low, median, high = (starts[rows, at] for at in (np.minimum(first, last - 1), middle, last))
    centres = starts + bins.means[numeric, 1:]

    def deviation(x: np.ndarray) -> np.ndarray:
        x = (x - median[:, None]) / (high - low)[:, None] * (shares > 0)
        x -= (x * shares).sum(axis=1, keepdims=True)
        return np.sqrt((x * x * shares).sum(axis=1)) * (high - low)

    whole, clipped = deviation(centres), deviation(centres.clip(low[:, None], high[:, None]))
    heavy = clipped < 0.8 * whole
    # At this scale one ridge suits both these terms and those that are 0 or 1.
    scale = 1.5 * np.where(heavy, clipped, whole)
    # A longer tail than a normal one may hold values far beyond any seen, so the line ends.
    long = clipped < 0.87 * whole
    low = np.select([heavy, long], [low, starts[:, 0]], -inf)
    high = np.select([heavy, long], [high, starts[rows, bins.counts[numeric]]], inf)
    fields = low, high, median, scale
    return {
        j: Factor(j, terms.RAMP, *row)
        for j, row in zip(numeric.tolist(), np.transpose(fields).tolist(), strict=True)
    }
