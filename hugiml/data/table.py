"""Split a table into features, target and the other roles, and refuse what cannot be used."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd

from hugiml.columns import Kind, as_frame, stored_kind, text_columns
from hugiml.data import columns, given_splits, ids, limits, stored, summary_rows, text
from hugiml.data.partition import Partition
from hugiml.data.positive import positive_place
from hugiml.data.reading import Reading
from hugiml.data.roles import Roles
from hugiml.data.target import check_spellings, labels_and_task
from hugiml.errors import InputError, unknown_name

_MANY_LEVELS = 20


@dataclass(frozen=True)
class RawTable:
    """A table as it was read. Its text is typed later, so that a dropped column cannot fail."""

    frame: pd.DataFrame
    typed: Callable[[pd.Series, bool], pd.Series]  # takes a column, and whether to be lenient
    notes: tuple[str, ...] = ()
    weights: np.ndarray | None = None  # of the rows, where the file gives them outside its columns


class DatasetFields(TypedDict):
    """The fields of a `Dataset` that follow from a table and its roles."""

    X: pd.DataFrame
    given_kinds: dict[str, Kind]
    y: pd.Series
    task: str
    groups: pd.Series | None
    times: pd.Series | None
    weights: pd.Series | None
    positive: str | None
    splits: tuple[Partition, ...] | None
    duplicates: str
    table_positions: np.ndarray
    keep: tuple[str, ...]
    notes: tuple[str, ...]
    reading: Reading


def dataset_fields(
    table: RawTable, roles: Roles, splits: given_splits.GivenSplits | None = None
) -> DatasetFields:
    """Everything that a `Dataset` holds but its name."""
    frame = _checked(table.frame)
    [target] = _find(frame, [str(roles.target)])
    dropped, kept = _find(frame, roles.drop), _find(frame, roles.keep)
    _find(frame, [*roles.as_text, *roles.as_numbers])
    group, time, weight, split = (
        None if name is None else _find(frame, [name])[0]
        for name in (roles.group, roles.time, roles.weight, roles.split)
    )
    for role, name in {"group": group, "time": time, "weight": weight, "split": split}.items():
        if name == target:
            raise InputError(f"the target {target!r} cannot also be the {role} column")
    if split is not None and splits is not None:
        raise InputError("give either a split column or splits, not both")

    def typed(name: str, lenient: bool) -> pd.Series:
        return stored.numbers_as_meant(table.typed(frame[name], lenient), lenient, roles)

    labels = typed(target, target in kept)
    known, left_out = _rows_to_learn_from(labels)
    y, task, notes = labels_and_task(labels[known].reset_index(drop=True), roles.task)
    notes += left_out
    if not known.all():
        frame = frame[known].reset_index(drop=True)
    if task != "regression" and text.find(target, roles.as_numbers) is None:
        check_spellings(frame[target], y, roles.task)
    if roles.positive is not None and task == "binary":
        positive_place(y, roles.positive)  # a wrong label is refused now, not after the fits
    elif roles.positive is not None:
        notes.append(f"The task is {task}, so it has no positive class.")

    def plain(name: str, lenient: bool) -> pd.Series:
        return columns.plain(typed(name, lenient))

    unused = {target, group, weight, split, *dropped}
    indexes = ids.saved_indexes(frame, lambda name: typed(name, True))
    if indexes := [name for name in indexes if name not in {*unused, *kept}]:
        unused.update(indexes)
        notes.append(
            f"Left out as a saved row index: {_listed(indexes)}. If that is a true feature, use"
            " --bench-keep."
        )
    X, given_kinds = _features(typed(name, name in kept) for name in frame if name not in unused)
    if y.dtype == object and stored_kind(labels) == "number":  # fractions as classes
        given_kinds[target] = "number"
    if X.empty:
        raise InputError(f"the table has no feature beside the target {target!r}")
    if dropped:
        notes.append(f"Columns left out on request: {_listed(dropped)}.")
    groups = None if group is None else _complete(plain(group, True), "group")
    weights = None if table.weights is None else pd.Series(table.weights[known], name="weight")
    if weight is not None:
        weights = plain(weight, False)
    elif weights is not None:
        notes.append("The weights of the file's rows are used as sample weights.")
    partitions = None
    if split is not None:
        marks = _complete(typed(split, True), "split")
        partitions, remarks = given_splits.from_column(marks)
        notes += remarks
    elif splits is not None:
        partitions = given_splits.from_argument(splits, X, y, groups, known)
    return {
        "X": X,
        "given_kinds": given_kinds,
        "y": y,
        "task": task,
        "groups": groups,
        "times": None if time is None else _times(plain(time, False)),
        "weights": None if weights is None else _weights(weights),
        "positive": roles.positive,
        "splits": partitions,
        "duplicates": roles.duplicates or "auto",
        "table_positions": np.flatnonzero(known),
        "keep": tuple(kept),
        "notes": (*table.notes, *notes, *_remarks(X)),
        "reading": roles,
    }


def _rows_to_learn_from(labels: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A mask of the rows that have a label of their own, and notes on the others."""
    known, notes = labels.notna().to_numpy(copy=True), []
    if not known.all():
        notes.append(f"Rows without a target are left out: {(~known).sum():,} of {len(known):,}.")
    if summary_rows.ends_in_sum(labels):
        known[np.flatnonzero(known)[-1]] = False
        notes.append("The last row is left out as a total: its target is the sum of all others.")
    return known, notes


