"""The search: walk down a ladder of penalties, exchanging terms at each rung."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from hugiml.classifier.background import background_ridge, evidence_needed
from hugiml.classifier.exchange import Pool, exchange
from hugiml.classifier.losses import Loss
from hugiml.classifier.monotone import needed_sign, needed_signs
from hugiml.classifier.newton import (
    Penalties,
    combine,
    correlate,
    gains_alone,
    gram,
    minimise,
    solution_at,
)
from hugiml.classifier.problem import ChosenTerm, ChosenTerms, Spread
from hugiml.classifier.proposals import USUAL, Breadth, PathSettings, Round, SumState, Turn
from hugiml.classifier.softmax import sum_offsets
from hugiml.classifier.terms import PRODUCT, RANGE, Factor, Term, evaluate
from hugiml.classifier.vocabulary import Vocabulary

WORTH_REPEATING = 30  # nats that a round must gain, at penalty 1
SHRINKAGE = 2
MAX_PULL = 4  # caps ridge × weight², so that a large weight, once proven, is hardly shrunk
SHARED_COST = 0.3  # of the usual, for a term that another class has already
SELECTION_FREEDOM = 2  # degrees of freedom that choosing a term spends
ROWS_A_RUNG = 200  # a smaller table has no term that gains so many times its cost
BARRED = 1e300


class TermPath:
    """The sums that fit the problem's own target, at each penalty that is asked for."""

    ladder: tuple[float, ...] = (8, 3, 1, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.06)
    most_rounds = 3  # on a rung

    def __init__(self, vocabulary: Vocabulary, settings: PathSettings, spread: Spread) -> None:
        self.vocabulary, self.problem = vocabulary, vocabulary.problem
        self.settings, self.spread = settings, spread
        self.start = [SumState.empty(constant) for constant in self.problem.constants()]
        self._reached: dict[float, list[SumState]] = {}
        self._last_design: tuple[list[Term], np.ndarray] = [], np.empty(0)

    def reach(self, penalty: float) -> list[SumState]:
        """The sums at this penalty, which depend only on the rungs above it."""
        if penalty not in self._reached:
            # A small table has no stronger term, and nor has one of very many classes.
            highest = max(1, self.vocabulary.total / max(ROWS_A_RUNG, 10 * len(self.start)))
            above = [rung for rung in self.ladder if penalty < rung <= highest]
            states = self.reach(above[-1]) if above else self.start
            self._reached[penalty] = self._descend(list(states), penalty)
        return self._reached[penalty]

    def signal(self) -> float:
        """The nats by which the sums at penalty 1 beat the empty ones, net of their cost."""
        return sum(state.gained - self._costs(state.terms, 1).sum() for state in self.reach(1))

    def chosen(self, penalty: float, sign: float) -> list[ChosenTerms]:
        """Each sum's terms for the final fit, with their weights multiplied by `sign`."""
        return [self._chosen(state, penalty, sign) for state in self.reach(penalty)]

    def unseen_scores(self, states: list[SumState]) -> np.ndarray:
        """About the score that each row would get, had the search not seen it: sums × rows."""
        scores = self._scores(states)
        unseen = scores.copy()
        for k, offset in enumerate(sum_offsets(self.problem.losses, scores)):
            state, design = states[k], self._design(states[k].terms)
            _, residual, curvature = self._loss(k, state, scores[k], offset).at(scores[k])
            inverse = np.linalg.inv(gram(design, curvature) + np.diag(state.ridges + 1e-6))
            variance = ((inverse.astype(np.float32) @ design) * design).sum(axis=0)
            leverage = np.minimum(variance * curvature, 0.8)
            # Leaving a row out of the fit is not enough, since it also helped to choose the terms.
            selection = SELECTION_FREEDOM * sum(not term.background for term in state.terms[1:])
            pull = variance / (1 - leverage) * (1 + selection / (leverage.sum() + 1e-9))
            unseen[k] -= residual * pull
        return unseen

    def _cost(self, term: Term, penalty: float) -> float:
        return self.vocabulary.cost(term, penalty)

    def _breadth(self, state: SumState) -> Breadth:
        return USUAL

    def _worth_repeating(self, penalty: float) -> float:
        return WORTH_REPEATING * max(penalty, 0.5)

    def _loss(self, k: int, state: SumState, score: np.ndarray, offset: np.ndarray) -> Loss:
        """The loss of sum k, given the others and the noise that it leaves."""
        weak = np.array([term.background for term in state.terms])
        freedom = state.ridges[weak] @ state.coef[weak] ** 2 + SELECTION_FREEDOM * (~weak).sum()
        return replace(self.problem.losses[k], offset=offset).calibrated(score, freedom)

    def _ridges(self, turn: Turn, size: int) -> np.ndarray:
        """A term keeps the ridge that it joins with: more on noisy data and on the low rungs."""
        state = turn.state
        usual = self.settings.ridge * turn.loss.prior_precision(turn.solution.curvature)
        ridges = np.full(size, usual * max(1, 0.7 / turn.penalty))
        ridges[: len(state.ridges)] = np.minimum(state.ridges, MAX_PULL / (state.coef**2 + 1e-9))
        return ridges

    def _unsteadiness(self, turn: Turn, design: np.ndarray) -> np.ndarray:
        """How much more each new term's weight would vary over resamples than the loss assumes.

        It multiplies the term's cost, so that a few outliers or heavy rows cannot pay for one.
        """
        _, _, _, residual, curvature = turn.solution
        variance = turn.loss.residual_variance(residual, curvature)
        if np.array_equal(variance, curvature):
            return np.ones(len(design))
        means = correlate(design, curvature) / (curvature.sum() + 1e-300)
        squares = (design - means[:, None].astype(np.float32)) ** 2
        return np.maximum(correlate(squares, variance) / (correlate(squares, curvature) + 1e-9), 1)

    def _gains_apart(self, turn: Turn, terms: list[Term]) -> np.ndarray:
        """What the factors of each term on several columns would gain as terms of their own.

        It adds to the term's cost. Otherwise it could stand for several weak effects that
        no background explains, and would be made of other ones in each resample.
        """
        joint = [term.factors if len(term.columns) > 1 else () for term in terms]
        factors = list(dict.fromkeys(chain.from_iterable(joint)))
        singles = [Term((factor,)) for factor in factors]
        alone = gains_alone(evaluate(singles, self.problem.values), turn.solution)
        # A factor that gains more than its cost can compete for itself.
        gains = dict(zip(factors, np.minimum(alone, self._costs(singles, 1)), strict=True))
        return np.array([sum(gains[factor] for factor in own) for own in joint])

    def _luck(self, term: Term) -> float:
        """A term that only just paid its way owes much of its weight to luck: so many nats."""
        return 0 if term.background else self._cost(term, 1)

    def _hurdle(self, term: Term, penalty: float) -> float:
        return 0 if term.background else self._cost(term, penalty)

    def _chosen(self, state: SumState, penalty: float, sign: float) -> ChosenTerms:
        luck = np.array([self._luck(term) for term in state.terms])
        ridges = state.ridges + SHRINKAGE * luck / (state.coef**2 + 1e-6)
        ridges = np.exp2(np.rint(4 * np.log2(ridges + 1e-9)) / 4)  # sheds the search's rounding
        chosen = [
            ChosenTerm(
                _tidy(term),
                self.vocabulary.is_original(term),
                l2=ridges.item(j),
                start=sign * state.coef.item(j),
                hurdle=float(self._hurdle(term, penalty)),
            )
            for j, term in enumerate(state.terms[1:], 1)
        ]
        return tuple(
            sorted(chosen, key=lambda c: (not c.original, not c.term.is_rule, c.term.units))
        )

    def _descend(self, states: list[SumState], penalty: float) -> list[SumState]:
        """Improve each sum in turn, given the others, for as long as that pays."""
        scores = self._scores(states)
        shared = Counter(term for state in states for term in state.terms)
        due = [True] * len(states)
        for _ in range(self.most_rounds):
            for k, offset in enumerate(sum_offsets(self.problem.losses, scores)):
                if not due[k]:
                    continue
                state = states[k]
                loss = self._loss(k, state, scores[k], offset)
                penalties = self._penalties(state.terms, state.ridges)
                solution = solution_at(loss, penalties, state.coef, scores[k])
                shared.subtract(state.terms)
                turn = Turn(state, self._design(state.terms), loss, solution, penalty, shared)
                states[k], scores[k], gain = self._improve(turn)
                shared.update(states[k].terms)
                due[k] = gain >= self._worth_repeating(penalty)
            if not any(due):
                break
        return states

    def _improve(self, turn: Turn) -> tuple[SumState, np.ndarray, float]:
        """Propose terms, keep the best subset of old and new, and refit.

        Returns the new state, its score on each row, and the fall in loss + cost.
        """
        state, now, penalty = turn.state, turn.solution, turn.penalty
        price = partial(self._cost, penalty=min(penalty, 1))
        proposals = Round(
            self.vocabulary, self.settings, turn, price, self._breadth(state), self.spread
        )
        terms, pool, ridges = self._price(turn, *self._gather(turn, proposals.propose()))
        size, cost = len(state.terms), pool.cost
        before = now.loss + cost[:size].sum() + (ridges[:size] - state.ridges) @ state.coef**2 / 2
        state = state._replace(
            rounds=state.rounds + 1,
            visits=proposals.visits,
            beam=proposals.beam,
            just_counted=False,
        )
        # Where the classes are nearly separated, the quadratic model can undervalue a vital term.
        # If the true loss shows that it did, try again without letting any term leave.
        for asked in cost, np.concatenate([np.full(size, -BARRED), cost[size:]]):
            kept, start, unit_price = exchange(
                pool._replace(cost=asked), size, self.settings.max_units, state.unit_price
            )
            design, chosen = pool.design[kept], [terms[j] for j in kept]
            penalties = self._penalties(chosen, ridges[kept])
            new = minimise(design, turn.loss, penalties, start, tolerance=1)
            if new.loss + cost[kept].sum() < before + 1:
                self._last_design = chosen, design
                paid = self._costs(chosen, penalty).sum() - self._costs(state.terms, penalty).sum()
                state = state._replace(
                    terms=chosen,
                    coef=new.coef,
                    ridges=ridges[kept],
                    unit_price=unit_price,
                    gained=state.gained + now.loss - new.loss,
                    just_counted=any(terms[j].form != PRODUCT for j in kept if j >= size),
                )
                return state, new.score, now.loss - new.loss - paid
        return state, now.score, 0.0

    def _gather(self, turn: Turn, new: list[Term]) -> tuple[list[Term], np.ndarray]:
        """The sum's terms, then all that might join them, with their values."""
        if directions := self.problem.directions:
            new = [term for term in new if needed_sign(term, directions) is not None]
        terms, blocks = turn.state.terms + new, [turn.design, evaluate(new, self.problem.values)]
        # Strong effects are given the first rungs to themselves.
        if turn.penalty < 2 and self.settings.background:
            (members, rows), active = self.vocabulary.background, set(turn.state.terms)
            absent = [j for j, term in enumerate(members) if term not in active]
            terms += [members[j] for j in absent]
            blocks.append(rows[absent])
        return terms, np.vstack(blocks)

    def _price(
        self, turn: Turn, terms: list[Term], design: np.ndarray
    ) -> tuple[list[Term], Pool, np.ndarray]:
        """The terms, the quadratic model of the loss over them, and their ridges."""
        vocabulary, now = self.vocabulary, turn.solution
        hessian = gram(design, turn.loss.cautious_curvature(now.residual, now.curvature))
        target = correlate(design, now.residual) + hessian[:, : len(now.coef)] @ now.coef
        weak = np.array([term.background for term in terms])
        cost, ridges = self._costs(terms, turn.penalty), self._ridges(turn, len(terms)) * ~weak
        cost[len(now.coef) :] *= self._unsteadiness(turn, design[len(now.coef) :])
        if not self.settings.background:
            cost[len(now.coef) :] += self._gains_apart(turn, terms[len(now.coef) :])
        if len(self.problem.losses) > 1:
            cost *= np.where([turn.shared[term] for term in terms], SHARED_COST, 1)
        hessian += np.diag(ridges)
        if weak.any():
            given = np.flatnonzero(~weak[: len(now.coef)])
            ridges[weak], evidence = background_ridge(hessian, target, given, weak)
            hessian[weak, weak] += ridges[weak]
            if evidence < evidence_needed(turn.penalty, vocabulary.total):
                cost[weak] = BARRED
        units = np.array([term.units for term in terms])
        original = np.array([vocabulary.is_original(term) for term in terms])
        signs = needed_signs(terms, self.problem.directions)
        share = self.problem.weight / vocabulary.total
        return terms, Pool(hessian, target, cost, units, original, signs, design, share), ridges

    def _costs(self, terms: list[Term], penalty: float) -> np.ndarray:
        return np.array([self._cost(term, penalty) for term in terms])

    def _penalties(self, terms: list[Term], ridges: np.ndarray) -> Penalties:
        return Penalties(np.zeros(len(terms)), ridges, needed_signs(terms, self.problem.directions))

    def _scores(self, states: list[SumState]) -> np.ndarray:
        return np.array([combine(self._design(state.terms), state.coef) for state in states])

    def _design(self, terms: list[Term]) -> np.ndarray:
        """Only the last is kept: one for each class and rung would be most of the memory."""
        if terms is not self._last_design[0]:
            self._last_design = terms, evaluate(terms, self.problem.values)
        return self._last_design[1]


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
