import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from hugiml.nested_cv import search
from hugiml.nested_cv.search.sketches import with_fewer_rounds

FITTED_ROWS = []


class Blend(ClassifierMixin, BaseEstimator):
    """The more of the second column it takes, the worse it ranks."""

    def __init__(self, noise=0, most_rows=np.inf):
        self.noise, self.most_rows = noise, most_rows

    def fit(self, X, y):
        FITTED_ROWS.append(len(y))
        if len(y) > self.most_rows:
            raise MemoryError
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0] + self.noise * X[:, 1]


@pytest.fixture
def large(problem):
    table = problem("binary", rows=12_000)
    table.X[:, 0] = table.y + table.random.normal(size=12_000)
    table.X[:, 1] = table.random.normal(size=12_000)
    return table


def test_a_model_without_rounds_is_raced_on_a_share_of_the_rows(large):
    grid = {"noise": np.random.default_rng(0).permutation(40) / 4}
    exact = search.choose([large.scores(Blend(), grid)])
    FITTED_ROWS.clear()
    raced = search.choose([search.race(large.inner_folds(Blend(), grid))])
    assert (raced.candidate, raced.merit) == (exact.candidate, exact.merit)
    assert raced.search == "race, general"
    assert sum(FITTED_ROWS) < 40 * 3 * 8000 / 5


def test_on_a_small_table_no_fit_is_made_twice(problem):
    table, grid = problem("binary"), {"noise": np.arange(40) / 10}
    FITTED_ROWS.clear()
    merits = search.race(table.inner_folds(Blend(), grid)).merits
    assert len(FITTED_ROWS) == np.isfinite(merits).sum() == 40 + 14 + 6


def test_where_all_finalists_fail_in_full_the_next_ones_get_their_turn(large):
    grid = [{"noise": [0] * 5, "most_rows": [2000]}, {"noise": [3, 2, 4]}]
    winner = search.choose([search.race(large.inner_folds(Blend(), grid))])
    assert (winner.candidate, winner.failures) == (6, ["MemoryError: "])
    with pytest.raises(MemoryError):
        search.race(large.inner_folds(Blend(most_rows=1), {"noise": range(5)}))


def test_a_slow_learner_is_not_ruled_out_by_its_first_rounds(problem):
    booster = pytest.importorskip("lightgbm").LGBMRegressor(n_jobs=1, verbose=-1, num_leaves=4)
    table = problem("regression", rows=600, noise=0.2)
    grid = [
        {"n_estimators": [16], "learning_rate": list(np.linspace(0.05, 0.1, 9))},
        {"n_estimators": [240], "learning_rate": [0.02]},
    ]
    raced, exact = search.race(table.inner_folds(booster, grid)), table.scores(booster, grid)
    assert search.choose([raced]).candidate == search.choose([exact]).candidate == 9
    finished = ~np.isnan(raced.merits)
    assert finished.sum() < finished.size / 2
    np.testing.assert_array_equal(raced.merits[finished], exact.merits[finished])


def test_a_sketch_has_fewer_rounds_longer_steps_and_less_patience():
    booster = pytest.importorskip("xgboost").XGBClassifier(
        n_estimators=800, learning_rate=0.01, early_stopping_rounds=80
    )
    sketch = with_fewer_rounds(make_pipeline(booster), 1 / 8)[-1]
    assert (sketch.n_estimators, sketch.learning_rate, sketch.early_stopping_rounds) == (
        100,
        0.08,
        10,
    )
    assert (booster.n_estimators, booster.max_bin, sketch.max_bin) == (800, None, 63)
    assert with_fewer_rounds(booster.set_params(max_bin=500), 1 / 8).max_bin == 500
    assert with_fewer_rounds(RandomForestClassifier(400), 1 / 8).n_estimators == 50
