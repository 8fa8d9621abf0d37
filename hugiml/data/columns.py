"""Bring a column into the form that a dataset stores: plain numbers, or a category of strings."""

from itertools import compress

import numpy as np
import pandas as pd
from pandas.api import types

from hugiml.columns import as_series, quantities, stored_kind
from hugiml.errors import InputError


def plain(column: pd.Series) -> pd.Series:
    """The column as numpy numbers with NaN for missing, or as a category of strings.

    Dates and durations become days. Levels are sorted, unless the column declares their order.
    """
    column = as_series(column)
    kind = stored_kind(column)
    if kind == "ordered":
        return _ordered(column)
    if is_category(column):
        return categories(column)
    if kind in ("number", "boolean") or column.isna().all():
        return _in_range(_numbers(column))
    if kind == "category":
        return categories(column)
    try:
        times = quantities.moments(column) if kind == "date" else quantities.spans(column)
    except (pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta) as error:
        raise InputError(f"column {column.name!r} holds a {kind} out of range: {error}") from None
    return pd.Series(quantities.days(times), column.index, name=column.name)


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


def _ordered(column: pd.Series) -> pd.Series:
    names = [str(level) for level in column.cat.categories]
    if len(set(names)) < len(names):
        raise InputError(f"the ordered column {column.name!r} has two levels that are spelt alike")
    return column.cat.rename_categories(names)


def _numbers(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.astype("float32") if column.dtype == "float16" else column
    if not column.hasnans and types.infer_dtype(column) == "boolean":
        return column.astype("int64")
    return pd.Series(quantities.numbers(column), column.index, name=column.name)


def _in_range(column: pd.Series) -> pd.Series:
    beyond = np.abs(column.to_numpy("float64")) > np.finfo("float32").max  # what models compute in
    if beyond.any():
        raise InputError(
            f"column {column.name!r} holds {column[beyond].iloc[0]}, which no model can use;"
            " call it missing (--bench-missing-marks), or leave the column out (--bench-drop)"
        )
    return column
