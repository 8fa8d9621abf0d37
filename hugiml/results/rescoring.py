"""Score a finished run by another metric, from its stored predictions."""

from dataclasses import replace

from hugiml.errors import InputError
from hugiml.metrics import Metric, MetricChoice, known_metric
from hugiml.metrics.probe import probe_scores
from hugiml.results.predictions import Predictions, predictions_of, scored
from hugiml.results.records import CaseRecord, MetricRecord, Run
from hugiml.words import listing


def rescored(run: Run, choice: MetricChoice) -> Run:
    """The run as the chosen metrics judge it. Nothing is fitted, so the tuning is the old one.

    A task that no chosen metric suits keeps its own. A model that lacks the output which a metric
    needs is skipped.
    """
    suited = {task: metric for task, metric in choice.by_task.items() if task in metric.tasks}
    if run.cases and not any(run.datasets[case.dataset].task in suited for case in run.cases):
        names = listing(dict.fromkeys(metric.name for metric in choice.by_task.values()))
        tasks = listing(dict.fromkeys(run.datasets[case.dataset].task for case in run.cases))
        raise InputError(f"{names} scores none of this run's tables, which are {tasks} tasks")
    cases, metrics, skipped = [], {}, list(run.skipped)
    datasets = dict(run.datasets)
    for case in run.cases:
        metric = suited.get(run.datasets[case.dataset].task)
        if metric is None or (metric.name == case.metric and known_metric(metric.name)):
            metrics[case.metric] = run.metrics[case.metric]
            cases.append(case)
            continue
        metrics[metric.name] = MetricRecord(metric.better, metric.best)
        stored = predictions_of(run, case)
        if stored and datasets[case.dataset] is run.datasets[case.dataset]:
            probe = probe_scores(metric, next(iter(stored.values())).classes)
            datasets[case.dataset] = replace(datasets[case.dataset], metric_probe=probe)
        if new := _rescored_case(case, stored, metric):
            cases.append(new)
        else:
            reason = f"it stored no {metric.methods(None)[-1]}, which {metric.name} needs"
            skipped.append({"dataset": case.dataset, "model": case.model, "reason": reason})
    return replace(run, cases=cases, datasets=datasets, metrics=metrics, skipped=skipped)


def _rescored_case(
    case: CaseRecord, stored: dict[int, Predictions], metric: Metric
) -> CaseRecord | None:
    tuned_by = case.tuned_by or case.metric
    new = replace(case, metric=metric.name, tuned_by="" if tuned_by == metric.name else tuned_by)
    folds = []
    for fold in case.folds:
        if (predictions := stored.get(fold.fold)) is None:
            folds.append(fold)
            continue
        if metric.output_in(predictions.outputs, predictions.classes) is None:
            return None
        metric.check_positive_class(predictions.classes)
        try:
            folds.append(scored(fold, predictions, metric).record)
        except InputError:
            raise
        except ValueError as error:  # as in a run by this metric, only the case fails
            folds.append(replace(fold, status="error", score=None, note=str(error)))
            new = replace(new, status="error", error=new.error or str(error))
    return replace(new, folds=folds)
