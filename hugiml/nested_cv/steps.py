"""Nested cross-validation, as plain functions from a plan and a recipe to records."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hugiml.data import Dataset
from hugiml.data.partition import Partition
from hugiml.data.refitted import RefittedModel
from hugiml.data.splits import FoldSettings
from hugiml.estimators import Estimator, as_json_object, configured, final_step, is_a
from hugiml.json_data import Json
from hugiml.nested_cv import search, shortcuts
from hugiml.nested_cv.fitter import Scoring
from hugiml.nested_cv.fold_data import prepared_split
from hugiml.nested_cv.isolation import isolated
from hugiml.nested_cv.memory import check, peak_bytes
from hugiml.nested_cv.planning import FoldPlan, plan
from hugiml.nested_cv.preprocessing import default_preprocessing
from hugiml.nested_cv.recipe import ModelRecipe
from hugiml.nested_cv.rulefit_folds import without_impossible_cv
from hugiml.nested_cv.shortcuts.self_check import Usage, proven
from hugiml.nested_cv.trained import Trained
from hugiml.nested_cv.units import inspection_units
from hugiml.results.cases import CANDIDATES_FAILED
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
    "refit",
    "repeat_fold",
    "run_fold",
    "search_inner_fold",
    "warm_up",
]


class SearchPart(NamedTuple):
    """Every candidate's scores on some of the inner folds, and the time that they took."""

    scores: search.InnerScores
    seconds: float


def warm_up(plan: FoldPlan, recipe: ModelRecipe) -> None:
    """Pay for imports, compilation and the shortcuts' checks before a case's clock starts."""
    dataset, scoring = plan.dataset, _scoring(plan, recipe)
    default_preprocessing().fit_transform(dataset.X.iloc[:2, :2])
    shortcuts.compile_classifier(recipe.parts)
    if recipe.foreign:
        recipe.foreign.process()
    if recipe.searches and any(map(shortcuts.shortcuts_for, recipe.parts)):
        candidates = search.Candidates(recipe.estimator(), recipe.candidates(), recipe.fit_params)
        for family in filter(lambda family: family.shortcuts, candidates.families):
            first = candidates.estimators[family.members[0]]
            usage = Usage.of(first, scoring, dataset.weights is not None, family.stops_early)
            list(proven(family.shortcuts, usage))


def run_fold(plan: FoldPlan, recipe: ModelRecipe, fold: int) -> FoldResult:
    """Search, refit the winner and score it, on one outer fold."""
    if not recipe.searches:
        return finish_fold(plan, recipe, fold)
    estimator, _ = _estimator_for(plan, recipe, fold)
    return finish_fold(plan, recipe, fold, _search(plan, recipe, estimator, plan.folds[fold].inner))


def search_inner_fold(
    plan: FoldPlan, recipe: ModelRecipe, fold: int, inner: int
) -> SearchPart | None:
    """One inner fold's share of an exact search, or None where there is nothing to do."""
    partitions = plan.folds[fold].inner
    if not recipe.searches or inner >= len(partitions):
        return None
    estimator, _ = _estimator_for(plan, recipe, fold)
    return _search(plan, recipe, estimator, [partitions[inner]], is_whole=False)


def finish_fold(
    plan: FoldPlan, recipe: ModelRecipe, fold: int, *parts: SearchPart | None
) -> FoldResult:
    """Choose from the parts, which come in the order of their inner folds; refit and score."""
    done = [part for part in parts if part is not None]
    started = perf_counter()
    winner = search.choose([part.scores for part in done]) if done else search.Winner(0)
    tune_seconds = perf_counter() - started + sum(part.seconds for part in done)
    record, predictions = repeat_fold(plan, recipe, fold, winner.candidate)
    failed = CANDIDATES_FAILED + "; ".join(winner.failures) if winner.failures else ""
    record = replace(
        record,
        tune_seconds=tune_seconds,
        inner_score=_inner_score(winner, recipe),
        search=winner.search,
        note=f"{record.note} {failed}".strip(),
    )
    return FoldResult(record, predictions)


