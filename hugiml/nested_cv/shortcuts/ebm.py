"""EBMs that never boost the same thing twice.

An EBM boosts its main effects and then its pairs, bag by bag, each a pure function of its
arguments. Those are equal for the main effects whatever the number of interactions, and
throughout where two values of `max_bins` give the same bins.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import ClassVar

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone

from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import FamilyKey, Shortcut, one_of, passed_on, whole


class SharedEbm(Shortcut[BaseEstimator]):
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
    def family(cls, candidate: BaseEstimator) -> FamilyKey | None:
        if candidate.n_jobs not in (1, None):  # other processes would not see what this one boosted
            return cls.step_aside("n_jobs", candidate.n_jobs)
        return super().family(candidate)

    def outputs(self, family: Sequence[BaseEstimator]) -> list[np.ndarray]:
        ebm = clone(family[0])
        private.fit_ebm(ebm, self.train, self._remembering)
        return [self.output(ebm, self.test.X)] * len(family)

    def _remembering(self, boost: private.BoostBag) -> private.BoostBag:
        def boost_once(**arguments: object) -> object:
            key = joblib.hash(arguments, hash_name="sha1")
            return deepcopy(self.remembered(key, lambda: deepcopy(boost(**arguments))))

        return boost_once
