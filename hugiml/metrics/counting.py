"""Scores that every fold records, without scikit-learn's input checks, which cost far more.

They take no weights. `y` and `predicted` hold each row's place among the classes.
"""

import numpy as np

from hugiml.metrics.thresholds import hits_and_calls


def accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(y == predicted))


def balanced_accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    hits, sizes, _ = _counts(y, predicted)
    return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))


def macro_f1(y: np.ndarray, predicted: np.ndarray) -> float:
    """Over the classes that occur in either."""
    hits, sizes, calls = _counts(y, predicted)
    occurs = sizes + calls > 0
    return float(np.mean(2 * hits[occurs] / (sizes + calls)[occurs]))


def f1(positive: np.ndarray, called_positive: np.ndarray) -> float:
    either = int(positive.sum() + called_positive.sum())
    return 2 * int((positive & called_positive).sum()) / either if either else 0.0


def average_precision(positive: np.ndarray, scores: np.ndarray) -> float:
    """At least one row must be positive."""
    hits, calls = hits_and_calls(positive, scores)
    gains = np.diff(hits / hits[-1], prepend=0)
    # From the lowest threshold up, since scikit-learn adds them so and the last bit depends on it.
    return float(np.sum((gains * (hits / calls))[::-1].copy()))


def _counts(y: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    """For each class: its rows that were predicted rightly, its rows, and its predictions."""
    n_classes = max(y.max(), predicted.max()) + 1
    return [np.bincount(codes, minlength=n_classes) for codes in (y[y == predicted], y, predicted)]
