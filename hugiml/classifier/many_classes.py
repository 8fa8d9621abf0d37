"""The search for very many classes, where each round costs a pass over the table for each one."""

import numpy as np

from hugiml.classifier.newton import gram
from hugiml.classifier.path import TermPath
from hugiml.classifier.problem import Spread
from hugiml.classifier.proposals import USUAL, Breadth, PathSettings, SumState
from hugiml.classifier.terms import INTERCEPT, Term
from hugiml.classifier.vocabulary import Vocabulary

TURNS = 600  # of all the classes together, though each has at least one
HASTY = Breadth(parents=2, columns=2, patterns=8, lent=8)
MIN_F = 2  # a column's variance between the classes, over what chance would give
BLUR = 0.05  # of a column's whole variance, added to its variance within a class
LEVEL_COST = 1.0  # nats, for a level that tells the classes apart as a whole
LINE_BONUS = 100.0  # nats: such a numeric column stays, since the other classes lean on it


class ManyClassPath(TermPath):
    """One rung of a few rounds, which starts from a linear discriminant on the original columns.

    A class has too few rows to prove each column for itself, so they prove it together.
    """

    ladder = ()

    def __init__(self, vocabulary: Vocabulary, settings: PathSettings, spread: Spread) -> None:
        super().__init__(vocabulary, settings._replace(counting=False, background=False), spread)
        self.most_rounds = max(TURNS // len(self.start), 1)
        if settings.background:
            self.start = self._discriminants()
        self._proven = set(self.start[0].terms[1:])

    def _breadth(self, state: SumState) -> Breadth:
        return USUAL if self.most_rounds > 1 else HASTY

    def _cost(self, term: Term, penalty: float) -> float:
        if term not in self._proven:
            return super()._cost(term, penalty)
        return LEVEL_COST if term.is_rule else -LINE_BONUS

    def _luck(self, term: Term) -> float:
        return 0 if term in self._proven else super()._luck(term)

    def _discriminants(self) -> list[SumState]:
        (members, design), losses = self.vocabulary.background, self.problem.losses
        share = self.problem.weight / self.vocabulary.total
        centre, priors = design @ share, np.array([share @ loss.y for loss in losses])
        design = design - centre[:, None]
        means = np.array([design[:, loss.y] @ share[loss.y] for loss in losses]) / priors[:, None]
        whole, between = gram(design, share), means.T * priors @ means
        chance = whole.diagonal() * len(losses) / self.vocabulary.total
        kept = np.flatnonzero(between.diagonal() > MIN_F * chance)[: self.settings.max_units]
        if not len(kept):
            return self.start
        within = (whole - between + np.diag(BLUR * whole.diagonal()))[np.ix_(kept, kept)]
        slopes = np.linalg.solve(within, means[:, kept].T).T
        intercepts = np.log(priors) - (slopes * (means / 2 + centre)[:, kept]).sum(axis=1)
        terms = [INTERCEPT, *(members[j]._replace(background=False) for j in kept)]
        ridges = np.append(0, 1 / (slopes**2).mean(axis=0))
        return [
            state._replace(terms=terms, coef=np.append(first, rest), ridges=ridges)
            for state, first, rest in zip(self.start, intercepts, slopes, strict=True)
        ]
