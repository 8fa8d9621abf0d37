"""auto-sklearn 1 with its defaults. This file runs in auto-sklearn's own environment."""

from __future__ import annotations

from contextlib import ExitStack

import numpy as np
import pandas as pd
from autosklearn import metrics
from autosklearn.classification import AutoSklearnClassifier
from autosklearn.regression import AutoSklearnRegressor
from distributed import Client

_LEAST_SECONDS = 30  # it refuses fewer
_LOADING_SECONDS = 2  # a budget of 30 s must still do once the table is loaded
_SEARCH_SHARE = 0.9  # it ends some seconds after its limit


class AutoSklearn:
    def __init__(
        self,
        task: str,
        budget_seconds: float,
        seed: int,
        metric: str,
        positive: object = None,
        cores: int = 1,
        memory_bytes: int | None = None,
    ) -> None:
        if budget_seconds < _LEAST_SECONDS - _LOADING_SECONDS:
            raise ValueError(f"auto-sklearn needs a budget of at least {_LEAST_SECONDS} s")
        self._is_regression, self._positive, self._cores = task == "regression", positive, cores
        known = (
            metrics.REGRESSION_METRICS if self._is_regression else metrics.CLASSIFICATION_METRICS
        )
        is_binary_only = metric in ("roc_auc", "average_precision")
        if metric not in known or (is_binary_only and task != "binary"):
            raise ValueError(f"auto-sklearn cannot optimise {metric} on a {task} task")
        self._automl = (AutoSklearnRegressor if self._is_regression else AutoSklearnClassifier)(
            time_left_for_this_task=max(int(_SEARCH_SHARE * budget_seconds), _LEAST_SECONDS),
            metric=known[metric],
            seed=seed,
            n_jobs=cores,
            memory_limit=memory_bytes // cores // 2**20 if memory_bytes else None,
        )

    def fit(self, X: pd.DataFrame, y: pd.Series) -> None:
        target = y.to_numpy()
        if not self._is_regression:
            # Its metrics take the second class for the positive one.
            self.classes_ = np.array(sorted(np.unique(target), key=lambda c: c == self._positive))
            target = pd.Index(self.classes_).get_indexer(target)
        with ExitStack() as stack:
            if self._cores > 1:  # its own cluster would serve a dashboard to the whole network
                client = Client(
                    n_workers=self._cores,
                    threads_per_worker=1,
                    processes=False,
                    memory_limit=0,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                )
                self._automl.dask_client = stack.enter_context(client)
            self._automl.fit(X, target)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        predicted = self._automl.predict(X)
        return predicted if self._is_regression else self.classes_[predicted.astype(int)]

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._automl.predict_proba(X)

    @property
    def pipeline_(self) -> dict[str, object]:
        weighted = sorted(self._automl.get_models_with_weights(), key=lambda pair: -pair[0])
        members = [{**_described(model), "weight": weight} for weight, model in weighted]
        return {**_described(weighted[0][1]), "members": members}


def _described(model: object) -> dict[str, object]:
    """Its stand-in for a search that found nothing has no configuration."""
    config = getattr(model, "config", None)
    settings: dict = getattr(config, "get_dictionary", dict)()
    role = "regressor" if "regressor:__choice__" in settings else "classifier"
    learner = settings.get(f"{role}:__choice__", "constant")
    prefix = f"{role}:{learner}:"
    return {
        "steps": [v for k, v in settings.items() if k.endswith("__choice__") and v != learner],
        "learner": learner,
        "hyperparameters": {k[len(prefix) :]: v for k, v in settings.items() if prefix in k},
    }
