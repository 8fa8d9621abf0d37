"""HUGIML: a classifier and a regressor that are sparse weighted sums of readable terms."""

from functools import cache

import numpy as np

from hugiml.classifier import grids
from hugiml.classifier.base import BaseHUGIML, fit_together
from hugiml.classifier.estimator import HUGIMLClassifier, HUGIMLRegressor

__all__ = ["BaseHUGIML", "HUGIMLClassifier", "HUGIMLRegressor", "fit_together", "grids", "warm_up"]


@cache
def warm_up() -> None:
    """Compile or load every kernel, so that no later fit or prediction pays for it."""
    X, noise = np.hsplit(np.random.default_rng(0).normal(size=(200, 5)), [4])
    y = X[:, 0] + 2 * noise[:, 0] > 0  # noisy enough for every search to be tried
    for model in fit_together([HUGIMLClassifier(), HUGIMLClassifier(method="published")], X, y):
        model.predict(X)