def _features(typed: Iterable[pd.Series]) -> tuple[pd.DataFrame, dict[str, Kind]]:
    """The columns in their plain forms, and the kinds of those that only then became numbers."""
    features: dict[str, pd.Series] = {}
    kinds: dict[str, Kind] = {}
    for column in typed:
        name = str(column.name)
        features[name] = columns.plain(column)
        if (kind := stored_kind(column)) in ("boolean", "date", "duration"):
            kinds[name] = kind
    return pd.DataFrame(features), kinds


def check_weights(weights: pd.Series) -> None:
    """Refuse weights that are not finite numbers, are negative or are all 0."""
    about = f"the weight column {weights.name!r}"
    if not pd.api.types.is_numeric_dtype(weights):
        raise InputError(f"{about} must hold numbers, not text (see --bench-as-numbers)")
    values = _complete(weights, "weight").to_numpy(float)
    if len(wrong := values[(values < 0) | np.isinf(values)]):
        raise InputError(f"{about} holds {wrong[0]:g}; weights must be finite and not negative")
    if not values.any():
        raise InputError(f"{about} is 0 in every row")


def _weights(column: pd.Series) -> pd.Series:
    check_weights(column)
    return column.astype("float64")


def _checked(table: object) -> pd.DataFrame:
    frame = table if isinstance(table, pd.DataFrame) else as_frame(table)
    limits.check_shape(*frame.shape)
    if not len(frame):
        raise InputError("the table has no rows")
    names = pd.Index([str(name) for name in frame.columns])
    if names.has_duplicates:
        raise InputError(f"two columns are named {names[names.duplicated()][0]!r}")
    return frame.set_axis(names, axis="columns").reset_index(drop=True)


def _find(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    found = []
    for name in names:
        if (column := text.find(name, frame.columns)) is None:
            raise unknown_name("column", name, frame.columns)
        found.append(column)
    return found


def _complete(column: pd.Series, role: str) -> pd.Series:
    if column.hasnans:
        raise InputError(
            f"the {role} column {column.name!r} is missing in {column.isna().sum():,} of the rows;"
            " every row needs one (if a cell such as NA is a value, see --bench-missing-marks)"
        )
    return column


def _times(column: pd.Series) -> pd.Series:
    if columns.is_category(column):
        raise InputError(
            f"the time column {column.name!r} must hold numbers or dates, not text; give the format"
            " of its dates (--bench-date-format), or take it as numbers (--bench-as-numbers)"
        )
    return _complete(column, "time")


def _remarks(X: pd.DataFrame) -> Iterator[str]:
    """Columns that are allowed, but probably not what the user meant."""
    levels = {name: c.cat.categories for name, c in X.select_dtypes("category").items()}
    many = {name: values for name, values in levels.items() if len(values) > _MANY_LEVELS}
    prose = [str(name) for name in text_columns(X[list(many)])]
    remarks = {
        "Columns without any value": list(X.columns[np.asarray(X.count() == 0)]),
        "Text columns that look like numbers but count as categories (see --bench-as-numbers)": [
            name for name, values in many.items() if text.looks_numeric(pd.Series(values))
        ],
        "Free text, which is read as words and not as categories": prose,
        "Text columns with a category for most rows, which tell little": [
            name for name, values in many.items() if len(values) > len(X) / 2 and name not in prose
        ],
    }
    return (f"{remark}: {_listed(names)}." for remark, names in remarks.items() if names)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(repr, names[:5])) + more
