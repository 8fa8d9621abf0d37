"""One run of a system: load, fit, predict and score, each under its limit."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter

from sklearn.pipeline import Pipeline

from hugiml import data
from hugiml.automl import calling
from hugiml.automl.budgets import grace_seconds, prediction_seconds
from hugiml.automl.features import Features
from hugiml.automl.planning import ShippedDataset, split
from hugiml.automl.recipe import SystemRecipe
from hugiml.estimators import as_json_object, final_step, is_estimator, seed_globals
from hugiml.metrics import all_outputs, output_of
from hugiml.protocol import Unsuited
from hugiml.results.predictions import FoldResult, Predictions, classes_of, scored
from hugiml.results.records import FoldRecord

_UNCHARGED_SECONDS = 60  # the limit on a factory's imports, and on our own scoring
_LEAST_SECONDS = 0.1  # to some libraries no time at all means no limit

Limit = Callable[[float, str, FoldRecord], None]


def warm_up(shipped: ShippedDataset, recipe: SystemRecipe) -> None:
    """Pay for our imports, which no budget covers. The system's came with its recipe."""
    data.warm_up()


def run(
    shipped: ShippedDataset, recipe: SystemRecipe, number: int, limit: Limit
) -> FoldResult | Unsuited:
    """`limit(seconds, complaint, record so far)` has this process killed if it then overruns."""
    budget, seed, record = recipe.budget, recipe.seed + number, FoldRecord(number)
    grace = grace_seconds(budget)
    overrun = f"overran the budget of {budget:g} s and its grace of {grace:g} s"
    load, features = shipped.unpack(), Features(recipe.system.reads_text)
    seed_globals(seed)

    limit(budget + grace, f"loading the table {overrun}", record)
    started = perf_counter()
    dataset = load()
    train, test = split(dataset, seed, number)
    X_train = features.training_part(dataset.X.take(train))
    y_train = calling.target_of(dataset, train)
    loading = perf_counter() - started
    note = f"Free text: {', '.join(map(str, features.text))}." if features.text else ""
    record = replace(record, load_seconds=loading, note=note)

    # The clock stands still for the factory, which has not seen the table and may import things.
    limit(_UNCHARGED_SECONDS, f"the factory did not return in {_UNCHARGED_SECONDS} s", record)
    system = calling.make(recipe, dataset, max(budget - loading, _LEAST_SECONDS), seed)
    if reason := calling.why_unsuited(system, recipe, dataset):
        return Unsuited(reason)
    keywords = calling.fit_keywords(system, dataset, train)

    limit(budget + grace - loading, f"fit {overrun}", record)
    started = perf_counter()
    system.fit(X_train, y_train, **keywords)
    record = replace(record, fit_seconds=perf_counter() - started)

    allowed, classes = prediction_seconds(budget), classes_of(dataset)
    method = recipe.metric.method_of(system, classes)
    complaint = f"{method} overran its limit of {allowed:g} s and the grace of {grace:g} s"
    limit(allowed + grace, complaint, record)
    started = perf_counter()
    X_test = features.test_part(dataset.X.take(test))
    ranked = {method: output_of(system, method, X_test.copy(), classes)}
    record = replace(record, predict_seconds=perf_counter() - started)

    unread = "its other predictions or its pipeline could not be read in time"
    limit(_UNCHARGED_SECONDS + 2 * (allowed + grace), unread, record)
    if dataset.fingerprint != shipped.fingerprint:
        raise ValueError(f"the file of {dataset.name} has changed since the run began")
    predictions = Predictions.of(dataset, test, all_outputs(system, X_test, classes, known=ranked))
    record = replace(record, pipeline=as_json_object(pipeline_of(system)))
    return scored(record, predictions, recipe.metric)


def pipeline_of(system: object) -> dict[str, object]:
    """Its `pipeline_`, or else itself, if that is a dictionary or a scikit-learn estimator."""
    told = getattr(system, "pipeline_", None)
    if isinstance(told, dict):
        return told
    estimator = next(filter(is_estimator, (told, system)), None)
    if estimator is None:
        return {}
    steps = estimator.steps[:-1] if isinstance(estimator, Pipeline) else []
    learner = final_step(estimator)
    return {
        "steps": [step if isinstance(step, str) else type(step).__name__ for _, step in steps],
        "learner": type(learner).__name__,
        "hyperparameters": learner.get_params(deep=False) if is_estimator(learner) else {},
    }
