"""Find the table among the rows of a text file or a sheet, without titles, totals and the like."""

import numpy as np
import pandas as pd

from hugiml.data import limits, numerals, summary_rows, text
from hugiml.data.reading import Reading
from hugiml.errors import InputError, unknown_name

_HEAD = 50  # rows
_HEAD_CELLS = 2000
_MOST_HEADER_ROWS = 4
_FEW_ROWS = 20  # among which a row can be unlike the others by chance


def head_rows(width: int) -> int:
    """In how many rows to look for the header. Wide rows are slow to search, and show more."""
    return min(_HEAD, max(_HEAD // 3, _HEAD_CELLS // width))


def could_head(cells: list[str], target: str | None) -> bool:
    """Whether a row names the target beside something else, as a title would not."""
    return target is not None and _count(cells) > 1 and text.find(target, cells) is not None


def start(head: list[list[str]], target: str | None, reading: Reading) -> tuple[int, list[str]]:
    """The table's first row among the first filled ones, and its names if it is a header."""
    if not head:
        raise InputError("the file is empty")
    limits.check_shape(0, max(map(len, head)))
    first = next((i for i, row in enumerate(head) if _count(row) > 1), 0)
    if reading.header_rows == "0" or (not reading.header_rows and _is_data(head[first:], target)):
        return first, []
    header = _header_row(head, target)
    names = [name for name in head[header] if name]
    if target is not None and text.find(target, names) is None:
        hint = " (without a header, columns are numbered from 0: see --bench-header-rows)"
        numbered = target.isdecimal() or any(map(numerals.is_number, names))
        raise InputError(f"{unknown_name('column', target, names)}{hint if numbered else ''}")
    return header, head[header]


def table(
    cells: pd.DataFrame, names: list[str], line: int, reading: Reading
) -> tuple[pd.DataFrame, list[str]]:
    """The rows under the header `names` as a table, and notes. It starts on `line` of its file."""
    notes = [] if names else ["The file has no header, so its columns are numbered from 0."]
    if line > 1:
        notes.append(f"The table starts on line {line}; the lines above it are left out.")
    frame = _named(_without(cells, _empty_rows(cells)), names)
    if names and len(repeats := _repeated_headers(frame)):
        frame = _without(frame, repeats)
        notes.append(f"Rows that repeat the header are left out: {len(repeats):,}.")
    extra = max(int(reading.header_rows or 0) - 1, 0)
    while names and not reading.header_rows and _is_heading(frame.iloc[extra:]):
        extra += 1
    if extra:
        frame = frame.iloc[extra:]
        notes.append(f"Rows under the header that describe the columns are left out: {extra}.")
    if foot := summary_rows.headed_rows(frame):
        frame = frame.iloc[:-foot]
        notes.append(f"Rows at the end that are headed as a total or average are left out: {foot}.")
    return frame.reset_index(drop=True), notes


def _count(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_data(rows: list[list[str]], target: str | None) -> bool:
    """Whether the first row is no header. Only a column's number can ask for such a table."""
    first, *below = rows
    if target is None or not target.isdecimal() or int(target) >= len(first):
        return False
    names = [cell for cell in first if cell]
    if any(names == [str(base + j) for j in range(len(names))] for base in (0, 1)):
        return False
    columns = list(zip(first, zip(*below, strict=False), strict=False))
    if target in first and any(_is_word_above_values(cell, under) for cell, under in columns):
        return False
    return any(map(numerals.is_number, first)) or any(c and c in under for c, under in columns)


def _is_word_above_values(cell: str, under: tuple[str, ...] | list[str]) -> bool:
    filled = [other for other in under if not text.is_gap(other)]
    is_word = not text.is_gap(cell) and not text.is_value(cell)
    return is_word and bool(filled) and all(map(text.is_value, filled))


def _header_row(rows: list[list[str]], target: str | None) -> int:
    """The first row as wide as the table, unless it groups the columns or describes the file."""
    # The first column is not counted, because a written index has no name.
    widest = max(_count(row[1:]) for row in rows)
    wide = (
        (i, row)
        for i, row in enumerate(rows)
        if _count(row[1:]) == widest or (2 * _count(row) > widest + 1 and could_head(row, target))
    )
    first, row = next(wide)
    if _are_names(row, target):
        return first
    for i, row in wide:
        if _are_names(row, target) and not any(map(numerals.is_number, row)):
            # A class that is spelled like the target would recur.
            others = rows[first + 1 : i - 1] + rows[i + 1 :]
            return first if any(could_head(other, target) for other in others) else i
    return first


def _are_names(row: list[str], target: str | None) -> bool:
    return could_head(row, target) and len(set(row) - {""}) == _count(row)


def _texts(cells: pd.Series) -> list[str]:
    return [text.spelled(cell) for cell in cells.tolist()]


def _folded(column: pd.Series) -> pd.Series:
    cells = pd.Series(_texts(column), dtype=object) if column.dtype == object else column
    return cells.str.strip(" \t\xa0\ufeff").str.lower()


def _is_blank(column: pd.Series) -> np.ndarray:
    return (_folded(column) == "").to_numpy(bool, na_value=True)


def _without(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return frame.iloc[np.delete(np.arange(len(frame)), rows)] if len(rows) else frame


def _empty_rows(frame: pd.DataFrame) -> np.ndarray:
    rows = np.arange(len(frame))
    for _, column in frame.items():
        if not len(rows := rows[_is_blank(column.iloc[rows])]):
            break
    return rows


def _named(cells: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """The columns under their names, without those that have neither a name nor a cell."""
    names = {}
    for j in range(cells.shape[1]):
        name = header[j] if header else ""
        if name or not all(_is_blank(cells.iloc[:rows, j]).all() for rows in (_HEAD, None)):
            names[j] = name or (f"Unnamed: {j}" if header else str(j))
    kept = cells if len(names) == cells.shape[1] else cells.iloc[:, list(names)]
    return kept.set_axis(list(names.values()), axis="columns")


def _repeated_headers(frame: pd.DataFrame) -> np.ndarray:
    """The rows that hold the names again, as where files were joined."""
    named = frame.loc[:, ~frame.columns.str.startswith("Unnamed: ")]
    names = [name.lower() for name in named]
    rows = np.arange(0 if all(map(numerals.is_number, names)) else len(frame))
    counts = []
    for _, column in named.items():
        is_name = _folded(column).isin(names).to_numpy(bool)
        counts.append(is_name.sum())
        if not len(rows := rows[is_name[rows]]):
            return rows
    if not len(rows) == min(counts, default=0) < len(frame) / 2:
        return rows[:0]  # the names are values too, as in a table of letters
    if any([cell.lower() for cell in _texts(named.iloc[row])] != names for row in rows):
        raise InputError("the header recurs with its columns in another order; join the parts anew")
    return rows


def _is_heading(frame: pd.DataFrame) -> bool:
    """Whether the first row describes the columns, as units or a survey's questions do."""
    if len(frame) < 3:
        return False
    above_values = above_levels = filled = 0
    for _, column in frame.items():
        first, *below = _texts(column.iloc[:_HEAD])
        if text.is_gap(first):
            continue
        filled += 1
        if numerals.is_number(first) or first in below:
            return False
        below = below[_MOST_HEADER_ROWS - 2 :] or below
        if text.is_value(first) and not all(map(numerals.is_number, filter(None, below))):
            return False  # above bare numbers, "1000 USD" is a unit
        if _is_word_above_values(first, below):
            above_values += 1
        elif 2 * len(set(below)) <= len(below):
            if _texts(column).count(first) > 1:
                return False
            above_levels += 1
    if above_levels > 1 and not above_values and len(frame) > _FEW_ROWS:
        raise InputError(
            "the first row under the header is unlike all the others; say how many rows the header"
            " has (--bench-header-rows 2, or 1 if that row is data)"
        )
    return above_values > 0 and above_values + above_levels >= min(filled, 2)
