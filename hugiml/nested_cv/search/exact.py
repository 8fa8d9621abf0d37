"""Scores every candidate on inner folds, leaving out only those that can no longer win."""

import numpy as np

from hugiml.nested_cv.search.inner_fold import InnerFolds
from hugiml.nested_cv.search.winner import InnerScores

# Far above rounding, so that a candidate which might win by its last bit is never dropped.
_MARGIN = 1e-9
# The folds on which candidates may be dropped. They are in memory together.
_PRUNED_FOLDS = 2


def score_exactly(folds: InnerFolds, *, is_whole_search: bool) -> InnerScores:
    """Each candidate's merit on each fold. Only a whole search can leave some out."""
    candidates, metric = folds.candidates, folds.scoring.metric
    merits = np.full((len(candidates), len(folds)), np.nan)
    can_prune = is_whole_search and metric.best is not None
    n_in_full = max(1, len(folds) - _PRUNED_FOLDS) if can_prune else len(folds)
    everyone = dict(enumerate(candidates.estimators))
    for index in range(n_in_full):
        merits[:, index] = folds.open(index).score_all(everyone, candidates.families)
    if metric.best is not None:
        _score_or_prune(folds, merits, n_in_full, metric.sign * metric.best)
    return folds.result(merits, is_whole_search=is_whole_search)


def _score_or_prune(folds: InnerFolds, merits: np.ndarray, n_known: int, perfect: float) -> None:
    """Fill the last columns of `merits`, for the most promising family first."""
    candidates = folds.candidates
    remaining = {index: folds.open(index) for index in range(n_known, len(folds))}
    promise = np.nan_to_num(merits[:, :n_known].sum(axis=1), nan=-np.inf)
    best = -np.inf  # the highest total of a candidate that has every score
    for family in sorted(candidates.families, key=lambda family: -promise[family.members].max()):
        alive = np.array(family.members)
        for index, fold in remaining.items():
            if np.isfinite(best):
                ceiling = merits[alive, :index].sum(axis=1) + perfect * (len(folds) - index)
                alive = alive[ceiling >= best - _MARGIN * max(1, abs(best))]
            if alive.size:
                merits[alive, index] = fold.score(family, [candidates.estimators[i] for i in alive])
        best = np.fmax.reduce(merits[alive].sum(axis=1), initial=best)
