"""Read Weka's ARFF. Its rows are respelled as plain CSV where they are not, and parsed by Arrow."""

import io
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hugiml.data import dates, limits
from hugiml.data.reading import Reading
from hugiml.data.separated import BLOCK_BYTES
from hugiml.errors import InputError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_VALUE = rf"""{_QUOTED}|[^\s,'"{{}}]+"""
_VALUES = re.compile(rf"\s*(?:({_VALUE})(?:\s*,|\s+|$)|,|(\S))")  # the last group is an error
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_WEIGHT = re.compile(r"(?<=.)\{\s*(\d*\.?\d*(?:[eE][+-]?\d+)?)\s*\},?$")
_UNEVEN = "does not have one value for each attribute"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATE = {"yy": "%y", "y+": "%Y", "M{4,}": "%B", "MMM": "%b", "M+": "%m", "d+": "%d"}
_JAVA_DATE |= {"D+": "%j", "E{4,}": "%A", "E+": "%a", "H+": "%H", "h+": "%I", "a+": "%p"}
_JAVA_DATE |= {"m+": "%M", "s+": "%S", "S+": "%f", "[ZX]+": "%z", "z+": "%Z", "%": "%%"}


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool = False
    levels: list[str] | None = None
    date_format: str | None = None


class _LineError(Exception):
    """What is wrong with a line, for a message that gives the line."""


