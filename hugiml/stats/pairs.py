"""Test every pair of models: over datasets by signed ranks, or on one by its folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb, isfinite
from typing import Literal, NamedTuple

import numpy as np

from hugiml.stats import significance
from hugiml.stats.equivalence import signed_rank_probabilities
from hugiml.stats.intervals import Interval, as_interval, mean_intervals
from hugiml.stats.resampled_t import ResampledT
from hugiml.stats.rope import Rope
from hugiml.stats.scores import ScoreTable
from hugiml.stats.significance import ALPHA, DECIMALS

PairTest = Literal["wilcoxon", "corrected_t"]

_FAILURE_LEAD = 1e300  # more than any score's


@dataclass(frozen=True)
class Pair:
    """Model `a` against `b`, which it precedes on the leaderboard. None means not given."""

    a: str
    b: str
    wins: int
    ties: int
    losses: int
    mean_difference: float | None
    interval: Interval | None
    favours: str | None  # by the test, which can disagree with the leaderboard
    p_value: float | None
    p_better: float | None  # that a is better by more than the rope
    p_equivalent: float | None
    p_worse: float | None
    p_holm: float | None = None  # corrected over all pairs
    p_holm_control: float | None = None  # corrected over the pairs of a control that was named
    differs: bool = False  # by the control's family if there is one, otherwise by all pairs


class _Tested(NamedTuple):
    """One model against each of those behind it. NaN means not given."""

    directions: np.ndarray  # (rivals,), positive where the test favours the model
    p_values: np.ndarray  # (rivals,)
    probabilities: np.ndarray  # (rivals, 3)
    intervals: np.ndarray  # (rivals, 2), of the mean difference in score


def pair_test(table: ScoreTable) -> PairTest | None:
    """The test that the scores allow. One split of one dataset allows none."""
    if len(table.datasets) > 1:
        return "wilcoxon"
    has_folds = table.datasets[0].test_to_train and table.fold_scores(0).shape[1] > 1
    return "corrected_t" if has_folds else None


def tested_pairs(table: ScoreTable, rope: Rope, control: str | None) -> list[Pair]:
    pairs = list(_pairs(table, rope))
    if pair_test(table) is None:
        return pairs
    p_values = np.array([pair.p_value for pair in pairs])
    over_all = significance.holm(p_values).tolist()
    family = [i for i, pair in enumerate(pairs) if control in (pair.a, pair.b)]
    over_control = dict(zip(family, significance.holm(p_values[family]).tolist(), strict=True))
    return [
        replace(
            pair,
            p_holm=over_all[i],
            p_holm_control=over_control.get(i),
            differs=(over_control.get(i, 1) if control else over_all[i]) < ALPHA,
        )
        for i, pair in enumerate(pairs)
    ]


def score_intervals(table: ScoreTable, values: np.ndarray) -> np.ndarray:
    """Intervals for the means of scores or their differences, where such intervals hold.

    They do not where one dataset can own the mean: through its units, or an R² far below zero.
    """
    scale = table.scale
    if scale is None or scale.has_units or (scale.best and (table.scores < -scale.best).any()):
        return np.full((len(values), 2), np.nan)
    return mean_intervals(values[:, table.scored])


def as_number(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def _pairs(table: ScoreTable, rope: Rope) -> Iterator[Pair]:
    method = pair_test(table)
    test = _TESTS[method] if method else _untested
    for i, a in enumerate(table.models[:-1]):
        leads = _leads(table, i, relative=False)
        wins, losses = (leads > 0).sum(axis=1).tolist(), (leads < 0).sum(axis=1).tolist()
        means = table.means[i] - table.means[i + 1 :]
        tested = test(table, i, rope)
        for j, b in enumerate(table.models[i + 1 :]):
            direction = tested.directions[j]
            better, equivalent, worse = map(as_number, tested.probabilities[j])
            yield Pair(
                a=a,
                b=b,
                wins=wins[j],
                ties=len(table.datasets) - wins[j] - losses[j],
                losses=losses[j],
                mean_difference=as_number(means[j]),
                interval=as_interval(tested.intervals[j]),
                favours=None if direction == 0 else a if direction > 0 else b,
                p_value=as_number(tested.p_values[j]),
                p_better=better,
                p_equivalent=equivalent,
                p_worse=worse,
            )


def _leads(table: ScoreTable, i: int, relative: bool) -> np.ndarray:
    """By how much model i is better than each one behind it: (rivals, datasets).

    A relative lead is a share of the larger error. A failure loses by more than any score does,
    and two failures tie.
    """
    errors = np.where(table.failed, 0, table.errors)
    leads = np.round(errors[i + 1 :] - errors[i], DECIMALS)
    if relative:
        larger = np.maximum(np.abs(errors[i + 1 :]), np.abs(errors[i]))
        leads = np.round(leads / np.where(larger > 0, larger, 1), DECIMALS)
    failed, rivals_failed = table.failed[i], table.failed[i + 1 :]
    return np.where(failed | rivals_failed, _FAILURE_LEAD * (1 * rivals_failed - failed), leads)


def _over_datasets(table: ScoreTable, i: int, rope: Rope) -> _Tested:
    totals, p_values = significance.wilcoxon(_leads(table, i, relative=table.scale is None))
    n_pairs = comb(len(table.models), 2)
    probabilities = signed_rank_probabilities(_leads(table, i, rope.relative), rope.width, n_pairs)
    intervals = score_intervals(table, table.scores[i] - table.scores[i + 1 :])
    return _Tested(totals, p_values, probabilities, intervals)


def _over_folds(table: ScoreTable, i: int, rope: Rope) -> _Tested:
    scores, sign = table.fold_scores(0), table.signs[0]
    differences = np.round(scores[i] - scores[i + 1 :], DECIMALS)
    dataset = table.datasets[0]
    one_row = (dataset.scale.best or 0) / dataset.test_rows if dataset.test_rows else 0
    test = ResampledT.of(differences, dataset.test_to_train or 0, one_row)
    errors = np.abs(table.errors[:, 0])
    widths = rope.width * (np.maximum(errors[i], errors[i + 1 :]) if rope.relative else 1)
    better_first = test.probabilities(widths)[:, ::sign]
    return _Tested(sign * test.means, test.p_values(), better_first, test.intervals())


def _untested(table: ScoreTable, i: int, rope: Rope) -> _Tested:
    unknown = np.full((len(table.models) - i - 1, 3), np.nan)
    return _Tested(np.zeros(len(unknown)), unknown[:, 0], unknown, unknown[:, :2])


_TESTS = {"wilcoxon": _over_datasets, "corrected_t": _over_folds}
