"""What kind of task a target sets, and its labels in a form that scikit-learn accepts."""

import pandas as pd

from hugiml.data import columns, limits
from hugiml.errors import InputError, unknown_name

TASKS = ("binary", "multiclass", "regression")
_MAX_INFERRED_CLASSES = 20


def check_task(task: str | None) -> None:
    if task is not None and task not in (*TASKS, "classification"):
        raise unknown_name("task", task, TASKS)


def labels_and_task(labels: pd.Series, task: str | None) -> tuple[pd.Series, str, list[str]]:
    """Labels without gaps -> `y`, its task, and a note where the task had to be inferred."""
    check_task(task)
    y = columns.plain(labels)
    count = y.nunique()
    about = f"the target {labels.name!r}"
    if count < 2:
        found = f"only one class, {str(labels.iloc[0])!r}" if count else "no values"
        raise InputError(f"{about} has {found}")
    inferred = task is None
    if task == "regression" or (inferred and _is_quantity(y, count)):
        y, task = _quantities(y), "regression"
    elif task == "binary" and count > 2:
        raise InputError(f"{about} has {count:,} classes, so the task is not binary")
    elif count > limits.MAX_CLASSES or count == len(y) > 2:
        raise InputError(
            f"{about} has {count:,} classes in {len(y):,} rows; classes must recur, and the limit"
            f" is {limits.MAX_CLASSES:,}"
        )
    else:
        y, task = _classes(y, labels), "binary" if count == 2 else "multiclass"
    note = f"The task is inferred as {task}: {about} has {count:,} distinct values."
    return y, task, [note] if inferred else []


def _is_whole(y: pd.Series) -> bool:
    return bool(((y % 1 == 0) & (y.abs() < 2**63)).all())


def _is_quantity(y: pd.Series, count: int) -> bool:
    if count == 2 or columns.is_category(y):
        return False
    return not _is_whole(y) or count > min(_MAX_INFERRED_CLASSES, len(y) / 2)


def _quantities(y: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(y.astype(object), errors="coerce")
    if numbers.hasnans:
        word = y[numbers.isna()].iloc[0]
        raise InputError(f"regression needs numbers, but the target {y.name!r} holds {word!r}")
    return columns.plain(y.astype(object).astype("float64"))


def _classes(y: pd.Series, labels: pd.Series) -> pd.Series:
    if pd.api.types.infer_dtype(labels) == "boolean":
        return y.astype(bool)
    if not columns.is_category(y) and _is_whole(y):
        return y.astype("int64")
    return columns.categories(y).astype(object)  # scikit-learn takes no fractions as classes
