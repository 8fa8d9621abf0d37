"""XGBoost without its scikit-learn wrapper, on a matrix that is binned once."""

from typing import Any, ClassVar

import xgboost

from hugiml.search.savings.base import is_scalar, one_of, whole
from hugiml.search.savings.boosters import Boosted, Booster


class XGBoost(Booster):
    name = "shared-xgboost"
    limit = "max_depth"
    least_limit = 1
    allowed: ClassVar = {
        "n_estimators": whole(1),
        "tree_method": one_of("hist", "auto"),
        "eval_metric": one_of("logloss", "mlogloss", "auc", "error", "rmse", "mae"),
        "device": one_of("cpu"),
        "booster": one_of("gbtree"),
        **dict.fromkeys(
            "base_score colsample_bylevel colsample_bynode colsample_bytree gamma grow_policy "  # noqa: SIM905
            "importance_type learning_rate max_bin max_delta_step max_depth max_leaves "
            "min_child_weight n_jobs random_state reg_alpha reg_lambda scale_pos_weight "
            "subsample verbosity".split(),
            is_scalar,
        ),
    }
    check_grid: ClassVar = {
        "n_estimators": [2, 4],
        "max_depth": [2, 20, 30],
        "subsample": [0.8],
        "random_state": [1],
        "n_jobs": [1],
    }

    def suits(self, candidate: Any) -> bool:
        # XGBClassifier refuses any other labels.
        is_numbered = self.classes is None or list(self.classes) == list(range(len(self.classes)))
        return is_numbered and super().suits(candidate)

    def boost(self, candidate: Any, sizes: list[int]) -> Boosted:
        parameters = candidate.get_xgb_params()
        if self.classes is not None and len(self.classes) > 2:
            parameters |= {"objective": "multi:softprob", "num_class": len(self.classes)}
        with xgboost.config_context(verbosity=candidate.verbosity):
            matrix = self._matrix(candidate)
            booster = xgboost.Booster(parameters, [matrix])
            for iteration in range(sizes[-1]):
                booster.update(matrix, iteration)
            outputs = {
                size: booster.inplace_predict(self.split.X_valid, iteration_range=(0, size))
                for size in sizes
            }
        return Boosted(outputs, _unbound_depth(booster, candidate))

    def _matrix(self, candidate: Any) -> xgboost.QuantileDMatrix:
        key = candidate.max_bin, candidate.n_jobs
        if key not in self.binned:
            self.binned[key] = xgboost.QuantileDMatrix(
                self.split.X_train, self.target, max_bin=candidate.max_bin, nthread=candidate.n_jobs
            )
        return self.binned[key]


def _unbound_depth(booster: xgboost.Booster, candidate: Any) -> int | None:
    # Columns are drawn for each node that might split, so there the limit shifts later draws.
    draws_per_node = (candidate.colsample_bylevel, candidate.colsample_bynode) != (None, None)
    limit = candidate.max_depth
    if draws_per_node or not whole(1)(limit):
        return None
    # A dump indents each node by its depth. The first round mostly settles it, and costs little.
    if any("\t" * limit in tree for tree in booster[:1].get_dump()):
        return None
    dump = "".join(booster.get_dump())
    return next((depth for depth in range(limit) if "\t" * (depth + 1) not in dump), None)
