import numpy as np
import pytest
from scipy.stats import linregress, norm

from hugiml import HUGIMLClassifier, HUGIMLRegressor
from hugiml.classifier.intervals import interval
from hugiml.classifier.model import Evidence


@pytest.mark.parametrize("truth", [1.5, 2.5, -3, 6])
def test_estimates_that_cleared_a_hurdle_are_covered(truth):
    estimates = truth + norm.ppf((np.arange(4000) + 0.5) / 4000)
    selected = estimates[estimates**2 / 2 > 4][::3]
    low, high = np.transpose([interval(Evidence(z, 1, 4), 0.9) for z in selected])
    assert np.mean((low <= truth) & (truth <= high)) > 0.89
    if truth == 1.5:  # where the usual interval fails
        assert np.mean(np.abs(selected - truth) < norm.ppf(0.95)) < 0.6


def test_a_strong_term_gets_the_usual_interval():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 50, 2000)
    y = 3 * x + rng.normal(0, 40, 2000)
    row = HUGIMLRegressor(penalty=3).fit(x[:, None], y).weight_intervals().iloc[0]
    usual = linregress(x, y)
    assert (row.low + row.high) / 2 == pytest.approx(usual.slope, rel=0.01)
    assert row.high - row.low == pytest.approx(2 * 1.96 * usual.stderr, rel=0.05)


def test_the_published_method_has_none(mixed_table):
    with pytest.raises(ValueError, match="published"):
        HUGIMLClassifier(method="published").fit(*mixed_table(rows=100)).weight_intervals()
