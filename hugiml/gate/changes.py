"""A case's change in one metric, as a gain that means the same in every metric."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hugiml.metrics import canonical_name, known_metric
from hugiml.metrics.secondary import SECONDARY_LOSSES
from hugiml.results.cases import Key
from hugiml.results.records import CaseRecord, MetricRecord, Run
from hugiml.stats.significance import DECIMALS

_LOSSES_WITHOUT_UNITS = ("brier", "brier_score", "log_loss", "mean_absolute_percentage_error")
_OF_THE_POSITIVE_CLASS = ("average_precision", "f1")
_EXACT_FIT = 1 - 1e-12  # an R² beyond which the errors are only rounding


@dataclass(frozen=True, eq=False)
class Change:
    """A gain is positive where the run is better, also in a loss."""

    records: tuple[CaseRecord, CaseRecord]  # in the baseline and in the run
    metric: str
    old: np.ndarray  # each fold's score
    new: np.ndarray
    lower_is_better: bool
    has_units: bool  # so that a gain is a share of the baseline's score
    rows: float  # that were scored, each counted once

    @property
    def case(self) -> Key:
        return self.records[1].dataset, self.records[1].model

    @property
    def before(self) -> float:
        return float(self.old.mean())

    @property
    def after(self) -> float:
        return float(self.new.mean())

    @property
    def scale(self) -> float:
        """The change of score that is a gain of 1."""
        return (abs(self.before) or abs(self.after) or 1.0) if self.has_units else 1.0

    @cached_property
    def fold_gains(self) -> np.ndarray:
        folds = (fold for record in self.records for fold in record.folds)
        if self.has_units and all(fold.other_scores.get("r2", 0) > _EXACT_FIT for fold in folds):
            return np.zeros(len(self.old))
        return (self.old - self.new if self.lower_is_better else self.new - self.old) / self.scale

    @cached_property
    def gain(self) -> float:
        return round(float(self.fold_gains.mean()), DECIMALS)


def main_change(old: CaseRecord, new: CaseRecord, run: Run) -> Change:
    """In the metric by which the run is ranked."""
    metric = known_metric(new.metric) or run.metrics.get(new.metric, MetricRecord())
    is_share = metric.better == "higher" and metric.best == 1
    return Change(
        (old, new),
        new.metric,
        np.array([fold.score for fold in old.folds], dtype=float),
        np.array([fold.score for fold in new.folds], dtype=float),
        lower_is_better=metric.better == "lower",
        has_units=not (is_share or canonical_name(new.metric) in _LOSSES_WITHOUT_UNITS),
        rows=_rows_scored(new, run),
    )


def secondary_changes(main: Change, same_positive_class: bool) -> Iterator[Change]:
    """In the other scores that the baseline has. One that the run has in no fold is NaN."""
    old, new = main.records
    names = {name for fold in old.folds for name in fold.other_scores}
    # One row can move the log loss without bound, and the Brier score judges the same output.
    names -= {main.metric, "log_loss", *(() if same_positive_class else _OF_THE_POSITIVE_CLASS)}
    for name in sorted(names):
        before, after = (
            np.array([fold.other_scores.get(name, np.nan) for fold in record.folds])
            for record in (old, new)
        )
        defined = ~np.isnan(before)
        if (in_both := defined & ~np.isnan(after)).any():
            defined = in_both
        is_loss = name in SECONDARY_LOSSES
        has_units = is_loss and name not in _LOSSES_WITHOUT_UNITS
        yield Change(
            main.records, name, before[defined], after[defined], is_loss, has_units, main.rows
        )


def grouped(changes: Iterable[Change], key: Callable[[Change], Hashable]) -> list[list[Change]]:
    groups = defaultdict(list)
    for change in changes:
        groups[key(change)].append(change)
    return list(groups.values())


def _rows_scored(case: CaseRecord, run: Run) -> float:
    dataset = run.datasets[case.dataset]
    return min(dataset.rows, (dataset.test_rows or dataset.rows) * len(case.folds))
