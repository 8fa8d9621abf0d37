"""A tuned model as an estimator for raw tables."""

from typing import Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags
from sklearn.utils.metaestimators import available_if

from hugiml.data.dataset import Dataset
from hugiml.data.form import DatasetForm
from hugiml.estimators import in_words
from hugiml.metrics import Classes, Method


class Fitted(Protocol):
    """An estimator with what was learnt before it, for rows in the form of `Dataset.X`."""

    @property
    def estimator(self) -> object: ...
    @property
    def classes(self) -> Classes | None: ...
    def output(self, method: Method, X: pd.DataFrame) -> np.ndarray: ...


def _has(method: Method) -> available_if:
    return available_if(lambda self: self.is_classifier and hasattr(self.estimator_, method))


class RefittedModel:
    """A model tuned and fitted on all rows, which takes raw tables and answers in your labels.

    It is what `run.refit` gives. It can be pickled, and scored by scikit-learn's scorers.

    Attributes
    ----------
    estimator_
        The fitted model itself, which takes preprocessed rows.
    best_params_, best_score_
        The winner's parameters and its mean inner score, which is None without a search.
    classes_
        Your labels, in the order of `predict_proba`'s columns.

    Examples
    --------
    >>> run.refit("churn", "lightgbm").predict_proba(pd.read_csv("new_customers.csv"))
    """

    def __init__(
        self, dataset: Dataset, trained: Fitted, parameters: dict[str, object], score: float | None
    ) -> None:
        self._trained, self._form = trained, DatasetForm(dataset)
        self.estimator_, self.best_params_, self.best_score_ = trained.estimator, parameters, score
        self.feature_names_in_ = self._form.schema.feature_names
        self.n_features_in_ = len(self._form.schema.columns)
        self.is_classifier = trained.classes is not None
        if self._form.given_labels is not None:
            self.classes_ = self._form.given_labels

    def __repr__(self) -> str:
        return f"RefittedModel({in_words(self.estimator_)})"

    def fit(self, X: object, y: object = None) -> Self:
        """Does nothing, as in scikit-learn's `FrozenEstimator`."""
        return self

    def predict(self, X: object) -> np.ndarray:
        output, classes = self._output("predict", X), self._trained.classes
        return output if classes is None else self.classes_[classes.codes(output)]

    @_has("predict_proba")
    def predict_proba(self, X: object) -> np.ndarray:
        return self._output("predict_proba", X)

    @_has("decision_function")
    def decision_function(self, X: object) -> np.ndarray:
        output = self._output("decision_function", X)
        return output[:, 1] if len(self.classes_) == 2 else output

    def score(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, or R² for regression, as in scikit-learn."""
        if not self.is_classifier:
            return r2_score(y, self.predict(X), sample_weight=sample_weight)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(self.predict(X) == np.asarray(y), weights=weights))

    def __sklearn_tags__(self) -> Tags:
        target = TargetTags(required=True)
        if self.is_classifier:
            return Tags("classifier", target, classifier_tags=ClassifierTags())
        return Tags("regressor", target, regressor_tags=RegressorTags())

    def _output(self, method: Method, X: object) -> np.ndarray:
        return self._trained.output(method, self._form.features(X))
