"""Apply what a user says about cells to columns that have a type already."""

import re
from collections.abc import Collection
from datetime import datetime

import numpy as np
import pandas as pd
from pandas.api import types

from hugiml.columns import as_series, stored_kind
from hugiml.data import text
from hugiml.data.reading import Reading

_DIGITS_ONLY = re.compile(r"(?:%[YymdjHMS]){2,}")
_SHORTEST_DATE = 6  # digits; many a shorter number would fit a format by chance


def typed(column: pd.Series, lenient: bool, reading: Reading) -> pd.Series:
    """A column of a DataFrame, or of a Parquet or ARFF file.

    Text is text, but for dates, which `pandas.read_csv` leaves as strings, and for the odd word
    among numbers, which `pandas.read_excel` leaves in an object column.
    """
    column = without_marks(column, reading.missing_marks)
    if _is_among(column, reading.as_text):
        return _as_objects(column).map(text.spelled, na_action="ignore")
    mixed = types.infer_dtype(column) in ("mixed", "mixed-integer")
    if (mixed or _is_among(column, reading.as_numbers)) and _holds_text(column):
        cells = _as_objects(column)
        read = text.CellTyper(cells.to_frame(), "", reading)(cells, lenient)
        return column if _holds_text(read) else read
    return text.typed_dates(column, lenient, reading)


def numbers_as_meant(column: pd.Series, lenient: bool, reading: Reading) -> pd.Series:
    """Numbers without those that mark a gap, or as dates if they spell them, as 31012024 does."""
    layout = reading.date_format or ""
    if not (reading.missing_marks or layout) or stored_kind(column) != "number":
        return column
    column = without_marks(column, reading.missing_marks)
    if not _DIGITS_ONLY.fullmatch(layout) or _is_among(column, reading.as_numbers):
        return column
    width = len(datetime(2000, 1, 1).strftime(layout))
    if width < _SHORTEST_DATE or not column.astype(float).median() >= 10 ** (width - 2):
        return column
    # As a number, the first of a month has lost its zero.
    digits = _as_objects(column).map(lambda n: text.spelled(n).zfill(width), na_action="ignore")
    moments = text.typed_dates(digits, lenient, reading)
    return moments if stored_kind(moments) == "date" else column


def without_marks(column: pd.Series, marks: Collection[str]) -> pd.Series:
    """The column with its marked cells missing. Numbers match by value: -999 marks -999.0."""
    if not marks:
        return column
    column = as_series(column)
    if stored_kind(column) == "number":
        numbers = pd.to_numeric(pd.Series(list(marks)), errors="coerce").dropna()
        marked = column.isin(numbers).to_numpy(bool)
    else:
        codes, cells = pd.factorize(column)
        marked = np.array([*(text.spelled(cell) in marks for cell in cells), False])[codes]
    return column.mask(marked) if marked.any() else column


def _is_among(column: pd.Series, names: Collection[str]) -> bool:
    return text.find(str(column.name), names) is not None


def _holds_text(column: pd.Series) -> bool:
    return stored_kind(column) in ("category", "ordered")


def _as_objects(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), np.nan)
