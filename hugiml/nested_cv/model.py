"""A model to compare: an estimator and the grid that it is tuned over."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from typing import TYPE_CHECKING

from hugiml.errors import InputError
from hugiml.resources import Resources, checked

# scikit-learn is imported inside the functions, since listing the catalogue must not load it.
if TYPE_CHECKING:
    from hugiml.data import Dataset
    from hugiml.estimators import Estimator
    from hugiml.metrics import Metric

MAX_CANDIDATES = 100_000
SEARCHES = ("exact", "race")

GivenGrid = Mapping[str, object] | Sequence[Mapping[str, object]] | None


@dataclass(frozen=True, eq=False)
class Model:
    """A scikit-learn estimator to compare, with the parameters that it is tuned over.

    Parameters
    ----------
    name
        What the results call it: one line of text without commas.
    estimator
        Any estimator or pipeline. With `python`, "module:Class" or "file.py:name".
    grid
        As for `GridSearchCV`, with at most 100,000 candidates. If it holds a scipy distribution,
        the run's number of trials is drawn from it, as by `RandomizedSearchCV` with the run's seed.
    native
        Whether it gets the DataFrame instead of the preprocessed matrix.
    python
        The interpreter of another environment, in which it then runs.
    regressor, regressor_grid
        What runs on regression tables instead. Without `regressor_grid`, `grid` serves both.
    fit_params
        Further arguments of every `fit`. One with a value for each row is split with the rows.
    resources
        What each fit needs, such as `{"GPU": 1, "threads": 4}`. "threads" takes that many workers
        of one machine, and sets the estimator's `n_jobs` unless you have. Any other name is a
        Dask resource, which a worker of an existing cluster must declare.

    Examples
    --------
    >>> from hugiml import Model
    >>> from scipy.stats import loguniform
    >>> from sklearn.svm import SVC, SVR
    >>> svm = Model("svm", SVC(), {"C": loguniform(0.01, 100)}, regressor=SVR())
    >>> svm.for_task("regression").estimator
    SVR()
    """

    name: str
    estimator: Estimator
    grid: GivenGrid = None
    native: bool = False
    python: InitVar[str | os.PathLike[str] | None] = None
    _: KW_ONLY
    regressor: Estimator | None = None
    regressor_grid: GivenGrid = None
    fit_params: Mapping[str, object] | None = None
    resources: Resources = field(default_factory=dict)

    def __post_init__(self, python: str | os.PathLike[str] | None) -> None:
        check_name("model", self.name)
        object.__setattr__(self, "resources", checked(f"model {self.name!r}", self.resources))
        if python is not None:
            from hugiml.foreign.estimator import ForeignEstimator

            for role in ("estimator", "regressor"):
                if (target := getattr(self, role)) is not None:
                    object.__setattr__(self, role, ForeignEstimator.find(python, target))
        from hugiml.nested_cv.abilities import check_model

        try:
            check_model(self, self.grids, _as_grids(self._grid_for_regression))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"model {self.name!r}: {error}") from error

    @property
    def grids(self) -> list[Mapping[str, object]]:
        """The grid as a list of dictionaries, however it was given."""
        return _as_grids(self.grid)

    def for_task(self, task: str) -> Model:
        """The model with the one estimator and grid that run on this kind of task."""
        if self.regressor is None:
            return self
        estimator, grid = self.estimator, self.grid
        if task == "regression":
            estimator, grid = self.regressor, self._grid_for_regression
        return replace(self, estimator=estimator, grid=grid, regressor=None, regressor_grid=None)

    def skip_reason(self, dataset: Dataset, metric: Metric | None = None) -> str | None:
        """Why this model cannot do the task, take the weights or give what the metric needs."""
        from hugiml.nested_cv.abilities import skip_reason

        return skip_reason(self.for_task(dataset.task), dataset, metric)

    @property
    def _grid_for_regression(self) -> GivenGrid:
        return self.grid if self.regressor_grid is None else self.regressor_grid


def _as_grids(grid: GivenGrid) -> list[Mapping[str, object]]:
    grids: Sequence = grid if isinstance(grid, list | tuple) else [grid]
    return [grid for grid in grids if grid is not None] or [{}]


def check_name(role: str, name: object) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable()) or "," in name:
        raise InputError(f"a {role}'s name must be one line of text without commas: {name!r}")
