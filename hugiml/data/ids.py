"""Tell the columns that name or count rows from those that measure something."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile

import numpy as np
import pandas as pd

from hugiml.columns import stored_kind, text_columns
from hugiml.data.columns import categories, is_category

_DISTINCT = 0.9  # of an id's values; the rest may be slips or repeated rows
_PRESENT = 0.5
_MOST_RESTARTS = 10  # more are likely to be a feature, such as the number of a patient's visit
_FEWEST_COUNTED = 20
_FEWEST_FOR_SHAPE = 50
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:u{0,2}id|index|idx|key|row|no|nr|number|ref|serial))\.?$|[a-z]I[Dd]$"
)
# What pandas, readr and Arrow call a column without a header, and what R calls its row names.
_NAMELESS = re.compile(r"|Unnamed: \d+(\.\d+|_level_\d+)*|\.\.\.\d+|__index_level_\d+__")
_ROW_NAMES = re.compile(
    r"Unnamed[:._ ]+0([._]\d+)*(_[xy])?|__index_level_\d+__|row[._ ]?names", re.IGNORECASE
)
_INDEX_NAME = re.compile(r"index|idx|level_\d+|row[._ ]?(nr|no|num|number|index)", re.IGNORECASE)
# What R, Stata, SAS, Spark and others call a first column. True features have such names too.
_MADE_UP_NAME = re.compile(r"X(\.\d+)?|[XVvCF]1|Var1|Obs|_n|_c0|Column1|column0+|field_1")


def saved_indexes(names: Iterable[str], values_of: Callable[[str], pd.Series]) -> list[str]:
    """The columns that are a row index, as pandas, R and their like write it to a file.

    Columns without a name at a table's left edge are one whatever they hold. Elsewhere, and under
    a name such as "index", the values must number the rows.
    """
    names = list(names)
    leading = set(takewhile(_NAMELESS.fullmatch, names))
    if leading == set(names):
        leading = set()

    indexes: list[str] = []

    def is_index(name: str) -> bool:
        if name in leading or _ROW_NAMES.fullmatch(name):
            return True
        surely = bool(_NAMELESS.fullmatch(name) or _INDEX_NAME.fullmatch(name))
        if not surely and not _MADE_UP_NAME.fullmatch(name):
            return False
        values = values_of(name)
        if surely and stored_kind(values) == "category":
            return is_id(categories(values))
        numbers = _whole_numbers(values)
        if numbers is None:
            return False
        if surely:
            return _seldom_repeat(numbers) or _fill_a_range(numbers)
        # Each time that R saves a table, it puts another index before the last one.
        return names.index(name) == len(indexes) and _count_rows(numbers)

    for name in names:
        if is_index(name):
            indexes.append(name)
    return indexes


def is_id(column: pd.Series) -> bool:
    """Whether a column names or counts rows: by its text, its name, or the run of its numbers."""
    if is_category(column):
        codes = column.cat.codes[column.notna()].to_numpy()
        named = len(codes) >= _PRESENT * len(column) and _seldom_repeat(codes)
        return named and not is_prose(column)
    numbers = _whole_numbers(column)
    if numbers is None:
        return False
    if not _seldom_repeat(numbers):
        return _count_rows(numbers)
    if _ID_NAME.search(str(column.name)) or np.median(np.diff(np.sort(numbers))) <= 2:
        return True
    if len(numbers) < _FEWEST_COUNTED:  # so few years of a growing quantity make a line too
        return False
    return bool(abs(np.corrcoef(numbers, np.arange(len(numbers)))[0, 1]) > 0.99)


def could_be_id(column: pd.Series) -> bool:
    """Whether a column holds distinct whole numbers that fill their range, as ids with gaps do.

    A measurement thins out towards at least one end of its range.
    """
    numbers = _whole_numbers(column)
    if numbers is None or len(numbers) < _FEWEST_FOR_SHAPE or not _seldom_repeat(numbers):
        return False
    steps = np.diff(np.sort(numbers))
    gaps = np.log(steps[steps > 0])  # so that a jump between two ranges weighs little
    return not _thin_out(gaps) and not _thin_out(gaps[::-1])


def is_prose(column: pd.Series) -> bool:
    """Whether a column is free text. Without its digits, an id of several words has little left."""
    if not is_category(column):
        return False
    cells = column.dropna()
    sample = cells.iloc[:: len(cells) // 2000 + 1].astype(str)
    return bool(text_columns(sample.str.replace(r"\S*\d\S*", "", regex=True).to_frame()))


def _whole_numbers(column: pd.Series) -> np.ndarray | None:
    """The values that are present, if most are, and all of them are whole numbers."""
    if not pd.api.types.is_numeric_dtype(column):
        return None
    values = column.dropna().to_numpy()
    if values.dtype.kind == "b" or len(values) < max(2, _PRESENT * len(column)):
        return None
    return None if values.dtype.kind == "f" and (values != np.floor(values)).any() else values


def _seldom_repeat(values: np.ndarray) -> bool:
    return len(pd.unique(values)) >= max(2, _DISTINCT * len(values))


def _count_rows(numbers: np.ndarray) -> bool:
    """Whether the numbers count up from 0 or 1, once or several times, as in stacked tables."""
    if numbers.min() not in (0, 1) or not _FEWEST_COUNTED <= numbers.max() <= len(numbers):
        return False
    times = np.bincount((numbers - numbers.min()).astype(np.intp))
    return bool(times[0] <= _MOST_RESTARTS and (np.diff(times) <= 0).all())


def _fill_a_range(numbers: np.ndarray) -> bool:
    """Whether the numbers could be the counters of stacked tables, which may have lost rows."""
    distinct, times = np.unique(numbers, return_counts=True)
    if distinct[0] < 0 or len(distinct) < _FEWEST_COUNTED:
        return False
    stacked = distinct[0] <= 1 and (np.diff(times) <= 0).all()
    return bool(stacked or times.max() <= _MOST_RESTARTS)


def _thin_out(log_gaps: np.ndarray) -> bool:
    """Whether the first gaps are over twice as wide as those further in, and not by chance."""
    edge = max(10, len(log_gaps) // 20)
    outer, inner = log_gaps[:edge], log_gaps[edge : min(5 * edge, len(log_gaps) // 2)]
    error = inner.std() * np.sqrt(1 / len(outer) + 1 / len(inner))
    return bool(outer.mean() - inner.mean() > max(np.log(2), 2.5 * error))
