"""The score of each task, equal to scikit-learn's to the last bit.

On small tables those bits decide between candidates that are equally good.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from hugiml.errors import InputError, unknown_name


class Metric(ABC):
    """Higher is better and 1 is perfect. `classes` are the whole table's sorted labels."""

    name: str

    @abstractmethod
    def response(self, fitted: Any, X: Any, classes: Any) -> np.ndarray:
        """The model's output that is scored, aligned to `classes`."""

    @abstractmethod
    def score(self, y_true: Any, response: np.ndarray, classes: Any) -> float:
        """NaN where the score is undefined."""


class BinaryAuc(Metric):
    name = "roc_auc"

    def response(self, fitted: Any, X: Any, classes: Any) -> np.ndarray:
        if len(getattr(fitted, "classes_", classes)) < 2:
            raise ValueError("the model was fitted on one class only, so it cannot rank two")
        return _class_scores(fitted, X, classes, ("decision_function", "predict_proba"))[:, 1]

    def score(self, y_true: Any, response: np.ndarray, classes: Any) -> float:
        return _auc(np.asarray(y_true) == classes[1], response)


class MacroAuc(Metric):
    """One class against the rest, averaged over the classes among the scored rows."""

    name = "roc_auc"

    def response(self, fitted: Any, X: Any, classes: Any) -> np.ndarray:
        return _class_scores(fitted, X, classes, ("predict_proba", "decision_function"))

    def score(self, y_true: Any, response: np.ndarray, classes: Any) -> float:
        _require_finite(response)
        labels = np.asarray(y_true)
        members = (labels == label for label in classes)
        aucs = [_auc(rows, response[:, k]) for k, rows in enumerate(members) if rows.any()]
        return float(np.mean(aucs))


class R2(Metric):
    name = "r2"

    def response(self, fitted: Any, X: Any, classes: Any) -> np.ndarray:
        return np.asarray(fitted.predict(X))

    def score(self, y_true: Any, response: np.ndarray, classes: Any) -> float:
        return float(r2_score(y_true, response))


_METRICS = {"binary": BinaryAuc(), "multiclass": MacroAuc(), "regression": R2()}


def metric_for(task: str) -> Metric:
    if task not in _METRICS:
        raise unknown_name("task", task, _METRICS)
    return _METRICS[task]


def _class_scores(fitted: Any, X: Any, classes: Any, methods: tuple[str, str]) -> np.ndarray:
    """A column for each of `classes`; that of a class which the model never saw is constant."""
    method = next((name for name in methods if hasattr(fitted, name)), None)
    if method is None:
        raise InputError(
            f"{type(fitted).__name__} has neither predict_proba nor decision_function, "
            "and ROC AUC needs one of them"
        )
    seen = np.asarray(getattr(fitted, "classes_", classes)).tolist()
    if method == "decision_function" and len(seen) > 2 and _scores_pairs(fitted):
        raise InputError("decision_function_shape='ovo' gives no score per class: use 'ovr'")
    values = np.asarray(getattr(fitted, method)(X), dtype=np.float64)
    values = values.reshape(len(values), -1)
    if method == "decision_function" and values.shape[1] == 1:
        values = np.hstack([-values, values])
    if values.shape[1] != len(seen):
        raise ValueError(f"{method} gave {values.shape[1]} columns for {len(seen)} classes")
    labels = np.asarray(classes).tolist()
    if not set(seen) <= set(labels):
        raise ValueError(f"the model's classes_ {seen} are not among the table's labels {labels}")
    aligned = np.zeros((len(values), len(labels)))
    aligned[:, [labels.index(label) for label in seen]] = values
    return aligned


def _scores_pairs(fitted: Any) -> bool:
    # Three classes make three pairs, so the number of columns does not give it away.
    parameters = fitted.get_params().items()
    return any(k.endswith("decision_function_shape") and v == "ovo" for k, v in parameters)


def _require_finite(response: np.ndarray) -> None:
    if not np.isfinite(response).all():
        raise ValueError("the model's scores contain NaN or infinity")


def _auc(positive: np.ndarray, response: np.ndarray) -> float:
    """The trapezoids under the corners of the ROC curve; the rank formula rounds differently."""
    _require_finite(response)
    if response.shape != positive.shape:
        raise ValueError(f"scores of shape {response.shape} for {len(positive)} rows")
    if positive.all() or not positive.any():
        return float("nan")
    order = np.argsort(response)[::-1]
    ranked = response[order]
    last_of_tie = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    hits = np.cumsum(positive[order])[last_of_tie]
    false_alarms = last_of_tie + 1 - hits
    corner = np.ones(len(hits), dtype=bool)
    corner[1:-1] = np.logical_or(np.diff(false_alarms, 2), np.diff(hits, 2))
    tpr = np.append(0, hits[corner]) / hits[-1]
    fpr = np.append(0, false_alarms[corner]) / false_alarms[-1]
    return float(np.trapezoid(tpr, fpr))
