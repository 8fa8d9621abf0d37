"""HUGIML's candidates, fitted together so that they share their bins and their mining."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator, clone

from hugiml.classifier import fit_together
from hugiml.nested_cv.shortcuts.base import FamilyKey, Shortcut


class Together(Shortcut[BaseEstimator]):
    # It has no `check_grid`: it ships with the classifier, so no other version can be installed.
    name = "shared-hugiml"

    @classmethod
    def family(cls, candidate: BaseEstimator) -> FamilyKey | None:
        return (type(candidate),)

    def suits(self, candidate: BaseEstimator) -> bool:
        return True  # the classifier itself reads the data

    def outputs(self, family: Sequence[BaseEstimator]) -> list[np.ndarray]:
        fitted = fit_together(list(map(clone, family)), *self.train)
        return [self.output(model, self.test.X) for model in fitted]
