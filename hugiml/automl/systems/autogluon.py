"""AutoGluon with its default preset. This file runs in AutoGluon's own environment."""

import tempfile
from contextlib import suppress
from importlib import import_module
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor

_TARGET = "hugiml target"

for _library in ("lightgbm", "xgboost", "catboost", "torch", "fastai.tabular.all"):
    with suppress(ImportError):  # AutoGluon would import them inside its budget
        import_module(_library)


class AutoGluon:
    def __init__(self, task: str, budget_seconds: float, seed: int) -> None:
        self._seconds = budget_seconds
        self._predictor = TabularPredictor(
            _TARGET,
            problem_type=task,
            eval_metric="r2" if task == "regression" else "f1_macro",
            path=tempfile.mkdtemp(),
            verbosity=0,
            learner_kwargs={"random_state": seed},
        )

    def fit(self, X: pd.DataFrame, y: pd.Series) -> None:
        table = X.assign(**{_TARGET: y})
        self._predictor.fit(table, time_limit=self._seconds, num_cpus=1, num_gpus=0)

    def predict(self, X: pd.DataFrame) -> Any:
        return self._predictor.predict(X)

    @property
    def pipeline_(self) -> dict[str, Any]:
        best = self._predictor.model_best
        about = self._predictor.model_info(best)
        ensemble: dict = next(iter(about.get("children_info", {}).values()), {})
        return {
            "steps": [],
            "learner": best,
            "hyperparameters": about["hyperparameters"],
            "members": [
                {
                    "learner": name,
                    "weight": weight,
                    "hyperparameters": self._predictor.model_hyperparameters(name),
                }
                for name, weight in ensemble.get("model_weights", {}).items()
            ],
        }
