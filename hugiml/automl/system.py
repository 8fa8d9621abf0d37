"""An AutoML system to compare: whatever builds a model within a time budget."""

import os
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, InitVar, dataclass

from hugiml.columns import TASKS
from hugiml.errors import InputError, unknown_name
from hugiml.nested_cv.model import check_name


@dataclass(frozen=True, eq=False)
class System:
    """An AutoML system to compare, given as a function that makes one.

    `factory(task, budget_seconds, seed)` returns an object with `fit(X, y)` and `predict(X)`, and
    with `predict_proba(X)` for a metric of probabilities. If their signatures name them, the
    factory also gets `metric`, `positive`, `cores` and `memory_bytes`, and `fit` gets `groups`,
    `time` and `sample_weight`.

    X is a DataFrame of numbers and categories. Free text is turned into numbers, unless the system
    `reads_text`. With `python`, the factory is "module:name" or "file.py:name", and runs under
    that interpreter.
    """

    name: str
    factory: Callable | str
    _: KW_ONLY
    reads_text: bool = False
    tasks: Collection[str] = TASKS
    python: InitVar[str | os.PathLike[str] | None] = None
    budget: str | None = None  # which of a run's budgets; the `system` fixture fills it in

    def __post_init__(self, python: str | os.PathLike[str] | None) -> None:
        check_name("system", self.name)
        if python is not None:
            from hugiml.foreign.host import Foreign

            object.__setattr__(self, "factory", Foreign.find(python, self.factory))
        if not callable(self.factory):
            raise InputError(
                f"system {self.name!r}: the factory must be a function of "
                f"(task, budget_seconds, seed), not {self.factory!r}"
            )
        object.__setattr__(self, "tasks", [self.tasks] if type(self.tasks) is str else self.tasks)
        if unknown := sorted(set(self.tasks).difference(TASKS)):
            raise unknown_name("task", unknown[0], TASKS)

    def skip_reason(self, task: str) -> str | None:
        return None if task in self.tasks else f"{self.name} does not do {task} tasks"
