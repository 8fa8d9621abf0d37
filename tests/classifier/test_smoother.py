import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern

from hugiml.classifier.features import LENGTH_SCALE, kernel_features
from hugiml.classifier.smoother import _learn


def test_kernel_features_give_the_matern_kernel_to_their_centres():
    points = np.random.default_rng(0).normal(size=(3, 80)).astype("f4")
    features = kernel_features(points, np.arange(30))
    expected = Matern(LENGTH_SCALE, nu=1.5)(points.T, points.T[:30])
    assert features.T @ features[:, :30] == pytest.approx(expected, abs=0.01)


def test_ridges_come_near_the_noise_over_each_parts_variance():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(120, 2000)).astype("f4")
    weights = rng.choice([-1, 1], 120) * np.repeat([1, 0.2], 60)
    target = (weights @ design + rng.normal(0, 2, 2000)).astype("f4")
    assert _learn(design, target[None], [60, 60], np.ones(2)).ridges == pytest.approx(
        [4, 100], rel=0.2
    )
