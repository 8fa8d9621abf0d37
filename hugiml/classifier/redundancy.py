"""Exact canonicalisation, then one analysis of variance inflation factors (VIFs)."""

from typing import NamedTuple

import numpy as np

from hugiml.classifier.terms import BLOCK_ROWS

MAX_VIF = 5.0
MAX_R2 = 0.8


class Removal(NamedTuple):
    """Why a term went. Terms are known by their row of the design."""

    term: int
    reason: str
    because_of: int | None = None
    vif: float | None = None
    r2: float | None = None


def find_redundant(design: np.ndarray, weight: np.ndarray, protected: int) -> list[Removal]:
    """The terms to remove. The earlier term stays; VIF spares the first `protected`."""
    correlation = correlations(design, weight)
    r2 = correlation**2
    constant = design.min(axis=1) == design.max(axis=1)
    removed = {int(j): Removal(int(j), "constant") for j in np.flatnonzero(constant)}
    close = np.argwhere(np.tril(r2 >= MAX_R2 - 1e-9, -1)).tolist()
    for j, earlier in close:
        if j not in removed and earlier not in removed and r2[j, earlier] > 0.999:
            if np.array_equal(design[j], design[earlier]):
                removed[j] = Removal(j, "duplicate", earlier)
            elif _complementary(design[j], design[earlier]):
                removed[j] = Removal(j, "complement", earlier)
    suspects = [(j, earlier) for j, earlier in close if j >= protected and j not in removed]
    if suspects:
        left = [j for j in range(len(design)) if j not in removed]
        vif = dict(zip(left, inflation_factors(correlation[np.ix_(left, left)]), strict=True))
        for j, earlier in sorted(suspects, key=lambda pair: (pair[0], -r2[pair])):
            if j not in removed and earlier not in removed and vif[j] > MAX_VIF:
                removed[j] = Removal(j, "vif", earlier, float(vif[j]), float(r2[j, earlier]))
    return sorted(removed.values())


def correlations(design: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Weighted correlations between the rows; 0 for a constant one."""
    share = weight / weight.sum()
    products, mean = np.zeros((len(design), len(design))), np.zeros(len(design))
    for start in range(0, len(share), BLOCK_ROWS):
        root = np.sqrt(share[start : start + BLOCK_ROWS])
        # Measuring from the first row avoids cancellation, and leaves a constant exactly 0.
        block = (design[:, start : start + BLOCK_ROWS] - design[:, :1].astype(float)) * root
        products += block @ block.T
        mean += block @ root
    covariance = products - np.outer(mean, mean)
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 1e-150))
    return covariance / np.outer(deviation, deviation)


def inflation_factors(correlation: np.ndarray) -> np.ndarray:
    """The diagonal of the inverse, very large for the terms that make the matrix singular."""
    spread, directions = np.linalg.eigh(correlation)
    return directions**2 @ (1 / np.maximum(spread, 1e-12))


def _complementary(a: np.ndarray, b: np.ndarray) -> bool:
    return bool((((a == 0) & (b == 1)) | ((a == 1) & (b == 0))).all())
