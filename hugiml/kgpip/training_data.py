"""What `fit` was given, checked: the table, the target, and the rows' weights, groups and times."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hugiml.columns import NUMERIC, Column, Target, as_frame, as_series, read_target
from hugiml.errors import InputError
from hugiml.kgpip.table import EncodedRows

_FEWEST_ROWS = 5
_MOST_MERGED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class TrainingData:
    table: pd.DataFrame
    target: Target
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def checked(
        cls, X: object, y: object, task: str | None, weights: object, groups: object, time: object
    ) -> Self:
        table = as_frame(X)
        rows = len(table)
        if rows < _FEWEST_ROWS:
            raise InputError(f"X has {rows} samples, and KGpip needs at least {_FEWEST_ROWS}")
        target = read_target(y, "classification" if task == "binary" else task, rows)
        if task == "binary" and len(target.classes) > 2:
            raise InputError(  # in the words that scikit-learn's checks look for
                "Only binary classification is supported. The task is binary, but y has"
                f" {len(target.classes)} classes"
            )
        if target.doubt:
            warnings.warn(target.doubt, stacklevel=3)
        data = cls(
            table,
            target,
            None if weights is None else _weights(_per_row(weights, "sample_weight", rows)),
            None if groups is None else pd.factorize(_per_row(groups, "groups", rows))[0],
            None if time is None else _times(_per_row(time, "time", rows)),
        )
        return data._without_weightless_rows()._with_copies_merged()

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: np.ndarray) -> Self:
        weights, groups, times = (
            None if part is None else part[rows] for part in (self.weights, self.groups, self.times)
        )
        target = replace(self.target, y=self.target.y[rows])
        return type(self)(self.table.iloc[rows], target, weights, groups, times)

    def described(self, rows: EncodedRows) -> EncodedRows:
        """This table's encoded rows, with their weights, groups and times."""
        weights = None
        if self.weights is not None and np.ptp(self.weights):
            weights = np.maximum(self.weights / self.weights.mean(), 1e-9).astype(np.float32)
        return replace(rows, weights=weights, groups=self.groups, times=self.times)

    def _without_weightless_rows(self) -> Self:
        if self.weights is None or self.weights.all():
            return self
        kept = self.take(np.flatnonzero(self.weights))
        if len(self.target.classes) and not np.ptp(kept.target.y):
            raise InputError("the rows whose weight is not zero hold only one class")
        if len(kept) < _FEWEST_ROWS:
            raise InputError(
                f"{len(kept)} rows have a weight that is not zero, and KGpip needs {_FEWEST_ROWS}"
            )
        return kept

    def _with_copies_merged(self) -> Self:
        """A small table of more measurements than distinct rows, with each row once and weighted.

        Any learner knows such a row by heart, so its copy in another fold would decide the search.
        In other tables equal rows may be coincidences, which new rows will repeat.
        """
        is_plain = self.groups is None and self.times is None and len(self) <= _MOST_MERGED_ROWS
        if not is_plain or any(dtype != np.float64 for dtype in set(self.table.dtypes)):
            return self
        values = np.column_stack([self.table.to_numpy(), self.target.y])
        measurements = (values[:, :-1] % 1 > 0).any(0).sum()
        whole_rows = np.ascontiguousarray(values).view(f"V{8 * values.shape[1]}").ravel()
        _, firsts, copy_of = np.unique(whole_rows, return_index=True, return_inverse=True)
        if not _FEWEST_ROWS <= len(firsts) <= measurements:
            return self
        return replace(self.take(firsts), weights=np.bincount(copy_of, self.weights).astype(float))


def _per_row(values: object, name: str, rows: int) -> pd.Series:
    shape = values.shape if hasattr(values, "shape") else np.shape(np.asarray(values, object))
    if shape != (rows,):
        raise InputError(
            f"{name} must hold one value for each of {rows} rows, not the shape {shape}"
        )
    column = as_series(values).rename(name)
    if gaps := int(column.isna().sum()):
        raise InputError(f"{name} is missing in {gaps} of {rows} rows")
    return column


def _weights(column: pd.Series) -> np.ndarray:
    weights = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must hold finite numbers, none of them negative")
    if not weights.any():
        raise InputError("every sample_weight is zero")
    return weights


def _times(cells: pd.Series) -> np.ndarray:
    """Their ranks."""
    column = Column.learn(cells)
    if column.kind not in NUMERIC:
        raise InputError(f"time must hold dates or numbers, not such text as {cells.iloc[0]!r}")
    return np.unique(column.for_float32(cells).numbers(cells), return_inverse=True)[1]
