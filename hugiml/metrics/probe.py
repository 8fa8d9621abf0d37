"""Tell whether a user's metric is still the same, by what it gives for made-up predictions.

A digest of its code would change with every edit of its file, and miss an environment variable.
"""

import warnings
from collections.abc import Sequence
from math import isclose, isfinite

import numpy as np

from hugiml.metrics.catalogue import known_metric
from hugiml.metrics.metric import Metric
from hugiml.metrics.outputs import Classes

_ROWS = 200
# How far the predictions stray, and the size of a regression's values.
_PROBES = ((0.2, 1.0), (0.6, 1e3), (2.0, 1e6))


def probe_scores(metric: Metric, classes: Classes | None) -> list[float | None]:
    """Empty for a built-in metric. None where the metric raises, or does not repeat itself."""
    if known_metric(metric.name) is metric:
        return []
    scores = []
    for noise, size in _PROBES:
        y, output = _made_up(metric, classes, noise, size)
        first, second = (_score(metric, y, output, classes) for _ in range(2))
        scores.append(first if first == second else None)
    return scores


def probes_differ(a: Sequence[float | None], b: Sequence[float | None]) -> bool:
    """By more than another machine's rounding."""
    return any(
        x is not None and y is not None and not isclose(x, y, rel_tol=1e-6, abs_tol=1e-12)
        for x, y in zip(a, b, strict=False)
    )


def _made_up(
    metric: Metric, classes: Classes | None, noise: float, size: float
) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.RandomState(0)  # whose numbers no version of NumPy changes
    if classes is None:
        y = size * random.lognormal(size=_ROWS)
        return y, y * random.lognormal(sigma=noise, size=_ROWS)
    codes = np.arange(max(_ROWS, 2 * len(classes))) % len(classes)
    logits = random.normal(scale=noise, size=(len(codes), len(classes)))
    logits[np.arange(len(codes)), codes] += 1
    proba = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    output = classes.labels[proba.argmax(axis=1)] if metric.needs == "labels" else proba
    return classes.labels[codes], output


def _score(
    metric: Metric, y: np.ndarray, output: np.ndarray, classes: Classes | None
) -> float | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            score = metric.score(y, output, classes)
    except Exception:  # noqa: BLE001 - it may need real rows, and its cases report any failure
        return None
    return score if isfinite(score) else None
