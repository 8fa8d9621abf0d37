"""Fit a finished case's model on all rows, after checking that it is what the run compared."""

from dataclasses import replace

from hugiml.api.inputs import DEFAULT, metric_option
from hugiml.data import Dataset
from hugiml.errors import InputError
from hugiml.metrics import MetricChoice, known_metric
from hugiml.options import Options
from hugiml.protocol import Contestant, protocol_of
from hugiml.results.records import CaseRecord, Run
from hugiml.run.selection import Selection
from hugiml.run.study import Study

DATASET_AGAIN = (
    "pass Dataset.from_frame(frame, target, name, ...), with the group, time, weight and other "
    "roles that it had in the run"
)
# Options that can name the user's own objects, which a stored run does not have.
_CHOICES = ("datasets", "models", "systems", "control", "metric")


def refit(
    run: Run,
    case: CaseRecord,
    study: Study | None,
    dataset: str | Dataset,
    model: str | Contestant,
    preprocessing: object,
    metric: object,
) -> object:
    """`study` is the one that made the run, if that was in this process."""
    protocol, options = protocol_of(run), run.options_of(case)
    named = Options.of({name: value for name, value in options.items() if name not in _CHOICES})
    selection = study.selection if study else Selection(named)
    table = _dataset(selection, dataset)
    if table.fingerprint != case.data_hash:
        raise InputError(f"{table.name} is not the table that this run saw: {DATASET_AGAIN}")
    if isinstance(model, str):
        if model not in selection.entrants:
            raise InputError(
                f"a run does not store {model}: pass the {protocol.noun.title()} itself"
            )
        model = selection.contestant(model, table.task)

    tuned_by = case.tuned_by or case.metric
    if metric is not None:
        metrics = MetricChoice.parse(*metric_option(metric))
    elif study or known_metric(tuned_by):
        metrics = study.metrics if study else MetricChoice({})
    else:
        raise InputError(f"a run does not store the metric {tuned_by}: pass it as metric=")
    if (positive := run.datasets[case.dataset].positive_class) not in (
        None,
        str(table.positive_class),
    ):
        table = replace(table, positive=positive)

    settings = protocol.settings(named)
    preprocessing = protocol.default_preprocessing() if preprocessing is DEFAULT else preprocessing
    chosen = metrics.for_table(table.name, table.task, tuned_by)
    recipe = protocol.recipe(model, preprocessing, table, chosen, settings)
    ran = run.models[case.model].get(table.task)
    if ran and replace(ran, libraries={}) != recipe.describe():
        raise InputError(
            f"{case.model} is not what this run compared, which was {ran.estimator} with the grid "
            f"{ran.grid} and the preprocessing {ran.preprocessing or None}"
        )
    return protocol.refit(table, recipe, settings)


def _dataset(selection: Selection, dataset: str | Dataset) -> Dataset:
    if isinstance(dataset, Dataset):
        return dataset
    if not selection.knows(dataset):
        raise InputError(f"a run does not store the rows of {dataset}: {DATASET_AGAIN}")
    return selection.dataset(dataset)
