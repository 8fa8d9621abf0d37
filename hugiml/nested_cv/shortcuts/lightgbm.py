"""LightGBM without its scikit-learn wrapper, on a matrix that is binned once."""

import re
from typing import ClassVar

import lightgbm
import numpy as np
from joblib import cpu_count
from lightgbm import LGBMModel
from sklearn.utils.class_weight import compute_sample_weight

from hugiml.nested_cv.shortcuts.base import from_margins, key_of, one_of, passed_on, whole
from hugiml.nested_cv.shortcuts.boosters import Leeway, SharedRounds, endings, size_leeway

_PATIENCE_NAMES = ("early_stopping_rounds", "early_stopping_round")
_WRAPPER_ONLY = ("class_weight", "importance_type", "n_estimators", "n_jobs", *_PATIENCE_NAMES)
_NOT_IN_BINNING = (
    "colsample_bynode colsample_bytree extra_trees learning_rate max_depth min_child_weight "
    "min_split_gain num_leaves reg_alpha reg_lambda subsample subsample_freq"
)


class SharedLightGBM(SharedRounds[LGBMModel]):
    name = "shared-lightgbm"
    # Not min_child_samples: it bounds an estimate of the rows, which the trees do not record.
    limits = ("num_leaves",)
    allowed: ClassVar = {
        **dict.fromkeys(["n_estimators", *_PATIENCE_NAMES], whole(1)),
        **passed_on(_NOT_IN_BINNING),
        **passed_on(
            "deterministic feature_pre_filter force_col_wise force_row_wise importance_type "
            "max_bin min_child_samples path_smooth random_state verbose verbosity"
        ),
        "num_leaves": whole(2, 2**17),
        "class_weight": one_of("balanced"),
        "n_jobs": whole(-1),
    }
    check_grid: ClassVar = {
        "n_estimators": [2, 6],
        "num_leaves": [3, 20, 30],
        "min_child_samples": [10],
        "n_jobs": [1],
        "verbose": [-1],
    }
    check_stopping: ClassVar = {"early_stopping_rounds": 2, "learning_rate": 0.8}

    def boost(self, candidate: LGBMModel, sizes: list[int]) -> tuple[dict[int, np.ndarray], Leeway]:
        given = candidate.get_params()
        parameters = self._parameters(given)
        # Where both are given, LightGBM takes the second.
        patience = given.get(_PATIENCE_NAMES[1], given.get(_PATIENCE_NAMES[0]))
        unbinned = _NOT_IN_BINNING.split()
        if given.get("feature_pre_filter") is False:  # or columns too rare for a leaf are dropped
            unbinned.append("min_child_samples")
        key = given["class_weight"], key_of(parameters, without=unbinned)
        rows, stopping = self.binned(key, lambda: self._datasets(parameters, given["class_weight"]))
        booster = lightgbm.Booster(parameters, rows)
        if stopping is not None:
            booster.add_valid(stopping, "stopping")

        def advance(_round: int) -> float:
            booster.update()
            return booster.eval_valid()[0][2] if patience else 0

        # From LightGBM 4.7 there is a decision function, which some metrics prefer.
        raw = self.scoring.method(candidate) == "decision_function"
        outputs = {}
        # Not from a prefix afterwards: a round that finds no split adds no tree.
        for size, rounds in endings(advance, sizes, patience):
            values = booster.predict(
                self.test.X, 0, rounds, raw_score=raw, num_threads=parameters["num_threads"]
            )
            values = np.asarray(values)
            outputs[size] = (
                from_margins(values) if raw else self.from_probabilities(values, candidate)
            )
        # Extra trees draw for each leaf that might split, so there a limit shifts later draws.
        draws_per_node = given.keys() & {"extra_trees", "colsample_bynode"}
        return outputs, {} if draws_per_node else _leeway(booster, candidate.num_leaves)

    def _parameters(self, given: dict[str, object]) -> dict[str, object]:
        parameters = {k: v for k, v in given.items() if k not in _WRAPPER_ONLY}
        parameters["num_threads"] = n_jobs = given["n_jobs"]
        if n_jobs in (None, -1):
            parameters["num_threads"] = cpu_count(only_physical_cores=n_jobs is None)
        if self.n_classes <= 2:
            return parameters | {"objective": "binary" if self.n_classes else "regression"}
        return parameters | {"objective": "multiclass", "num_class": self.n_classes}

    def _datasets(
        self, parameters: dict[str, object], class_weight: str | None
    ) -> tuple[lightgbm.Dataset, lightgbm.Dataset | None]:
        """The training rows, and those on which it stops."""
        weights = self.train.weights
        if class_weight:
            by_class = compute_sample_weight(class_weight, self.target)
            weights = by_class if weights is None else weights * by_class
        rows = lightgbm.Dataset(self.train.X, self.target, weight=weights, params=parameters)
        if self.training.stopping is None:
            return rows, None
        X, y, weights = self.training.stopping
        return rows, lightgbm.Dataset(X, self.numbered(y), rows, weights, params=parameters)


def _leeway(booster: lightgbm.Booster, num_leaves: int) -> Leeway:
    # Reading every tree costs a twentieth of the run, so the first round must show some promise.
    first_splits = booster.feature_importance("split", iteration=1).sum()
    if first_splits >= (num_leaves - 1) * booster.num_model_per_iteration():
        return {}
    leaves = re.findall(r"^num_leaves=(\d+)", booster.model_to_string(), re.MULTILINE)
    return {"num_leaves": size_leeway(max(map(int, leaves)), num_leaves)}
