"""The default fold-local preprocessing: any table to a dense float32 matrix."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

_BLOCK_CELLS = 1 << 20  # numbers pass through float64 in blocks, never as a whole table
_LARGEST = float(np.finfo(np.float32).max)


class ImputeAndEncode(TransformerMixin, BaseEstimator):
    """Numeric columns, median-imputed; then the others, mode-imputed and one-hot encoded.

    The result is that of scikit-learn's `SimpleImputer` and `OneHotEncoder` in a
    `ColumnTransformer`, without their overhead on small tables and their copies of large ones.
    An infinite cell counts as missing. A column with no value at all is left out.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        X = pd.DataFrame(validate_data(self, X, skip_check_array=True))
        numeric = np.flatnonzero([pd.api.types.is_numeric_dtype(dtype) for dtype in X.dtypes])
        medians = np.empty(len(numeric))
        for block in _blocks(len(numeric), len(X)):
            medians[block] = _medians(_numbers(X.iloc[:, numeric[block]]))
        filled = ~np.isnan(medians)
        self.numeric_, self.medians_ = numeric[filled], medians[filled]
        self.levels_: dict[int, pd.Index] = {}
        self.modes_: dict[int, int] = {}
        for position in np.setdiff1d(range(X.shape[1]), numeric):
            counts = _level_counts(X.iloc[:, position])
            if len(counts):
                self.levels_[position], self.modes_[position] = counts.index, counts.argmax()
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = pd.DataFrame(validate_data(self, X, reset=False, skip_check_array=True))
        start = len(self.numeric_)
        matrix = np.zeros((len(X), start + sum(map(len, self.levels_.values()))), np.float32)
        for rows in _blocks(len(X), start):
            values = _numbers(X.iloc[rows].iloc[:, self.numeric_])
            np.copyto(values, self.medians_, where=np.isnan(values))
            matrix[rows, :start] = values.clip(-_LARGEST, _LARGEST, out=values)
        for position, levels in self.levels_.items():
            column = pd.Categorical(X.iloc[:, position])
            # A missing cell has the code -1, which picks the mode; an unknown level gets -1.
            slots = np.append(levels.get_indexer(column.categories), self.modes_[position])
            slots = slots[column.codes]
            known = np.flatnonzero(slots >= 0)
            matrix[known, start + slots[known]] = 1
            start += len(levels)
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        encoded = [f"{names[i]}_{level}" for i, levels in self.levels_.items() for level in levels]
        return np.array([*(names[i] for i in self.numeric_), *encoded], dtype=object)


def default_preprocessing() -> ImputeAndEncode:
    """An unfitted transformer that suits any table."""
    return ImputeAndEncode()


def _blocks(length: int, breadth: int) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // max(1, breadth))
    return (slice(start, start + step) for start in range(0, length, step))


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    values = frame.to_numpy(np.float64, copy=True, na_value=np.nan)
    values[np.isinf(values)] = np.nan
    return values


def _medians(values: np.ndarray) -> np.ndarray:
    """`nanmedian` of each column, without its Python loop and its warnings."""
    values.sort(axis=0)  # NaN goes last
    present, columns = np.count_nonzero(~np.isnan(values), axis=0), np.arange(values.shape[1])
    return (values[(present - 1) // 2, columns] + values[present // 2, columns]) / 2


def _level_counts(column: pd.Series) -> pd.Series:
    """The rows of each level that occurs, sorted by value whatever order its dtype lists."""
    values = pd.Categorical(column)
    counts = np.bincount(values.codes[values.codes >= 0], minlength=len(values.categories))
    return pd.Series(counts[counts > 0], values.categories[counts > 0]).sort_index()
