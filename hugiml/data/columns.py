"""Bring any pandas column into one of two forms: plain numbers, or a category of strings."""

from itertools import compress

import numpy as np
import pandas as pd
from pandas.api import types

from hugiml.errors import InputError

_DAY = pd.Timedelta(days=1)
_NUMBERS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}


def plain(column: pd.Series) -> pd.Series:
    """The column as numpy numbers with NaN for missing, or as sorted string categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return categories(column)
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    kind = types.infer_dtype(column, skipna=True)
    if kind in _NUMBERS or column.isna().all():
        return _in_range(_numbers(column, kind))
    if kind in {"datetime64", "datetime", "date", "period"}:
        moments = column.dt.to_timestamp() if kind == "period" else column
        return _days_since_1970(moments)
    if kind in {"timedelta64", "timedelta", "time"}:
        spans = column.astype(object).map(str, na_action="ignore") if kind == "time" else column
        return pd.to_timedelta(spans.to_numpy()).to_series(column.index, column.name) / _DAY
    if kind == "complex" or (kind != "string" and not all(map(types.is_scalar, column))):
        raise InputError(f"column {column.name!r} holds values that are neither numbers nor text")
    return categories(column)


def categories(column: pd.Series) -> pd.Series:
    """The column as a category whose levels are its own values, as sorted strings."""
    levels, codes = coded(column)
    values = pd.Categorical.from_codes(codes, levels, validate=False)
    return pd.Series(values, column.index, name=column.name, copy=False)


def coded(column: pd.Series) -> tuple[list[str], np.ndarray]:
    """The values that occur, as sorted strings, and each row's place among them or -1."""
    if is_category(column) and types.is_string_dtype(known := column.array.categories):
        codes, names = column.array.codes, known.tolist()
    else:
        codes, values = pd.factorize(column)
        names = [str(value) for value in values]
    occurs = np.zeros(len(names) + 1, bool)
    occurs[codes] = True
    levels = sorted(set(compress(names, occurs)))
    place = {level: number for number, level in enumerate(levels)}
    return levels, np.array([*(place.get(name, -1) for name in names), -1])[codes]


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _numbers(column: pd.Series, kind: str) -> pd.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.astype("float32") if column.dtype == "float16" else column
    if kind in {"boolean", "integer"} and not column.hasnans and int(column.abs().max()) < 2**63:
        return column.astype("int64")
    values = column.astype(object).where(column.notna(), np.nan)
    return values.astype("float64")


def _days_since_1970(column: pd.Series) -> pd.Series:
    try:
        moments = pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None)
    except pd.errors.OutOfBoundsDatetime as error:
        raise InputError(f"column {column.name!r} holds a date out of range: {error}") from None
    # In one unit, since pandas 2 and 3 choose different ones, which round differently.
    days = (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return pd.Series(days, column.index, name=column.name)


def _in_range(column: pd.Series) -> pd.Series:
    beyond = np.abs(column.to_numpy("float64")) > np.finfo("float32").max  # what models compute in
    if beyond.any():
        raise InputError(
            f"column {column.name!r} holds {column[beyond].iloc[0]}, which no model can use;"
            " make it a missing value, or leave the column out (--bench-drop)"
        )
    return column
