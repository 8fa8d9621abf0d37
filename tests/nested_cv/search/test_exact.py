import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from hugiml.metrics import Metric
from hugiml.nested_cv.search import choose
from hugiml.nested_cv.shortcuts import shortcuts_for

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


class Column(ClassifierMixin, BaseEstimator):
    """Scores rows by one column."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, self.column].copy()


class Vandal(Column):
    def fit(self, X, y):
        super().fit(X, y)
        self.signs_ = np.sign(y @ (X - X.mean(axis=0)))
        X[:], y[:] = 0, 0
        return self

    def decision_function(self, X):
        scores = super().decision_function(X) * self.signs_[self.column]
        X[:] = 0
        return scores


class Dice(Column):
    def decision_function(self, X):
        return np.random.random(len(X))


class TwoPartError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


class Unfittable(Column):
    def fit(self, X, y):
        raise TwoPartError("this", self.column)


@pytest.mark.parametrize(("seed", "n_folds"), [(0, 2), (1, 3), (2, 9)])
def test_any_estimator_gets_grid_searchs_scores_and_winner(problem, task, seed, n_folds):
    estimator = KNeighborsRegressor() if task == "regression" else KNeighborsClassifier()
    grid = [{"n_neighbors": [1, 9]}, {"p": [1], "weights": ["distance"]}]
    problem(task, seed, n_folds=n_folds).assert_equals_grid_search(estimator, grid, "general")


def test_the_last_bit_decides_between_equally_good_candidates(problem):
    table = problem("binary", rows=33)
    table.X = table.random.normal(size=(33, 100))
    means = table.scores(Column(), {"column": range(100)}).merits.mean(axis=1)
    gaps = means[None, :] - means[:, None]
    lower, higher = np.argwhere((gaps > 0) & (gaps < 1e-12))[0]
    grid = {"column": [lower, higher]}
    scores = table.assert_equals_grid_search(Column(), grid, "general")
    assert choose([scores]).candidate == 1


def test_hopeless_candidates_are_dropped_without_changing_the_winner(problem):
    table = problem("binary", rows=150, noise=0)
    table.X[:, 2] = table.y + table.random.normal(scale=0.3, size=150)
    scores = table.assert_equals_grid_search(Column(), {"column": [1, 0, 2]}, "general").merits
    assert np.isnan(scores[0, 1:]).all()


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        *(("binary", m) for m in ["log_loss", "f1", "brier_score", "average_precision"]),
        *(("multiclass", m) for m in ["log_loss", "balanced_accuracy", "mutual_info_score"]),
        *(("regression", m) for m in ["root_mean_squared_error", "max_error"]),
    ],
)
def test_any_metric_gets_grid_searchs_scores_and_winner(problem, task, metric):
    estimator = KNeighborsRegressor() if task == "regression" else KNeighborsClassifier()
    table = problem(task, seed=4, metric=metric)
    table.assert_equals_grid_search(estimator, {"n_neighbors": [1, 15, 4]}, "general")


@pytest.mark.parametrize(("best", "is_pruned"), [(None, False), (100, True)])
def test_only_a_metric_with_a_best_value_drops_candidates(problem, best, is_pruned):
    table = problem("binary", rows=150)
    table.X[:, 0], table.X[:, 1] = table.y, 1 - table.y
    percent = lambda y, scores: 100 * np.mean(y == scores)  # noqa: E731
    table.metric = Metric("percent", percent, "higher", "scores", best=best)
    scores = table.scores(Column(), {"column": [1, 0]}, whole=True)
    assert choose([scores]).merit == 100
    assert np.isnan(scores.merits).any() == is_pruned


def test_a_loss_drops_candidates_too(problem):
    table = problem("regression", rows=150, noise=0, metric="mean_squared_error")
    table.y = table.X[:, 0].astype(float)
    scores = table.assert_equals_grid_search(Ridge(), {"alpha": [1e6, 1e-3]}, "general")
    assert np.isnan(scores.merits[0, 1:]).all()


def test_a_candidate_that_starts_badly_can_still_win(problem):
    table = problem("binary", rows=150)
    table.X[:, 0] = table.y + table.random.normal(scale=1.2, size=150)
    table.X[:, 1] = table.y
    table.X[table.folds[0][1], 1] = 0
    grid = {"column": [0, 1]}
    scores = table.assert_equals_grid_search(Column(), grid, "general")
    assert scores.merits[1, 0] < scores.merits[0, 0]
    assert choose([scores]).candidate == 1


def test_a_candidate_that_raises_ranks_last_and_is_reported(problem):
    table = problem("binary")
    scores = table.assert_equals_grid_search(LinearSVC(), {"C": [-1, 0.1, 1]}, "general")
    assert len(scores.failures) == 1
    assert "'C' parameter" in scores.failures[0]


def test_where_a_fold_has_no_auc_the_first_candidate_wins(problem):
    table = problem("binary")
    train, valid = table.folds[1]
    table.folds[1] = train, valid[table.y[valid] == 0]
    table.assert_equals_grid_search(Column(), {"column": [1, 0]}, "general")


def test_if_every_candidate_raises_the_first_error_propagates(problem):
    table, grid = problem("binary"), {"column": [4, 5]}
    with pytest.raises(TwoPartError, match="this and 4"):
        table.scores(Unfittable(), grid, whole=True)
    parts = [table.scores(Unfittable(), grid, [fold]) for fold in range(3)]
    # Once Dask is imported, such an error can be pickled after all.
    with pytest.raises((RuntimeError, TwoPartError), match=r"(?s)this and 4.*in fit"):
        choose(pickle.loads(pickle.dumps(parts)))


def test_an_estimator_that_overwrites_its_input_harms_no_other_candidate(problem):
    problem("binary").assert_equals_grid_search(Vandal(), {"column": [1, 0]}, "general")


def test_draws_from_the_global_generator_do_not_depend_on_the_order(problem):
    scores = problem("binary").scores(Dice(), {"column": [0, 1]}).merits
    assert (scores[0] == scores[1]).all()


def test_steps_that_the_grid_leaves_alone_are_fitted_once_per_fold(problem, calls):
    table = problem("binary")
    steps = [("scale", StandardScaler(copy=False)), ("skip", "passthrough")]
    pipeline = Pipeline([*steps, ("last", LogisticRegression())])
    forest = ensemble.RandomForestClassifier(3, random_state=0)
    grid = [{"last__C": [0.01, 1]}, {"last": [forest], "last__max_depth": [1, 3]}]
    table.assert_equals_grid_search(pipeline, grid, "general, ranked-forest")
    fits = calls(StandardScaler, "fit")
    table.scores(pipeline, grid)
    assert len(fits) == 3


def test_a_grid_over_earlier_steps_fits_the_whole_pipeline(problem):
    pipeline = make_pipeline(PCA(), LogisticRegression())
    grid = {"pca__n_components": [1, 2], "logisticregression__C": [0.01, 1]}
    problem("binary").assert_equals_grid_search(pipeline, grid, "general")


def test_each_split_is_built_once(problem, calls):
    table = problem("binary", n_folds=4)
    built = calls(table, "split")
    table.scores(Column(), {"column": [0, 1]}, whole=True)
    assert built == [(fold, False) for fold in range(4)]


def test_a_users_subclass_gets_no_shortcut():
    class RandomForestClassifier(ensemble.RandomForestClassifier):
        pass

    assert shortcuts_for(ensemble.RandomForestClassifier())
    assert not shortcuts_for(RandomForestClassifier())


def test_no_optional_library_is_imported_for_another_estimator():
    code = (
        "import sys; from sklearn.ensemble import RandomForestRegressor as Forest;"
        "from hugiml.nested_cv.shortcuts import shortcuts_for; shortcuts_for(Forest());"
        "sys.exit(str({'xgboost', 'lightgbm', 'interpret', 'imodels', 'numba'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.strip() == "set()"
