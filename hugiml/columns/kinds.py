"""Decide what a column holds."""

import datetime
import re
from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from hugiml.columns.frames import unwrapped
from hugiml.errors import InputError

Kind = Literal["number", "boolean", "date", "duration", "ordered", "category", "text"]
NUMERIC = frozenset({"number", "boolean", "date", "duration", "ordered"})  # can be numbers
LEVELLED = frozenset({"boolean", "ordered", "category"})  # have levels

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta", "time"], "duration"),
    **dict.fromkeys(["string", "bytes", "interval"], "category"),
    "boolean": "boolean",
}
_MIXTURES: dict[Kind, tuple[type, ...]] = {
    "date": (datetime.date, np.datetime64),
    "duration": (datetime.timedelta, np.timedelta64),
    "number": (Real, Decimal, np.bool_),
}
ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?P<zone>Z| ?[+-]\d\d(?::?\d\d)?)?)?"
)

_SAMPLED_VALUES = 1000
_FEWEST_TEXTS = 20
_MOST_CATEGORIES = 1000
_DISTINCT_SHARE = 0.3
_FEWEST_WORDS = 2.5


class UnusableCellError(InputError, TypeError):
    """A cell holds a list, a dictionary or the like. scikit-learn expects a `TypeError`."""


def kind_of(column: pd.Series) -> Kind:
    """The column's kind: that of its types, unless its text is ISO dates or free text."""
    kind = stored_kind(column)
    if kind != "category":
        return kind
    column = unwrapped(column)
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared and len(column.dtype.categories) < _FEWEST_TEXTS:
        return kind
    column = column.dropna()
    values = column.unique()
    if not declared and _spells_dates(values):
        return "date"
    return "text" if _is_free_text(values, len(column)) else kind


def stored_kind(column: pd.Series) -> Kind:
    """The kind that the dtype declares, or in an object column the types of the cells."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return "number"
    column = unwrapped(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "ordered" if column.dtype.ordered else "category"
    present = column.dropna() if column.dtype == object else column
    found = types.infer_dtype(present)
    if found == "complex":
        raise InputError(
            f"Complex data not supported: column {column.name!r} holds values that are neither"
            " real numbers nor text"
        )
    return _KINDS[found] if found in _KINDS else _mixed_kind(present)


def text_columns(table: pd.DataFrame) -> list[Hashable]:
    """The names of the columns that hold free text."""
    others = table.select_dtypes(exclude="number")
    return [name for name, column in others.items() if kind_of(column) == "text"]


def _mixed_kind(present: pd.Series) -> Kind:
    examples = {type(cell): cell for cell in present}.values()
    for kind, cell_types in _MIXTURES.items():
        if all(isinstance(cell, cell_types) for cell in examples):
            return kind
    for cell in examples:
        if types.is_list_like(cell):
            raise UnusableCellError(
                f"column {present.name!r} holds values that are neither numbers nor text: each"
                f" cell of the argument must be a string, a date or a number, not a"
                f" {type(cell).__name__}"
            )
    return "category"


def _spells_dates(values: np.ndarray) -> bool:
    if not len(values) or not all(isinstance(v, str) and ISO_DATE.fullmatch(v) for v in values):
        return False
    return not pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce").hasnans


def _is_free_text(values: np.ndarray, rows: int) -> bool:
    """Whether the distinct values run to several words and seldom recur. An id has one word."""
    if len(values) < max(_FEWEST_TEXTS, min(_DISTINCT_SHARE * rows, _MOST_CATEGORIES)):
        return False
    sample = values[:: len(values) // _SAMPLED_VALUES + 1]
    return bool(np.mean([len(str(value).split()) for value in sample]) >= _FEWEST_WORDS)
