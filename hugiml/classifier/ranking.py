"""Sorting in which rounding errors do not decide ties."""

import numpy as np


def descending(scores: np.ndarray, count: int | None = None) -> list[int]:
    """Positions from the highest score down. Of scores equal to five digits, the first leads."""
    coarse = np.rint(scores * (1e5 / np.abs(scores).max(initial=1e-9)))
    return (-coarse).argsort(kind="stable")[:count].tolist()
