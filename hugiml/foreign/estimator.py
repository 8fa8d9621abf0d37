"""A scikit-learn estimator whose fitting is done by one in another environment."""

import os
from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from hugiml.errors import InputError
from hugiml.foreign.host import Foreign, ForeignError


def _delegated(method: str) -> Callable[..., np.ndarray]:
    def respond(self: "ForeignEstimator", X: object) -> np.ndarray:
        return self.fitted_.respond(method, X)

    respond.__name__ = method
    return available_if(lambda self: method in self.about["methods"])(respond)


class ForeignEstimator(BaseEstimator):
    """Its parameters are the other estimator's. It is a classifier if that one ranks classes."""

    def __init__(self, foreign: Foreign, about: dict[str, list[str]], **parameters: object) -> None:
        self.foreign, self.about, self.parameters = foreign, about, parameters

    @classmethod
    def find(cls, python: str | os.PathLike[str], target: object) -> Self:
        foreign = Foreign.find(python, target)
        try:
            about = foreign.process().ask(dict, "describe")
        except ForeignError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{target} gives no scikit-learn estimator: {cause}") from None
        threads = {"n_jobs": 1} if "n_jobs" in about["parameters"] else {}
        return cls(foreign, about, **about.pop("parameters") | threads)

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return repr(self.foreign)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return {"foreign": self.foreign, "about": self.about, **self.parameters}

    def set_params(self, **parameters: object) -> Self:
        self.parameters = self.parameters | parameters
        return self

    def fit(self, X: object, y: object) -> Self:
        self.fitted_ = self.foreign(**self.parameters)
        self.fitted_.fit(X, y)
        if (classes := self.fitted_.attribute("classes_")) is not None:
            self.classes_ = classes
        return self

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    decision_function = _delegated("decision_function")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.about["methods"] == ["predict"]:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
