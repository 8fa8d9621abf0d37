"""Nested cross-validation as a protocol. Its methods import scikit-learn only when they need it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from hugiml.errors import InputError, unknown_name
from hugiml.execution.jobs import Capacity, Step, Work
from hugiml.nested_cv import catalogue, methods
from hugiml.nested_cv.model import MAX_CANDIDATES, SEARCHES, Model
from hugiml.options import Options, seconds_in
from hugiml.protocol import Catalogue, Cost, Protocol
from hugiml.resources import threads_in
from hugiml.results.records import CaseRecord, DatasetRecord, Entrant, FoldRecord, Run, Settings

if TYPE_CHECKING:
    from hugiml.data import Dataset
    from hugiml.data.splits import FoldSettings
    from hugiml.gate.rule import GateRule
    from hugiml.metrics import Metric
    from hugiml.nested_cv.planning import FoldPlan
    from hugiml.nested_cv.recipe import ModelRecipe

# The published protocol's, and a number of trials that is usual in the field.
_DEFAULTS = {"outer_folds": 5, "inner_folds": 3, "repeats": 1, "seed": 42, "trials": 25}
# Below these sizes an inner fold is over so soon that spreading the folds gains nothing.
_LARGE_ROWS = 10_000
_LARGE_CELLS = 250_000
_LINEAR_CELLS = 100_000


class NestedCV(Protocol[Model, "FoldPlan", "ModelRecipe"]):
    name = "nested_cv"
    title = "nested cross-validation"
    noun = "model"
    part = "fold"
    own_options = ("models", "outer_folds", "inner_folds", "repeats", "trials", "search", "timeout")
    how_to_ask = "--bench-budget makes this an AutoML run, and a run has one protocol"
    contestant_type = Model
    worker_module = "hugiml.nested_cv.steps"

    costs = (
        Cost("candidates", "candidates"),
        Cost("tune s", "tune_seconds", ranked=False),
        Cost("fit s", "fit_seconds"),
        Cost("predict s", "predict_seconds"),
        Cost("wall s", "case_seconds", ranked=False),
        Cost("size", "inspection_units"),
    )
    cost_legend = (
        "Mean seconds for a plain fit of the tuned model on one fold, and for its prediction; "
        "size in inspection units."
    )
    plotted_time = ("fit the tuned model on one fold", ("fit_seconds",))
    folds_fail_alone = False
    failure_rule = (
        "A failed case ranks last on its dataset and loses its pairings. A model that failed "
        "where another did not has no mean."
    )

    def is_asked_for(self, options: Options) -> bool:
        return True

    def settings(self, options: Options) -> Settings:
        given: dict = {n: v for n, v in vars(options).items() if n in _DEFAULTS and v is not None}
        numbers: dict = _DEFAULTS | given
        if not 1 <= numbers["trials"] <= MAX_CANDIDATES:
            raise InputError(f"--bench-trials must be from 1 to {MAX_CANDIDATES:,}")
        if (search := options.search or "exact") not in SEARCHES:
            raise unknown_name("search", search, SEARCHES)
        if options.timeout is not None:
            seconds_in("timeout", options.timeout)
        return Settings(**numbers, search=search, control=options.control, timeout=options.timeout)

    @property
    def panels(self) -> Mapping[str, tuple[str, ...]]:
        from hugiml.data.panel import PANELS
        from hugiml.data.suites import suite_panels

        return PANELS | suite_panels()

    @property
    def catalogue(self) -> Catalogue[Model]:
        return Catalogue(
            catalogue.MODEL_IDS,
            catalogue.DEFAULT_MODEL_IDS,
            catalogue.catalogue_model,
            catalogue.missing_library,
            "baselines",
            {"hugiml-core": catalogue.hugiml_core},
        )

    def default_metric(self, task: str) -> str:
        return "r2" if task == "regression" else "roc_auc"

    def as_entrant(self, contestant: Model, entrant: Entrant, settings: Settings) -> Model:
        return contestant

    def skip_reason(self, contestant: Model, dataset: Dataset, metric: Metric) -> str | None:
        return contestant.skip_reason(dataset, metric)

    def default_preprocessing(self) -> object:
        from hugiml.nested_cv.preprocessing import default_preprocessing

        return default_preprocessing()

    def plan(self, dataset: Dataset, settings: Settings) -> FoldPlan:
        from hugiml.nested_cv.planning import plan

        return plan(dataset, _fold_settings(settings))

    def allocation(self, plan: FoldPlan, settings: Settings, capacity: Capacity) -> int:
        """One worker for a small table; for a large one, as many inner folds as memory holds."""
        from hugiml.nested_cv.memory import peak_bytes

        table = plan.dataset.X
        if len(table) < _LARGE_ROWS and table.size < _LARGE_CELLS:
            return 1
        affordable = capacity.workers * capacity.memory_bytes // peak_bytes(plan)
        return max(min(plan.n_inner, capacity.workers, affordable), 1)

    def effort(self, dataset: Dataset, entrant: Entrant) -> float:
        size = dataset.X.size / _LINEAR_CELLS
        return catalogue.cost(entrant.name) * (
            size**0.4 + size
        )  # fixed costs weigh on small tables

    def recipe(
        self,
        contestant: Model,
        preprocessing: object,
        dataset: Dataset,
        metric: Metric,
        settings: Settings,
    ) -> ModelRecipe:
        from hugiml.nested_cv.recipe import ModelRecipe

        assert isinstance(settings.seed, int)
        assert settings.trials is not None
        assert settings.search is not None
        return ModelRecipe(
            contestant, preprocessing, settings.seed, metric, settings.trials, settings.search
        )

    def work(
        self, plan: FoldPlan, recipe: ModelRecipe, settings: Settings, capacity: Capacity
    ) -> Work:
        from hugiml.nested_cv import memory, steps

        memory.check(plan, recipe, capacity.memory_bytes)
        if (threads := threads_in(recipe.resources)) > capacity.cores:
            raise InputError(
                f"{recipe.model.name} asks for {threads} threads, and no machine of this run "
                f"({capacity.description}) offers more than {capacity.cores}"
            )
        timeout = None if settings.timeout is None else seconds_in("timeout", settings.timeout)
        return Work(recipe, steps.warm_up, timeout, cores=threads)

    def steps(self, plan: FoldPlan, recipe: ModelRecipe, fold: int, workers: int) -> list[Step]:
        from hugiml.nested_cv import steps

        if workers == 1 or not recipe.searches or recipe.races:
            return [Step((fold,), steps.run_fold, (fold,))]
        keys = tuple((fold, inner) for inner in range(plan.n_inner))
        searches = [Step(key, steps.search_inner_fold, key) for key in keys]
        return [*searches, Step((fold,), steps.finish_fold, (fold,), needs=keys)]

    def repeat(self, recipe: ModelRecipe, stored: Sequence[FoldRecord]) -> Step:
        from hugiml.nested_cv import steps

        first = stored[0]
        return Step((first.fold,), steps.repeat_fold, (first.fold, first.candidate))

    def refit(self, dataset: Dataset, recipe: ModelRecipe, settings: Settings) -> object:
        from hugiml.nested_cv import steps

        return steps.refit(dataset, recipe, _fold_settings(settings))

    @property
    def gate_rule(self) -> GateRule:
        from hugiml.nested_cv.gate_rule import NestedCVGateRule

        return NestedCVGateRule()

    def scope_of(self, dataset: DatasetRecord) -> str:
        return dataset.scope

    def method_paragraphs(self, run: Run) -> Iterable[str]:
        return methods.protocol_paragraphs(run)

    def contestant_paragraphs(self, run: Run) -> Iterable[str]:
        return methods.model_paragraphs(run)

    def fold_columns(self, case: CaseRecord) -> dict[str, list[str]]:
        return methods.fold_columns(case)


def _fold_settings(settings: Settings) -> FoldSettings:
    from hugiml.data.splits import FoldSettings

    given = vars(settings)
    return FoldSettings(given["outer_folds"], given["inner_folds"], given["repeats"], given["seed"])


PROTOCOL = NestedCV()