def read(data: bytes, reading: Reading) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The table with its declared types, and its rows' weights if any row has one.

    `data` is UTF-8 whose lines all end in a line feed.
    """
    file = io.BytesIO(data)
    attributes, lines_above = _header(file)
    limits.check_shape(0, len(attributes))
    lines, quote = _lines(data, file.tell())
    limits.check_shape(len(lines), len(attributes))

    def refusal(place: int, cause: object) -> InputError:
        shown = lines[place].as_py().decode().strip()[:80]
        return InputError(f"line {lines_above + place + 1} {cause}: {shown!r}")

    cell = rf"""(?:{quote}[^{quote}\\]*{quote}|[^\s,'"{{}}%\\]+)"""
    other = pc.invert(pc.match_substring_regex(lines, rf"^(?:{cell}?,)*{cell}\n"))
    blank = [_first_value(attribute, quote) for attribute in attributes]
    respelled, weights = [], np.full(len(lines), np.nan)
    for place, line in zip(
        np.flatnonzero(other).tolist(), lines.filter(other).to_pylist(), strict=True
    ):
        try:
            cells, weights[place] = _row(line.decode(), blank, quote)
        except _LineError as error:
            raise refusal(place, error) from None
        respelled.append(f"{','.join(cells)}\n".encode() if cells else b"")
    plain = (
        pc.replace_with_mask(lines, other, pa.array(respelled, lines.type)) if respelled else lines
    )
    places = np.flatnonzero(pc.binary_length(plain))  # of the rows among the lines
    if not len(places):
        raise InputError("the table has no rows")
    try:
        frame = _parse(plain, attributes, quote).to_pandas(use_threads=False)
    except pa.ArrowInvalid as error:
        if not (found := re.search(r"Row #(\d+): (Expected)?", str(error))):
            raise OSError(error) from None
        cause = _UNEVEN if found[2] else "has text in a numeric attribute"
        raise refusal(places[int(found[1]) - 1], cause) from None
    for key, attribute in zip(frame, attributes, strict=True):
        if attribute.levels is not None and set(frame[key].cat.categories) - {*attribute.levels}:
            row = (frame[key].notna() & ~frame[key].isin(attribute.levels)).argmax()
            raise refusal(places[row], "has a value that its attribute does not declare")
        if attribute.date_format:
            frame[key] = _moments(frame[key], attribute.name, attribute.date_format, reading)
    frame.columns = [attribute.name for attribute in attributes]
    return frame, None if np.isnan(weights).all() else np.nan_to_num(weights[places], nan=1)


def _lines(data: bytes, start: int) -> tuple[pa.Array, str]:
    """The lines from `start` on with their line feeds, and the kind of quote that they use."""
    quotes = [quote for quote in "'\"" if data.find(quote.encode(), start) >= 0]
    if not quotes and data.find(b" ", start) >= 0:
        data, start = data[start:].replace(b", ", b","), 0  # which spares them the respelling
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[start:] == ord("\n")) + start + 1
    buffers = [None, pa.py_buffer(np.append(start, ends).astype(np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(ends), buffers), [*quotes, "'"][0]


def _without_comment(line: str) -> str:
    return (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _header(file: Iterable[bytes]) -> tuple[list[_Attribute], int]:
    """The attributes, and the number of lines up to @data."""
    attributes: list[_Attribute] = []
    for number, raw in enumerate(file, 1):
        line = _without_comment(raw.decode())
        try:
            if declared := _ATTRIBUTE.fullmatch(line):
                attributes.append(_attribute(_unquoted(declared[1]), declared[2]))
            elif line.lower() == "@data" and attributes:
                return attributes, number
            elif line and not line.lower().startswith("@relation"):
                raise _LineError("is not valid ARFF")
        except _LineError as error:
            raise InputError(f"line {number} {error}: {line[:80]!r}") from None
    raise InputError("the file has no @data line" if attributes else "the file is empty")


def _attribute(name: str, kind: str) -> _Attribute:
    if re.fullmatch(r"(integer|real|numeric)\s*([\[(].*)?", kind, re.IGNORECASE):
        return _Attribute(name, is_numeric=True)
    if kind.startswith("{") and kind.endswith("}"):
        return _Attribute(name, levels=[_unquoted(value) for value in _values(kind[1:-1])])
    if kind.lower() == "string":
        return _Attribute(name)
    if date := re.fullmatch(r"date\b\s*(.*)", kind, re.IGNORECASE):
        java = _unquoted(date[1]) if re.fullmatch(r"(['\"]).*\1", date[1]) else date[1]
        layout = re.sub(r"'[^']*'|([A-Za-z])\1*|%", _date_code, java)
        return _Attribute(name, date_format=layout or "ISO8601")
    raise _LineError("declares a type that cannot be read")


def _date_code(field: re.Match[str]) -> str:
    """A field of Java's SimpleDateFormat in the codes of `strptime`."""
    if field[0].startswith("'") or field[0] == "T":
        return field[0].strip("'").replace("%", "%%") or "'"
    for letters, code in _JAVA_DATE.items():
        if re.fullmatch(letters, field[0]):
            return code
    raise _LineError(f"declares a date with the field {field[0]!r}, which cannot be read")


def _values(line: str) -> list[str]:
    """A line's values as they are written. Commas or blanks part them."""
    found = _VALUES.findall(line)
    if any(stray for _, stray in found):
        raise _LineError("is not valid ARFF")
    return [value for value, _ in found]


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _in_quotes(value: str, quote: str) -> str:
    return quote + value.replace(quote, 2 * quote) + quote


def _first_value(attribute: _Attribute, quote: str) -> str:
    """The cell that a sparse row means where it gives none."""
    if attribute.levels:
        return _in_quotes(attribute.levels[0], quote)
    return "0" if attribute.is_numeric else "?"


def _row(line: str, blank: list[str], quote: str) -> tuple[list[str], float]:
    """The cells of a dense or a sparse row as CSV, and its weight or NaN. A comment has none."""
    line, weight = _without_comment(line), np.nan
    if line.endswith(("}", "},")) and (given := _WEIGHT.search(line)) and given[1].strip("."):
        line, weight = line[: given.start()].rstrip(", \t"), float(given[1])
    sparse = line.startswith("{") and line.endswith("}")
    values = _values(line[1:-1] if sparse else line)
    if "'" in line or '"' in line:
        values = [_in_quotes(_unquoted(v), quote) if v[:1] in ("'", '"') else v for v in values]
    if not sparse:
        if len(values) == len(blank) - 1 and line.endswith(","):
            values.append("?")
        return values, weight
    cells, places = blank.copy(), values[::2]
    if len(values) % 2 or not all(
        place.isdecimal() and int(place) < len(blank) for place in places
    ):
        raise _LineError(_UNEVEN)
    for place, value in zip(places, values[1::2], strict=True):
        cells[int(place)] = value
    return cells, weight


def _parse(lines: pa.Array, attributes: list[_Attribute], quote: str) -> pa.Table:
    levels = pa.dictionary(pa.int32(), pa.string())
    kinds = {str(j): pa.float64() if a.is_numeric else levels for j, a in enumerate(attributes)}
    _, offsets, content = lines.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[0, len(lines)]]
    return csv.read_csv(
        pa.BufferReader(content[start:end]),
        csv.ReadOptions(column_names=list(kinds), use_threads=False, block_size=BLOCK_BYTES),
        csv.ParseOptions(quote_char=quote, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=kinds,
            null_values=["?", ""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def _moments(column: pd.Series, name: str, layout: str, reading: Reading) -> pd.Series:
    values = column.astype(object)
    try:
        moments = dates.with_format(values, layout, reading)
    except InputError as error:
        raise InputError(f"column {name!r} {error}") from None
    if len(wrong := values[moments.isna() & values.notna()]):
        raise InputError(f"column {name!r} has {wrong.iloc[0]!r}, which does not read as {layout}")
    return moments
