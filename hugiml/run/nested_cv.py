"""The rules of a run under nested cross-validation."""

from typing import Any

from hugiml.data import Dataset
from hugiml.data.splits import FoldSettings
from hugiml.estimators import in_words, plain
from hugiml.execution.jobs import Capacity, Step
from hugiml.nested_cv import catalogue, steps
from hugiml.nested_cv.metrics import metric_for
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.steps import FoldPlan, ModelRecipe
from hugiml.results.records import ModelRecord
from hugiml.run.identity import identity_of
from hugiml.run.options import Options
from hugiml.run.rules import Entry

# Below these sizes an inner fold is over so soon that spreading the folds gains nothing.
_LARGE_ROWS = 10_000
_LARGE_CELLS = 250_000
_LINEAR_CELLS = 100_000


def recipe_identity(recipe: ModelRecipe) -> dict[str, str]:
    values = {
        "estimator": (recipe.estimator(), recipe.model.native, recipe.seed),
        "grid": [sorted(grid.items()) for grid in recipe.grid()],
        "preprocessing": recipe.transformer(),
    }
    return identity_of(values, ("classifier", "columns", "foreign", "nested_cv")).parts


def describe(recipe: ModelRecipe) -> ModelRecord:
    transformer = recipe.transformer()
    return ModelRecord(
        estimator=in_words(recipe.estimator()),
        grid=plain(recipe.grid()),
        preprocessing="" if transformer is None else in_words(transformer),
    )


class NestedCVRules:
    def __init__(self, options: Options, capacity: Capacity) -> None:
        self._folds = folds = FoldSettings(**options.folds)
        self._timeout, self._capacity = options.timeout_seconds, capacity
        self.settings = {
            "outer_folds": folds.outer,
            "inner_folds": folds.inner,
            "repeats": folds.repeats,
            "seed": folds.seed,
            "control": options.control,
            "timeout": options.timeout,
        }

    def metric(self, task: str) -> str:
        return metric_for(task).name

    def plan(self, dataset: Dataset) -> FoldPlan:
        return steps.plan(dataset, self._folds)

    def allocation(self, plan: FoldPlan) -> int:
        """One worker for a small table; for a large one, as many inner folds as memory holds."""
        table, capacity = plan.dataset.X, self._capacity
        if len(table) < _LARGE_ROWS and table.size < _LARGE_CELLS:
            return 1
        affordable = capacity.workers * capacity.memory_bytes // steps.peak_bytes(plan)
        return max(min(plan.n_inner, capacity.workers, affordable), 1)

    def entry(self, model: Model, preprocessing: Any) -> Entry:
        recipe = ModelRecipe(model, preprocessing, self._folds.seed)
        return Entry(model.name, recipe, recipe_identity(recipe), recipe.foreign)

    def describe(self, recipe: ModelRecipe) -> ModelRecord:
        return describe(recipe)

    def cost(self, dataset: Dataset, name: str) -> float:
        size = dataset.X.size / _LINEAR_CELLS
        return catalogue.cost(name) * (size**0.4 + size)  # fixed costs weigh on small tables

    def work(
        self, plan: FoldPlan, recipe: ModelRecipe, folds: list[int], workers: int
    ) -> dict[str, Any]:
        steps.check(plan, recipe, self._capacity.memory_bytes)
        work = []
        for fold in folds:
            if workers == 1 or not recipe.searches:
                work.append(Step((fold,), steps.run_fold, (fold,)))
            else:
                keys = tuple((fold, inner) for inner in range(plan.n_inner))
                work += [Step(key, steps.search_inner_fold, key) for key in keys]
                work.append(Step((fold,), steps.finish_fold, (fold,), needs=keys))
        return {
            "table": plan,
            "warm_up": steps.warm_up,
            "steps": work,
            "timeout": self._timeout,
        }
