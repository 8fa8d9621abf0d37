"""AutoML under a time budget as a protocol. It imports scikit-learn only when it needs it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import gcd
from typing import TYPE_CHECKING

from hugiml.automl import budgets, catalogue, methods
from hugiml.automl.system import System
from hugiml.errors import InputError
from hugiml.execution.jobs import Capacity, Step, Work
from hugiml.options import Options
from hugiml.protocol import Catalogue, Cost, Protocol
from hugiml.results.records import CaseRecord, DatasetRecord, Entrant, FoldRecord, Run, Settings

if TYPE_CHECKING:
    from hugiml.automl.planning import RunPlan
    from hugiml.automl.recipe import SystemRecipe
    from hugiml.data import Dataset
    from hugiml.gate.rule import GateRule
    from hugiml.metrics import Metric

_RUNS, _SEED = 3, 123  # the published protocol's
_MOST_RUNS = 1000


class AutoML(Protocol[System, "RunPlan", "SystemRecipe"]):
    name = "automl"
    title = "AutoML"
    noun = "system"
    part = "run"
    own_options = ("budget", "systems", "runs", "cores")
    how_to_ask = "AutoML cases run only when --bench-budget is given, such as --bench-budget 30s"
    contestant_type = System
    worker_module = "hugiml.automl.runs"

    costs = (
        Cost("load s", "load_seconds"),
        Cost("fit s", "fit_seconds"),
        Cost("predict s", "predict_seconds"),
    )
    cost_legend = "Times are mean seconds in one run; the budget covers load and fit."
    plotted_time = ("load and fit in one run", ("load_seconds", "fit_seconds"))
    folds_fail_alone = True
    failure_rule = (
        "A case with a failed run has no score, and the status of its first failure. For every "
        "system alike, it ranks last on its dataset and loses its pairings; it is never scored 0. "
        "A system that failed where another did not has no mean."
    )

    def is_asked_for(self, options: Options) -> bool:
        return options.budget is not None

    def settings(self, options: Options) -> Settings:
        runs = _RUNS if options.runs is None else options.runs
        seed = _SEED if options.seed is None else options.seed
        cores = 1 if options.cores is None else options.cores
        if not 1 <= runs <= _MOST_RUNS:
            raise InputError(f"--bench-runs must be from 1 to {_MOST_RUNS:,}, not {runs}")
        if not 0 <= seed <= 2**31 - _MOST_RUNS:
            raise InputError(f"--bench-seed must be from 0 to {2**31 - _MOST_RUNS:,}")
        if cores < 1:
            raise InputError(f"--bench-cores must be at least 1, not {cores}")
        return Settings(seed, options.control, budgets=options.budgets, runs=runs, cores=cores)

    @property
    def panels(self) -> Mapping[str, tuple[str, ...]]:
        from hugiml.data.automl import PANELS
        from hugiml.data.suites import suite_panels

        return PANELS | suite_panels()

    @property
    def catalogue(self) -> Catalogue[System]:
        return Catalogue(
            catalogue.SYSTEM_IDS,
            catalogue.DEFAULT_SYSTEM_IDS,
            lambda name, task: catalogue.catalogue_system(name),
            catalogue.missing_library,
            "automl",
            catalogue.FOREIGN_SYSTEMS,
        )

    def default_metric(self, task: str) -> str:
        return "r2" if task == "regression" else "macro_f1"

    def as_entrant(self, contestant: System, entrant: Entrant, settings: Settings) -> System:
        if len(settings.budgets) < 2:
            return contestant
        labels = {seconds: label for label, seconds in settings.budgets.items()}
        return replace(contestant, budget=labels[entrant.budget_seconds or 0])

    def skip_reason(self, contestant: System, dataset: Dataset, metric: Metric) -> str | None:
        return contestant.skip_reason(dataset.task)

    def given(self, settings: Settings, capacity: Capacity) -> Settings:
        if (settings.cores or 1) > capacity.cores:
            raise InputError(
                f"--bench-cores asks for {settings.cores} cores a run, and no machine of "
                f"{capacity.description} offers more than {capacity.cores}"
            )
        return replace(settings, memory_bytes=capacity.memory_bytes)

    def plan(self, dataset: Dataset, settings: Settings) -> RunPlan:
        from hugiml.automl.planning import plan

        assert isinstance(settings.runs, int)
        assert isinstance(settings.seed, int)
        return plan(dataset, settings.runs, settings.seed)

    def allocation(self, plan: RunPlan, settings: Settings, capacity: Capacity) -> int:
        """Runs of one core go side by side as far as that leaves no worker idle."""
        cores = settings.cores or 1
        return gcd(plan.n_folds, capacity.workers) if cores == 1 else min(cores, capacity.workers)

    def effort(self, dataset: Dataset, entrant: Entrant) -> float:
        return (entrant.budget_seconds or 1) * catalogue.budget_share(entrant.name)

    def recipe(
        self,
        contestant: System,
        preprocessing: object,
        dataset: Dataset,
        metric: Metric,
        settings: Settings,
    ) -> SystemRecipe:
        from hugiml.automl.recipe import SystemRecipe

        if contestant.budget is None and len(settings.budgets) > 1:
            raise InputError(
                f"with several budgets, {contestant.name} must come from the `system` fixture: "
                "return it from pytest_hugiml_systems"
            )
        budget = settings.budgets[contestant.budget or next(iter(settings.budgets))]
        assert isinstance(settings.seed, int)
        assert not isinstance(settings.memory_bytes, list)
        return SystemRecipe(
            contestant, budget, settings.seed, metric, settings.cores or 1, settings.memory_bytes
        )

    def work(
        self, plan: RunPlan, recipe: SystemRecipe, settings: Settings, capacity: Capacity
    ) -> Work:
        from hugiml.automl import runs

        memory = capacity.memory_bytes
        return Work(recipe, runs.warm_up, isolated_bytes=memory, cores=recipe.cores)

    def shipped(self, plan: RunPlan) -> object:
        return plan.shipped

    def steps(self, plan: RunPlan, recipe: SystemRecipe, fold: int, workers: int) -> list[Step]:
        return [_run(fold)]

    def repeat(self, recipe: SystemRecipe, stored: Sequence[FoldRecord]) -> Step | None:
        """A search that the clock ended would differ, whatever its code."""
        finished = [run for run in stored if run.status == "ok"]
        if not finished or any(budgets.is_spent(recipe.budget, run) for run in finished):
            return None
        return _run(finished[0].fold)

    def refit(self, dataset: Dataset, recipe: SystemRecipe, settings: Settings) -> object:
        from hugiml.automl.refit import refit

        return refit(dataset, recipe)

    @property
    def gate_rule(self) -> GateRule:
        from hugiml.automl.gate_rule import AutoMLGateRule

        return AutoMLGateRule()

    def scope_of(self, dataset: DatasetRecord) -> str:
        return dataset.task

    def conditions(self, run: Run) -> str:
        return methods.conditions(run)

    def method_paragraphs(self, run: Run) -> Iterable[str]:
        return methods.protocol_paragraphs(run)

    def contestant_paragraphs(self, run: Run) -> Iterable[str]:
        return methods.system_paragraphs(run)

    def fold_columns(self, case: CaseRecord) -> dict[str, list[str]]:
        return methods.fold_columns(case)


def _run(number: int) -> Step:
    from hugiml.automl import runs

    return Step((number,), runs.run, (number,))


PROTOCOL = AutoML()
