"""Racing: cheap sketches of all candidates, fold by fold, and full fits of the best few only.

No decision reads a clock, so the winner is the same on every machine and number of workers.
"""

import math

import numpy as np

from hugiml.estimators import Estimator
from hugiml.nested_cv.search import sketches
from hugiml.nested_cv.search.candidates import Candidates, Family
from hugiml.nested_cv.search.inner_fold import InnerFold, InnerFolds
from hugiml.nested_cv.search.winner import InnerScores

FINALISTS = 2
RACE_IN_WORDS = (
    "The candidates were raced on cheaper stand-ins: an ensemble with as few as a fifth of its "
    "rounds, and any other model on a fifth of the rows, but at least 1,000. The best third, and "
    "at least 6, went on from each inner fold. The best 2, or one in 20, were then fitted in full, "
    "unless the table was so small that all had been."
)

_SKETCH_SHARE = 1 / 5
_SURVIVING_SHARE = 1 / 3
_FEWEST_SURVIVORS = 6
_CANDIDATES_PER_FINALIST = 20


def race(folds: InnerFolds) -> InnerScores:
    """The finalists' merits on every fold, which are those of the exact search."""
    folds.methods["race"] = None
    candidates, estimators = folds.candidates, folds.candidates.estimators
    opened = [folds.open(index) for index in range(len(folds))]
    if all(map(sketches.has_rounds, estimators)):
        stand_ins = [sketches.with_fewer_rounds(each, _SKETCH_SHARE) for each in estimators]
        ranking, _ = _heats(stand_ins, candidates.families_of(dict(enumerate(stand_ins))), opened)
    else:
        smaller = [fold.with_fewer_rows(_SKETCH_SHARE) for fold in opened]
        ranking, merits = _heats(estimators, candidates.families, smaller)
        if smaller == opened:  # the table is small, so those were full fits
            return folds.result(merits, is_whole_search=True)
    return folds.result(_final(candidates, ranking, opened), is_whole_search=True)


def _heats(
    estimators: list[Estimator], families: list[Family], folds: list[InnerFold]
) -> tuple[list[int], np.ndarray]:
    """All candidates, the most promising first, and their merits as (candidates, folds)."""
    n_alive = len(estimators)
    ranking, totals = np.arange(n_alive), np.zeros(n_alive)
    merits = np.full((n_alive, len(folds)), np.nan)
    for index, fold in enumerate(folds):
        alive = np.sort(ranking[:n_alive])
        found = fold.score_all({place: estimators[place] for place in alive.tolist()}, families)
        merits[alive, index] = found
        if np.isnan(found).all():  # this fold tells nothing
            continue
        totals[alive] += np.where(np.isnan(found), -np.inf, found)
        ranking[:n_alive] = alive[np.argsort(-totals[alive], kind="stable")]
        n_alive = min(n_alive, max(_FEWEST_SURVIVORS, math.ceil(n_alive * _SURVIVING_SHARE)))
    return ranking.tolist(), merits


def _final(candidates: Candidates, ranking: list[int], folds: list[InnerFold]) -> np.ndarray:
    """Full fits of the first few, and of the next few only where all of those fail."""
    count = max(FINALISTS, len(candidates) // _CANDIDATES_PER_FINALIST)
    merits = np.full((len(candidates), len(folds)), np.nan)
    for start in range(0, len(ranking), count):
        places = sorted(ranking[start : start + count])
        finalists = {place: candidates.estimators[place] for place in places}
        families = candidates.families_of(finalists)
        for index, fold in enumerate(folds):
            merits[places, index] = fold.score_all(finalists, families)
        if not np.isnan(merits.sum(axis=1)).all():
            break
    return merits
