"""LightGBM without its scikit-learn wrapper, on a matrix that is binned once."""

import re
from typing import Any, ClassVar

import lightgbm
import numpy as np
from joblib import cpu_count
from sklearn.utils.class_weight import compute_sample_weight

from hugiml.nested_cv.shortcuts.base import key_of, one_of, passed_on, whole
from hugiml.nested_cv.shortcuts.boosters import Booster, Leeway, size_leeway

_WRAPPER_ONLY = ("class_weight", "importance_type", "n_estimators", "n_jobs")
_NOT_IN_BINNING = ("learning_rate", "max_depth", "num_leaves", "reg_alpha", "reg_lambda")


class LightGBM(Booster):
    name = "shared-lightgbm"
    # Not min_child_samples: it bounds an estimate of the rows, which the trees do not record.
    limits = ("num_leaves",)
    allowed: ClassVar = {
        "n_estimators": whole(1),
        "num_leaves": lambda value: whole(2)(value) and value <= 2**17,
        "class_weight": one_of("balanced"),
        "n_jobs": whole(-1),
        **passed_on(
            "colsample_bytree deterministic force_col_wise force_row_wise importance_type "
            "learning_rate max_bin max_depth min_child_samples min_child_weight min_split_gain "
            "random_state reg_alpha reg_lambda subsample subsample_freq verbose verbosity"
        ),
    }
    check_grid: ClassVar = {
        "n_estimators": [2, 4],
        "num_leaves": [3, 20, 30],
        "min_child_samples": [10],
        "n_jobs": [1],
        "verbose": [-1],
    }

    def boost(self, candidate: Any, sizes: list[int]) -> tuple[dict[int, np.ndarray], Leeway]:
        parameters = self._parameters(candidate)
        booster = lightgbm.Booster(parameters, self._dataset(parameters, candidate.class_weight))
        # From LightGBM 4.7 there is a decision function, which the binary metric prefers.
        raw = parameters["objective"] == "binary" and hasattr(candidate, "decision_function")
        outputs: dict[int, Any] = {}
        for size in range(1, sizes[-1] + 1):
            booster.update()
            # Not from a prefix afterwards: a round that finds no split adds no tree.
            if size in sizes:
                outputs[size] = booster.predict(
                    self.split.X_valid, raw_score=raw, num_threads=parameters["num_threads"]
                )
        return outputs, _leeway(booster, candidate.num_leaves)

    def _parameters(self, candidate: Any) -> dict[str, Any]:
        parameters = {k: v for k, v in candidate.get_params().items() if k not in _WRAPPER_ONLY}
        n_jobs = candidate.n_jobs
        parameters["num_threads"] = n_jobs
        if n_jobs in (None, -1):
            parameters["num_threads"] = cpu_count(only_physical_cores=n_jobs is None)
        if self.classes is None:
            return parameters | {"objective": "regression"}
        if len(self.classes) == 2:
            return parameters | {"objective": "binary"}
        return parameters | {"objective": "multiclass", "num_class": len(self.classes)}

    def _dataset(self, parameters: dict[str, Any], class_weight: str | None) -> lightgbm.Dataset:
        key = "dataset", class_weight, key_of(parameters, without=_NOT_IN_BINNING)
        if key not in self.memo:
            weight = compute_sample_weight(class_weight, self.target) if class_weight else None
            self.memo[key] = lightgbm.Dataset(
                self.split.X_train, self.target, weight=weight, params=parameters
            )
        return self.memo[key]


def _leeway(booster: lightgbm.Booster, num_leaves: int) -> Leeway:
    # Reading every tree costs a twentieth of the run, so the first round must show some promise.
    first_splits = booster.feature_importance("split", iteration=1).sum()
    if first_splits >= (num_leaves - 1) * booster.num_model_per_iteration():
        return {}
    leaves = re.findall(r"^num_leaves=(\d+)", booster.model_to_string(), re.MULTILINE)
    return {"num_leaves": size_leeway(max(map(int, leaves)), num_leaves)}
