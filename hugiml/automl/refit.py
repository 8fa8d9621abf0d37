"""Fit a system on all rows, for use. It is told its budget, and nothing enforces it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hugiml.automl import calling
from hugiml.automl.features import Features
from hugiml.automl.recipe import SystemRecipe
from hugiml.data import Dataset
from hugiml.data.refitted import RefittedModel
from hugiml.estimators import seeded_globals
from hugiml.metrics import Classes, Method, output_of
from hugiml.results.predictions import classes_of


class _FittedSystem(NamedTuple):
    estimator: calling.MadeSystem
    features: Features
    classes: Classes | None

    def output(self, method: Method, X: pd.DataFrame) -> np.ndarray:
        return output_of(self.estimator, method, self.features.test_part(X), self.classes)


def refit(dataset: Dataset, recipe: SystemRecipe) -> RefittedModel:
    features, rows = Features(recipe.system.reads_text), np.arange(len(dataset.y))
    with seeded_globals(recipe.seed):
        X, y = features.training_part(dataset.X), calling.target_of(dataset, rows)
        system = calling.make(recipe, dataset, recipe.budget, recipe.seed)
        system.fit(X, y, **calling.fit_keywords(system, dataset, rows))
    return RefittedModel(dataset, _FittedSystem(system, features, classes_of(dataset)), {}, None)
