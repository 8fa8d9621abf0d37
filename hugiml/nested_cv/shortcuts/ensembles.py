"""scikit-learn's ensembles, grown from one size to the next by their own `warm_start`."""

import warnings
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import BaseEnsemble

from hugiml.nested_cv.fitter import fit_model
from hugiml.nested_cv.shortcuts.base import Shortcut, passed_on, whole


class WarmStart(Shortcut[BaseEnsemble]):
    name = "warm-start"
    needs_seed = True
    helps_one = False
    allowed: ClassVar = {
        "n_estimators": whole(1),
        "random_state": whole(0),
        "class_weight": lambda value: isinstance(value, str | dict),
        **passed_on(
            "alpha bootstrap ccp_alpha criterion learning_rate loss max_depth max_features "
            "max_leaf_nodes max_samples min_impurity_decrease min_samples_leaf min_samples_split "
            "min_weight_fraction_leaf n_jobs subsample"
        ),
    }
    check_grid: ClassVar = {"n_estimators": [2, 4], "max_features": [0.5], "random_state": [0]}

    def suits(self, candidate: BaseEnsemble) -> bool:
        return True  # the estimator itself reads the data

    def outputs(self, family: Sequence[BaseEnsemble]) -> list[np.ndarray]:
        ensemble = clone(family[0]).set_params(warm_start=True)
        by_size = {}
        for size in sorted({member.n_estimators for member in family}):
            with warnings.catch_warnings():
                # That warning is about data that change between the fits.
                warnings.filterwarnings("ignore", "class_weight presets")
                fit_model(ensemble.set_params(n_estimators=size), self.training)
            by_size[size] = self.output(ensemble, self.test.X)
        return [by_size[member.n_estimators] for member in family]
