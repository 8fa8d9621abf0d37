"""TabArena's measures, which sum up models over datasets whatever their metrics."""

import numpy as np

from hugiml.stats import elo
from hugiml.stats.scores import ScoreTable, ranks_of

MEASURES = ("elo", "win_rate", "improvability", "normalised_score")

_LEAST_DIVISOR = 1e-5


def measures(table: ScoreTable, anchor: int | None = None) -> dict[str, np.ndarray]:
    """Each of the MEASURES, with a value for each model that is NaN where it is not defined."""
    wins = wins_of(table)
    rivals = len(table.models) - 1
    unknown = np.full(len(table.models), np.nan)
    return {
        "elo": elo.ratings(wins, anchor) if rivals else unknown,
        "win_rate": wins.mean(axis=1) / rivals if rivals else unknown,
        "improvability": _improvability(table),
        "normalised_score": _normalised_score(table),
    }


def wins_of(table: ScoreTable) -> np.ndarray:
    """The rivals that each model beats on each dataset, a tie as half: a mean over its folds."""
    errors, columns = table.fold_errors()
    return _by_dataset(len(errors) - ranks_of(errors), columns)


def _improvability(table: ScoreTable) -> np.ndarray:
    """The share of its error that a model would lose if it were the best on every fold."""
    errors, columns = table.fold_errors()
    if any(dataset.scale.best is None for dataset in table.datasets) or (errors < 0).any():
        return np.full(len(errors), np.nan)
    failed = np.isinf(errors)
    kept = np.divide(errors.min(axis=0), errors, out=1.0 - failed, where=~failed & (errors > 0))
    return 1 - _by_dataset(kept, columns).mean(axis=1)


def _normalised_score(table: ScoreTable) -> np.ndarray:
    """1 for a dataset's best model, and 0 for its median one and below."""
    errors = np.where(table.failed, np.nan, table.errors)[:, table.scored]
    best, median = np.nanmin(errors, axis=0), np.nanmedian(errors, axis=0)
    scores = 1 - (errors - best) / np.maximum(median - best, _LEAST_DIVISOR)
    return np.nansum(scores.clip(0, 1), axis=1) / len(table.datasets)


def _by_dataset(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    return np.add.reduceat(values, starts, axis=1) / np.bincount(columns)
