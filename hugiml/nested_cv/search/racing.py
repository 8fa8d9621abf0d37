"""Racing: cheap sketches of all candidates, fold by fold, and full fits of the best few only.

No decision reads a clock, so the winner is the same on every machine and number of workers.
"""

import math

import numpy as np

from hugiml.estimators import Estimator
from hugiml.nested_cv.search import sketches
from hugiml.nested_cv.search.inner_fold import InnerFold, InnerFolds
from hugiml.nested_cv.search.winner import InnerScores

FINALISTS = 3
RACE_IN_WORDS = (
    "The candidates were raced: scored fold by fold with an eighth of their rounds, or else of "
    "the rows, while the worse half was dropped after each inner fold. Only the best few were "
    "fitted in full."
)

_SKETCH_SHARE = 1 / 8
_CANDIDATES_PER_FINALIST = 25
_FEWEST_SKETCHED = 8  # that go on to the next fold, however few started


def race(folds: InnerFolds) -> InnerScores:
    """The finalists' merits on every fold, which are those of the exact search."""
    candidates = folds.candidates
    folds.methods["race"] = None
    opened = [folds.open(index) for index in range(len(folds))]
    n_finalists = max(FINALISTS, len(candidates) // _CANDIDATES_PER_FINALIST)
    ranking = _ranked_by_sketches(folds, opened)
    merits = np.full((len(candidates), len(folds)), np.nan)
    # Further ones only where every finalist fails in full.
    for start in range(0, len(ranking), n_finalists):
        finalists = sorted(ranking[start : start + n_finalists])
        estimators = {place: candidates.estimators[place] for place in finalists}
        families = candidates.families_of(estimators)
        for index, fold in enumerate(opened):
            merits[finalists, index] = fold.score_all(estimators, families)
        if not np.isnan(merits.sum(axis=1)).all():
            break
    return folds.result(merits, is_whole_search=True)


def _ranked_by_sketches(folds: InnerFolds, opened: list[InnerFold]) -> list[int]:
    """All candidates, the most promising first."""
    candidates = folds.candidates
    by_rounds = all(map(sketches.has_rounds, candidates.estimators))
    stand_ins: list[Estimator] = candidates.estimators
    if by_rounds:
        stand_ins = [sketches.with_fewer_rounds(c, _SKETCH_SHARE) for c in candidates.estimators]
    ranking, totals = np.arange(len(candidates)), np.zeros(len(candidates))
    n_alive = len(candidates)
    for fold in opened:
        alive = np.sort(ranking[:n_alive])
        estimators = {int(place): stand_ins[place] for place in alive}
        arena = fold if by_rounds else fold.with_fewer_rows(_SKETCH_SHARE)
        merits = arena.score_all(estimators, candidates.families_of(estimators))
        if np.isnan(merits).all():  # this fold tells nothing
            continue
        totals[alive] += np.where(np.isnan(merits), -np.inf, merits)
        ranking[:n_alive] = alive[np.argsort(-totals[alive], kind="stable")]
        n_alive = min(n_alive, max(_FEWEST_SKETCHED, math.ceil(n_alive / 2)))
    return ranking.tolist()
