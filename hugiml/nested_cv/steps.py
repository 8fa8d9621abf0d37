"""Nested cross-validation, as plain functions from a plan and a recipe to records."""

import math
import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from hugiml.data.partition import Partition
from hugiml.estimators import estimators_in, final_step, is_a, plain, seed_globals
from hugiml.metrics import all_outputs, output_of
from hugiml.nested_cv import search, shortcuts
from hugiml.nested_cv.fold_data import FoldData, classes_for
from hugiml.nested_cv.memory import check, peak_bytes
from hugiml.nested_cv.metrics import metric_for
from hugiml.nested_cv.planning import FoldPlan, plan
from hugiml.nested_cv.preprocessing import default_preprocessing
from hugiml.nested_cv.recipe import ModelRecipe
from hugiml.nested_cv.units import inspection_units
from hugiml.results.predictions import FoldResult, Predictions, classes_of, scored
from hugiml.results.records import FoldRecord

__all__ = [
    "FoldPlan",
    "ModelRecipe",
    "SearchPart",
    "check",
    "finish_fold",
    "peak_bytes",
    "plan",
    "run_fold",
    "search_inner_fold",
    "warm_up",
]

_RULEFIT_FOLDS = 5


class SearchPart(NamedTuple):
    """Every candidate's scores on some of the inner folds, and the time that they took."""

    scores: search.GridScores
    seconds: float


def warm_up(plan: FoldPlan, recipe: ModelRecipe) -> None:
    """Pay for imports and compilation before a case's clock starts."""
    _ = plan.classes  # decodes the labels, once for each worker
    default_preprocessing().fit_transform(plan.dataset.X.iloc[:2, :2])
    for part in recipe.parts():
        shortcuts.warm_up(part)
    if recipe.foreign:
        recipe.foreign.process()


def run_fold(plan: FoldPlan, recipe: ModelRecipe, fold: int) -> FoldResult:
    """Search the grid, refit the winner and score it, on one outer fold."""
    if not recipe.searches:
        return finish_fold(plan, recipe, fold)
    return finish_fold(plan, recipe, fold, _search(plan, recipe, fold, plan.folds[fold].inner))


def search_inner_fold(
    plan: FoldPlan, recipe: ModelRecipe, fold: int, inner: int
) -> SearchPart | None:
    """One inner fold's share of the search, or None where there is nothing to do."""
    partitions = plan.folds[fold].inner[inner : inner + 1]
    return _search(plan, recipe, fold, partitions) if partitions and recipe.searches else None


def finish_fold(
    plan: FoldPlan, recipe: ModelRecipe, fold: int, *parts: SearchPart | None
) -> FoldResult:
    """Choose from the parts, which come in the order of their inner folds; refit and score."""
    estimator, rule = _estimator_for(plan, recipe, fold)
    done = [part for part in parts if part is not None]
    started = perf_counter()
    if recipe.searches:
        choice = search.choose(recipe.grid(), [part.scores for part in done])
    else:
        choice = search.Choice(ParameterGrid(recipe.grid())[0], math.nan, "none", [])
    tune_seconds = perf_counter() - started + sum(part.seconds for part in done)
    with _isolated(recipe):
        winner = estimator.set_params(**clone(choice.parameters, safe=False))
        record, predictions = _refit_and_score(plan, recipe, fold, winner)
    failed = f"Some candidates failed: {'; '.join(choice.failures)}" if choice.failures else ""
    record = replace(
        record,
        candidate=[plain(c) for c in ParameterGrid(recipe.grid())].index(plain(choice.parameters)),
        tune_seconds=tune_seconds,
        parameters=plain(choice.parameters),
        inner_score=choice.inner_score if math.isfinite(choice.inner_score) else None,
        search=choice.method,
        note=f"{rule} {failed}".strip(),
    )
    return FoldResult(record, predictions)