def repeat_fold(plan: FoldPlan, recipe: ModelRecipe, fold: int, candidate: int) -> FoldResult:
    """Fit one candidate on an outer training part and score it, without a search."""
    dataset, outer = plan.dataset, plan.folds[fold].outer
    estimator, note = _estimator_for(plan, recipe, fold)
    parameters = recipe.candidates()[candidate]

    def fit_and_score() -> FoldResult:
        winner = configured(estimator, parameters)
        started = perf_counter()
        trained = Trained.on(plan, recipe, outer.train, winner)
        fitted = perf_counter()
        method = recipe.metric.method_of(winner, trained.classes)
        outputs = {method: trained.output(method, dataset.X.take(outer.test))}
        record = FoldRecord(
            fold,
            fit_seconds=fitted - started,
            predict_seconds=perf_counter() - fitted,
            inspection_units=inspection_units(winner),
            parameters=as_json_object(parameters),
            candidate=candidate,
            terms=_terms(final_step(winner)) if fold == 0 else [],
            note=note,
        )
        outputs |= trained.other_outputs(method, dataset.X.take(outer.test))
        return scored(record, Predictions.of(dataset, outer.test, outputs), recipe.metric)

    return isolated(recipe, fit_and_score)


def refit(dataset: Dataset, recipe: ModelRecipe, folds: FoldSettings) -> RefittedModel:
    """Tune by inner folds over all rows, and fit the winner on all rows."""
    whole, rows = plan(dataset, folds), np.arange(len(dataset.y))
    inner = whole.refit_folds() if recipe.searches else ()
    estimator = recipe.estimator()
    without_impossible_cv(estimator, dataset, [part.train for part in inner] or [rows])
    winner = search.Winner(0)
    if recipe.searches:
        winner = search.choose([_search(whole, recipe, estimator, inner).scores])
    parameters = recipe.candidates()[winner.candidate]
    trained = isolated(
        recipe, lambda: Trained.on(whole, recipe, rows, configured(estimator, parameters))
    )
    return RefittedModel(dataset, trained, parameters, _inner_score(winner, recipe))


def _search(
    plan: FoldPlan,
    recipe: ModelRecipe,
    estimator: Estimator,
    partitions: Sequence[Partition],
    is_whole: bool = True,
) -> SearchPart:
    def timed_search() -> SearchPart:
        started = perf_counter()
        candidates = search.Candidates(estimator, recipe.candidates(), recipe.fit_params)
        splits = [partial(prepared_split, plan, recipe, partition) for partition in partitions]
        folds = search.InnerFolds(candidates, splits, _scoring(plan, recipe), recipe.seed)
        if recipe.races and is_whole:
            scores = search.race(folds)
        else:
            scores = search.score_exactly(folds, is_whole_search=is_whole)
        return SearchPart(scores, perf_counter() - started)

    return isolated(recipe, timed_search)


def _scoring(plan: FoldPlan, recipe: ModelRecipe) -> Scoring:
    return Scoring(recipe.metric, classes_of(plan.dataset))


def _inner_score(winner: search.Winner, recipe: ModelRecipe) -> float | None:
    return recipe.metric.sign * winner.merit if math.isfinite(winner.merit) else None


def _estimator_for(plan: FoldPlan, recipe: ModelRecipe, fold: int) -> tuple[Estimator, str]:
    """The estimator, and a note where it had to be changed for this fold."""
    estimator, (outer, inner) = recipe.estimator(), plan.folds[fold]
    parts = (part.train for part in (inner if recipe.searches else [outer]))
    return estimator, without_impossible_cv(estimator, plan.dataset, parts)


def _terms(fitted: Estimator) -> list[dict[str, Json]]:
    if not is_a(fitted, "hugiml.HUGIMLClassifier", "hugiml.HUGIMLRegressor"):
        return []
    # An odds ratio can overflow, and JSON has no infinity.
    table = fitted.term_table().replace(np.inf, None)  # type: ignore[attr-defined]
    return [as_json_object(term) for term in table.to_dict("records")]
