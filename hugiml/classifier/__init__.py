"""HUGIML: a classifier that is a sparse weighted sum of readable terms."""

from functools import cache

import numpy as np

from hugiml.classifier import grids
from hugiml.classifier.estimator import HUGIMLClassifier, fit_together

__all__ = ["HUGIMLClassifier", "fit_together", "grids", "warm_up"]


@cache
def warm_up() -> None:
    """Compile or load every kernel, so that no later fit or prediction pays for it."""
    X, noise = np.hsplit(np.random.default_rng(0).normal(size=(200, 5)), [4])
    y = X[:, 0] + 2 * noise[:, 0] > 0  # noisy enough for every search to be tried
    for model in fit_together([HUGIMLClassifier(), HUGIMLClassifier(method="published")], X, y):
        model.predict(X)
