"""One candidate fitted with its preprocessing."""

import logging
from copy import deepcopy
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
import pandas as pd

from hugiml.estimators import Estimator, seed_globals
from hugiml.metrics import Classes, Method
from hugiml.nested_cv.early_stopping import stops_early
from hugiml.nested_cv.fitter import fit_model, model_output
from hugiml.nested_cv.fold_data import Preparation, training_part
from hugiml.nested_cv.planning import FoldPlan
from hugiml.nested_cv.recipe import ModelRecipe

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trained:
    """Answers for rows in a dataset's own form, in the dataset's labels."""

    preparation: Preparation
    estimator: Estimator
    classes: Classes | None
    meanings: np.ndarray | None

    @classmethod
    def on(
        cls, plan: FoldPlan, recipe: ModelRecipe, rows: np.ndarray, estimator: Estimator
    ) -> Self:
        """Fit the estimator, in place, on these rows of the dataset."""
        preparation = Preparation(plan.dataset, recipe)
        stops = stops_early(estimator, recipe.fit_params)
        part = preparation.fit(training_part(plan, recipe, rows, stops))
        seed_globals(recipe.seed)
        meanings = fit_model(estimator, part)
        return cls(preparation, estimator, part.classes, meanings)

    def output(self, method: Method, X: pd.DataFrame) -> np.ndarray:
        features = self.preparation.transform(X)
        return model_output(self.estimator, method, features, self.classes, self.meanings)

    def other_outputs(self, scored: Method, X: pd.DataFrame) -> dict[Method, np.ndarray]:
        """Those that are stored beside the scored one. No fault in them fails the case."""
        methods: tuple[Method, ...] = () if self.classes is None else get_args(Method)
        features, outputs = self.preparation.transform(X) if methods else X, {}
        for method in methods:
            if method != scored and hasattr(self.estimator, method):
                try:  # on a copy, because a model may write to its input
                    outputs[method] = model_output(
                        self.estimator, method, deepcopy(features), self.classes, self.meanings
                    )
                except Exception:
                    logger.info("The model's %s fails, so it is not stored", method, exc_info=True)
        return outputs
