"""Scores candidates on one inner fold, by the best shortcut that applies or by plain fits."""

import random
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hugiml.nested_cv.fitter import Fitter, Split
from hugiml.nested_cv.metrics import Metric
from hugiml.nested_cv.search.candidates import Candidates, Family
from hugiml.nested_cv.shortcuts.base import Shortcut
from hugiml.nested_cv.shortcuts.self_check import is_exact_here


@dataclass
class Log:
    """What happened over a search's folds. The dictionaries are ordered sets."""

    methods: dict[str, None] = field(default_factory=dict)
    failures: dict[str, None] = field(default_factory=dict)
    first_error: Exception | None = None
    n_errors: int = 0

    def add_error(self, error: Exception) -> None:
        self.failures[f"{type(error).__name__}: {error}"] = None
        self.first_error = self.first_error or error
        self.n_errors += 1


@dataclass
class Fold:
    given: Split
    candidates: Candidates
    metric: Metric
    classes: Any
    log: Log
    _shortcuts: dict[type[Shortcut], Shortcut] = field(default_factory=dict)
    _numpy_state: Any = field(default_factory=np.random.get_state)
    _python_state: Any = field(default_factory=random.getstate)

    def score_all(self) -> np.ndarray:
        scores = np.empty(len(self.candidates))
        for family in self.candidates.families:
            scores[family.members] = self.score(family, family.members)
        return scores

    def score(self, family: Family, members: list[int]) -> list[float]:
        """The scores of these members of the family; NaN for one that raises."""
        estimators = [self.candidates.estimators[member] for member in members]
        # Whatever goes wrong here, the plain fits below meet it again or get past it.
        with suppress(Exception):
            if shortcut := self._shortcut(family, estimators[0]):
                scores = [self._score(response) for response in shortcut.responses(estimators)]
                self.log.methods[shortcut.name] = None
                return scores
        self.log.methods[Fitter.name] = None
        return [self._plain_score(estimator) for estimator in estimators]

    @cached_property
    def _split(self) -> Split:
        # On first use, so that an error in a common step is each candidate's, as in a pipeline.
        self._rewind_generators()
        return self.candidates.through_common_steps(self.given)

    def _shortcut(self, family: Family, estimator: Any) -> Shortcut | None:
        for kind in family.shortcuts:
            shortcut = self._shortcuts.setdefault(
                kind, kind(self._split, self.metric, self.classes)
            )
            if shortcut.suits(estimator) and is_exact_here(kind, type(estimator)):
                return shortcut
        return None

    def _plain_score(self, estimator: Any) -> float:
        try:
            fitter = Fitter(self._split, self.metric, self.classes)
            self._rewind_generators()
            [response] = fitter.responses([estimator])
            return self._score(response)
        except Exception as error:  # noqa: BLE001  # as in GridSearchCV, it ranks last
            self.log.add_error(error)
            return np.nan

    def _rewind_generators(self) -> None:
        """So that a model which draws from the global ones does not depend on what ran before."""
        np.random.set_state(self._numpy_state)
        random.setstate(self._python_state)

    def _score(self, response: np.ndarray) -> float:
        return self.metric.score(self.given.y_valid, response, self.classes)
