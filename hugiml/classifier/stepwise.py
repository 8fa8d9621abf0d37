"""The default method: find terms on the target, then choose the final ones on a teacher's."""

from dataclasses import replace

import numpy as np

from hugiml.classifier.boosting import TreeScores, boost_trees
from hugiml.classifier.losses import LogLoss
from hugiml.classifier.many_classes import ManyClassPath
from hugiml.classifier.path import TermPath
from hugiml.classifier.problem import ChosenTerms, Spread, SumProblem
from hugiml.classifier.proposals import PathSettings
from hugiml.classifier.pupil import PupilPath
from hugiml.classifier.teacher import Mixtures, mix_rows, mixture_count, teach
from hugiml.classifier.vocabulary import Vocabulary

SEARCH_ROWS = 30_000
SIGNAL = 3  # nats by which a model must beat the empty one, or the target may be pure noise
FIRST_PENALTY = 0.7  # of the terms that are part of the teacher
MIN_TAUGHT_ROWS = 100
MANY_CLASSES = 50  # with more, the teacher and the search for counts take too long


class Stepwise:
    """The searches on one problem. Settings share as much of them as they can."""

    def __init__(self, problem: SumProblem, spread: Spread) -> None:
        self.spread, self.sampled = spread, len(problem.weight) > SEARCH_ROWS
        if self.sampled:  # sampling by class changes only the intercepts
            problem = problem.on_rows(problem.sampled_rows(SEARCH_ROWS))
        # The search meets the classes as they first appear, so it cannot depend on their labels.
        first, *others = problem.losses
        self.turns = np.argsort([loss.y.argmax() for loss in problem.losses])
        self.flipped = isinstance(first, LogLoss) and not others and not first.y[0]
        self.problem = self._turned(problem, self.turns)
        self.vocabulary = Vocabulary.of(self.problem, spread)
        self._direct: dict[PathSettings, TermPath] = {}
        self._pupils: dict[PathSettings, PupilPath] = {}
        self._boosted: dict[int, tuple[Mixtures, TreeScores]] = {}

    def select(self, penalty: float, settings: PathSettings) -> list[ChosenTerms]:
        """The terms of each sum."""
        path = self._path(penalty, settings)
        if not isinstance(path, PupilPath):
            penalty = self._guarded(path, penalty)
        chosen = path.chosen(penalty, -1.0 if self.flipped else 1.0)
        return [chosen[turn] for turn in self.turns.argsort()]

    def lesson(self, penalty: float, settings: PathSettings) -> SumProblem | None:
        """The teacher's predictions, if the terms are to be weighed on them."""
        path = self._path(penalty, settings)
        if self.sampled or not isinstance(path, PupilPath):
            return None
        return self._turned(path.problem, self.turns.argsort())

    def _path(self, penalty: float, settings: PathSettings) -> TermPath:
        if penalty >= 1:  # only terms that are significant by themselves
            settings = settings._replace(background=False)
        if settings not in self._direct:
            kind = ManyClassPath if len(self.turns) > MANY_CLASSES else TermPath
            self._direct[settings] = kind(self.vocabulary, settings, self.spread)
        direct = self._direct[settings]
        if penalty >= 1 or not self._can_teach(direct):
            return direct
        if settings not in self._pupils:
            self._pupils[settings] = self._pupil(direct)
        return self._pupils[settings]

    def _can_teach(self, direct: TermPath) -> bool:
        rows = min(len(self.problem.weight), round(self.vocabulary.total))
        if rows < MIN_TAUGHT_ROWS or len(self.turns) > MANY_CLASSES:
            return False
        return direct.signal() >= SIGNAL or self._trees(direct)[1].gained >= SIGNAL

    def _pupil(self, direct: TermPath) -> PupilPath:
        states = direct.reach(self._guarded(direct, FIRST_PENALTY))
        mixtures, trees = self._trees(direct)
        scores = np.array([state.score(mixtures.problem.values) for state in states])
        lesson = teach(self.problem, mixtures, trees, scores, direct.unseen_scores(states))
        return PupilPath(Vocabulary(lesson, mixtures.bins), direct, states, self.sampled)

    def _guarded(self, direct: TermPath, penalty: float) -> float:
        if isinstance(direct, ManyClassPath):  # a test for noise would take it as long again
            return max(penalty, 1)
        if penalty < 1 and direct.signal() < SIGNAL:
            # This may be pure noise. The more rows there are, the more surely it is.
            return min(1, penalty * float(np.clip(self.vocabulary.total / 60, 1, 3)))
        return penalty

    def _trees(self, direct: TermPath) -> tuple[Mixtures, TreeScores]:
        """The rows of the lesson, and what the teacher's trees make of them."""
        extra = mixture_count(len(self.problem.weight), direct.signal())
        if extra not in self._boosted:
            mixtures = mix_rows(self.problem, self.vocabulary.bins, extra)
            self._boosted[extra] = mixtures, boost_trees(self.problem, mixtures.bins, self.spread)
        return self._boosted[extra]

    def _turned(self, problem: SumProblem, turns: np.ndarray) -> SumProblem:
        """The problem with its classes in this order; of two, swapped if they are `flipped`."""
        if not self.flipped:
            return problem._replace(losses=[problem.losses[turn] for turn in turns])
        directions = {column: -direction for column, direction in problem.directions.items()}
        losses = [replace(loss, y=1.0 - loss.y) for loss in problem.losses]
        return problem._replace(losses=losses, directions=directions)
