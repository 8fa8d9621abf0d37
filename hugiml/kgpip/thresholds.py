"""A factor for each class's probability, chosen so that the largest product maximises macro F1."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hugiml.kgpip.table import target_matrix

_POWERS = np.linspace(0, 1, 21)
_SHIFTS = np.exp(np.linspace(-0.8, 0.8, 17))
_RARE = 5  # rows added to every class, so that the rarest are not favoured without evidence
_MOST_SHIFTED_CLASSES = 30
_LABEL_SHARE = 0.5


def class_factors(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """First one power of the classes' frequencies, then a small shift for each class.

    Both are scored against labels blended with the probabilities, and along a smoothed curve.
    A few rows that happen to lie near a threshold then cannot move it.
    """
    classes = probabilities.shape[1]
    labels = _LABEL_SHARE * target_matrix(y, classes) + (1 - _LABEL_SHARE) * probabilities
    totals, sizes = labels.sum(0), np.bincount(y, minlength=classes) + _RARE

    def best(options: np.ndarray, decisions: list[np.ndarray]) -> float:
        scores = [_macro_f1(decided, labels, totals) for decided in decisions]
        return options[gaussian_filter1d(scores, 1.5, mode="nearest").argmax()]

    rarity = (sizes.max() / sizes).astype(np.float32)
    factors = rarity ** best(_POWERS, [(probabilities * rarity**p).argmax(1) for p in _POWERS])
    for shifted in range(classes) if 2 < classes <= _MOST_SHIFTED_CLASSES else ():
        scores = probabilities * factors
        own = scores[:, shifted].copy()
        scores[:, shifted] = -1
        rival, rivals_score = scores.argmax(1), scores.max(1)
        decisions = [np.where(own * shift > rivals_score, shifted, rival) for shift in _SHIFTS]
        if (decisions[0] != decisions[-1]).sum() >= 30:
            factors[shifted] *= best(_SHIFTS, decisions)
    return factors.astype(float).round(4)


def _macro_f1(decided: np.ndarray, labels: np.ndarray, totals: np.ndarray) -> float:
    hits = np.bincount(decided, labels[np.arange(len(labels)), decided], len(totals))
    return float(np.mean(2 * hits / (np.bincount(decided, minlength=len(totals)) + totals + 1e-9)))
