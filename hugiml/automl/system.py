"""An AutoML system to compare: whatever builds a model within a time budget."""

import os
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, InitVar, dataclass, field

from hugiml.columns import TASKS
from hugiml.errors import InputError, unknown_name
from hugiml.nested_cv.model import check_name
from hugiml.resources import THREADS, Resources, checked


@dataclass(frozen=True, eq=False)
class System:
    """An AutoML system to compare, given as a function that makes one.

    Parameters
    ----------
    name
        What the results call it: one line of text without commas.
    factory
        `factory(task, budget_seconds, seed)` returns an object with `fit(X, y)` and `predict(X)`,
        and with `predict_proba(X)` and `classes_` for a metric of probabilities. `budget_seconds`
        is what is left after loading. `y` holds your own labels. `X` is a DataFrame of numbers,
        with NaN for missing, and of categories with the training part's levels.

        If their signatures name them, the factory also gets `metric` (a `Metric`, or its name in
        another environment), `positive`, `cores` and `memory_bytes`; and `fit` gets each row's
        `groups` as a number, its `time` as a rank, and its `sample_weight`. A system without the
        last is skipped on a table with weights.
    reads_text
        Whether it gets free text as strings, and not as TF-IDF weights of its 500 commonest words
        (fewer above 100,000 rows).
    tasks
        Those of "binary", "multiclass" and "regression" that it can do. It is skipped on others.
    python
        The interpreter of another environment, in which it then runs. The factory is then
        "module:name" or "file.py:name".
    resources
        The Dask resources that each run needs, such as `{"GPU": 1}`.

    Examples
    --------
    >>> from hugiml import System
    >>> from sklearn.ensemble import HistGradientBoostingRegressor
    >>> def boosting(task, budget_seconds, seed):
    ...     return HistGradientBoostingRegressor(random_state=seed)
    >>> System("boosting", boosting, tasks=["regression"]).skip_reason("binary")
    'boosting does not do binary tasks'
    """

    name: str
    factory: Callable | str
    _: KW_ONLY
    reads_text: bool = False
    tasks: Collection[str] = TASKS
    python: InitVar[str | os.PathLike[str] | None] = None
    resources: Resources = field(default_factory=dict)
    budget: str | None = None  # which of a run's budgets; the `system` fixture fills it in

    def __post_init__(self, python: str | os.PathLike[str] | None) -> None:
        check_name("system", self.name)
        object.__setattr__(self, "resources", checked(f"system {self.name!r}", self.resources))
        if THREADS in self.resources:
            raise InputError(f"system {self.name!r}: all systems get the threads of --bench-cores")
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
