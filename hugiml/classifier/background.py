"""Many small effects, none of which could earn a place alone.

Where the data favour it, every original column joins the model almost free of charge, under one
strong ridge. That is all that a small or noisy table supports, and selection would discard it.
"""

from math import log

import numpy as np

RIDGES = 2.0 ** np.arange(1, 13)


def background_ridge(
    hessian: np.ndarray, target: np.ndarray, given: np.ndarray, members: np.ndarray
) -> tuple[float, float]:
    """The members' ridge with the highest marginal likelihood, and that evidence in nats.

    The loss is w·hessian·w/2 − target·w, and the `given` terms are fitted too.
    """
    cross = hessian[given][:, members]
    explained = np.linalg.solve(hessian[given][:, given], cross).T
    spread, directions = np.linalg.eigh(hessian[members][:, members] - explained @ cross)
    pull = (target[members] - explained @ target[given]) @ directions
    # A ridge far above the data's own curvature is the same as having no background.
    ridges = RIDGES[: max(1, RIDGES.searchsorted(2 * hessian[0, 0])), None]
    widened = spread.clip(0) + ridges
    evidence = (pull**2 / widened - np.log(widened / ridges)).sum(axis=1) / 2
    return ridges.item(evidence.argmax()), float(evidence.max())


def evidence_needed(penalty: float, rows: float) -> float:
    """Below 0 on the smallest tables, where a lack of evidence says little."""
    return 1.2 * penalty * log(rows) - 2.8
