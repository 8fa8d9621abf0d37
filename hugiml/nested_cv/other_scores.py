"""The scores that are kept for each fold beside the one that ranks the models."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.metrics import (
    average_precision_score,
    mean_absolute_error,
    precision_recall_fscore_support,
    root_mean_squared_error,
)


def other_scores(
    fitted: Any, X: Any, y: Any, response: np.ndarray, classes: Any
) -> dict[str, float]:
    """Those that the model's methods allow. `response` is what the main metric scored."""
    if classes is None:
        return {
            "rmse": float(root_mean_squared_error(y, response)),
            "mae": float(mean_absolute_error(y, response)),
        }
    # As for the AUC: the second of two classes, or else each class among these rows.
    binary = response.ndim == 1
    members = y[:, None] == classes
    present = np.flatnonzero(members.any(axis=0))
    ranked = {1: response} if binary else {k: response[:, k] for k in present}
    precisions = [average_precision_score(members[:, k], values) for k, values in ranked.items()]
    scores = {"average_precision": np.mean(precisions)}
    if hasattr(fitted, "predict"):
        # A copy, because a model may write to its input.
        _, recall, f1, _ = precision_recall_fscore_support(
            y, np.ravel(fitted.predict(deepcopy(X))), labels=classes[present], zero_division=0
        )
        scores |= {"balanced_accuracy": recall.mean(), "f1": f1[1] if binary else f1.mean()}
    if hasattr(fitted, "predict_proba"):
        probability = response
        if binary and hasattr(fitted, "decision_function"):
            column = list(getattr(fitted, "classes_", classes)).index(classes[1])
            probability = np.asarray(fitted.predict_proba(X))[:, column]
        errors = probability - (members[:, 1] if binary else members)
        scores["brier"] = np.square(errors).sum() / len(y)
    return {name: float(value) for name, value in scores.items() if np.isfinite(value)}
