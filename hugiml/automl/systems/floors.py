"""Two systems that search for nothing, and that any other should beat."""

from time import perf_counter
from typing import Any, Self

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

_TREES = 100
_FOREST_BYTES = 2e9
_NODE_BYTES = 64
_BUDGET_SHARE = 0.8
_CELLS_A_SECOND = 100_000  # that one tree surely manages, so that the first fits the budget


def constant(task: str, budget_seconds: float, seed: int) -> Any:
    """The commonest class, or the mean."""
    return DummyRegressor() if task == "regression" else DummyClassifier()


class DefaultForest:
    """scikit-learn's default forest, with fewer or smaller trees only if it would not fit."""

    def __init__(self, task: str, budget_seconds: float, seed: int) -> None:
        self._task, self._seconds, self._seed = task, _BUDGET_SHARE * budget_seconds, seed

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        deadline = perf_counter() + self._seconds
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        categories = make_column_selector(dtype_include="category")
        encoder = make_column_transformer((codes, categories), remainder="passthrough")
        matrix = encoder.fit_transform(X).astype("float32")
        forest, trees, batch = self._forest(X, y), 0, 1
        while batch > 0:
            started, trees = perf_counter(), trees + batch
            forest.set_params(n_estimators=trees).fit(matrix, y)
            affordable = (deadline - perf_counter()) * batch / (perf_counter() - started)
            batch = min(int(affordable), 2 * trees, _TREES - trees)
        self.pipeline_ = make_pipeline(encoder, forest)
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        return self.pipeline_.predict(X)

    def _forest(self, X: pd.DataFrame, y: pd.Series) -> Any:
        regression = self._task == "regression"
        outputs, tried = (1, X.shape[1]) if regression else (y.nunique(), X.shape[1] ** 0.5)
        rows = max(int(self._seconds * _CELLS_A_SECOND / tried), 2)
        leaves = int(_FOREST_BYTES / _TREES / (2 * (_NODE_BYTES + 8 * outputs)))
        return (RandomForestRegressor if regression else RandomForestClassifier)(
            max_samples=rows if rows < len(X) else None,
            max_leaf_nodes=leaves if leaves < min(rows, len(X)) else None,
            warm_start=True,
            random_state=self._seed,
        )
