from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.utils import _safe_indexing as take
from threadpoolctl import threadpool_limits

from hugiml.nested_cv.metrics import metric_for
from hugiml.nested_cv.search import Split, choose, score_grid

SCORING = {"binary": "roc_auc", "multiclass": "roc_auc_ovr", "regression": "r2"}


class Problem:
    """A random table with smooth, tied, nearly tied, rare and constant columns, and its folds."""

    def __init__(self, task, seed=0, rows=None, n_folds=3, noise=1.0):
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
        self.task, self.random = task, random

    @property
    def classes(self):
        return None if self.task == "regression" else np.unique(self.y)

    def split(self, fold):
        train, valid = self.folds[fold]
        return Split(take(self.X, train), self.y[train], take(self.X, valid), self.y[valid])

    def scores(self, estimator, grid, folds=None, all_splits=False):
        splits = [partial(self.split, fold) for fold in folds or range(len(self.folds))]
        metric = metric_for(self.task)
        return score_grid(estimator, grid, splits, metric, self.classes, all_splits=all_splits)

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
        oracle = GridSearchCV(
            estimator, grid, scoring=SCORING[self.task], cv=self.folds, refit=False
        ).fit(self.X, self.y)
        folds = range(len(self.folds))
        expected = np.column_stack([oracle.cv_results_[f"split{k}_test_score"] for k in folds])
        apart = [self.scores(estimator, grid, [fold]) for fold in folds]
        np.testing.assert_array_equal(np.hstack([part.scores for part in apart]), expected)
        together = self.scores(estimator, grid, all_splits=True)
        scored = ~np.isnan(together.scores)
        np.testing.assert_array_equal(together.scores[scored], expected[scored])
        for choice in choose(grid, apart), choose(grid, [together]):
            assert choice.parameters == oracle.best_params_
            np.testing.assert_equal(choice.inner_score, oracle.best_score_)
            assert set(choice.method.split(", ")) == set(method.split(", "))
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
