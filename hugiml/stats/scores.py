"""What the statistics take: each model's scores on the folds of each dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum, nan

import numpy as np

from hugiml.stats.significance import DECIMALS, ranked


@dataclass(frozen=True)
class Scale:
    """How a metric's numbers are read."""

    lower_is_better: bool = False
    best: float | None = None  # the value that no model can beat, if it is known
    has_units: bool = False  # each dataset's own, as an RMSE has


@dataclass(frozen=True)
class DatasetScores:
    """One dataset. A model that failed on it has no scores; one that did not run has no entry."""

    folds: Mapping[str, Sequence[float]]  # by model, in one order
    metric: str = "score"
    scale: Scale = Scale()
    # The ratio of a fold's test rows to its training rows, if the folds can be tested.
    test_to_train: float | None = None
    test_rows: float | None = None  # in a fold, on average


class ScoreTable:
    """Those models' scores as arrays with a row for each model. All of them ran on every dataset.

    `scores`, `merit`, `errors`, `ranks` and `failed` have a column for each dataset. A failure has
    the score NaN, the lowest merit and an infinite error. An error is the distance from the best
    possible score, or from 0 where that is not known.
    """

    def __init__(self, models: Sequence[str], datasets: Sequence[DatasetScores]) -> None:
        self.models, self.datasets = list(models), list(datasets)
        means = [[_mean(dataset.folds[model]) for dataset in datasets] for model in models]
        self.scores = np.array(means).reshape(len(models), len(datasets))
        self.signs = np.array([-1 if dataset.scale.lower_is_better else 1 for dataset in datasets])
        self._best = self.signs * np.array([dataset.scale.best or 0 for dataset in datasets])
        self.failed = np.isnan(self.scores)
        self.merit = np.where(self.failed, -np.inf, self.signs * self.scores)
        self.errors = self._best - self.merit
        self.ranks = ranks_of(self.errors)
        self.scored = ~self.failed.all(axis=0)  # where everyone failed, there is nothing to average

    @cached_property
    def scale(self) -> Scale | None:
        """None where the datasets have different metrics, whose scores must not be averaged."""
        is_mixed = len({dataset.metric for dataset in self.datasets}) > 1
        return None if is_mixed else self.datasets[0].scale

    @cached_property
    def means(self) -> np.ndarray:
        """Each model's mean score. One that failed has none, as skipping a dataset can help."""
        if self.scale is None or not self.scored.any():
            return np.full(len(self.models), np.nan)
        return self.scores[:, self.scored].mean(axis=1)

    def fold_scores(self, column: int) -> np.ndarray:
        """(models, folds). Where the models' folds do not pair up, their mean stands for them."""
        folds = [self.datasets[column].folds[model] for model in self.models]
        counts = {len(scores) for scores in folds} - {0}
        if len(counts) != 1 or (count := counts.pop()) == 1:
            return self.scores[:, [column]]
        return np.array([scores if len(scores) else [nan] * count for scores in folds])

    def fold_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """The errors on all folds, (models, folds), and the column of each fold's dataset."""
        parts = [self.fold_scores(column) for column in range(len(self.datasets))]
        columns = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        errors = self._best[columns] - self.signs[columns] * np.hstack(parts)
        return np.where(np.isnan(errors), np.inf, errors), columns


def ranks_of(errors: np.ndarray) -> np.ndarray:
    """Each model's rank in each column, 1 for the least error."""
    return ranked(np.round(errors, DECIMALS), axis=0)


def _mean(scores: Sequence[float]) -> float:
    return fsum(scores) / len(scores) if len(scores) else nan
