"""How far an AutoML system's scores move between identical runs, judged from the two at hand."""

from math import sqrt
from statistics import median

import numpy as np

from hugiml.automl.budgets import is_spent
from hugiml.results.records import CaseRecord
from hugiml.stats.significance import NEGLIGIBLE

Paired = tuple[CaseRecord, CaseRecord]  # a case in the baseline and in the run

_ASSUMED_NOISE = 0.03  # of a single run, which shows no spread of its own
_JUMP_NOISE = 0.05


def spends_budget(case: CaseRecord) -> bool:
    """Whether the clock may be what ended a run's search."""
    return any(is_spent(case.budget_seconds or np.inf, run) for run in case.folds)


def run_gains(old: CaseRecord, new: CaseRecord) -> np.ndarray:
    """The change in each run's score. The two sides of a run share their split and seed."""
    return _scores(new) - _scores(old)


def standard_errors(cases: list[Paired]) -> list[float]:
    """That of the change in each of one system's cases, or 0 where the system repeats itself."""
    same = sum(np.abs(run_gains(*pair)).max() < NEGLIGIBLE for pair in cases)
    repeats = len(cases) == 1 or 2 * same >= len(cases)
    own = [_noise(*pair) for pair in cases]
    # Three runs can agree by chance, so no case counts as quieter than the system's typical one.
    typical = median(own)
    return [
        0.0
        if repeats and not spends_budget(old) and not spends_budget(new)
        else max(noise, typical) / sqrt(len(new.folds))
        for (old, new), noise in zip(cases, own, strict=True)
    ]


def _noise(old: CaseRecord, new: CaseRecord) -> float:
    """The standard deviation of one run's change."""
    if len(old.folds) == 1:
        return _ASSUMED_NOISE
    # The baseline's runs differ by the noise and by their splits too, which bounds the noise.
    # Without that bound an uneven collapse would excuse itself.
    bound = sqrt(2) * _scores(old).std(ddof=1)
    gains = run_gains(old, new)
    # A search that just misses a late find jumps, in some runs only, however well the baseline's
    # runs agreed.
    if (gains * np.sign(gains.mean())).min() < abs(gains.mean()) / 4:
        bound = max(bound, _JUMP_NOISE)
    return min(gains.std(ddof=1), bound)


def _scores(case: CaseRecord) -> np.ndarray:
    return np.array([fold.score for fold in case.folds], dtype=float)
