"""Decide what a column of text holds: numbers, booleans, dates or categories."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hugiml.data import dates
from hugiml.errors import InputError

MISSING = (
    *("", "?", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
MOSTLY = 0.9  # of a column's distinct values
_FEW = 10  # distinct values that serve well as categories, whatever they look like
_SAMPLE = 1000
_LOOKALIKES = str.maketrans("\N{NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}", " '", "\0")


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    return re.compile(rf"[+-]?(?=[{decimal}]?\d){whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")


_NUMBER = {".": _number(".", ","), ",": _number(",", "."), "": _number(".", "")}
_NUMBER_LIKE = re.compile(r"[-+(<>]?[$€£¥]? ?-?[.,]?\d[\d.,' ]*(?:[eE][+-]?\d+)?[-%$€£)]?")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def decimal_mark(sample: np.ndarray, usual: str) -> str:
    """The mark that a table's numbers show; "" where nothing tells what 1,234 means."""
    votes = {".": 0, ",": 0}
    commas = False
    marked = (cell for cell in map(_ascii, pd.unique(sample.ravel())) if "." in cell or "," in cell)
    for cell in marked:
        fits = [mark for mark in votes if _NUMBER[mark].fullmatch(cell)]
        if len(fits) == 1:
            votes[fits[0]] += 1
        commas |= bool(fits) and "," in cell
        if abs(votes["."] - votes[","]) >= _SAMPLE:
            break
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if usual == "," and not commas:
        for cells in sample.T:
            pointed = [cell for cell in cells if "." in cell and is_number(cell)]
            if pointed and any(cell.isdecimal() for cell in cells):
                raise InputError(
                    f"nothing shows whether the point in {pointed[0]!r} marks thousands or"
                    " decimals; leave out thousands points, or separate the cells by commas"
                )
    return usual if commas else ""


def tidy(cell: str) -> str:
    """Without the differences that nobody can see."""
    return unicodedata.normalize("NFC", cell).translate(_LOOKALIKES).strip()


def find(name: str, names: Collection[str]) -> str | None:
    """The name itself, or else the only one that differs from it just in case or spacing."""
    if name in names:
        return name
    alike = {other for other in names if tidy(other).casefold() == tidy(name).casefold()}
    return alike.pop() if len(alike) == 1 else None


def from_file(column: pd.Series, lenient: bool, decimal: str) -> pd.Series:
    """Type a column of a file that declares no types. If `lenient`, a mixed one stays text."""
    cells = pa.chunked_array(pa.array(column.array))
    if (numbers := _plain_numbers(cells, decimal)) is None:
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        numbers = _plain_numbers(cells, decimal)
    if numbers is not None:
        return pd.Series(numbers, column.index, name=column.name, copy=False)
    encoded = cells.dictionary_encode().combine_chunks()
    codes = np.asarray(encoded.indices.fill_null(-1))
    values = pd.Series(
        [tidy(value) for value in encoded.dictionary.to_pylist()], dtype=object, name=column.name
    )
    if all(value.lower() in ("true", "false") for value in values):
        typed = values.str.lower() == "true"
    elif _mostly(values, dates.PATTERN):
        typed = _unless_mixed(dates.parse, values, "dates", lenient)
    elif looks_numeric(values):
        lenient |= len(values) < _FEW
        typed = _unless_mixed(lambda v: _numbers(v, decimal), values, "numbers", lenient)
    else:
        typed = values
    return typed.reindex(codes).set_axis(column.index)


def from_frame(column: pd.Series, lenient: bool) -> pd.Series:
    """In a typed table text is text, but for dates, which `pandas.read_csv` leaves as strings."""
    if pd.api.types.infer_dtype(column, skipna=True) != "string":
        return column
    codes, distinct = pd.factorize(column)
    values = pd.Series(np.asarray(distinct, object), dtype=object, name=column.name)
    if not _mostly(values, dates.PATTERN):
        return column
    typed = _unless_mixed(dates.parse, values, "dates", lenient)
    return typed.reindex(codes).set_axis(column.index)


def looks_numeric(values: pd.Series) -> bool:
    return _mostly(map(_ascii, values), _NUMBER_LIKE)


def _mostly(values: Iterable[str], pattern: re.Pattern[str]) -> bool:
    fits = [bool(pattern.fullmatch(value)) for value in islice(values, _SAMPLE)]
    return bool(fits) and sum(fits) / len(fits) >= MOSTLY


def _ascii(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def _plain_numbers(cells: pa.Array, decimal: str) -> np.ndarray | None:
    """The quick way, for the usual column: nothing but numbers, without thousands marks."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    for kind in ("int64", "float64"):
        with suppress(pa.ArrowInvalid):
            cells[:_SAMPLE].cast(kind)  # a cast that fails is slow, so fail on a few
            return np.array(cells.cast(kind))
    return None


def _numbers(values: pd.Series, decimal: str) -> pd.Series:
    def read(cell: str) -> float:
        cell = _ascii(cell)
        if not _NUMBER[decimal].fullmatch(cell):
            return np.nan
        thousands = "." if decimal == "," else ","
        return float(re.sub(f"[{thousands} ']", "", cell).replace(",", "."))

    return values.map(read)


def _unless_mixed(
    parse: Callable[[pd.Series], pd.Series], values: pd.Series, kind: str, lenient: bool
) -> pd.Series:
    """One stray cell must not turn a measurement into thousands of categories."""
    try:
        typed = parse(values)
        if not typed.hasnans:
            return typed
        raise InputError(
            f"column {values.name!r} looks like {kind}, but {values[typed.isna()].iloc[0]!r} is"
            f" not plainly one; write it like {'2024-01-31' if kind == 'dates' else '-1234.5'}"
        )
    except InputError as error:
        if lenient:
            return values
        raise InputError(
            f"{error}, leave the column out (--bench-drop), or take it as text (--bench-keep)"
        ) from None
