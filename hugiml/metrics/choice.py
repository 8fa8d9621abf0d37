"""Which metric the user has asked for on each kind of task."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from hugiml.errors import InputError, unknown_name
from hugiml.metrics.catalogue import known_metric, metric_named
from hugiml.metrics.metric import CLASSIFICATION, Metric

_TASKS = (*CLASSIFICATION, "regression")


@dataclass(frozen=True)
class MetricChoice:
    by_task: Mapping[str, Metric]  # without the tasks of which the user said nothing

    @classmethod
    def parse(cls, text: str | None, own: Iterable[Metric] = ()) -> Self:
        """From one name, or from `binary=roc_auc,regression=rmse`."""
        own = list(own)
        _check_names(own)
        if text is None:
            return cls({})
        if "=" not in text and "," not in text:
            return cls(dict.fromkeys(_TASKS, metric_named(text.strip(), own)))
        by_task: dict[str, Metric] = {}
        for item in filter(str.strip, text.split(",")):
            key, equals, name = (part.strip() for part in item.partition("="))
            if not equals:
                raise InputError(
                    f"a table is ranked by one metric, not {text!r}: give one name, or one for "
                    "each task, as in binary=roc_auc,regression=rmse. `hugiml report --metric` "
                    "scores a finished run by any other"
                )
            if key not in (*_TASKS, "classification"):
                raise unknown_name("task", key, _TASKS)
            for task in CLASSIFICATION if key == "classification" else (key,):
                if task in by_task:
                    raise InputError(f"{text!r} names two metrics for {task} tasks")
                by_task[task] = _suited(metric_named(name, own), task, f"{task} tasks")
        return cls(by_task)

    def for_table(self, name: str, task: str, default: str) -> Metric:
        """The user's choice for the task, or else the built-in metric named `default`."""
        metric = self.by_task.get(task) or metric_named(default)
        return _suited(metric, task, f"{name}, which is a {task} task")


def _check_names(own: list[Metric]) -> None:
    seen = set()
    for metric in own:
        if not isinstance(metric, Metric):
            raise InputError(f"a metric of your own must be a hugiml.Metric, not {metric!r}")
        if metric.name in seen or known_metric(metric.name) not in (None, metric):
            raise InputError(f"the metric name {metric.name!r} is taken; choose another")
        seen.add(metric.name)


def _suited(metric: Metric, task: str, what: str) -> Metric:
    if task in metric.tasks:
        return metric
    suited = (
        "classification" if set(metric.tasks) == set(CLASSIFICATION) else next(iter(metric.tasks))
    )
    unsuited = "classification" if suited == "regression" else task
    averaged = known_metric(f"{metric.name}_macro") if task == "multiclass" else None
    example = averaged.name if averaged else "rmse" if task == "regression" else "log_loss"
    raise InputError(
        f"the metric {metric.name} is for {' and '.join(metric.tasks)} tasks, not for {what}. "
        f"Name one for each task, as in {suited}={metric.name},{unsuited}={example}"
    )
