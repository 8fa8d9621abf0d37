"""HUGIML's candidates, fitted together so that they share their bins and their mining."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from hugiml.classifier import fit_together
from hugiml.nested_cv.shortcuts.base import Shortcut


class Together(Shortcut):
    name = "shared-hugiml"
    check_tasks = ()  # it ships with the classifier, so no other version can be installed

    @classmethod
    def family(cls, candidate: Any) -> tuple | None:
        return (type(candidate),)

    def suits(self, candidate: Any) -> bool:
        return True  # the classifier itself reads the data

    def responses(self, family: Sequence[Any]) -> list[np.ndarray]:
        fitted = fit_together(list(map(clone, family)), self.split.X_train, self.split.y_train)
        return [self.metric.response(model, self.split.X_valid, self.classes) for model in fitted]
