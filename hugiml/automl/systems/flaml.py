"""FLAML, told the metric and the time that is left."""

from typing import Any, Self

import pandas as pd
from flaml.automl import AutoML


class Flaml:
    def __init__(self, task: str, budget_seconds: float, seed: int) -> None:
        self._automl = AutoML(
            task="regression" if task == "regression" else "classification",
            metric="r2" if task == "regression" else "macro_f1",
            time_budget=budget_seconds,
            retrain_full="budget",  # by default its last fit comes after the budget
            seed=seed,
            n_jobs=1,
            verbose=0,
        )

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        self._automl.fit(_numbered(X), y.to_numpy())
        self.pipeline_ = {
            "steps": [],
            "learner": self._automl.best_estimator,
            "hyperparameters": self._automl.best_config,
        }
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        return self._automl.predict(_numbered(X))


def _numbered(X: pd.DataFrame) -> pd.DataFrame:
    """LightGBM and XGBoost refuse punctuation in a column's name."""
    names = [f"x{position}" for position in range(X.shape[1])]
    # scikit-learn 1.6 cannot select columns by an index of pandas 3's strings.
    return X.set_axis(pd.Index(names, dtype=object), axis="columns")
