"""A model to compare: an estimator and the grid that it is tuned over."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass
from difflib import get_close_matches
from inspect import Parameter, signature
from typing import Any

from hugiml.errors import InputError, unknown_name

# scikit-learn is imported inside the functions, since listing the catalogue must not load it.

MAX_CANDIDATES = 100_000


@dataclass(frozen=True, eq=False)
class Model:
    """Any scikit-learn estimator with a grid as for `GridSearchCV`.

    A `native` model gets the raw DataFrame instead of the preprocessed matrix. With `python`, the
    estimator is "module:Class" or "file.py:name", and runs under that interpreter.
    """

    name: str
    estimator: Any
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None
    native: bool = False
    python: InitVar[str | os.PathLike[str] | None] = None

    def __post_init__(self, python: str | os.PathLike[str] | None) -> None:
        name = self.name
        check_name("model", name)
        if python is not None:
            from hugiml.foreign.estimator import ForeignEstimator

            object.__setattr__(self, "estimator", ForeignEstimator.find(python, self.estimator))
        try:
            _check_estimator(self.estimator)
            _check_grid(self.estimator, self.grids)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"model {name!r}: {error}") from error

    @property
    def grids(self) -> list[Any]:
        """The grid as a list of dictionaries, however it was given."""
        grids = self.grid if isinstance(self.grid, list | tuple) else [self.grid]
        return [grid for grid in grids if grid is not None] or [{}]

    def skip_reason(self, task: str) -> str | None:
        """Why this model cannot do the task, or None where it can."""
        from sklearn.utils import get_tags

        from hugiml.estimators import final_step, is_a

        final = final_step(self.estimator)
        if not hasattr(final, "__sklearn_tags__"):
            return None
        tags = get_tags(final)
        if tags.estimator_type == ("classifier" if task == "regression" else "regressor"):
            return f"{self.name} is a {tags.estimator_type}, and this is a {task} task"
        binary_only = is_a(final, "imodels.RuleFitClassifier") or (
            tags.classifier_tags is not None and not tags.classifier_tags.multi_class
        )
        if task == "multiclass" and binary_only:
            return f"{self.name} handles two classes only, and this is a multiclass task"
        return None


def check_name(role: str, name: object) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable()) or "," in name:
        raise InputError(f"a {role}'s name must be one line of text without commas: {name!r}")


def _check_estimator(estimator: Any) -> None:
    from sklearn.base import clone

    if isinstance(estimator, type):
        raise TypeError(f"pass an instance, {estimator.__name__}(), rather than the class")
    if not all(hasattr(estimator, method) for method in ("fit", "get_params", "set_params")):
        raise TypeError(
            f"{type(estimator).__name__} is not a scikit-learn estimator: it needs fit, "
            "and get_params and set_params, which come with sklearn.base.BaseEstimator"
        )
    try:
        clone(estimator)
    except AttributeError as error:
        raise TypeError(f"__init__ must store each argument under its name: {error}") from error


def _check_grid(estimator: Any, grids: list[Any]) -> None:
    from sklearn.base import clone
    from sklearn.model_selection import ParameterGrid

    if not all(isinstance(g, dict) and all(isinstance(key, str) for key in g) for g in grids):
        raise TypeError("a grid is a dictionary from parameter names to lists, or a list of them")
    if (size := len(ParameterGrid(grids))) > MAX_CANDIDATES:
        raise ValueError(f"its grid has {size:,} candidates, and the limit is {MAX_CANDIDATES:,}")
    for grid in grids:
        # A grid may swap a step and tune it too, and then the new step's parameters count.
        swaps = {k: v for k, v in grid.items() if any(key.startswith(f"{k}__") for key in grid)}
        for swap in ParameterGrid(swaps):
            candidate = clone(estimator).set_params(**clone(swap, safe=False))
            for key in grid:
                _check_key(candidate, key)


def _check_key(estimator: Any, key: str) -> None:
    known = estimator.get_params()
    if key in known:
        return
    # XGBoost and LightGBM take more parameters than they list, and ignore a mistyped one.
    path = key.rpartition("__")[0]
    owner = known.get(path) if path else estimator
    takes_any = hasattr(owner, "get_params") and any(
        argument.kind is Parameter.VAR_KEYWORD
        for argument in signature(type(owner)).parameters.values()
    )
    near = get_close_matches(key.removeprefix(path), [k.removeprefix(path) for k in known], 1, 0.9)
    if near or not takes_any:
        raise unknown_name("grid parameter", key, known)
