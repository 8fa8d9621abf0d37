"""Find the table in rows of text: its header, its width and its cells."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat

import numpy as np
import pandas as pd
import pyarrow as pa

from hugiml.data import limits, text
from hugiml.errors import InputError, unknown_name

Row = tuple[int, list[str]]  # a line number and its cells
HEAD = 50  # rows in which the header is looked for
_TOTALS = {"total", "totals", "grand total"}
_BATCH_CELLS = 200_000


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row[1]).strip())


def could_head(cells: list[str], target: str) -> bool:
    """Whether a row names the target beside something else, as a title would not."""
    return _count(cells) > 1 and text.find(target, cells) is not None


def read(
    rows: Iterable[Row],
    target: str,
    ragged: bool = False,
    in_blocks: Callable[[int], Iterable[pa.Table]] = lambda width: (),
) -> tuple[pd.DataFrame, list[str]]:
    """The cells as text under their names, and notes. If `ragged`, rows may end early.

    `in_blocks` takes as many of the next rows as it can, in a quicker way.
    """
    head = list(islice(filled(rows), HEAD))
    if not head:
        raise InputError("the file is empty")
    cells = [[text.tidy(cell) for cell in row] for _, row in head]
    width = max(map(len, cells))
    limits.check_shape(0, width)
    start = _first_data_row(cells, target)
    if start is None:
        start = _header_row(cells, target)
        names, body, notes = cells[start], head[start + 1 :], []
    else:
        names, body = [], head[start:]
        notes = ["The file has no header, so its columns are numbered from 0."]
    if start:
        notes.append(f"The table starts on line {head[start][0]}; the lines above it are left out.")
    width = width if ragged else len(cells[start])
    parts = [_columns(iter(body), width, ragged), *(block.columns for block in in_blocks(width))]
    parts.append(_columns(filled(rows), width, ragged))
    frame = _frame(map(_joined, zip(*parts, strict=True)), names)
    if _ends_in_totals(frame):
        return frame.iloc[:-1], [*notes, "The last row is headed as a total, and is left out."]
    return frame, notes


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    if frame.empty:
        return False
    first = frame.iloc[:, 0]
    heading = first.iloc[-1]
    return heading.strip(" :").lower() in _TOTALS and (first == heading).sum() == 1


def _count(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _first_data_row(rows: list[list[str]], target: str) -> int | None:
    """Where a table without a header starts. Only a column's number can ask for one."""
    start = next((i for i, row in enumerate(rows) if _count(row) > 1), 0)
    first, below = rows[start], rows[start + 1 :]
    if not target.isdecimal() or int(target) >= len(first):
        return None
    names = [cell for cell in first if cell]
    if any(names == [str(base + j) for j in range(len(names))] for base in (0, 1)):
        return None
    recurs = any(a and a == b for row in below for a, b in zip(first, row, strict=False))
    return start if recurs or any(map(text.is_number, first)) else None


def _header_row(rows: list[list[str]], target: str) -> int:
    """The first row that names the target, unless a row as wide as the table comes before it."""
    # The first column is not counted, because a written index has no name.
    widest = max(_count(row[1:]) for row in rows)
    start = next(
        i
        for i, row in enumerate(rows)
        if _count(row[1:]) == widest or (2 * _count(row) > widest + 1 and could_head(row, target))
    )
    names = [name for name in rows[start] if name]
    if text.find(target, names) is None:
        hint = " (without a header, columns are numbered from 0)"
        error = unknown_name("column", target, names)
        raise InputError(f"{error}{hint if any(map(text.is_number, names)) else ''}")
    return start


def _columns(rows: Iterator[Row], width: int, ragged: bool) -> Iterator[pa.Array]:
    # Python's strings take ten times the room, so they are packed a batch at a time.
    batches, count = [pa.array([], pa.large_string())], 0
    while batch := list(islice(rows, _BATCH_CELLS // width)):
        count += len(batch)
        limits.check_shape(count, width)
        even = (row if len(row) == width else _fit(n, row, width, ragged) for n, row in batch)
        batches.append(pa.array(list(chain.from_iterable(even)), pa.large_string()))
    cells = pa.concat_arrays(batches)
    batches.clear()
    if not count:
        return repeat(cells, width)
    return (cells.take(np.arange(j, len(cells), width)) for j in range(width))


def _joined(parts: tuple) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for part in parts for chunk in getattr(part, "chunks", [part])])


def _fit(line: int, row: list[str], width: int, ragged: bool) -> list[str]:
    if "".join(row[width:]).strip() or (len(row) < width and not ragged):
        raise InputError(f"line {line} has {len(row)} cells, but the table has {width} columns")
    return row[:width] + [""] * (width - len(row))


def _frame(columns: Iterator[pa.ChunkedArray], header: list[str]) -> pd.DataFrame:
    names, kept = [], {}
    for j, cells in enumerate(columns):
        name = header[j] if j < len(header) else ""
        if name or any(cell.strip() for cell in cells.unique().to_pylist()):
            names.append(name or (f"Unnamed: {j}" if header else str(j)))
            kept[j] = pd.arrays.ArrowExtensionArray(cells)
    return pd.DataFrame(kept, copy=False).set_axis(names, axis="columns")
