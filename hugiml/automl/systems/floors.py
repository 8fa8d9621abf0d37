"""Two systems that search for nothing, and that any other should beat."""

from time import perf_counter
from typing import Self

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.metaestimators import available_if

from hugiml.metrics import Metric, canonical_name

_ABSOLUTE_ERRORS = ("mean_absolute_error", "median_absolute_error", "d2_absolute_error_score")
_TREES = 100
_FOREST_BYTES = 2e9
_NODE_BYTES = 64
_BUDGET_SHARE = 0.8
_CELLS_A_SECOND = 100_000  # that one tree surely manages, so that the first fits the budget


def constant(
    task: str, budget_seconds: float, seed: int, metric: Metric | None = None
) -> DummyClassifier | DummyRegressor:
    """The commonest class and the classes' shares, or the mean, or the median if that is best."""
    if task != "regression":
        return DummyClassifier()
    is_absolute = metric is not None and canonical_name(metric.name) in _ABSOLUTE_ERRORS
    return DummyRegressor(strategy="median" if is_absolute else "mean")


class DefaultForest:
    """scikit-learn's default forest, with fewer or smaller trees only if it would not fit."""

    def __init__(self, task: str, budget_seconds: float, seed: int, cores: int = 1) -> None:
        self._cores = cores
        self._task, self._seconds, self._seed = task, _BUDGET_SHARE * budget_seconds, seed

    def fit(self, X: pd.DataFrame, y: pd.Series, sample_weight: np.ndarray | None = None) -> Self:
        deadline = perf_counter() + self._seconds
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        categories = make_column_selector(dtype_include="category")
        encoder = make_column_transformer((codes, categories), remainder="passthrough")
        matrix = encoder.fit_transform(X).astype("float32")
        forest, trees, batch = self._forest(X, y), 0, 1
        while batch > 0:
            started, trees = perf_counter(), trees + batch
            forest.set_params(n_estimators=trees).fit(matrix, y, sample_weight)
            affordable = (deadline - perf_counter()) * batch / (perf_counter() - started)
            batch = min(int(affordable), 2 * trees, _TREES - trees)
        self.pipeline_ = make_pipeline(encoder, forest)
        if self._task != "regression":
            self.classes_ = forest.classes_
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.pipeline_.predict(X)

    @available_if(lambda self: self._task != "regression")
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.pipeline_.predict_proba(X)

    def _forest(
        self, X: pd.DataFrame, y: pd.Series
    ) -> RandomForestClassifier | RandomForestRegressor:
        regression = self._task == "regression"
        outputs, tried = (1, X.shape[1]) if regression else (y.nunique(), X.shape[1] ** 0.5)
        rows = max(int(self._seconds * _CELLS_A_SECOND / tried), 2)
        leaves = int(_FOREST_BYTES / _TREES / (2 * (_NODE_BYTES + 8 * outputs)))
        return (RandomForestRegressor if regression else RandomForestClassifier)(
            max_samples=rows if rows < len(X) else None,
            max_leaf_nodes=leaves if leaves < min(rows, len(X)) else None,
            warm_start=True,
            n_jobs=self._cores,
            random_state=self._seed,
        )
