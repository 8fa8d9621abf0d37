"""EBMs that never boost the same thing twice.

An EBM boosts its main effects and then its pairs, bag by bag, each a pure function of its
arguments. Those are equal for the main effects whatever the number of interactions, and
throughout where two values of `max_bins` give the same bins.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, ClassVar

import joblib
import numpy as np
from sklearn.base import clone

from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import Shortcut, one_of, passed_on, whole


class Ebm(Shortcut):
    name = "shared-ebm"
    shared_over = ()  # what is shared outlasts a family, and small families are dropped sooner
    allowed: ClassVar = {
        "random_state": whole(0),
        "n_jobs": one_of(1, None),
        **passed_on(
            "cyclic_progress early_stopping_rounds early_stopping_tolerance greedy_ratio "
            "inner_bags interaction_smoothing_rounds interactions learning_rate max_bins "
            "max_delta_step max_interaction_bins max_leaves max_rounds min_hessian "
            "min_samples_leaf outer_bags reg_alpha reg_lambda smoothing_rounds "
            "validation_size"
        ),
    }
    check_grid: ClassVar = {
        "interactions": [0, 2],
        "outer_bags": [2],
        "max_rounds": [6],
        "smoothing_rounds": [2],
        "interaction_smoothing_rounds": [2],
        "n_jobs": [1],
    }

    @classmethod
    def family(cls, candidate: Any) -> tuple | None:
        # Other processes would not see what this one has already boosted.
        return super().family(candidate) if candidate.n_jobs in (1, None) else None

    def responses(self, family: Sequence[Any]) -> list[np.ndarray]:
        ebm = clone(family[0])
        private.fit_ebm(ebm, self.split.X_train, self.split.y_train, self._remembering)
        return [self.metric.response(ebm, self.split.X_valid, self.classes)] * len(family)

    def _remembering(self, boost: Callable[..., Any]) -> Callable[..., Any]:
        def boost_once(**arguments: Any) -> Any:
            key = joblib.hash(arguments, hash_name="sha1")
            if key not in self.memo:
                self.memo[key] = deepcopy(boost(**arguments))
            return deepcopy(self.memo[key])

        return boost_once
