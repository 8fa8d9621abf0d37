"""Scores candidates on inner folds, by the best shortcut that applies or by plain fits."""

import logging
import pickle
import traceback
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy

import numpy as np

from hugiml.estimators import Estimator, seed_globals
from hugiml.nested_cv import pipelines
from hugiml.nested_cv.fitter import Fitter, Scoring
from hugiml.nested_cv.rows import PreparedSplit
from hugiml.nested_cv.search.candidates import Candidates, Family
from hugiml.nested_cv.search.sketches import can_spare_rows, with_fewer_rows
from hugiml.nested_cv.search.winner import InnerScores
from hugiml.nested_cv.shortcuts.base import Shortcut
from hugiml.nested_cv.shortcuts.self_check import Usage, proven

logger = logging.getLogger(__name__)

# Preprocesses one inner fold. The argument says whether to hold out rows for early stopping.
Prepare = Callable[[bool], PreparedSplit]


class InnerFolds:
    """One search: its folds, each prepared only when it is opened, and what happened on them."""

    def __init__(
        self, candidates: Candidates, splits: Sequence[Prepare], scoring: Scoring, seed: int
    ) -> None:
        self.candidates, self.splits, self.scoring, self.seed = candidates, splits, scoring, seed
        # The two dictionaries are ordered sets.
        self.methods: dict[str, None] = {}
        self._failures: dict[str, None] = {}
        self._first_error: Exception | None = None
        self._has_scored = False

    def __len__(self) -> int:
        return len(self.splits)

    def open(self, index: int) -> "InnerFold":
        return InnerFold(self, self.splits[index])

    def note_success(self, method: str) -> None:
        self.methods[method] = None
        self._has_scored = True

    def note_failure(self, error: Exception) -> None:
        logger.info("A candidate failed, and ranks last", exc_info=error)
        self.methods[Fitter.name] = self._failures[f"{type(error).__name__}: {error}"] = None
        self._first_error = self._first_error or error

    def result(self, merits: np.ndarray, *, is_whole_search: bool) -> InnerScores:
        """Raises the first error if no fit of a whole search has given a score."""
        error = None if self._has_scored else self._first_error
        if error is not None and is_whole_search:
            raise error
        portable = None if error is None else _portable(error)
        return InnerScores(merits, list(self.methods), list(self._failures), portable)


class InnerFold:
    def __init__(self, search: InnerFolds, prepare: Prepare) -> None:
        self._search, self._prepare = search, prepare
        # Each by whether it is for candidates that stop early.
        self._given: dict[bool, PreparedSplit] = {}
        self._after_common_steps: dict[bool, PreparedSplit] = {}
        self._shortcuts: dict[tuple[bool, type[Shortcut]], Shortcut] = {}

    def given(self, stops_early: bool) -> PreparedSplit:
        if stops_early not in self._given:
            seed_globals(self._search.seed)
            self._given[stops_early] = self._prepare(stops_early)
        return self._given[stops_early]

    def with_fewer_rows(self, share: float) -> "InnerFold":
        """The fold itself, where it is too small to spare any."""
        stops = self._search.candidates.families[0].stops_early
        if not can_spare_rows(self.given(stops)):
            return self
        is_regression = self._search.scoring.classes is None
        return InnerFold(
            self._search, lambda stops: with_fewer_rows(self.given(stops), share, is_regression)
        )

    def score_all(self, estimators: Mapping[int, Estimator], families: list[Family]) -> np.ndarray:
        """The merit of each of these candidates, in their order. The families may have more."""
        merits: dict[int, float] = {}
        for family in families:
            if members := [member for member in family.members if member in estimators]:
                found = self.score(family, [estimators[member] for member in members])
                merits.update(zip(members, found, strict=True))
        return np.array([merits[place] for place in estimators])

    def score(self, family: Family, estimators: list[Estimator]) -> list[float]:
        """The merits of some members of a family; NaN for one that raises."""
        self.given(family.stops_early)  # an error in the preprocessing is no candidate's
        if family.shortcuts:
            try:
                if shortcut := self._shortcut(family, estimators[0]):
                    return self._merits(shortcut, estimators)
            except Exception:  # the plain fits meet the same error, or get past it
                name = type(estimators[0]).__name__
                logger.warning("A shortcut for %s raised; plain fits run", name, exc_info=True)
        return [self._plain_merit(family, estimator) for estimator in estimators]

    def _split(self, stops_early: bool) -> PreparedSplit:
        """As the candidates see it. An error in a common step is each one's, as in a pipeline."""
        steps = self._search.candidates.common_steps
        if not steps:
            return self.given(stops_early)
        if stops_early not in self._after_common_steps:
            steps, (training, test) = deepcopy((steps, self.given(stops_early)))
            seed_globals(self._search.seed)
            training = pipelines.fit_steps(steps, training)
            test = test._replace(X=pipelines.transformed(steps, test.X))
            self._after_common_steps[stops_early] = PreparedSplit(training, test)
        return self._after_common_steps[stops_early]

    def _shortcut(self, family: Family, estimator: Estimator) -> Shortcut | None:
        split, scoring = self._split(family.stops_early), self._search.scoring
        is_weighted = split.training.rows.weights is not None
        usage = Usage.of(estimator, scoring, is_weighted, family.stops_early)
        for kind in proven(family.shortcuts, usage):
            key = family.stops_early, kind
            shortcut = self._shortcuts.setdefault(key, kind(split, scoring))
            if not split.training.fit_params and shortcut.suits(estimator):
                return shortcut
            logger.info("%s steps aside for this fold's rows or fit_params", kind.name)
        return None

    def _plain_merit(self, family: Family, estimator: Estimator) -> float:
        try:
            fitter: Fitter[Estimator] = Fitter(
                self._split(family.stops_early), self._search.scoring
            )
            # So that a model which draws from them does not depend on what ran before.
            seed_globals(self._search.seed)
            return self._merits(fitter, [estimator])[0]
        except Exception as error:  # noqa: BLE001  # as in GridSearchCV, it ranks last
            self._search.note_failure(error)
            return np.nan

    def _merits(self, fitter: Fitter[Estimator], estimators: list[Estimator]) -> list[float]:
        scoring = self._search.scoring
        scores = [scoring.score(fitter.test, output) for output in fitter.outputs(estimators)]
        self._search.note_success(fitter.name)
        return [scoring.metric.sign * score for score in scores]


def _portable(error: Exception) -> Exception:
    """A copy that reaches another process with its traceback."""
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:  # noqa: BLE001  # a user's exception class can fail to pickle in any way
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("".join(traceback.format_exception(error)))
    return copy
