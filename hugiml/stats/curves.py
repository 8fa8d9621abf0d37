"""ROC, precision-recall and calibration curves, as summaries from which no row can be read."""

import numpy as np

GRID = np.linspace(0, 1, 101)

_MOST_BINS = 10
_FEWEST_IN_BIN = 20


def ranking_curves(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The true-positive rate at each false-positive rate of GRID, and the precision at each recall.

    The three arguments have the shape (rows,). Both classes must occur, and no weight is 0.
    """
    order = np.argsort(-scores, kind="stable")
    last_of_ties = np.append(np.diff(scores[order]) != 0, True)
    hits = np.cumsum((weights * positive)[order])[last_of_ties]
    false_alarms = np.cumsum((weights * ~positive)[order])[last_of_ties]
    recall, precision = hits / hits[-1], hits / (hits + false_alarms)
    roc = np.interp(GRID, np.append(0, false_alarms / false_alarms[-1]), np.append(0, recall))
    return roc, precision[np.searchsorted(recall, np.maximum(GRID - 1e-12, 1e-12))]


def calibration_curve(
    happened: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean probability and the observed share, in bins that hold equally many rows."""
    n_bins = np.clip(len(happened) // _FEWEST_IN_BIN, 1, _MOST_BINS)
    edges = np.quantile(probabilities, np.linspace(0, 1, n_bins + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, probabilities), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    predicted = np.bincount(bins, weights * probabilities) / totals
    return predicted, np.bincount(bins, weights * happened) / totals
