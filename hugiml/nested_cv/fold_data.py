"""Bring a split's rows and labels into the form in which a recipe's model takes them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from hugiml.data import Dataset
from hugiml.data.partition import Partition
from hugiml.nested_cv import dtypes, pipelines
from hugiml.nested_cv.early_stopping import VALIDATION_SHARE
from hugiml.nested_cv.planning import FoldPlan
from hugiml.nested_cv.preprocessing import ImputeAndEncode
from hugiml.nested_cv.recipe import ModelRecipe
from hugiml.nested_cv.rows import Features, PreparedSplit, Rows, TrainingPart, with_columns
from hugiml.results.predictions import classes_of


class Preparation:
    """The way from a dataset's columns to a model's input. Call `fit`, and then `transform`."""

    def __init__(self, dataset: Dataset, recipe: ModelRecipe) -> None:
        transformer, parts = recipe.transformer(), recipe.parts
        self._steps = [] if transformer is None else [("preprocessing", transformer)]
        self._is_ours = type(transformer) is ImputeAndEncode
        self._dtypes = recipe.wanted_dtypes(dataset)
        self._levels: dict[str, pd.Index] = {}
        # XGBoost stops at a level that it has not seen, unless that level reads as missing.
        self._hides_new_levels = any(getattr(part, "enable_categorical", False) for part in parts)

    def fit(self, part: TrainingPart) -> TrainingPart:
        """Learn from the part's rows, not from those held out to stop on, and transform both."""
        X, stopping = part.rows.X, part.stopping
        # The table's category lists name levels from all its rows. Our encoder ignores them, and
        # a declared order is not learned from any row.
        if not self._is_ours:
            for name, cells in pd.DataFrame(X).select_dtypes("category").items():
                if not cells.cat.ordered:
                    self._levels[str(name)] = cells.cat.remove_unused_categories().cat.categories
        part = replace(
            part,
            rows=part.rows._replace(X=self._typed(X)),
            stopping=stopping and stopping._replace(X=self._typed(stopping.X)),
        )
        return pipelines.fit_steps(self._steps, part)

    def transform(self, X: pd.DataFrame) -> Features:
        return pipelines.transformed(self._steps, self._typed(X))

    def _typed(self, X: pd.DataFrame) -> pd.DataFrame:
        changed = {name: dtypes.restored(X[name], dtype) for name, dtype in self._dtypes.items()}
        for name, levels in self._levels.items():
            if name in changed:
                continue
            if not self._hides_new_levels:
                # New levels go last, so that the others keep the codes they were trained with.
                levels = levels.union(X[name].cat.remove_unused_categories().cat.categories, False)
            changed[name] = X[name].cat.set_categories(levels)
        return with_columns(X, changed)


def training_part(
    plan: FoldPlan, recipe: ModelRecipe, rows: np.ndarray, stops_early: bool
) -> TrainingPart:
    """These rows of the dataset, before any preprocessing."""
    dataset, held_out = plan.dataset, None
    if stops_early:
        # Where too few rows can be spared, it stops by the loss on its training rows.
        rows, held_out = plan.splitter.holdout(rows, VALIDATION_SHARE, recipe.seed) or (rows, rows)
    fit_params = {name: _share(value, dataset, rows) for name, value in recipe.fit_params.items()}
    stopping = None if held_out is None else _rows(dataset, held_out)
    return TrainingPart(_rows(dataset, rows), stopping, fit_params, classes_of(dataset))


def prepared_split(
    plan: FoldPlan, recipe: ModelRecipe, partition: Partition, stops_early: bool
) -> PreparedSplit:
    preparation = Preparation(plan.dataset, recipe)
    training = preparation.fit(training_part(plan, recipe, partition.train, stops_early))
    test = _rows(plan.dataset, partition.test)
    return PreparedSplit(training, test._replace(X=preparation.transform(test.X)))


def _rows(dataset: Dataset, rows: np.ndarray) -> Rows:
    weights = None if dataset.weights is None else dataset.weights.to_numpy(np.float64)[rows]
    return Rows(dataset.X.take(rows), dataset.labels[rows], weights)


def _share(value: object, dataset: Dataset, rows: np.ndarray) -> object:
    """A fit parameter for these rows. As in `GridSearchCV`, its length tells if it is by row."""
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    if shape[:1] == (len(dataset.y),):
        return _safe_indexing(value, rows)
    # The table as it was given also had the rows without a target.
    has_gaps = dataset.positions.max() >= len(dataset.y)
    if has_gaps and shape and shape[0] > dataset.positions.max():
        return _safe_indexing(value, dataset.positions[rows])
    return value
