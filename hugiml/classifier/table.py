"""From a user's table to one matrix of floats, a row for each column, NaN where missing."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hugiml.columns import MISSING, UNSEEN, Column, Schema, levels_of
from hugiml.errors import InputError

MAX_LEVELS = 250  # a level's code fits in a byte
OTHER_LEVEL = -1.0
MAX_MAGNITUDE = 1e100  # squares and products must not overflow


class InputColumn(NamedTuple):
    """A column as terms read it: dates and durations in microseconds, ordered levels as ranks.

    `stand_in` is read in place of a missing cell, where training saw none to learn from.
    """

    source: Column
    had_infinity: bool = False
    stand_in: float | None = None

    @property
    def name(self) -> str:
        name = self.source.name
        return name if isinstance(name, str) else f"x{name}"

    @property
    def is_categorical(self) -> bool:
        return self.source.kind in ("category", "boolean")

    @property
    def is_time(self) -> bool:
        return self.source.kind in ("date", "duration")


def schema_of(columns: Sequence[InputColumn]) -> Schema:
    return Schema(tuple(column.source for column in columns))


def learn_columns(frame: pd.DataFrame, copies: np.ndarray) -> tuple[list[InputColumn], np.ndarray]:
    """The columns of a training table, and its values. Each row stands for so many `copies`."""
    columns = [
        InputColumn(_with_common_levels(source, frame.iloc[:, position], copies))
        if source.kind in ("category", "text")
        else InputColumn(source)
        for position, source in enumerate(Schema.learn(frame).columns)
    ]
    values = _read(frame, columns, range(len(columns)))
    for position in _blank_infinities(values, range(len(columns))):
        columns[position] = columns[position]._replace(had_infinity=True)
    largest = np.fmax(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))
    if huge := [columns[position].name for position in np.flatnonzero(largest > MAX_MAGNITUDE)]:
        raise InputError(f"the columns {huge} hold numbers beyond {MAX_MAGNITUDE:g}")
    return columns, values


def read_values(
    frame: pd.DataFrame, columns: Sequence[InputColumn], used: Collection[int]
) -> np.ndarray:
    """The values of a later, aligned table. Only the rows for `used` columns are filled."""
    values = _read(frame, columns, used)
    _blank_infinities(values, used)
    for position in used:
        if (stand_in := columns[position].stand_in) is not None:
            values[position, np.isnan(values[position])] = stand_in
    return values


def _read(frame: pd.DataFrame, columns: Sequence[InputColumn], used: Collection[int]) -> np.ndarray:
    values = np.empty(frame.shape[::-1])
    plain = [isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes]
    numeric = [column.source.kind == "number" for column in columns]
    if all(plain) and all(numeric):
        matrix = frame.to_numpy()
        for position in used:
            values[position] = matrix[:, position]
        return values
    for position, (column, (_, cells)) in enumerate(zip(columns, frame.items(), strict=True)):
        if numeric[position] and plain[position]:
            values[position] = cells.to_numpy()
        # An unused column is still checked: text in it is a sign of the wrong table.
        elif position in used or numeric[position]:
            values[position] = _convert(column, cells)
    return values


def _convert(column: InputColumn, cells: pd.Series) -> np.ndarray:
    if column.is_time:
        return column.source.microseconds(cells)
    if column.source.kind != "category":
        return column.source.numbers(cells)
    codes = column.source.codes(cells)
    return np.where(codes == MISSING, np.nan, np.where(codes == UNSEEN, OTHER_LEVEL, codes))


def _blank_infinities(values: np.ndarray, used: Collection[int]) -> list[int]:
    found = [position for position in used if np.isinf(values[position]).any()]
    for position in found:
        values[position, np.isinf(values[position])] = np.nan
    return found


def _with_common_levels(source: Column, cells: pd.Series, copies: np.ndarray) -> Column:
    source = replace(source, kind="category", levels=source.levels or levels_of(cells))
    levels, codes = source.levels, source.codes(cells)
    counts = np.bincount(codes[codes >= 0], copies[codes >= 0], len(levels))
    # A level seen once teaches nothing, which also disposes of id columns.
    common = sorted(np.flatnonzero(counts > 1), key=lambda c: (-counts[c], str(levels[c])))
    return replace(source, levels=tuple(levels[code] for code in common[:MAX_LEVELS]))
