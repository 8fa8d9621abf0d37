"""Checks made before any fit, for faults in a table that would make its scores meaningless."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from hugiml.columns import text_columns
from hugiml.data.columns import is_category
from hugiml.data.dataset import Dataset
from hugiml.errors import InputError

_COPY_ERRORS = 0.02  # of the errors made by always guessing the commonest class
_COPY_VARIANCE = 0.01  # of a column's variance, left within the classes
_COPY_CORRELATION = 0.9995
_ID_DISTINCT = 0.99
_ID_AGREEMENT = 0.6
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|index|key|row|no))$|[a-z]I[Dd]$|^Unnamed: ")


def audit(dataset: Dataset) -> None:
    """Refuse a table in which a row id or a copy of the target gives the label away."""
    regression = dataset.task == "regression"
    y = dataset.y.to_numpy(float) if regression else pd.factorize(dataset.y)[0]
    faults = {}
    for name, column in dataset.X.items():
        if name in dataset.keep:
            continue
        # Splits by time never test on rows that lie between training rows.
        orders_splits = dataset.times is not None and column.equals(dataset.times)
        telling_id = not orders_splits and _is_id(column) and _order_tells(column, y, regression)
        if telling_id and not _is_prose(column):
            faults[name] = (
                "is a row id whose order gives the target away (if a time, use --bench-time)"
            )
        elif _copies(column, y, regression):
            faults[name] = "is a copy of the target, or gives it away as one would"
    if faults:
        names = ",".join(faults)
        found = "; ".join(f"column {name!r} {fault}" for name, fault in faults.items())
        raise InputError(
            f"{dataset.name}: {found}. Leave it out with --bench-drop {names!r}, or use"
            f" --bench-keep {names!r} if it is a true feature (drop and keep in a manifest or in"
            " Python)"
        )


def twins(datasets: Iterable[Dataset]) -> list[str]:
    """A sentence for each table that is there twice, in any order of rows and columns."""
    names = defaultdict(list)
    for dataset in datasets:
        rows = _hashes(dataset.y) * np.uint64(3)
        for _, column in dataset.X.items():
            rows += _hashes(column)
        names[dataset.task, np.sort(rows).tobytes()].append(dataset.name)
    return [
        f"{' and '.join(same)} hold the same table, so it counts {len(same)} times in the"
        " statistics."
        for same in names.values()
        if len(same) > 1
    ]


def _hashes(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        column = column.astype("float64")
    return hash_pandas_object(column, index=False).to_numpy()


def _is_id(column: pd.Series) -> bool:
    """A name of its own for each row; if a number, one that counts rows rather than measures."""
    if not is_category(column) and (column.to_numpy() % 1 > 0).any():
        return False
    if column.nunique() < _ID_DISTINCT * len(column):
        return False
    if is_category(column) or _ID_NAME.search(str(column.name)):
        return True
    numbers = column.dropna().to_numpy(float)
    consecutive = np.median(np.diff(np.sort(numbers))) <= 2
    return bool(consecutive or abs(np.corrcoef(numbers, np.arange(len(numbers)))[0, 1]) > 0.99)


def _is_prose(column: pd.Series) -> bool:
    """Sorted sentences can agree on the target too. Without its digits, an id has little left."""
    if not is_category(column):
        return False
    return bool(text_columns(column.str.replace(r"\S*\d\S*", "", regex=True).to_frame()))


def _order_tells(column: pd.Series, y: np.ndarray, regression: bool) -> bool:
    """Whether rows with neighbouring ids agree on the target far more than any two rows do."""
    y = y[column.sort_values(kind="stable").index]
    if regression:
        ranks = pd.Series(y).rank().to_numpy()
        apart, by_chance = np.mean(np.diff(ranks) ** 2), 2 * ranks.var()
    else:
        apart, by_chance = np.mean(y[1:] != y[:-1]), 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    # Chance alone gives an agreement of about 1 / sqrt(rows).
    return bool(1 - apart / by_chance > max(_ID_AGREEMENT, 3.5 / np.sqrt(len(y))))


def _copies(column: pd.Series, y: np.ndarray, regression: bool) -> bool:
    present = column.notna().to_numpy()
    if not regression and not present.all() and _levels_tell(present.astype(int), y):
        return True
    if present.mean() < 0.5:
        return False
    y = y[present]
    if is_category(column):
        return _levels_tell(column.array.codes[present], pd.factorize(y)[0])
    x = column.to_numpy(float)[present]
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return False
    return _rises_with(x, y) if regression else _codes_classes(x, pd.factorize(y)[0])


def _few_errors(errors: int, y: np.ndarray) -> bool:
    by_guessing = len(y) - np.bincount(y).max()
    return bool(by_guessing > 2 and errors <= _COPY_ERRORS * by_guessing)


def _levels_tell(levels: np.ndarray, y: np.ndarray) -> bool:
    """Whether each level has one class. A level seen once predicts nothing."""
    classes = y.max() + 1
    pairs, counts = np.unique(levels.astype(np.int64) * classes + y, return_counts=True)
    commonest = pd.Series(counts).groupby(pairs // classes).max()
    return _few_errors(len(y) - commonest[commonest > 1].sum(), y)


def _codes_classes(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether x is one number for each class, but for slips or a trace of noise.

    Separating the classes is not enough: a measurement also varies within them.
    """
    centres = pd.Series(x).groupby(y).median().to_numpy()
    order = np.argsort(centres)
    right = order[np.searchsorted((centres[order][1:] + centres[order][:-1]) / 2, x)] == y
    spread = np.mean((x - centres[y])[right] ** 2) if right.any() else np.inf
    return _few_errors(np.sum(~right), y) and bool(spread <= _COPY_VARIANCE * x[right].var())


def _rises_with(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether x is the target in other units, or on another scale such as its logarithm."""
    pair = pd.DataFrame({"x": x, "y": y})
    ranks, line = (abs(pair.corr(method).iloc[0, 1]) for method in ("spearman", "pearson"))
    # A handful of rows can be in one order by chance, and one outlier can make a line.
    in_order = ranks >= _COPY_CORRELATION and len(x) >= 30
    return bool(in_order or (line >= _COPY_CORRELATION and ranks >= 0.9))
