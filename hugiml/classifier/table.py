"""From a user's table to one matrix of floats, a row for each column, NaN where missing."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils.validation import check_array

MAX_LEVELS = 250  # a level's code fits in a byte
OTHER_LEVEL = -1.0
MAX_MAGNITUDE = 1e100  # squares and products must not overflow

Holds = Literal["numbers", "dates", "durations", "levels"]
_HOLDS: dict[str, Holds] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "numbers"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "dates"),
    **dict.fromkeys(["timedelta64", "timedelta"], "durations"),
}


class Column(NamedTuple):
    """What training learned about a column. Dates and durations are read as microseconds."""

    name: str
    holds: Holds = "numbers"
    levels: tuple[Any, ...] = ()
    had_infinity: bool = False
    zoned: bool = False


def as_table(X: Any) -> pd.DataFrame | np.ndarray:
    """A frame as it is, or anything else as a checked array."""
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, dtype=object)  # or the numbers beside text would become text
        return check_array(X, dtype=None, ensure_all_finite=False)
    if not X.columns.is_unique:
        repeated = X.columns[X.columns.duplicated()].unique().tolist()
        raise ValueError(f"duplicate column names: {repeated}")
    if 0 in X.shape:
        raise ValueError(f"the table is empty: {X.shape[0]} rows and {X.shape[1]} columns")
    return X


def learn_columns(
    table: pd.DataFrame | np.ndarray, weight: np.ndarray
) -> tuple[list[Column], np.ndarray]:
    """The columns of a training table, and its values."""
    if isinstance(table, pd.DataFrame):
        names = [name if isinstance(name, str) else f"x{name}" for name in table.columns]
    else:
        names = [f"x{position}" for position in range(table.shape[1])]
    columns = [
        Column(name) if plain else _learn(name, _cells(table, position), weight)
        for position, (name, plain) in enumerate(zip(names, _plain(table), strict=True))
    ]
    values = _read(table, columns, range(len(columns)))
    for position in _blank_infinities(values, range(len(columns))):
        columns[position] = columns[position]._replace(had_infinity=True)
    largest = np.fmax(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))
    if huge := [names[position] for position in np.flatnonzero(largest > MAX_MAGNITUDE)]:
        raise ValueError(f"the columns {huge} hold numbers beyond {MAX_MAGNITUDE:g}")
    return columns, values


def read_values(
    table: pd.DataFrame | np.ndarray, columns: Sequence[Column], used: Collection[int]
) -> np.ndarray:
    """The values of a later table. Only the rows for `used` columns are filled."""
    values = _read(table, columns, used)
    _blank_infinities(values, used)
    return values


def _read(
    table: pd.DataFrame | np.ndarray, columns: Sequence[Column], used: Collection[int]
) -> np.ndarray:
    values = np.empty(table.shape[::-1])
    ready = [p and c.holds == "numbers" for p, c in zip(_plain(table), columns, strict=True)]
    if all(ready):
        matrix = table.to_numpy(float) if isinstance(table, pd.DataFrame) else table
        for position in used:
            values[position] = matrix[:, position]
        return values
    for position, column in enumerate(columns):
        # An unused column is still checked: text in it is a sign of the wrong table.
        if position in used or (column.holds == "numbers" and not ready[position]):
            values[position] = _convert(column, _cells(table, position))
    return values


def _blank_infinities(values: np.ndarray, used: Collection[int]) -> list[int]:
    found = [position for position in used if np.isinf(values[position]).any()]
    for position in found:
        values[position, np.isinf(values[position])] = np.nan
    return found


def _plain(table: pd.DataFrame | np.ndarray) -> list[bool]:
    dtypes = table.dtypes if isinstance(table, pd.DataFrame) else [table.dtype] * table.shape[1]
    return [isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes]


def _cells(table: pd.DataFrame | np.ndarray, position: int) -> pd.Series:
    if isinstance(table, pd.DataFrame):
        return table[table.columns[position]]
    return pd.Series(table[:, position])


def _learn(name: str, cells: pd.Series, weight: np.ndarray) -> Column:
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}")
    holds = _HOLDS.get(infer_dtype(cells.dropna() if cells.dtype == object else cells), "levels")
    if holds == "dates":
        zoned = getattr(cells.dropna().iloc[0], "tzinfo", None) if cells.notna().any() else None
        return Column(name, holds, zoned=zoned is not None)
    if holds != "levels":
        return Column(name, holds)
    codes, found = _factorize(name, cells)
    counts = np.bincount(codes + 1, weight, len(found) + 1)[1:]
    # A level seen once teaches nothing, which also disposes of id columns.
    common = sorted(np.flatnonzero(counts > 1), key=lambda c: (-counts[c], str(found[c])))
    return Column(name, holds, tuple(dict.fromkeys(found[c] for c in common[:MAX_LEVELS])))


def _factorize(name: str, cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Codes, -1 where missing, and the levels as values that JSON can hold."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, found = cells.array.codes.astype(np.intp), cells.array.categories
    else:
        try:
            codes, found = pd.factorize(cells)
        except TypeError as error:
            raise TypeError(
                f"column {name!r}: each cell of the argument must be a string, a date or a "
                f"number ({error})"
            ) from None
    levels = [level.item() if isinstance(level, np.generic) else level for level in found.tolist()]
    return codes, [v if isinstance(v, str | int | float) else str(v) for v in levels]


def _convert(column: Column, cells: pd.Series) -> np.ndarray:
    if column.holds == "levels":
        codes, found = _factorize(column.name, cells)
        known = {level: code for code, level in enumerate(column.levels)}
        return np.array([*(known.get(level, OTHER_LEVEL) for level in found), np.nan])[codes]
    try:
        return _numbers(cells) if column.holds == "numbers" else _microseconds(column, cells)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"column {column.name!r} held {column.holds} in training, but not now: {error}"
        ) from None


def _numbers(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "mMc":
        raise TypeError(f"its type is {cells.dtype}")
    if cells.dtype.kind not in "fiub":
        cells = cells.astype(object)
    return cells.to_numpy(float, na_value=np.nan)


def _microseconds(column: Column, cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "fiub" and cells.notna().any():
        raise TypeError(f"its type is {cells.dtype}")
    if column.holds == "dates":
        times = pd.DatetimeIndex(pd.to_datetime(cells, utc=True)).tz_localize(None)
    else:
        times = pd.TimedeltaIndex(pd.to_timedelta(cells))
    return np.where(times.isna(), np.nan, times.as_unit("us").asi8)
