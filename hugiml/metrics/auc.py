"""ROC AUC, equal to scikit-learn's to the last bit and many times as fast on small folds.

On small tables those bits decide between candidates that are equally good.
"""

import numpy as np

from hugiml.metrics.thresholds import hits_and_calls


def auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> float:
    """`positive` and `scores` have the shape (rows,). NaN where only one class counts."""
    counted = positive if weights is None else positive[weights > 0]
    if counted.all() or not counted.any():
        return float("nan")
    if weights is not None:
        from sklearn.metrics import roc_auc_score

        return roc_auc_score(positive, scores, sample_weight=weights)
    # The trapezoids under the corners of the curve; the rank formula rounds differently.
    hits, calls = hits_and_calls(positive, scores)
    false_alarms = calls - hits
    corner = np.ones(len(hits), dtype=bool)
    corner[1:-1] = np.logical_or(np.diff(false_alarms, 2), np.diff(hits, 2))
    tpr = np.append(0, hits[corner]) / hits[-1]
    fpr = np.append(0, false_alarms[corner]) / false_alarms[-1]
    return float(np.trapezoid(tpr, fpr))
