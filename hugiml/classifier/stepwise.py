"""The default method: walk down a ladder of penalties, exchanging terms at each rung."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hugiml.classifier.background import background_ridge, evidence_needed
from hugiml.classifier.exchange import Pool, exchange
from hugiml.classifier.logistic import Fit, correlate, fit_logistic, gram
from hugiml.classifier.model import Problem, Selection, prior_log_odds
from hugiml.classifier.proposals import Limits, Round, State
from hugiml.classifier.terms import INTERCEPT, PRODUCT, RANGE, Factor, Term, evaluate
from hugiml.classifier.vocabulary import Vocabulary

LADDER = (8, 4, 2, 1.4, 1, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.06)
ROUNDS_PER_RUNG = 3
WORTH_REPEATING = 30  # nats that a round must gain, at penalty 1
SIGNAL = 3  # nats by which the model at penalty 1 must beat the empty one
SEARCH_ROWS = 30_000
SHRINKAGE = 2
MAX_PULL = 4  # caps ridge × weight², so that a large weight, once proven, is hardly shrunk
BARRED = 1e300


class Stepwise:
    """The paths of one two-class problem. Settings share as much of a path as they can."""

    def __init__(self, problem: Problem, spread: Callable[..., Any]) -> None:
        self.problem = _search_sample(problem)
        # The search calls the first row's class positive, so it cannot depend on the labels.
        self.flip = float(self.problem.sign[0])
        self.problem = self.problem._replace(sign=self.problem.sign * self.flip)
        self.vocabulary = Vocabulary(self.problem, spread)
        self.spread = spread
        self._reached: dict[tuple[Limits, float], State] = {}
        design, ridges = evaluate([INTERCEPT], self.problem.values), np.zeros(1)
        start = np.array([prior_log_odds(self.problem.sign, self.problem.weight)])
        fit = self._fit(design, ridges, start)
        self._empty = State([INTERCEPT], design, ridges, fit, 0, {}, [], False)

    def select(self, penalty: float, limits: Limits) -> Selection:
        vocabulary = self.vocabulary
        if penalty < 1 and self._gain(self._empty, self._reach(1, limits), 1) < SIGNAL:
            # This may be pure noise. The more rows there are, the more surely it is.
            penalty = min(1, penalty * float(np.clip(vocabulary.total / 60, 1, 3)))
        state = self._reach(penalty, limits)
        terms, coef = state.terms, state.fit.coef
        # A term that only just paid its way owes much of its weight to luck.
        luck = self._costs(terms, 1) * [not term.background for term in terms]
        ridges = state.ridges + SHRINKAGE * luck / (coef**2 + 1e-6)
        ridges = np.exp2(np.rint(4 * np.log2(ridges + 1e-9)) / 4)  # sheds the search's rounding
        original = [vocabulary.is_original(term) for term in terms]
        order = sorted(
            range(1, len(terms)),
            key=lambda j: (not original[j], not terms[j].is_rule, terms[j].units),
        )
        return Selection(
            tuple(_tidy(terms[j]) for j in order),
            sum(original),
            (0.0,) * len(order),
            tuple(ridges[order].tolist()),
            tuple((self.flip * coef[order]).tolist()),
        )

    def _reach(self, penalty: float, limits: Limits) -> State:
        """The model at this penalty, which depends only on the rungs above it."""
        if (limits, penalty) not in self._reached:
            highest = max(1, self.vocabulary.total / 100)  # a small table has no stronger term
            above = [rung for rung in LADDER if penalty < rung <= highest]
            state = self._reach(above[-1], limits) if above else self._empty
            for _ in range(ROUNDS_PER_RUNG):
                before, state = state, self._improve(state, penalty, limits)
                if self._gain(before, state, penalty) < WORTH_REPEATING * max(penalty, 0.5):
                    break
            self._reached[limits, penalty] = state
        return self._reached[limits, penalty]

    def _improve(self, state: State, penalty: float, limits: Limits) -> State:
        """Propose terms, keep the best subset of old and new, and refit."""
        proposals = Round(self.vocabulary, limits, state, penalty, self.spread)
        terms, pool, ridges = self._price(proposals)
        size, coef, cost = len(state.terms), state.fit.coef, pool.cost
        before = state.fit.loss + cost[:size].sum() + (ridges[:size] - state.ridges) @ coef**2 / 2
        state = state._replace(
            rounds=state.rounds + 1,
            visits=proposals.visits,
            beam=proposals.beam,
            just_counted=False,
        )
        # Where the classes are nearly separated, the quadratic model can undervalue a vital term.
        # If the true loss shows that it did, try again without letting any term leave.
        for asked in cost, np.concatenate([np.full(size, -BARRED), cost[size:]]):
            kept, start = exchange(pool._replace(cost=asked), size, limits.max_units)
            if np.array_equal(kept, range(size)) and np.array_equal(ridges[kept], state.ridges):
                break
            design = pool.design[kept]
            fit = self._fit(design, ridges[kept], start)
            if fit.loss + cost[kept].sum() < before + 1:
                return state._replace(
                    terms=[terms[j] for j in kept],
                    design=design,
                    ridges=ridges[kept],
                    fit=fit,
                    just_counted=any(terms[j].form != PRODUCT for j in kept if j >= size),
                )
        return state

    def _price(self, proposals: Round) -> tuple[list[Term], Pool, np.ndarray]:
        """The round's terms, the quadratic model of the loss over them, and their ridges."""
        vocabulary, fit, penalty = self.vocabulary, proposals.state.fit, proposals.penalty
        terms, design = self._gather(proposals)
        # The floor keeps a few rows that the model gets badly wrong from promising a huge gain.
        hessian = gram(design, np.maximum(fit.curvature, 0.2 * np.abs(fit.residual)))
        target = correlate(design, fit.residual) + hessian[:, : len(fit.coef)] @ fit.coef
        weak = np.array([term.background for term in terms])
        cost, ridges = self._costs(terms, penalty), self._ridges(proposals, len(terms)) * ~weak
        hessian += np.diag(ridges)
        if weak.any():
            given = np.flatnonzero(~weak[: len(fit.coef)])
            ridges[weak], evidence = background_ridge(hessian, target, given, weak)
            hessian[weak, weak] += ridges[weak]
            if evidence < evidence_needed(penalty, vocabulary.total):
                cost[weak] = BARRED
        units = np.array([term.units for term in terms])
        original = np.array([vocabulary.is_original(term) for term in terms])
        share = self.problem.weight / vocabulary.total
        return terms, Pool(hessian, target, cost, units, original, design, share), ridges

    def _gather(self, proposals: Round) -> tuple[list[Term], np.ndarray]:
        """The model's terms, then all that might join them, with their values."""
        state, new = proposals.state, proposals.propose()
        terms, blocks = state.terms + new, [state.design, evaluate(new, self.problem.values)]
        # Strong effects are given the first rungs to themselves.
        if proposals.penalty < 2 and not proposals.limits.patterns_only:
            members, rows = self.vocabulary.background
            absent = [j for j, term in enumerate(members) if term not in proposals.active]
            terms += [members[j] for j in absent]
            blocks.append(rows[absent])
        return terms, np.vstack(blocks)

    def _ridges(self, proposals: Round, size: int) -> np.ndarray:
        """A term keeps the ridge that it joins with: more on noisy data and on the low rungs."""
        state = proposals.state
        noise = state.fit.curvature.sum() / self.vocabulary.total / 0.1
        ridges = np.full(size, proposals.limits.ridge * noise * max(1, 0.7 / proposals.penalty))
        ridges[: len(state.ridges)] = np.minimum(
            state.ridges, MAX_PULL / (state.fit.coef**2 + 1e-9)
        )
        return ridges

    def _costs(self, terms: list[Term], penalty: float) -> np.ndarray:
        return np.array([self.vocabulary.cost(term, penalty) for term in terms])

    def _gain(self, before: State, after: State, penalty: float) -> float:
        old, new = (s.fit.loss + self._costs(s.terms, penalty).sum() for s in (before, after))
        return old - new

    def _fit(self, design: np.ndarray, ridges: np.ndarray, start: np.ndarray) -> Fit:
        _, _, sign, weight = self.problem
        return fit_logistic(design, sign, weight, np.zeros(len(start)), ridges, start, tolerance=1)


def _search_sample(problem: Problem) -> Problem:
    """The rows on which terms are chosen. Sampling by class changes only the intercept."""
    values, columns, sign, weight = problem
    if len(sign) <= SEARCH_ROWS:
        return problem
    order = np.random.default_rng(0).permutation(len(sign))
    rare, common = sorted((order[sign[order] == side] for side in (sign[0], -sign[0])), key=len)
    rare = rare[: SEARCH_ROWS // 2]
    rows = np.sort(np.concatenate([rare, common[: SEARCH_ROWS - len(rare)]]))
    return Problem(values.take(rows, axis=1), columns, sign[rows], weight[rows])


def _tidy(term: Term) -> Term:
    """The term as the model keeps it, with a pattern's bounds on a column as one interval."""
    if term.form != PRODUCT:
        return term
    merged: list[Factor] = []
    for factor in term.factors:  # sorted, so a column's ranges are neighbours
        if merged and factor.kind == RANGE and merged[-1][:2] == factor[:2]:
            factor = factor._replace(high=min(factor.high, merged.pop().high))
        merged.append(factor)
    return Term(tuple(merged))
