"""The default fold-local preprocessing: any table to a dense float32 matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hugiml.columns import MISSING, UNSEEN, Column, Schema, as_frame, kind_of
from hugiml.nested_cv.text_features import COMMON_WORDS, MOST_SCORES, TextFeatures

_BLOCK_CELLS = 1 << 20  # numbers pass through float64 in blocks, never as a whole table
_LARGEST = float(np.finfo(np.float32).max)
_FEW_LEVELS = 100  # up to here the encoding is the published protocol's
_MOST_LEVELS = 500


class ImputeAndEncode(TransformerMixin, BaseEstimator):
    """Numbers, median-imputed; categories, mode-imputed and one-hot; then features of free text.

    On an ordinary table the result is that of scikit-learn's `SimpleImputer` and `OneHotEncoder`
    in a `ColumnTransformer`, without their overhead on small tables and their copies of large ones.
    An infinite cell counts as missing. A column with no value at all is left out. No column gives
    more than about 500 features, so time and memory grow linearly with the rows.

    As with scikit-learn's `TargetEncoder`, the training rows of a table with free text must go
    through `fit_transform`, which keeps each row's label out of its own features.
    """

    def fit(self, X: object, y: ArrayLike | None = None) -> Self:
        self._learn(as_frame(X), y)
        return self

    def fit_transform(self, X: object, y: ArrayLike | None = None) -> np.ndarray:
        frame = as_frame(X)
        return self._matrix(frame, self._learn(frame, y))

    def transform(self, X: object) -> np.ndarray:
        check_is_fitted(self)
        frame = self.schema_.align(X, type(self).__name__)
        texts = [text.transform(self._texts(frame, at)) for at, text in self.texts_.items()]
        return self._matrix(frame, texts)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        encoded = [f"{names[at]}_{name}" for at, own in self._encoded_names() for name in own]
        return np.array([*(names[at] for at in self.numeric_), *encoded], dtype=object)

    def _learn(self, frame: pd.DataFrame, y: ArrayLike | None) -> list[np.ndarray]:
        """Fit, and return the training rows' features for each column of free text."""
        self.schema_ = schema = Schema.learn(frame, float32=True)
        self.n_features_in_ = frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if (names := schema.feature_names) is not None:
            self.feature_names_in_ = names
        numeric = schema.positions("number", "boolean", "date", "duration")
        medians = np.empty(len(numeric))
        for block in _blocks(len(numeric), len(frame)):
            medians[block] = _medians(self._numbers(frame, numeric[block]))
        filled = ~np.isnan(medians)
        self.numeric_, self.medians_ = numeric[filled], medians[filled]
        self.categories_ = {
            at: _OneHot.learn(schema.columns[at], frame.iloc[:, at])
            for at in schema.positions("category", "ordered")
            if not schema.columns[at].empty
        }
        self.texts_ = {at: TextFeatures() for at in schema.positions("text")}
        labels = None if y is None else np.asarray(y)
        return [t.fit_transform(self._texts(frame, at), labels) for at, t in self.texts_.items()]

    def _matrix(self, frame: pd.DataFrame, texts: list[np.ndarray]) -> np.ndarray:
        start = len(self.numeric_)
        width = start + sum(len(names) for _, names in self._encoded_names())
        matrix = np.zeros((len(frame), width), np.float32)
        for rows in _blocks(len(frame), start):
            values = self._numbers(frame.iloc[rows], self.numeric_)
            np.copyto(values, self.medians_, where=np.isnan(values))
            matrix[rows, :start] = values.clip(-_LARGEST, _LARGEST, out=values)
        for at, encoder in self.categories_.items():
            slots = encoder.slots(frame.iloc[:, at])
            known = np.flatnonzero(slots != UNSEEN)
            matrix[known, start + slots[known]] = 1
            start += len(encoder.names)
        for features in texts:
            matrix[:, start : start + features.shape[1]] = features
            start += features.shape[1]
        return matrix

    def _encoded_names(self) -> Iterator[tuple[int, Sequence[object]]]:
        """The position of each column that is not numeric, and the names of its features."""
        yield from ((at, category.names) for at, category in self.categories_.items())
        yield from ((at, text.names) for at, text in self.texts_.items())

    def _numbers(self, frame: pd.DataFrame, positions: np.ndarray) -> np.ndarray:
        values = self.schema_.numbers(frame, positions)
        values[np.isinf(values)] = np.nan
        return values

    def _texts(self, frame: pd.DataFrame, position: int) -> list[str]:
        return self.schema_.columns[position].texts(frame.iloc[:, position])


@dataclass(frozen=True)
class _OneHot:
    """The features of one category. If it is `pooled`, a last one stands for all rare levels."""

    column: Column  # with just the levels that have a feature
    mode: int
    pooled: bool

    @classmethod
    def learn(cls, column: Column, cells: pd.Series) -> Self:
        column = replace(column, levels=tuple(sorted(column.levels)))
        codes = column.codes(cells)
        counts = np.bincount(codes[codes >= 0], minlength=len(column.levels))
        kept, pooled = _kept_levels(counts)
        levels = tuple(column.levels[place] for place in kept)
        mode = int(counts[kept].argmax()) if levels else 0
        return cls(replace(column, levels=levels), mode, pooled)

    @property
    def names(self) -> tuple[object, ...]:
        return (*self.column.levels, "(rare)") if self.pooled else self.column.levels

    def slots(self, cells: pd.Series) -> np.ndarray:
        """Each row's feature, or `UNSEEN` for none."""
        codes = self.column.codes(cells)
        codes[codes == MISSING] = self.mode
        if self.pooled:
            codes[codes == UNSEEN] = len(self.column.levels)
        return codes


def default_preprocessing() -> ImputeAndEncode:
    """An unfitted transformer that suits any table."""
    return ImputeAndEncode()


def encoded_width(cells: pd.Series, classes: int) -> int:
    """About how many features a column of a dataset gives. `classes` is 0 for regression."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return 1
    if len(cells.dtype.categories) <= _FEW_LEVELS:
        return len(cells.dtype.categories)
    if kind_of(cells) == "text":
        return 1 + COMMON_WORDS + min(max(classes, 1), MOST_SCORES)
    kept, pooled = _kept_levels(cells.value_counts().to_numpy())
    return len(kept) + pooled


def _kept_levels(counts: np.ndarray) -> tuple[np.ndarray, bool]:
    """The places of the levels that get a feature, and whether the others are pooled."""
    if np.count_nonzero(counts) <= _FEW_LEVELS:
        return np.flatnonzero(counts), False
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return np.sort(commonest[counts[commonest] > 1]), True


def _blocks(length: int, breadth: int) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // max(1, breadth))
    return (slice(start, start + step) for start in range(0, length, step))


def _medians(values: np.ndarray) -> np.ndarray:
    """`nanmedian` of each column, without its Python loop and its warnings."""
    values.sort(axis=0)  # NaN goes last
    present, columns = np.count_nonzero(~np.isnan(values), axis=0), np.arange(values.shape[1])
    return (values[(present - 1) // 2, columns] + values[present // 2, columns]) / 2
