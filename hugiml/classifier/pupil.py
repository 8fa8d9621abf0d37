"""The search on a teacher's predictions. They hold little noise, so terms are cheap there."""

from dataclasses import replace

import numpy as np

from hugiml.classifier.losses import Loss
from hugiml.classifier.path import TermPath
from hugiml.classifier.proposals import SumState, Turn
from hugiml.classifier.terms import Term
from hugiml.classifier.vocabulary import Vocabulary

DISCOUNT = 0.02  # on a term's description length
UNIT_CHARGE = 3e-5  # nats a row, so that models do not grow without end with the table
RIDGE = 0.1  # of the usual
DOUBT = 12  # the surcharge on a second column, where no interaction was significant


class PupilPath(TermPath):
    """The sums that imitate a teacher, starting from those found on the target itself.

    `rehearsal` says that the final weights will come from the target, and not from the teacher.
    """

    ladder = (0.5, 0.25, 0.12)
    most_rounds = 4
    worth_repeating = 4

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
        self._prices: dict[Term, float] = {}

    def _cost(self, term: Term, penalty: float) -> float:
        price = self._prices.get(term)
        if price is None:
            price = DISCOUNT * self.vocabulary.length(term)
            price *= 1 + self.surcharge * max(len(term.columns) - 1, 0)
            price = self._prices[term] = price + UNIT_CHARGE * self.vocabulary.total * term.units
        return price * penalty

    def _loss(self, k: int, state: SumState, score: np.ndarray, offset: np.ndarray) -> Loss:
        return replace(self.problem.losses[k], offset=offset)  # with the target's level of noise

    def _ridges(self, turn: Turn, size: int) -> np.ndarray:
        usual = self.settings.ridge * turn.loss.prior_precision(turn.solution.curvature)
        return np.append(0, np.full(size - 1, usual))

    def _unsteadiness(self, turn: Turn, design: np.ndarray) -> np.ndarray:
        return np.ones(len(design))

    def _luck(self, term: Term) -> float:
        return float(self.rehearsal)

    def _hurdle(self, term: Term, penalty: float) -> float:
        """The teacher saw the target, so a term is as much the best of its kind as any other."""
        return self.vocabulary.length(term)


def _without_background(state: SumState) -> SumState:
    """The state with its background as ordinary terms, which now have to pay their way."""
    weights: dict[Term, float] = {}
    for term, weight in zip(state.terms, state.coef.tolist(), strict=True):
        plain = term._replace(background=False)
        weights[plain] = weights.get(plain, 0) + weight
    coef = np.array(list(weights.values()))
    return state._replace(terms=list(weights), coef=coef, ridges=np.zeros(len(coef)), visits={})
