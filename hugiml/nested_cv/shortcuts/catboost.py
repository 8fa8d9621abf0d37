"""CatBoost, trained once for every number of iterations."""

from collections.abc import Sequence
from copy import deepcopy
from typing import ClassVar

import numpy as np
from catboost import CatBoost

from hugiml.metrics import output_of
from hugiml.nested_cv.catboost_input import ThreadBoundCatBoost, filled
from hugiml.nested_cv.fitter import fit_model
from hugiml.nested_cv.shortcuts.base import FamilyKey, Shortcut, passed_on, whole

_SIZE_NAMES = ("iterations", "n_estimators")
_USUAL_SIZE = 1000
_SHORT_RUN = 200  # below this many iterations, CatBoost picks cheaper defaults


class SharedCatBoost(Shortcut[CatBoost]):
    name = "shared-catboost"
    shared_over = _SIZE_NAMES
    helps_one = False
    allowed: ClassVar = {
        **dict.fromkeys([*_SIZE_NAMES, "early_stopping_rounds"], whole(1)),
        **passed_on(
            "allow_writing_files auto_class_weights bagging_temperature bootstrap_type "
            "border_count colsample_bylevel depth grow_policy l2_leaf_reg "
            "leaf_estimation_iterations learning_rate logging_level max_bin max_ctr_complexity "
            "max_depth min_data_in_leaf one_hot_max_size random_seed random_state random_strength "
            "reg_lambda rsm scale_pos_weight silent subsample thread_count verbose"
        ),
    }
    check_grid: ClassVar = {
        "iterations": [2, 5],
        "learning_rate": [0.3],
        "depth": [2],
        "thread_count": [1],
        "verbose": [False],
        "allow_writing_files": [False],
    }
    check_stopping: ClassVar = {"early_stopping_rounds": 1, "learning_rate": 1}

    @classmethod
    def family(cls, candidate: CatBoost) -> FamilyKey | None:
        if "learning_rate" not in candidate.get_params():  # it is then derived from the iterations
            return cls.step_aside("learning_rate", None)
        key = super().family(candidate)
        return key and (*key, _size(candidate) < _SHORT_RUN)

    def suits(self, candidate: CatBoost) -> bool:
        return True  # the estimator itself reads the data

    def outputs(self, family: Sequence[CatBoost]) -> list[np.ndarray]:
        fitted = deepcopy(max(family, key=_size))
        meanings = fit_model(fitted, self.training)
        method = self.scoring.method(fitted)
        shortened = (ThreadBoundCatBoost(fitted, ntree_end=self._trees(fitted, m)) for m in family)
        return [
            output_of(model, method, filled(self.test.X), self.classes, meanings)
            for model in shortened
        ]

    def _trees(self, fitted: CatBoost, member: CatBoost) -> int:
        """How many the member's own fit would keep."""
        if self.training.stopping is None:
            return _size(member)
        [losses] = fitted.get_evals_result()["validation"].values()
        return int(np.argmin(losses[: _size(member)])) + 1


def _size(model: CatBoost) -> int:
    parameters = model.get_params()
    return next((parameters[name] for name in _SIZE_NAMES if name in parameters), _USUAL_SIZE)
