"""The target as learners see it: class numbers, or standardised values."""

from typing import Any

import numpy as np
import pandas as pd

from hugiml.errors import InputError, unknown_name

TASKS = ("binary", "multiclass", "classification", "regression")
_MOST_INFERRED_CLASSES = 20
_MOST_CLASSES = 2000


class EncodedTarget:
    def __init__(self, y: Any, task: str | None) -> None:
        if task is not None and task not in TASKS:
            raise unknown_name("task", str(task), TASKS)
        self.column = column = _column(y)
        self.labels = np.empty(0)
        if task == "regression" or (task is None and _is_continuous(column)):
            self.task, self.classes = "regression", 0
            self._measure(column)
        else:
            self._enumerate(column)
            self.task = "binary" if self.classes <= 2 else "multiclass"
        if task == "binary" and self.classes > 2:
            raise InputError(f"the task is binary, but y has {self.classes} classes")

    def _measure(self, column: pd.Series) -> None:
        values = pd.to_numeric(column.to_numpy(), errors="coerce").astype(float)
        if not (np.abs(values) < 1e150).all():  # their squares must be finite too
            raise InputError("for regression, y must hold finite numbers below 1e150")
        self.centre, self.scale = float(values.mean()), float(values.std())
        self.y = ((values - self.centre) / (self.scale or 1)).astype(np.float32)

    def _enumerate(self, column: pd.Series) -> None:
        if column.dtype.kind == "f" and (column % 1 != 0).any():
            raise InputError("y holds continuous values, not classes. Is the task regression?")
        codes, found = pd.factorize(column)
        if len(found) > _MOST_CLASSES:
            raise InputError(
                f"y has {len(found)} classes, and the limit is {_MOST_CLASSES}."
                " Is the task regression?"
            )
        try:
            self.labels, ranks = np.unique(np.asarray(found), return_inverse=True)
        except TypeError:
            raise InputError("y mixes labels of different types") from None
        self.y, self.classes = ranks[codes], len(self.labels)


def _column(y: Any) -> pd.Series:
    if y is None:
        raise InputError("KGpip requires y to be passed, but the target y is None")
    if not isinstance(y, pd.Series):
        values = np.asarray(y, dtype=object if isinstance(y, list) else None)
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise InputError(f"y must be one column, but its shape is {values.shape}")
        y = pd.Series(values.ravel())
    if missing := int(y.isna().sum()):
        raise InputError(f"y is missing (NaN) in {missing} of {len(y)} rows")
    return y.infer_objects()


def _is_continuous(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    return bool((column % 1 != 0).any()) or column.nunique() > _MOST_INFERRED_CLASSES
