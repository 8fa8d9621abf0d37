"""Decide what task a target sets, and read its classes or quantities.

Some messages are worded as scikit-learn's estimator checks require.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hugiml.columns import quantities
from hugiml.columns.frames import as_array, as_frame, as_series
from hugiml.columns.kinds import stored_kind
from hugiml.errors import InputError, unknown_name

TASKS = ("binary", "multiclass", "regression")
MAX_CLASSES = 1000

_FEW_CLASSES = 20
_MOST_CODES = 100
_ROWS_OF_A_CODE = 5


@dataclass(frozen=True)
class Target:
    """A target that has been read and checked."""

    task: str  # one of TASKS
    y: np.ndarray  # each row's place in `classes`, or for regression its value as float64
    classes: np.ndarray  # sorted, in the labels' own type; empty for regression
    doubt: str = ""  # what to tell the user, if the task was inferred and may well be another


def check_task(task: str | None) -> None:
    if task is not None and task not in (*TASKS, "classification"):
        raise unknown_name("task", str(task), TASKS)


def read_target(y: object, task: str | None = None, rows: int | None = None) -> Target:
    """Read the target of a table with `rows` rows. `task` is inferred unless it is given.

    >>> read_target([0.5, 1.5, 1.5]).task
    'binary'
    """
    check_task(task)
    column = _column(y)
    about = "the target y" if column.name is None else f"the target {column.name!r}"
    if rows is not None and rows != len(column):
        raise InputError(f"inconsistent numbers of samples: X has {rows} rows, y has {len(column)}")
    if gaps := int(column.isna().sum()):
        raise InputError(f"{about} has missing values (NaN) in {gaps:,} of {len(column):,} rows")
    if column.empty:
        raise InputError(f"{about} has no values")
    labels = _labels(column, about)
    if task == "regression":
        return Target(task, _quantities(labels, about), np.empty(0))
    classes, codes, counts = _classes(labels, about)
    doubt = ""
    if stored_kind(column) == "number" and len(classes) > 2:
        if task is None:
            is_quantity = not _are_classes(classes, counts)
            doubt = _doubt(classes, counts, is_quantity, about)
            if is_quantity:
                return Target("regression", _quantities(labels, about), np.empty(0), doubt)
        else:
            _check_discrete(classes, len(labels), task, about)
    _check_count(classes, len(labels), task, about)
    return Target("binary" if len(classes) == 2 else "multiclass", codes, classes, doubt)


def _are_classes(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether more than two distinct numbers name classes: a few whole ones, or class codes."""
    if not are_whole(values):
        return False
    if len(values) <= _FEW_CLASSES:
        return bool(counts.mean() >= 2)
    numbered = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    return bool(numbered) and _all_recur(counts)


def _all_recur(counts: np.ndarray) -> bool:
    """A count or a measurement thins out toward its ends, and class codes do not."""
    fewest = np.clip(counts.mean() / 4, 2, _ROWS_OF_A_CODE)
    return bool(len(counts) <= _MOST_CODES and counts.min() >= fewest)


def _doubt(values: np.ndarray, counts: np.ndarray, is_quantity: bool, about: str) -> str:
    if len(values) <= _FEW_CLASSES or not are_whole(values) or not _all_recur(counts):
        return ""
    taken, other = ("a quantity", "multiclass") if is_quantity else ("classes", "regression")
    return (
        f"{about} holds {len(values)} whole numbers that all recur, and is taken as {taken};"
        f" if that is wrong, give the task {other!r}"
    )


def are_whole(values: np.ndarray) -> bool:
    """Whether these numbers all fit an int64."""
    return bool(((values % 1 == 0) & (abs(values) < 2**63)).all())


def _check_discrete(values: np.ndarray, rows: int, task: str, about: str) -> None:
    """Refuse what is plainly a quantity. Whoever says "multiclass" is believed for longer."""
    if are_whole(values):
        most = rows if task == "multiclass" else max(_FEW_CLASSES, rows / 2)
    else:
        most = rows / 2 if task == "multiclass" else min(_FEW_CLASSES, rows / 2)
    if len(values) > most:
        raise InputError(
            f"Unknown label type: {about} looks continuous, with {len(values):,} classes in"
            f" {rows:,} rows; classes must recur. Is the task regression?"
        )


def _check_count(classes: np.ndarray, rows: int, task: str | None, about: str) -> None:
    count = len(classes)
    if count < 2:
        raise InputError(f"{about} has only one class, {classes.tolist()[0]!r}")
    if task == "binary" and count > 2:
        raise InputError(f"{about} has {count:,} classes, so the task is not binary")
    if count > MAX_CLASSES or count == rows > 2:
        raise InputError(
            f"{about} has {count:,} classes in {rows:,} rows; classes must recur, and the limit"
            f" is {MAX_CLASSES:,}"
        )


def _column(y: object) -> pd.Series:
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    if not hasattr(y, "shape") and not hasattr(y, "to_pandas"):
        y = as_array(y)
    shape = getattr(y, "shape", (0,))
    if len(shape) == 1:
        return as_series(y)
    if shape[1:] != (1,):
        raise InputError(f"y should be a 1d array, one column, but its shape is {shape}")
    from sklearn.exceptions import DataConversionWarning  # slow to import, and seldom needed

    warnings.warn(
        "A column-vector y was passed when a 1d array was expected.",
        DataConversionWarning,
        stacklevel=4,
    )
    return as_series(as_frame(y).iloc[:, 0]).rename(None)


def _labels(column: pd.Series, about: str) -> np.ndarray:
    """The labels as NumPy numbers or Booleans where they are such, and otherwise as objects."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(column.dtype.categories.dtype)
    kind = stored_kind(column)
    if kind in ("date", "duration"):
        raise InputError(f"Unknown label type: {about} holds {kind}s; give numbers or text")
    if kind != "number":
        return column.to_numpy(bool if kind == "boolean" else object)
    values = column.to_numpy() if column.dtype.kind in "iuf" else quantities.numbers(column)
    if np.isinf(values).any():
        raise InputError(f"{about} holds infinity, but must hold finite numbers")
    return values


def _classes(labels: np.ndarray, about: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted classes, each row's place among them, and each class's rows."""
    codes, found = pd.factorize(labels)
    try:
        classes, places = np.unique(found, return_inverse=True)
    except TypeError:
        raise InputError(f"Unknown label type: {about} mixes text with other values") from None
    return classes, places[codes], np.bincount(places[codes])


def _quantities(labels: np.ndarray, about: str) -> np.ndarray:
    unusable = ~np.isfinite(pd.to_numeric(labels, errors="coerce").astype(np.float64))
    if unusable.any():
        raise InputError(f"regression needs numbers, but {about} holds {labels[unusable][0]!r}")
    return labels.astype(np.float64)
