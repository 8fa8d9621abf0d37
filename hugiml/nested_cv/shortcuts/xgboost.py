"""XGBoost without its scikit-learn wrapper, on a matrix that is binned once."""

import json
from typing import ClassVar

import numpy as np
import xgboost
from xgboost import QuantileDMatrix, XGBModel

from hugiml.nested_cv.label_codes import turns_classes_round
from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import is_number, one_of, passed_on, whole
from hugiml.nested_cv.shortcuts.boosters import Leeway, SharedRounds, endings, size_leeway


class SharedXGBoost(SharedRounds[XGBModel]):
    name = "shared-xgboost"
    limits = ("max_depth", "min_child_weight")
    allowed: ClassVar = {
        "n_estimators": whole(1),
        "early_stopping_rounds": whole(1),
        "max_depth": whole(0),
        "tree_method": one_of("hist", "auto"),
        "eval_metric": one_of("logloss", "mlogloss", "auc", "error", "rmse", "mae"),
        "device": one_of("cpu"),
        "booster": one_of("gbtree"),
        **passed_on(
            "base_score colsample_bylevel colsample_bynode colsample_bytree gamma grow_policy "
            "importance_type learning_rate max_bin max_delta_step max_leaves "
            "min_child_weight n_jobs random_state reg_alpha reg_lambda scale_pos_weight "
            "subsample verbosity"
        ),
    }
    check_grid: ClassVar = {
        "n_estimators": [2, 6],
        "max_depth": [20, 30],
        "min_child_weight": [1, 1.1],
        "subsample": [0.8],
        "random_state": [1],
        "n_jobs": [1],
    }
    check_stopping: ClassVar = {"early_stopping_rounds": 2, "learning_rate": 0.8}

    def suits(self, candidate: XGBModel) -> bool:
        return super().suits(candidate) and not turns_classes_round(candidate, self.training)

    def boost(self, candidate: XGBModel, sizes: list[int]) -> tuple[dict[int, np.ndarray], Leeway]:
        parameters = candidate.get_xgb_params()
        if self.n_classes > 2:
            parameters |= {"objective": "multi:softprob", "num_class": self.n_classes}
        patience, sign = (
            candidate.early_stopping_rounds,
            -1 if candidate.eval_metric == "auc" else 1,
        )
        with xgboost.config_context(verbosity=candidate.verbosity):
            key = candidate.max_bin, candidate.n_jobs
            matrices = self.binned(key, lambda: self._matrices(*key))
            booster = xgboost.Booster(parameters, matrices)

            def advance(index: int) -> float:
                private.update_xgboost(booster, matrices[0], index)
                return (
                    sign * private.evaluate_xgboost(booster, matrices[1], index) if patience else 0
                )

            outputs = {}
            for size, rounds in list(endings(advance, sizes, patience)):
                values = booster.inplace_predict(self.test.X, iteration_range=(0, rounds))
                outputs[size] = self.from_probabilities(values, candidate)
        return outputs, _leeway(booster, candidate)

    def _matrices(self, max_bin: int | None, threads: int | None) -> list[QuantileDMatrix]:
        """The training rows, and then any on which it stops."""
        matrices: list[QuantileDMatrix] = []
        for X, y, weights in filter(None, (self.train, self.training.stopping)):
            bins = matrices[0] if matrices else None
            matrices.append(
                QuantileDMatrix(
                    X, self.numbered(y), weight=weights, max_bin=max_bin, nthread=threads, ref=bins
                )
            )
        return matrices


def _leeway(booster: xgboost.Booster, candidate: XGBModel) -> Leeway:
    # Columns are drawn for each node that might split, so there a limit shifts later draws.
    draws_per_node = (candidate.colsample_bylevel, candidate.colsample_bynode) != (None, None)
    max_depth, min_weight = candidate.max_depth, candidate.min_child_weight
    if draws_per_node or not max_depth:
        return {}
    # Reading every tree costs up to a tenth of the run, so the first few must show some promise.
    depth, weight = _extremes(booster[: min(4, booster.num_boosted_rounds())])
    if depth == max_depth and not (is_number(min_weight) and weight >= 2 * min_weight):
        return {}
    depth, weight = _extremes(booster)
    leeway = {"max_depth": size_leeway(max(depth, 1), max_depth)}
    if is_number(min_weight):
        leeway["min_child_weight"] = min_weight, weight * 0.9999  # the stored weights are rounded
    return leeway


def _extremes(booster: xgboost.Booster) -> tuple[int, float]:
    """The greatest depth and the least weight of any node."""
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    deepest = 0
    for tree in trees:
        depths = [0]
        for parent in tree["parents"][1:]:
            depths.append(depths[parent] + 1)
        deepest = max(deepest, *depths)
    return deepest, min(min(tree["sum_hessian"]) for tree in trees)
