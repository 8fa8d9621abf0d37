"""What a ranking finds at each of its thresholds, from which AUC and average precision follow."""

import numpy as np


def hits_and_calls(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each distinct score, highest first: the positive rows that reach it, and all that do."""
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    last_of_tie = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return np.cumsum(positive[order])[last_of_tie], last_of_tie + 1
