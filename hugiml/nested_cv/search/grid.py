"""Scores a grid's candidates on inner folds, leaving out those that can no longer win."""

import pickle
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hugiml.nested_cv.fitter import Split
from hugiml.nested_cv.metrics import Metric
from hugiml.nested_cv.search.candidates import Candidates
from hugiml.nested_cv.search.choice import Grid, GridScores
from hugiml.nested_cv.search.fold import Fold, Log

# Far above rounding, so that a candidate which might win by its last bit is never dropped.
_MARGIN = 1e-9
# The folds on which candidates may be dropped. They are in memory together.
_RACED_FOLDS = 2


def score_grid(
    estimator: Any,
    grid: Grid,
    splits: Sequence[Callable[[], Split]],
    metric: Metric,
    classes: Any,
    *,
    all_splits: bool,
) -> GridScores:
    """Each candidate's score on each split. Only with `all_splits` may some be left out."""
    candidates = Candidates(estimator, grid)
    scores = np.full((len(candidates), len(splits)), np.nan)
    log = Log()

    def open_fold(index: int) -> Fold:
        return Fold(splits[index](), candidates, metric, classes, log)

    n_in_full = max(1, len(splits) - _RACED_FOLDS) if all_splits else len(splits)
    for index in range(n_in_full):
        scores[:, index] = open_fold(index).score_all()
    _race(candidates, [open_fold(index) for index in range(n_in_full, len(splits))], scores)

    error = log.first_error if log.n_errors == scores.size else None
    if error is not None and all_splits:
        raise error
    return GridScores(scores, ", ".join(log.methods), list(log.failures), _portable(error))


def _race(candidates: Candidates, folds: list[Fold], scores: np.ndarray) -> None:
    """Fill the last columns of `scores`, for the most promising family first."""
    n_folds = scores.shape[1]
    n_known = n_folds - len(folds)
    promise = np.nan_to_num(scores[:, :n_known].sum(axis=1), nan=-np.inf)
    best = -np.inf  # the highest total of a candidate that has every score
    for family in sorted(candidates.families, key=lambda family: -promise[family.members].max()):
        alive = np.array(family.members)
        for index, fold in enumerate(folds, start=n_known):
            if best > -np.inf:
                ceiling = scores[alive, :index].sum(axis=1) + (n_folds - index)
                alive = alive[ceiling >= best - _MARGIN * max(1, abs(best))]
            if alive.size:
                scores[alive, index] = fold.score(family, alive.tolist())
        best = np.fmax.reduce(scores[alive].sum(axis=1), initial=best)


def _portable(error: Exception | None) -> Exception | None:
    """A copy that reaches another process with its traceback."""
    if error is None:
        return None
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:  # noqa: BLE001  # a user's exception class can fail to pickle in any way
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("".join(traceback.format_exception(error)))
    return copy
