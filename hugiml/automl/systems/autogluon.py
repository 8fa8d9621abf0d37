"""AutoGluon with its best preset for a CPU. This file runs in AutoGluon's own environment."""

from __future__ import annotations

import tempfile
from importlib import import_module

import numpy as np
import pandas as pd
from autogluon.core.metrics import METRICS
from autogluon.tabular import TabularPredictor

_TARGET, _WEIGHT, _FOLD = "hugiml target", "hugiml weight", "hugiml fold"
_PRESET = "best_quality"
_LEAST_STACKING_SECONDS = 600
_SEARCH_SHARE = 0.9  # it ends somewhat after its limit
_FOLDS = 8  # as the preset has
_ITS_NAMES = {"matthews_corrcoef": "mcc"}

# AutoGluon would import these inside its budget, and would go on without one that is missing.
for _library in ("lightgbm", "xgboost", "catboost", "torch", "fastai.tabular.all"):
    try:
        import_module(_library)
    except ImportError as error:
        extras = "autogluon.tabular[lightgbm,catboost,xgboost,fastai]"
        raise ImportError(f"AutoGluon needs all its learners: install {extras} ({error})") from None


class AutoGluon:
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
        self._task, self._seconds, self._seed = task, budget_seconds, seed
        self._positive, self._cores = positive, cores
        self._gigabytes = memory_bytes / 2**30 if memory_bytes else "auto"
        self._metric = _ITS_NAMES.get(metric, metric)
        if metric.startswith("roc_auc") and task == "binary":
            self._metric = "roc_auc"
        elif metric == "roc_auc":
            self._metric = "roc_auc_ovr"
        if self._metric not in METRICS[task]:
            raise ValueError(f"AutoGluon cannot optimise {metric} on a {task} task")

    def fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        time: np.ndarray | None = None,
    ) -> None:
        table, folds = X.assign(**{_TARGET: y}), _folds(groups, time)
        if sample_weight is not None:
            table[_WEIGHT] = sample_weight / sample_weight.mean()
        if folds is not None:
            table[_FOLD] = folds
        self._folder = tempfile.TemporaryDirectory()
        self._predictor = TabularPredictor(
            _TARGET,
            problem_type=self._task,
            eval_metric=self._metric,
            path=self._folder.name,
            verbosity=0,
            sample_weight=None if sample_weight is None else _WEIGHT,
            weight_evaluation=sample_weight is not None,
            groups=None if folds is None else _FOLD,
            positive_class=self._positive,
            learner_kwargs={"random_state": self._seed},
        )
        # To learn whether stacking helps, it first fits for a quarter of the time on a random part.
        # That part ignores groups, and the whole fit crashes if no model ends in that time.
        can_stack = folds is None and self._seconds >= _LEAST_STACKING_SECONDS
        stacking = {} if can_stack else {"dynamic_stacking": False, "num_stack_levels": 0}
        self._predictor.fit(
            table,
            presets=_PRESET,
            time_limit=_SEARCH_SHARE * self._seconds,
            num_cpus=self._cores,
            num_gpus=0,
            memory_limit=self._gigabytes,
            # These two keep it from starting Ray, whose servers listen on the network.
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            ds_args={"memory_safe_fits": False},
            **stacking,
        )
        if self._task != "regression":
            self.classes_ = np.array(self._predictor.class_labels)

    def predict(self, X: pd.DataFrame) -> pd.Series:
        return self._predictor.predict(X)

    def predict_proba(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._predictor.predict_proba(X)[self._predictor.class_labels]

    @property
    def pipeline_(self) -> dict[str, object]:
        best = self._predictor.model_best
        about = self._predictor.model_info(best)
        ensemble: dict = next(iter(about.get("children_info", {}).values()), {})
        return {
            "steps": [],
            "learner": best,
            "hyperparameters": about["hyperparameters"],
            "preset": _PRESET,
            "members": [
                {
                    "learner": name,
                    "weight": weight,
                    "hyperparameters": self._predictor.model_hyperparameters(name),
                }
                for name, weight in ensemble.get("model_weights", {}).items()
            ],
        }


def _folds(groups: np.ndarray | None, time: np.ndarray | None) -> np.ndarray | None:
    """Each row's fold for bagging: whole groups, or else stretches of time."""
    if groups is not None:
        return np.unique(groups, return_inverse=True)[1] % _FOLDS
    if time is not None:
        return np.searchsorted(np.sort(time), time) * _FOLDS // len(time)
    return None
