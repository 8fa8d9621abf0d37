"""The known tables that are nearest to a new one, and what they have to say about it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hugiml.kgpip.embedding import FEATURES
from hugiml.kgpip.knowledge import CONDITIONS, KnownTable
from hugiml.kgpip.steps import Skeleton

_REACH = 8  # a neighbour's weight falls by 1/e over this many places
_LEAST_SPREAD = 0.1
_MOST_DEVIATIONS = 2.5
_VOTE_SCALE = 20  # brings the neighbours' votes to the scale of the features
_REGRET_PER_PLACE = 0.01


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

    def starts(self, skeleton: Skeleton, task: str) -> list[dict[str, Any]]:
        """Hyperparameters, first from near tables on which this very skeleton did well."""
        alike = [t for t in self.tables if (t.task == "regression") == (task == "regression")]
        found = []
        for place, table in enumerate(alike):
            tried = [
                (outcome.skeleton != skeleton, outcome.regret, n)
                for n, outcome in enumerate(table.outcomes)
                if outcome.skeleton.learner == skeleton.learner and outcome.hyperparameters
            ]
            if tried:
                other, regret, n = min(tried)
                cost = place + _REACH * other + min(regret / _REGRET_PER_PLACE, _REACH)
                found.append((cost, table.outcomes[n].hyperparameters))
        return [start for _, start in sorted(found, key=lambda item: item[0])]
