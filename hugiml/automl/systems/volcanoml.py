"""VolcanoML, published as `mindware`. This file runs in its own environment, under Python 3.8."""

from __future__ import annotations

import tempfile

import numpy as np
import pandas as pd
from mindware.components.feature_engineering.transformation_graph import DataNode
from mindware.components.models.base_model import BaseClassificationModel
from mindware.components.utils.constants import CATEGORICAL, NUMERICAL
from mindware.estimators import Classifier, Regressor
from sklearn.metrics import SCORERS

_SEARCH_SHARE = 0.8  # it builds its ensemble after its limit
_TRIAL_SHARE = 0.1


class VolcanoML:
    def __init__(
        self,
        task: str,
        budget_seconds: float,
        seed: int,
        metric: str,
        positive: object = None,
        cores: int = 1,
    ) -> None:
        self._is_regression, self._positive = task == "regression", positive
        name = "roc_auc_ovr" if (metric, task) == ("roc_auc", "multiclass") else metric
        scorer = SCORERS.get(name) or SCORERS.get(f"neg_{name}")
        if scorer is None:
            raise ValueError(f"VolcanoML cannot optimise {metric}")
        self._folder = tempfile.TemporaryDirectory()
        self._automl = (Regressor if self._is_regression else Classifier)(
            time_limit=_SEARCH_SHARE * budget_seconds,
            per_run_time_limit=max(int(_TRIAL_SHARE * budget_seconds), 1),
            metric=scorer,
            # Its shipped advisor does not load, and to train another takes minutes.
            enable_meta_algorithm_selection=False,
            random_state=seed,
            n_jobs=cores,
            output_dir=self._folder.name,
        )

    def fit(self, X: pd.DataFrame, y: pd.Series) -> None:
        target = y.to_numpy()
        if not self._is_regression:
            # Its metrics take the second class for the positive one.
            self.classes_ = np.array(sorted(np.unique(target), key=lambda c: c == self._positive))
            target = pd.Index(self.classes_).get_indexer(target)
            # Its learners lack this, and scikit-learn's scorers of probabilities ask for it.
            BaseClassificationModel.classes_ = np.arange(len(self.classes_))
        self._medians = X.select_dtypes(exclude="category").median().fillna(0)
        self._levels = {name: c.cat.categories for name, c in X.select_dtypes("category").items()}
        self._automl.fit(self._node(X, target))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        predicted = self._automl.predict(self._node(X, None))
        return predicted if self._is_regression else self.classes_[predicted]

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._automl.predict_proba(self._node(X, None))

    @property
    def pipeline_(self) -> dict[str, object]:
        settings = dict(self._automl._ml_engine.solver.incumbent)
        return {"steps": [], "learner": settings.pop("algorithm"), "hyperparameters": settings}

    def _node(self, X: pd.DataFrame, y: np.ndarray | None) -> DataNode:
        """Its search takes a matrix without gaps: medians fill them, and levels are one-hot."""
        numbers = X[self._medians.index].fillna(self._medians).to_numpy(float)
        levels = [
            pd.get_dummies(pd.Categorical(X[name], known)).to_numpy(float)
            for name, known in self._levels.items()
        ]
        matrix = np.hstack([numbers, *levels])
        kinds = [NUMERICAL] * numbers.shape[1]
        return DataNode([matrix, y], kinds + [CATEGORICAL] * (matrix.shape[1] - len(kinds)))