def _search(
    plan: FoldPlan, recipe: ModelRecipe, fold: int, partitions: Sequence[Partition]
) -> SearchPart:
    def build(partition: Partition) -> search.Split:
        seed_globals(recipe.seed)
        data = FoldData(plan, recipe, partition)
        return search.Split(data.training_part(), data.y_train, data.test_part(), data.y_test)

    estimator, _ = _estimator_for(plan, recipe, fold)
    with _isolated(recipe):
        started = perf_counter()
        scores = search.score_grid(
            estimator,
            recipe.grid(),
            [partial(build, partition) for partition in partitions],
            metric_for(plan.dataset.task),
            classes_for(plan, recipe),
            all_splits=len(partitions) == len(plan.folds[fold].inner),
        )
        return SearchPart(scores, perf_counter() - started)


def repeat_fold(plan: FoldPlan, recipe: ModelRecipe, fold: int, candidate: int) -> FoldResult:
    """Refit a stored winner and score it, without a search."""
    estimator, _ = _estimator_for(plan, recipe, fold)
    with _isolated(recipe):
        parameters = clone(list(ParameterGrid(recipe.grid()))[candidate], safe=False)
        return _refit_and_score(plan, recipe, fold, estimator.set_params(**parameters))


def _refit_and_score(plan: FoldPlan, recipe: ModelRecipe, fold: int, estimator: Any) -> FoldResult:
    classes, outer = classes_of(plan.dataset), plan.folds[fold].outer
    data, meanings = FoldData(plan, recipe, outer), None
    if classes_for(plan, recipe) is not plan.classes:
        meanings = np.unique(plan.y[outer.train])
    started = perf_counter()
    estimator.fit(data.training_part(), data.y_train)
    fitted = perf_counter()
    method = recipe.metric.method_of(estimator, classes)
    ranked = {method: output_of(estimator, method, data.test_part(), classes, meanings)}
    record = FoldRecord(
        fold,
        fit_seconds=fitted - started,
        predict_seconds=perf_counter() - fitted,
        inspection_units=inspection_units(estimator),
        terms=_terms(final_step(estimator)) if fold == 0 else [],
    )
    outputs = all_outputs(estimator, data.test_part(), classes, meanings, ranked)
    return scored(record, Predictions.of(plan.dataset, outer.test, outputs), recipe.metric)


def _terms(fitted: Any) -> list[dict[str, Any]]:
    if not is_a(fitted, "hugiml.HUGIMLClassifier"):
        return []
    # An odds ratio can overflow, and JSON has no infinity.
    return plain(fitted.term_table().replace(np.inf, None).to_dict("records"))


def _estimator_for(plan: FoldPlan, recipe: ModelRecipe, fold: int) -> tuple[Any, str]:
    """The estimator, and a note where RuleFit has too few rows for its own cross-validation."""
    estimator = recipe.estimator()
    rulefits = [p for p in estimators_in(estimator) if is_a(p, "imodels.RuleFit") and p.cv]
    if not rulefits:
        return estimator, ""
    outer, inner = plan.folds[fold]
    targets = [plan.y[part.train] for part in (inner if recipe.searches else [outer])]
    fewest = min(
        len(y) if plan.classes is None else np.unique(y, return_counts=True)[1].min()
        for y in targets
    )
    if fewest >= _RULEFIT_FOLDS:
        return estimator, ""
    for rulefit in rulefits:
        rulefit.set_params(cv=False)
    return estimator, "RuleFit ran with cv=False: there are too few rows for its own 5 folds."


@contextmanager
def _isolated(recipe: ModelRecipe) -> Iterator[None]:
    """Seed the global generators, for models that draw from them, and restore them afterwards."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    seed_globals(recipe.seed)
    try:
        with warnings.catch_warnings():
            if any(is_a(part, "imodels.RuleFit") for part in recipe.parts()):
                # Its hundreds of inner linear fits warn of things that no user can change.
                warnings.filterwarnings("ignore", module="sklearn")
            warnings.filterwarnings("ignore", "For multiclass we cannot currently visualize")  # EBM
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
