"""The search on a teacher's predictions. They hold little noise, so terms are cheap there."""

from dataclasses import replace

import numpy as np

from hugiml.classifier.knots import KnotMover
from hugiml.classifier.losses import Loss
from hugiml.classifier.newton import minimise, solution_at
from hugiml.classifier.path import TermPath
from hugiml.classifier.proposals import NARROW, USUAL, WIDE, Breadth, SumState, Turn
from hugiml.classifier.teacher import target_share
from hugiml.classifier.terms import Term
from hugiml.classifier.vocabulary import Vocabulary

DISCOUNT = 0.005  # on a term's description length
NOISE_CHARGE = 0.6  # what that discount would be on the target itself
UNIT_CHARGE = 1.5e-5  # nats a row, so that models do not grow without end with the table
WORTH_REPEATING = 4e-4  # nats a row that a round must gain
LEAST_WORTH = 1.0  # nats
STRONG_SIGNAL = 250  # nats; a weaker sum has few long terms to find
KNOT_STEPS = 2  # after each round that leaves a sum full
MIN_KNOT_GAIN = 0.01  # nats; rounding errors must not decide
RIDGE = 0.1  # of the usual
ORIGINAL_HURDLE = 1.0  # nats: a column or level is kept on little evidence
DOUBT = 30  # the surcharge on each further factor, where no interaction was significant


class PupilPath(TermPath):
    """The sums that imitate a teacher, starting from those found on the target itself.

    `rehearsal` says that the final weights will come from the target, and not from the teacher.
    """

    ladder = (0.5, 0.25, 0.12)
    most_rounds = 16

    def __init__(
        self, lesson: Vocabulary, direct: TermPath, start: list[SumState], rehearsal: bool
    ) -> None:
        ridge = direct.settings.ridge * RIDGE
        settings = direct.settings._replace(ridge=ridge, counting=False, background=False)
        super().__init__(lesson, settings, direct.spread)
        self.start, self.rehearsal = [_without_background(state) for state in start], rehearsal
        # A teacher's faint interactions are mostly noise, and would differ in every resample,
        # unless the target itself bears some interactions out.
        proven = {t for state in direct.reach(1) for t in state.terms if len(t.columns) > 1}
        self.surcharge = DOUBT / (1 + len(proven)) ** 2
        self.noise = NOISE_CHARGE * target_share(len(direct.problem.weight)) ** 2
        self._prices: dict[Term, float] = {}
        self._knots = KnotMover(self.problem)

    def _improve(self, turn: Turn) -> tuple[SumState, np.ndarray, float]:
        state, score, gain = super()._improve(turn)
        for _ in range(KNOT_STEPS if state.unit_price else 0):
            state, score, more = self._move_knots(turn.loss, state, score)
            gain += more
            if more < self._worth_repeating(turn.penalty):
                break
        return state, score, gain

    def _move_knots(
        self, loss: Loss, state: SumState, score: np.ndarray
    ) -> tuple[SumState, np.ndarray, float]:
        """The state after the first joint move of its knots that pays, its score, and the gain."""
        penalties = self._penalties(state.terms, state.ridges)
        now, design = solution_at(loss, penalties, state.coef, score), self._design(state.terms)
        for terms, moved in self._knots.moves(state.terms, design, now, state.ridges):
            new = minimise(moved, loss, penalties, state.coef, tolerance=1)
            if (gain := now.loss - new.loss) > MIN_KNOT_GAIN:
                self._last_design = terms, moved
                state = state._replace(terms=terms, coef=new.coef, gained=state.gained + gain)
                return state, new.score, gain
        return state, score, 0.0

    def _breadth(self, state: SumState) -> Breadth:
        """A full sum improves only by finding better terms than it has."""
        if state.unit_price:
            return WIDE
        return USUAL if state.gained > STRONG_SIGNAL else NARROW

    def _cost(self, term: Term, penalty: float) -> float:
        price = self._prices.get(term)
        if price is None:
            share = DISCOUNT * (1 + self.surcharge * (term.units - 1)) + self.noise
            price = share * self.vocabulary.length(term)
            price = self._prices[term] = price + UNIT_CHARGE * self.vocabulary.total * term.units
        return price * penalty

    def _worth_repeating(self, penalty: float) -> float:
        return max(LEAST_WORTH, WORTH_REPEATING * self.vocabulary.total)

    def _loss(self, k: int, state: SumState, score: np.ndarray, offset: np.ndarray) -> Loss:
        return replace(self.problem.losses[k], offset=offset)  # with the target's level of noise

    def _ridges(self, turn: Turn, size: int) -> np.ndarray:
        usual = self.settings.ridge * turn.loss.prior_precision(turn.solution.curvature)
        return np.append(0, np.full(size - 1, usual))

    def _unsteadiness(self, turn: Turn, design: np.ndarray) -> np.ndarray:
        return super()._unsteadiness(turn, design) if self.noise else np.ones(len(design))

    def _gains_apart(self, turn: Turn, terms: list[Term]) -> np.ndarray:
        return np.zeros(len(terms))  # weak effects are cheap here, so they have terms of their own

    def _luck(self, term: Term) -> float:
        return float(self.rehearsal)

    def _hurdle(self, term: Term, penalty: float) -> float:
        """The teacher saw the target, so a term is as much the best of its kind as any other."""
        return (
            ORIGINAL_HURDLE if self.vocabulary.is_original(term) else self.vocabulary.length(term)
        )


def _without_background(state: SumState) -> SumState:
    """The state with its background as ordinary terms, which now have to pay their way."""
    weights: dict[Term, float] = {}
    for term, weight in zip(state.terms, state.coef.tolist(), strict=True):
        plain = term._replace(background=False)
        weights[plain] = weights.get(plain, 0) + weight
    coef = np.array(list(weights.values()))
    return state._replace(terms=list(weights), coef=coef, ridges=np.zeros(len(coef)), visits={})
