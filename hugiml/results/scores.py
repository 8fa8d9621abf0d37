"""A run's cases as the plain scores that the statistics take."""

from collections import defaultdict
from collections.abc import Iterable
from math import isfinite
from operator import attrgetter

from hugiml.metrics import known_metric
from hugiml.results.records import CaseRecord, MetricRecord, Run
from hugiml.stats.scores import DatasetScores, Scale


def scores_by_metric(run: Run) -> dict[str, dict[str, DatasetScores]]:
    """By metric, then by dataset."""
    folds: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(dict))
    for case in run.cases:
        folds[case.metric][case.dataset][case.model] = _fold_scores(case)
    test_rows = {name: record.test_rows for name, record in run.datasets.items()}
    results = {}
    for metric, datasets in sorted(folds.items()):
        scores = (s for row in datasets.values() for own in row.values() for s in own)
        scale = _scale(metric, run.metrics.get(metric, MetricRecord()), scores)
        results[metric] = {
            name: DatasetScores(row, metric, scale, _test_to_train(run, name), test_rows.get(name))
            for name, row in datasets.items()
        }
    return results


def _fold_scores(case: CaseRecord) -> list[float]:
    """In the order of the folds. Empty where the case failed in any way."""
    folds = sorted(case.folds, key=attrgetter("fold"))
    scores = [fold.score for fold in folds if fold.score is not None and isfinite(fold.score)]
    return scores if case.status == "ok" and len(scores) == len(folds) else []


def _scale(metric: str, record: MetricRecord, scores: Iterable[float]) -> Scale:
    """What the record says, and for a metric that we do not know, what its values suggest."""
    values = list(scores) or [0.0]
    low, high = round(min(values), 9), round(max(values), 9)
    known, best = known_metric(metric), record.best
    if best is None and known and known.better == record.better:
        best = known.best
    if record.better == "lower":
        if best is None and low >= 0:
            best = 0.0
        return Scale(True, best, has_units=known.needs == "values" if known else high > 1)
    if best == 1 and high > 1:
        best = 100.0 if high <= 100 else None  # percentages
    elif best is None and known is None and high <= 1:
        best = float(high > 0)
    return Scale(False, best, has_units=not best)


def _test_to_train(run: Run, dataset: str) -> float | None:
    """None where the folds cannot be tested, as when each of them is the same split."""
    record = run.datasets.get(dataset)
    if record and record.train_rows and record.test_rows:
        return None if record.one_split else record.test_rows / record.train_rows
    # Format 1 and a table of scores give only the number of folds, and that means k-fold.
    folds = run.settings.outer_folds
    return 1 / (folds - 1) if folds and not (record and "time order" in record.splits) else None
