"""The known tables that are nearest to a new one, and what they have to say about it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from heapq import nlargest

import numpy as np

from hugiml.kgpip.embedding import FEATURES
from hugiml.kgpip.knowledge import CONDITIONS, KnownTable, merit
from hugiml.kgpip.plain import Setting, Settings
from hugiml.kgpip.steps import Skeleton

_MOST_STARTS = 4
_REACH = 12  # a neighbour's weight falls by 1/e over this many places
_LEAST_SPREAD = 0.1
_MOST_DEVIATIONS = 2.5
_VOTE_SCALE = 20  # brings the neighbours' votes to the scale of the features
_FAR_WEIGHT = 0.05
_UNLIKE = 0.1  # what is left of a vote from another kind of task, or from other preprocessing
_SET_BY_THE_TABLE = {"tfidf", "one-hot", "target-encode", "standardise"}


def steps_apart(first: Sequence[str], second: Sequence[str]) -> int:
    return len((set(first) ^ set(second)) - _SET_BY_THE_TABLE)


class Neighbourhood:
    """Everything here, the scaling of the features included, comes from `tables` alone."""

    def __init__(self, embedding: np.ndarray, tables: Sequence[KnownTable]) -> None:
        self.tables: list[KnownTable] = []  # nearest first
        self.condition = np.zeros(CONDITIONS)  # for the generator; zero is an average table
        if not tables:
            return
        known = np.array([table.embedding for table in tables])
        scaled = (np.vstack([known, embedding]) - known.mean(0)) / known.std(0).clip(_LEAST_SPREAD)
        scaled = scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        distances = np.abs(scaled[:-1] - scaled[-1]) @ np.array(list(FEATURES.values()))
        self.tables = [tables[n] for n in np.argsort(distances, kind="stable")]
        merits = np.array([table.step_merits for table in self.tables])
        votes = np.average(merits, axis=0, weights=self.weights) - merits.mean(axis=0)
        self.condition = np.concatenate([_VOTE_SCALE * votes, scaled[-1]])

    @property
    def weights(self) -> np.ndarray:
        return np.exp(-np.arange(len(self.tables)) / _REACH)

    def starts(self, skeleton: Skeleton, task: str) -> list[Settings]:
        """The neighbours' best hyperparameters, first those that several near ones agree on."""
        votes: dict[tuple[tuple[str, Setting], ...], float] = defaultdict(float)
        likeness = cache(lambda steps: _UNLIKE ** steps_apart(steps, skeleton.preprocessors))
        for table, weight in zip(self.tables, (self.weights + _FAR_WEIGHT).tolist(), strict=True):
            tried = [o for o in table.outcomes if o.skeleton.learner == skeleton.learner]
            least = min((outcome.regret for outcome in tried), default=0)
            if (table.task == "regression") != (task == "regression"):
                weight *= _UNLIKE
            for outcome in (outcome for outcome in tried if outcome.hyperparameters):
                worth = likeness(outcome.skeleton.preprocessors) * merit(outcome.regret - least)
                votes[tuple(outcome.hyperparameters.items())] += weight * worth
        return [dict(items) for items in nlargest(_MOST_STARTS, votes, votes.__getitem__)]
