import numpy as np
import pytest
from sklearn import calibration, metrics

from hugiml.stats.curves import GRID, calibration_curve, ranking_curves


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    probabilities = rng.beta(1, 3, 500)
    return rng.uniform(size=500) < probabilities, probabilities, rng.uniform(0.1, 3, 500)


@pytest.mark.parametrize("decimals", [1, 9])
def test_ranking_curves_equal_scikit_learns(rows, decimals):
    y, scores, weights = rows[0], rows[1].round(decimals), rows[2]
    roc, precision = ranking_curves(y, scores, weights)
    false, true, _ = metrics.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose(roc, np.interp(GRID, false, true))
    theirs, recall, _ = metrics.precision_recall_curve(y, scores, sample_weight=weights)
    first_to_reach = [np.flatnonzero(recall >= level - 1e-12)[-1] for level in GRID[1:]]
    np.testing.assert_allclose(precision[1:], theirs[first_to_reach])


def test_calibration_equals_scikit_learns_and_a_weight_repeats_a_row(rows):
    y, probabilities, _ = rows
    theirs = calibration.calibration_curve(y, probabilities, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(calibration_curve(y, probabilities, np.ones(500)), theirs[::-1])
    one_bin = calibration_curve(np.array([1, 0]), np.array([0.8, 0.4]), np.array([3, 1]))
    np.testing.assert_allclose(one_bin, [[0.7], [0.75]])
