"""The scores that are kept for each fold beside the one that ranks the models."""

import warnings

import numpy as np

from hugiml.metrics.catalogue import metric_named
from hugiml.metrics.outputs import Classes, Outputs

SECONDARY_LOSSES = ("brier", "log_loss", "mae", "rmse")

# The metric behind each column of folds.csv.
_REGRESSION = {"r2": "r2", "rmse": "rmse", "mae": "mae"}
_CLASSIFICATION = {
    "roc_auc": "roc_auc",
    "average_precision": "average_precision",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "f1": "f1",
    "log_loss": "log_loss",
    "brier": "brier_score",
}


def secondary_scores(
    y: np.ndarray, outputs: Outputs, classes: Classes | None, weights: np.ndarray | None = None
) -> dict[str, float]:
    """Those that the model's outputs allow, and that are defined on these rows."""
    names = _REGRESSION if classes is None else _CLASSIFICATION
    if classes is not None and len(classes) > 2:
        names = names | {"f1": "f1_macro"}
        if "predict_proba" in outputs:  # only probabilities compare between one class's rows
            outputs = {m: output for m, output in outputs.items() if m != "decision_function"}
    scores = {}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # of scores that nobody asked for
        for column, name in names.items():
            metric = metric_named(name)
            output = metric.output_in(outputs, classes)
            if output is not None and _can_score(metric.needs, output):
                scores[column] = metric.score(y, output, classes, weights)
    return {column: score for column, score in scores.items() if np.isfinite(score)}


def _can_score(needs: str, output: np.ndarray) -> bool:
    """A fault in an output that the run does not rank by must not fail the case."""
    if needs == "proba":
        return bool(((output >= 0) & (output <= 1)).all())
    return output.dtype.kind != "f" or bool(np.isfinite(output).all())
