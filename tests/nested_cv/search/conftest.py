from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, StratifiedKFold
from sklearn.utils import _safe_indexing as take
from threadpoolctl import threadpool_limits

from hugiml.metrics import Classes, metric_named
from hugiml.nested_cv import search
from hugiml.nested_cv.fitter import Scoring
from hugiml.nested_cv.rows import PreparedSplit, Rows, TrainingPart

SCORING = {"binary": "roc_auc", "multiclass": "roc_auc_ovr", "regression": "r2"}


class Problem:
    """A random table with smooth, tied, nearly tied, rare and constant columns, and its folds."""

    def __init__(self, task, seed=0, rows=None, n_folds=3, noise=1.0, metric=None):
        random = np.random.default_rng(seed)
        rows = rows or random.integers(45, 150)
        kinds = [
            lambda: random.normal(size=rows),
            lambda: random.normal(size=rows).round(1),
            lambda: random.integers(0, 3, rows),
            lambda: random.random(rows) < 0.1,
            lambda: random.integers(0, 5, rows) * 4e-8,
            lambda: np.ones(rows),
        ]
        chosen = [0, 1, *random.integers(len(kinds), size=random.integers(1, 7))]
        X = np.column_stack([kinds[kind]() for kind in chosen])
        self.X = X.astype(random.choice(["float32", "float64"]))
        self.y = X[:, 0] + X[:, 1] * X[:, 2] + noise * random.normal(size=rows)
        if task != "regression":
            shares = [0.45] if task == "binary" else [0.3, 0.6]
            self.y = np.digitize(self.y, np.quantile(self.y, shares))
        splitter = KFold if task == "regression" else StratifiedKFold
        self.folds = list(splitter(n_folds, shuffle=True, random_state=seed).split(X, self.y))
        self.task, self.random, self.weights = task, random, None
        self.metric = metric_named(metric or SCORING[task])

    @property
    def scoring(self):
        classes = None if self.task == "regression" else Classes.of(np.unique(self.y))
        return Scoring(self.metric, classes)

    @property
    def scorer(self):
        name = self.metric.name
        return get_scorer(name if name in get_scorer_names() else f"neg_{name}")

    def rows(self, rows):
        weights = None if self.weights is None else self.weights[rows]
        return Rows(take(self.X, rows), self.y[rows], weights)

    def split(self, fold, stops_early=False):
        """A model that stops early does so on every fourth training row."""
        train, valid = self.folds[fold]
        training = TrainingPart(self.rows(train))
        if stops_early:
            fitted = np.setdiff1d(train, train[::4])
            training = TrainingPart(self.rows(fitted), self.rows(train[::4]))
        return PreparedSplit(training, self.rows(valid))

    def inner_folds(self, estimator, grid, folds=None):
        splits = [partial(self.split, fold) for fold in folds or range(len(self.folds))]
        candidates = search.Candidates(estimator, list(ParameterGrid(grid)), {})
        return search.InnerFolds(candidates, splits, self.scoring, seed=0)

    def scores(self, estimator, grid, folds=None, whole=False):
        return search.score_exactly(self.inner_folds(estimator, grid, folds), is_whole_search=whole)

    def by_hand(self, estimator, grid, fit):
        """(candidates, folds) of scikit-learn's scorer, after `fit(candidate, training part)`."""

        def score(parameters, split):
            fitted = fit(clone(estimator).set_params(**parameters), split.training)
            X, y, weights = split.test
            return self.scorer(fitted, X, y, sample_weight=weights)

        stops = "early_stopping_rounds" in grid
        splits = [self.split(fold, stops) for fold in range(len(self.folds))]
        return np.array([[score(p, split) for split in splits] for p in ParameterGrid(grid)])

    def random_grid(self, options, n_varied=2):
        """Two values of n_estimators and of a few more parameters; one, or none, of the rest."""
        others = [name for name in options if name != "n_estimators"]
        varied = ["n_estimators", *self.random.choice(others, n_varied, replace=False)]
        grid = {}
        for name, values in options.items():
            if count := 2 if name in varied else self.random.integers(2):
                grid[name] = [values[i] for i in self.random.permutation(len(values))[:count]]
        return grid

    def assert_equals_grid_search(self, estimator, grid, method):
        """Both ways of searching, all folds at once and one at a time. Returns the first's."""
        oracle = GridSearchCV(estimator, grid, scoring=self.scorer, cv=self.folds, refit=False)
        oracle.fit(self.X, self.y)
        folds = range(len(self.folds))
        expected = np.column_stack([oracle.cv_results_[f"split{k}_test_score"] for k in folds])
        apart = [self.scores(estimator, grid, [fold]) for fold in folds]
        np.testing.assert_array_equal(np.hstack([part.merits for part in apart]), expected)
        together = self.scores(estimator, grid, whole=True)
        scored = ~np.isnan(together.merits)
        np.testing.assert_array_equal(together.merits[scored], expected[scored])
        for winner in search.choose(apart), search.choose([together]):
            assert winner.candidate == oracle.best_index_
            np.testing.assert_equal(winner.merit, oracle.best_score_)
            assert set(winner.search.split(", ")) == set(method.split(", "))
        return together


@pytest.fixture
def problem():
    with threadpool_limits(1):
        yield Problem


@pytest.fixture(params=SCORING)
def task(request):
    return request.param


@pytest.fixture
def calls(monkeypatch):
    """Records the calls of a function, which goes on working."""

    def watch(owner, name):
        seen, function = [], getattr(owner, name)

        def watched(*args, **kwargs):
            seen.append(args)
            return function(*args, **kwargs)

        monkeypatch.setattr(owner, name, watched)
        return seen

    return watch
