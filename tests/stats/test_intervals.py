import numpy as np
import pytest
from scipy import stats

from hugiml.stats.comparison import compare_models
from hugiml.stats.intervals import FEWEST_DATASETS, mean_intervals
from hugiml.stats.scores import DatasetScores, Scale


@pytest.mark.parametrize("n", [FEWEST_DATASETS, 30, 200])
@pytest.mark.parametrize("shape", [stats.norm(), stats.expon(), stats.t(3)])
def test_intervals_cover_the_mean(n, shape):
    low, high = mean_intervals(shape.rvs((1000, n), random_state=0)).T
    assert 0.92 < np.mean((low <= shape.mean()) & (shape.mean() <= high)) < 0.985


def test_on_many_datasets_the_interval_is_students():
    values = np.random.default_rng(0).normal(size=300)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    np.testing.assert_allclose(mean_intervals(values[None])[0], expected)


@pytest.mark.parametrize(
    "values", [[0.0082, 0.0083], np.arange(FEWEST_DATASETS - 1), [0.1] * 12, [0] * 11 + [0.1]]
)
def test_no_interval_comes_from_too_few_different_values(values):
    assert np.isnan(mean_intervals(np.array([values]))).all()


@pytest.mark.parametrize(("scale", "end"), [(Scale(False, 1.0), 1), (Scale(True, 0.0), 0)])
def test_a_models_interval_ends_at_the_best_possible_score(scale, end):
    errors = [*np.linspace(0, 0.02, 11), 0.5]
    scores = {str(e): DatasetScores({"model": [abs(scale.best - e)]}, scale=scale) for e in errors}
    assert compare_models(scores).leaderboard[0].interval[end] == scale.best
