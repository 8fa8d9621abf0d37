"""Read a text file whose cells are parted by commas, semicolons, tabs, bars or blanks."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hugiml.data import grid, limits, numerals, text
from hugiml.data.reading import Reading
from hugiml.errors import InputError

BLOCK_BYTES = 2**26  # that Arrow parses at a time, and so the longest row
_SEPARATORS = "\t;|, "  # where two fit equally, the earlier is the less likely inside a cell
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


class _HeadRow(NamedTuple):
    start: int  # in bytes
    end: int
    cells: list[str]


def read(
    data: bytes, target: str | None, usual_separator: str, reading: Reading
) -> tuple[pd.DataFrame, list[str], str]:
    """The cells as text under their names, notes on the layout, and the separator.

    `data` is UTF-8 whose lines all end in a line feed. A bare mark for missing becomes null.
    """
    separator, head = _separator_and_head(data, target, usual_separator, reading)
    first, names = grid.start([row.cells for row in head], target, reading)
    below = [row.cells for row in head[first + bool(names) :]]
    lines_above = data.count(b"\n", 0, head[first].end if names else head[first].start)
    line = data.count(b"\n", 0, head[first].start) + 1 if first else 1
    # As R writes a table: the rows have names, and the header has none for those.
    row_names = bool(names) and {len(row) for row in below} == {len(names) + 1}
    if row_names := row_names and any(row[-1] for row in below):
        names = ["", *names]
    while names and not names[-1] and all(len(row) < len(names) for row in below):
        names.pop()
    width = len(names or below[0])
    if separator != " ":  # each count is too high if cells hold what is counted
        rows = min(data.count(b"\n"), data.count(separator.encode()) // max(width - 1, 1))
        limits.check_shape(rows - lines_above, width)
    body = data[head[first].end if names else head[first].start :]
    body = _checked(body, separator, lines_above)
    cells = _parse(body, separator, width, lines_above, reading.missing_marks or text.MISSING)
    if row_names and not _are_row_names(cells.iloc[:, 0]):
        raise InputError(
            f"the header has {width - 1} names for {width} columns, and the first column does not"
            " hold row names; name every column"
        )
    return *grid.table(cells, names, line, reading), separator


def _separator_and_head(
    data: bytes, target: str | None, usual: str, reading: Reading
) -> tuple[str, list[_HeadRow]]:
    """The separator under which the first rows are most like a table, and those rows."""
    if reading.separator:
        return reading.separator, _head(data, reading.separator)
    heads, merits = {}, {}
    for separator in dict.fromkeys(usual + _SEPARATORS):
        heads[separator] = _head(data, separator)
        rows = [row.cells for row in heads[separator] if len(row.cells) > 1]
        [(width, count)] = Counter(map(len, rows)).most_common(1) or [(0, 0)]
        headers = (row for row in rows if len(row) == width and grid.could_head(row, target))
        if 2 * count > len(heads[separator]) and not str(target).isdecimal() and any(headers):
            return separator, heads[separator]
        numbers = sum(numerals.is_number(cell) for row in rows[-3:] for cell in row)
        # In lines, since a cell of many lines is many rows to a wrong separator.
        lines = sum(
            data.count(b"\n", row.start, row.end)
            for row in heads[separator]
            if len(row.cells) == width
        )
        merits[separator] = lines, numbers, -_SEPARATORS.index(separator)
    best = max(merits, key=merits.__getitem__)
    return (best, heads[best]) if merits[best][0] else (usual, heads[usual])


def _head(data: bytes, separator: str) -> list[_HeadRow]:
    """The first filled rows, which need not be of one width."""
    marks = r" \t" if separator == " " else re.escape(separator)
    blanks = r"[ \t]*" if separator == " " else " *"
    cell = rf"{blanks}(?:({_QUOTED}){blanks}|([^{marks}\n]*))(?:({blanks}\n)|[{marks}])"
    rows, start, cells = list[_HeadRow](), 0, []
    for match in islice(re.finditer(cell.encode(), data), 3 * limits.MAX_COLUMNS + 3):
        quoted, bare, line_end = match.groups()
        cells.append(text.tidy((quoted[1:-1].replace(b'""', b'"') if quoted else bare).decode()))
        if line_end:
            if any(cells):
                rows.append(_HeadRow(start, match.end(), cells))
            if len(rows) >= grid.head_rows(len(cells)):
                break
            start, cells = match.end(), []
    return rows or ([_HeadRow(start, len(data), cells)] if any(cells) else [])


def _checked(body: bytes, separator: str, lines_above: int) -> bytes:
    """Plain CSV. Arrow would take a padded quote for text, and let a stray one swallow rows."""
    if separator == " ":
        cell = rf"({_QUOTED}|[^ \t\n]+)"
        body = _replaced(body, rf"[ \t]*{cell}[ \t]*", r"\1 ")
        body = _replaced(body, rf"{cell}(?: (\n)|( ))", r"\1\2\3")
    if b'"' not in body:
        return body
    mark = re.escape(separator)
    sound_cells = rf'\A(?:(?:{_QUOTED}| *(?:[^ "{mark}\n][^{mark}\n]*)?)[{mark}\n])*'
    if not _replaced(body, sound_cells, ""):
        return body
    if separator != " ":
        cell = rf" *({_QUOTED}) *([{mark}\n])|([^{mark}\n]*[{mark}\n])"
        body = _replaced(body, cell, r"\1\2\3")
    if rest := _replaced(body, sound_cells, ""):
        line = lines_above + body.count(b"\n", 0, len(body) - len(rest)) + 1
        raise InputError(f"line {line} has a stray quote")
    return body


def _replaced(data: bytes, pattern: str, replacement: str) -> bytes:
    """`re.sub` by RE2, which takes linear time and no stack on a whole file."""
    packed = pa.array([data], pa.large_binary())
    return bytes(pc.replace_substring_regex(packed, pattern, replacement)[0].as_py())


def _parse(
    body: bytes, separator: str, width: int, lines_above: int, missing: tuple[str, ...]
) -> pd.DataFrame:
    names, trimmed, wrong = [str(j) for j in range(width)], {}, []

    def uneven(row: csv.InvalidRow) -> str:
        surplus = separator * (row.actual_columns - width)
        if surplus and row.text.endswith(surplus) and "\n" not in row.text:
            trimmed[row.text.encode()] = row.text.removesuffix(surplus).encode()
        elif row.text.replace(separator, "").replace('""', "").strip():
            wrong.append(row)
            return "error"
        return "skip"

    try:
        cells = csv.read_csv(
            pa.BufferReader(body or b"\n"),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=uneven
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=missing,
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if not wrong:
            raise OSError(error) from None
        above = (b"\n" + body).partition(f"\n{wrong[0].text}\n".encode())[0]
        line = lines_above + above.count(b"\n") + 1
        raise InputError(
            f"line {line} has {wrong[0].actual_columns} cells, but the table has {width} columns"
            f" parted by {separator!r} (see --bench-separator)"
        ) from None
    if trimmed:
        body = b"\n".join(trimmed.get(line, line) for line in body.split(b"\n"))
        return _parse(body, separator, width, lines_above, missing)
    limits.check_shape(len(cells), width)
    columns = dict(enumerate(map(pd.arrays.ArrowExtensionArray, cells.columns)))
    return pd.DataFrame(columns, copy=False)


def _are_row_names(column: pd.Series) -> bool:
    return column.is_unique and not column.str.fullmatch(r"-?\d+[.,]\d+").all()
