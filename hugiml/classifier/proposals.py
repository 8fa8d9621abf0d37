"""Terms that might explain what the model still gets wrong."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from hugiml.classifier.losses import Loss
from hugiml.classifier.newton import Solution, combine, correlate, gains_alone
from hugiml.classifier.problem import Spread
from hugiml.classifier.ranking import descending
from hugiml.classifier.scan import scan
from hugiml.classifier.terms import INTERCEPT, PRODUCT, RAMP, Factor, Term, evaluate
from hugiml.classifier.vocabulary import Vocabulary

# How much each round tries.
LINEAR = 12
SINGLE_COLUMNS = 20
REFINEMENTS = 24
PRODUCTS = 6
PRODUCT_COLUMNS = 256
BEAM = 4
BORROWED = 20

MAX_RAMPS = 3  # in one term
MIN_COUNTING_ROWS = 100
LITTLE = 0.05  # nats a row


class Breadth(NamedTuple):
    """How far a round looks."""

    parents: int
    columns: int  # on which each parent is extended
    patterns: int  # of their children, to propose
    lent: int = 60  # of the other classes' terms, the most widely used


NARROW, USUAL, WIDE = Breadth(8, 2, 16), Breadth(16, 2, 48), Breadth(48, 3, 120)


class PathSettings(NamedTuple):
    """The settings, other than the penalty, that shape a path."""

    ridge: float
    max_length: int
    max_units: int
    patterns_only: bool
    counting: bool
    background: bool


class SumState(NamedTuple):
    """A sum on the path, intercept first, and what the search remembers."""

    terms: list[Term]
    coef: np.ndarray
    ridges: np.ndarray
    gained: float  # nats, since the empty sum
    rounds: int
    visits: dict[Term, tuple[int, float]]  # the round in which a term was last extended; the gain
    beam: list[Term]  # promising terms that are yet to be extended
    just_counted: bool  # the last round admitted a counting term
    unit_price: float = 0.0  # what one more unit would gain, once `max_units` is reached

    @classmethod
    def empty(cls, intercept: float) -> "SumState":
        return cls([INTERCEPT], np.array([intercept]), np.zeros(1), 0.0, 0, {}, [], False)

    def score(self, values: np.ndarray) -> np.ndarray:
        return combine(evaluate(self.terms, values), self.coef)


class Turn(NamedTuple):
    """One sum as it stands before a round, given the other sums."""

    state: SumState
    design: np.ndarray
    loss: Loss
    solution: Solution
    penalty: float
    shared: Counter[Term]  # how many of the other sums have each term


class Round:
    """One round of proposals. `visits` and `beam` are for the next state."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        settings: PathSettings,
        turn: Turn,
        price: Callable[[Term], float],
        breadth: Breadth,
        spread: Spread,
    ) -> None:
        self.vocabulary, self.settings, self.price, self.spread = (
            vocabulary,
            settings,
            price,
            spread,
        )
        state, self.design, _, self.solution, self.penalty, self.shared = turn
        self.state, self.breadth = state, breadth
        self.active = set(state.terms)
        self.chosen = [term for term in state.terms[1:] if not term.background]
        self.visits = dict(state.visits)
        self.beam: list[Term] = []

    def propose(self) -> list[Term]:
        numeric = not self.settings.patterns_only
        found = self._linear() if numeric else []
        found += [term for _, term in self._extend(INTERCEPT, self.design[0], SINGLE_COLUMNS)]
        found += self._refinements()
        found += self._borrowed()
        if self.settings.max_length > 1:
            found += self._products() if numeric else []
            found += self._patterns()
            found += self._counts() if self.settings.counting else []
        return [term for term in dict.fromkeys(found) if term not in self.active]

    def _linear(self) -> list[Term]:
        linear, design = self.vocabulary.linear
        ranked = descending(np.abs(correlate(design, self.solution.residual)))
        return [linear[j] for j in ranked if linear[j] not in self.active][:LINEAR]

    def _borrowed(self) -> list[Term]:
        """The other classes' terms that would help this one most."""
        common = self.shared.most_common(self.breadth.lent + len(self.active))
        others = [t for t, users in common if users and not (t.background or t in self.active)][
            : self.breadth.lent
        ]
        if len(others) <= BORROWED:
            return others
        gains = gains_alone(evaluate(others, self.vocabulary.problem.values), self.solution)
        return [others[j] for j in descending(gains, BORROWED)]

    def _products(self) -> list[Term]:
        """Products of two centred columns, which neither column alone need hint at."""
        (linear, design), residual = self.vocabulary.linear, self.solution.residual
        if self.state.rounds % 2:
            return []
        if len(linear) > PRODUCT_COLUMNS:
            used = {factor.column for term in self.chosen for factor in term.factors}
            ranked = descending(np.abs(correlate(design, residual)))
            ranked.sort(key=lambda j: linear[j].factors[0].column not in used)
            kept = sorted(ranked[:PRODUCT_COLUMNS])
            linear, design = [linear[j] for j in kept], design[kept]
        bounded = design.clip(-1, 1)  # or outliers would choose the pairs
        strength = (bounded * residual.astype(np.float32)) @ bounded.T
        return [Term(linear[a].factors + linear[b].factors) for a, b in _pairs(strength, PRODUCTS)]

    def _counts(self) -> list[Term]:
        """These searches are dear, so they run at the start, at penalty 1, and while they pay."""
        state, total = self.state, self.vocabulary.total
        # Decoding finds only a parity that explains most of the label, and so leaves little else.
        decode = state.rounds == 1 and state.gained < LITTLE * total
        due = state.rounds == 0 or decode or self.penalty == 1 or state.just_counted
        if not due or total < MIN_COUNTING_ROWS:
            return []
        decode = decode and np.abs(self.solution.residual).sum() > total / 4
        present = [term for term in self.chosen if term.form != PRODUCT]
        return list(
            self.vocabulary.switches.counts(
                self.solution, present, decode, self.settings.background
            )
        )

    def _patterns(self) -> list[Term]:
        """Two steps of a beam search, which the next round continues."""
        worth: dict[Term, float] = {}
        parents = self._parents()
        for _ in range(2):
            rows = evaluate(parents, self.vocabulary.problem.values)
            families = self.spread(self._extend, parents, rows, repeat(self.breadth.columns))
            for parent, children in zip(parents, families, strict=True):
                self.visits[parent] = self.state.rounds, max((g for g, _ in children), default=0)
                for gain, child in children:
                    if child not in self.active:
                        cost = self.price(child) + self.state.unit_price * child.units
                        worth[child] = round(gain - cost, 3)
            ranked = sorted(worth, key=worth.__getitem__, reverse=True)
            parents = [t for t in ranked if t not in self.visits and self._can_grow(t)][:BEAM]
        self.beam = parents
        return ranked[: self.breadth.patterns]

    def _parents(self) -> list[Term]:
        """The model's terms and their parts: new ones first, then the best and longest rested."""
        products = [term for term in self.chosen if term.form == PRODUCT]
        parts = [_without(t, f) for t in products if t.units > 1 for f in t.factors]
        singles = [Term((f,)) for t in products if t.units > 2 for f in t.factors]
        pool = [term for term in dict.fromkeys(products + parts + singles) if self._can_grow(term)]

        def priority(term: Term) -> float:
            when, gain = self.visits.get(term, (-1, 1e9))
            return round(gain, 3) * (self.state.rounds - when)

        pool.sort(key=priority, reverse=True)
        return list(
            dict.fromkeys(self.state.beam + self._interacting() + pool[: self.breadth.parents])
        )

    def _interacting(self) -> list[Term]:
        """Conditions that may matter only together with another."""
        if self.state.rounds % 2 == 0:
            return []
        switches = self.vocabulary.switches
        pairs = _pairs(switches.interactions(self.solution.residual), 2)
        return [Term((side,)) for a, _ in pairs for side in switches.sides[a]]

    def _refinements(self) -> Iterator[Term]:
        """For the model's factors, in turn: the term without it, and with it placed anew."""
        state, fit, vocabulary = self.state, self.solution, self.vocabulary
        places = [
            (j, factor)
            for j, term in enumerate(state.terms)
            if term.form == PRODUCT and not term.background
            for factor in term.factors
        ]
        if len(places) > REFINEMENTS:
            first = state.rounds * REFINEMENTS % len(places)
            places = (places * 2)[first : first + REFINEMENTS]
        parents = [_without(state.terms[j], factor) for j, factor in places]
        rows = evaluate(parents, vocabulary.problem.values)
        for (j, factor), parent, row in zip(places, parents, rows, strict=True):
            yield parent
            if vocabulary.bins.counts[factor.column] > 2:
                residual = fit.residual + fit.curvature * (self.design[j] * fit.coef[j])
                column = vocabulary.columns[factor.column : factor.column + 1]
                yield from (term for _, term in self._scan(parent, row, residual, column, 1))

    def _can_grow(self, term: Term) -> bool:
        return term.units < self.settings.max_length

    def _extend(self, parent: Term, row: np.ndarray, keep: int) -> list[tuple[float, Term]]:
        return self._scan(parent, row, self.solution.residual, self.vocabulary.columns, keep)

    def _scan(
        self, parent: Term, row: np.ndarray, residual: np.ndarray, columns: np.ndarray, keep: int
    ) -> list[tuple[float, Term]]:
        ramps = sum(factor.kind == RAMP for factor in parent.factors)
        found = scan(
            self.vocabulary.bins,
            row,
            residual,
            self.solution.curvature,
            self.settings.ridge,
            columns,
            keep,
            centred=parent in self.active,
            ramps=ramps < MAX_RAMPS and not self.settings.patterns_only,
        )
        return [(gain, Term(tuple(sorted((*parent.factors, factor))))) for gain, factor in found]


def _without(term: Term, factor: Factor) -> Term:
    at = term.factors.index(factor)
    return Term(term.factors[:at] + term.factors[at + 1 :])


def _pairs(strength: np.ndarray, count: int) -> list[tuple[int, int]]:
    """The cells of largest magnitude in a symmetric matrix."""
    upper = np.abs(np.triu(strength)).ravel()
    cells = np.flatnonzero(upper > max(upper.max(initial=0) / 3, 1e-4))  # sorting all is slow
    return [divmod(cell, len(strength)) for cell in cells[descending(upper[cells], count)].tolist()]
