"""A dataset's task, and its labels in a form that scikit-learn accepts."""

import numpy as np
import pandas as pd

from hugiml.columns import read_target
from hugiml.columns.target import are_whole
from hugiml.data import columns, numerals, text
from hugiml.errors import InputError


def labels_and_task(labels: pd.Series, task: str | None) -> tuple[pd.Series, str, list[str]]:
    """Labels without gaps -> `y`, its task, and notes where the task had to be inferred."""
    y = columns.plain(labels)
    count = y.nunique()
    about = f"the target {labels.name!r}"
    if count < 2:
        found = f"only one class, {str(labels.iloc[0])!r}" if count else "no values"
        raise InputError(f"{about} has {found}")
    # Here "classification" is the user's word about this table, not just an estimator's type.
    target = read_target(y, "multiclass" if task == "classification" else task)
    if target.task == "regression":
        y = columns.plain(pd.Series(target.y, y.index, name=y.name))
    elif pd.api.types.infer_dtype(labels) == "boolean":
        y = y.astype(bool)
    elif not columns.is_category(y) and are_whole(target.classes):
        y = y.astype("int64")
    else:
        y = columns.categories(y).astype(object)  # scikit-learn takes no fractions as classes
    notes = []
    if task is None:
        notes.append(
            f"The task is inferred as {target.task}: {about} has {count:,} distinct values."
        )
    if target.doubt:
        notes.append(f"That is a close call: {target.doubt}.")
    return y, target.task, notes


def check_spellings(cells: pd.Series, y: pd.Series, task: str | None) -> None:
    """Refuse classes whose cells leave in doubt which of them are the same."""
    classes = list(map(str, y.unique()))
    if task is None and len(classes) > 2 and len(folded := set(map(str.casefold, classes))) == 2:
        raise InputError(
            f"the target {y.name!r} spells {' and '.join(map(repr, sorted(folded)))} in several"
            " letter cases; spell each in one, or give --bench-task multiclass if all are classes"
        )
    if y.dtype != object:
        return
    spellings: dict[str, str] = {}
    for row in np.flatnonzero(~cells.duplicated().to_numpy()):
        cell, label = text.spelled(cells.iloc[row]), y.iloc[row]
        other = spellings.setdefault(label, cell)
        if other != cell and numerals.is_number(cell) and not label.endswith(".0"):
            raise InputError(
                f"the target {y.name!r} holds {other!r} and {cell!r}; say whether they are two"
                " classes (--bench-as-text) or one number (--bench-as-numbers)"
            )
