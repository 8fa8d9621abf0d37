"""The rules of a run of AutoML systems under time budgets."""

from math import gcd
from typing import Any

from hugiml.automl import catalogue, features, planning, runs
from hugiml.automl.planning import RunPlan
from hugiml.automl.runs import SystemRecipe
from hugiml.automl.scoring import metric_for
from hugiml.automl.system import System
from hugiml.data import Dataset
from hugiml.errors import InputError
from hugiml.estimators import in_words
from hugiml.execution.jobs import Capacity, Step
from hugiml.foreign.host import Foreign
from hugiml.results.labels import parse
from hugiml.results.records import ModelRecord, Run
from hugiml.run.identity import identity_of
from hugiml.run.options import Options
from hugiml.run.rules import Entry

_RUNS, _SEED = 3, 123  # the published protocol's
_OWN_PARTS = ("classifier", "columns", "foreign", "kgpip", "automl")


class AutoMLRules:
    def __init__(self, options: Options, capacity: Capacity) -> None:
        self._budgets, self._capacity = options.budgets, capacity
        self._runs = options.runs or _RUNS
        self._seed = _SEED if options.seed is None else options.seed
        self.settings = {
            "budgets": self._budgets,
            "runs": self._runs,
            "seed": self._seed,
            "cores": 1,
            "memory_bytes": capacity.memory_bytes,
            "control": options.control,
        }

    def metric(self, task: str) -> str:
        return metric_for(task)

    def plan(self, dataset: Dataset) -> RunPlan:
        return planning.plan(dataset, self._runs, self._seed)

    def allocation(self, plan: RunPlan) -> int:
        """Runs go side by side as far as that leaves no worker idle."""
        return gcd(self._runs, self._capacity.workers)

    def entry(self, system: System, preprocessing: None) -> Entry:
        if system.budget is None and len(self._budgets) > 1:
            raise InputError(
                f"with several budgets, {system.name} must come from the `system` fixture: "
                "return it from pytest_hugiml_systems"
            )
        budget = self._budgets[system.budget or next(iter(self._budgets))]
        values = {"system": (system.factory, system.reads_text), "budget": budget}
        identity = identity_of(values, _OWN_PARTS, catalogue.SEARCH_LIBRARIES).parts
        foreign = system.factory if isinstance(system.factory, Foreign) else None
        return Entry(
            system.name, SystemRecipe(system, budget, self._seed), identity, foreign, budget
        )

    def describe(self, recipe: SystemRecipe) -> ModelRecord:
        text = f"as TF-IDF weights of up to {features.WORDS} words"
        form = (
            f"numbers, categories, and free text {'as it is' if recipe.system.reads_text else text}"
        )
        return ModelRecord(in_words(recipe.system.factory), [], form)

    def cost(self, dataset: Dataset, name: str) -> float:
        system, budget = parse(Run(settings=self.settings), name)
        return (budget or max(self._budgets.values())) * catalogue.budget_share(system)

    def work(
        self, plan: RunPlan, recipe: SystemRecipe, folds: list[int], workers: int
    ) -> dict[str, Any]:
        return {
            "table": plan.shipped,
            "warm_up": runs.warm_up,
            "steps": [Step((number,), runs.run, (number,)) for number in folds],
            "isolated_bytes": self._capacity.memory_bytes,
        }
