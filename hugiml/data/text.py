"""Decide what a column of text holds: numbers, booleans, dates, or codes and other categories."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hugiml.data import dates, numerals
from hugiml.data.reading import Reading
from hugiml.errors import InputError

MISSING = (
    *("", "?", ".", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# Among numbers or dates these are missing in any case or quotes, and so are Stata's .a to .z and
# a spreadsheet's errors in other languages.
_OTHER_GAPS = (r"\.[a-z_]", r"#[¡¿]?[^\W\d_]+(?:/0)?[!?]", r"#N/?[ABDV]")
_GAP = re.compile("|".join([*map(re.escape, MISSING), *_OTHER_GAPS]), re.IGNORECASE)
_MOSTLY = 0.9  # of a column's distinct values
_SAMPLE = 1000
_SAMPLED_CELLS = 50_000
_LOOKALIKES = str.maketrans("\N{NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}", " '", "\0\ufeff")
_STORED = {"integer", "floating", "mixed-integer-float", "boolean", "date", "datetime", "timedelta"}


def tidy(cell: str) -> str:
    """Without the differences that nobody can see."""
    if cell.isascii() and "\0" not in cell:
        return cell.strip()
    return unicodedata.normalize("NFC", cell).translate(_LOOKALIKES).strip()


def find(name: str, names: Collection[str]) -> str | None:
    """The name itself, or else the only one that differs from it just in case or spacing."""
    if name in names:
        return name
    alike = {other for other in names if tidy(other).casefold() == tidy(name).casefold()}
    return alike.pop() if len(alike) == 1 else None


def spelled(cell: object) -> str:
    """Any cell of a file as tidy text."""
    if isinstance(cell, timedelta):  # which would read "1 day, 2:00:00"
        return str(cell / timedelta(days=1))
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NA else tidy(str(cell))


def is_gap(cell: str) -> bool:
    return bool(_GAP.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, as the name of a column seldom does."""
    return bool(numerals.amount(cell) or dates.PATTERN.fullmatch(cell))


def looks_numeric(values: Iterable[str]) -> bool:
    return _mostly(values, numerals.amount)


def typed_dates(column: pd.Series, lenient: bool, reading: Reading) -> pd.Series:
    """A column of a typed table, with text that spells dates as dates."""
    if pd.api.types.infer_dtype(column, skipna=True) != "string":
        return column
    codes, distinct = pd.factorize(column)
    values = pd.Series(np.asarray(distinct, object), dtype=object, name=column.name)
    moments = _or_refusal(lambda: _dates(values, reading), values, lenient)
    return column if moments is None else _spread(moments, codes, column)


class CellTyper:
    """Types the columns of a file that declares no types, each by its own cells.

    Columns are Arrow text, or a workbook's cells as objects. If `lenient`, one that mixes numbers
    or dates with other text stays text instead of being refused.
    """

    def __init__(self, frame: pd.DataFrame, separator: str, reading: Reading) -> None:
        self._frame, self._reading = frame, reading
        self._marks = numerals.Marks(separator, reading.decimal, self._shown_marks)
        self._shown: set[str] | None = None
        self._missing = {"", *(reading.missing_marks or MISSING)}

    def __call__(self, column: pd.Series, lenient: bool) -> pd.Series:
        as_text = find(str(column.name), self._reading.as_text) is not None
        if column.dtype == object:
            if not as_text and (numbers := self._stored_numbers(column.to_numpy())) is not None:
                return pd.Series(numbers, column.index, name=column.name, copy=False)
            codes, cells = pd.factorize(column)
            values = pd.Series(cells, dtype=object, name=column.name)
            values = values[~values.map(spelled).isin(self._missing)]
            typed = values.map(spelled) if as_text else self._stored(values, lenient)
            return _spread(typed, codes, column)
        cells = pa.chunked_array(pa.array(column.array))
        if not as_text and (numbers := self._plain(cells)) is not None:
            return pd.Series(numbers, column.index, name=column.name, copy=False)
        encoded = cells.dictionary_encode().combine_chunks()
        # The parser has taken out the bare marks, so one that is left as it stands was quoted.
        tidied = {
            place: value
            for place, cell in enumerate(encoded.dictionary.to_pylist())
            if (value := tidy(cell)) and (value == cell or value not in self._missing)
        }
        values = pd.Series(list(tidied.values()), list(tidied), dtype=object, name=column.name)
        typed = values if as_text else self._written(values, lenient)
        return _spread(typed, np.asarray(encoded.indices.fill_null(-1)), column)

    def _plain(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        if (numbers := numerals.plain(cells, self._marks.separator)) is None:
            cells = pc.utf8_trim_whitespace(cells)
            cells = pc.if_else(pc.is_in(cells, pa.array(sorted(self._missing))), None, cells)
            numbers = numerals.plain(cells, self._marks.separator)
        return numbers

    def _stored_numbers(self, cells: np.ndarray) -> np.ndarray | None:
        """The quick way for a workbook's usual column."""
        cells = np.where(cells == "", np.nan, cells)
        usual = pd.api.types.infer_dtype(cells) == "floating" and not self._reading.missing_marks
        return cells.astype(float) if usual else None

    def _stored(self, values: pd.Series, lenient: bool) -> pd.Series:
        """A workbook's distinct cells. Those with a type keep it, unless they mix with words."""
        is_text = np.array([isinstance(cell, str) for cell in values], bool)
        stored, written = values[~is_text], values[is_text].map(tidy)
        written = written[~written.map(is_gap).astype(bool)]
        kind = pd.api.types.infer_dtype(stored)
        if kind in _STORED and all(map(numerals.is_number, written)):
            numbers = self._written(written, lenient) if len(written) else None
            if numbers is None:
                return stored.infer_objects()
            if kind == "floating" and numbers.dtype.kind in "if":
                return pd.concat([stored.astype(float), numbers])
        codes = stored.empty and all(map(str.isdecimal, written)) and self._has_stored_numbers()
        if codes and find(str(values.name), self._reading.as_numbers) is None:
            return values.map(tidy)  # digits that were entered as text
        return self._written(values.map(spelled), lenient)

    def _written(self, values: pd.Series, lenient: bool) -> pd.Series:
        """A column's distinct texts. What the result has no entry for is missing."""
        gaps = np.array([is_gap(value) for value in values.tolist()], bool)
        filled = values[~gaps] if gaps.any() else values
        if all(value.lower() in ("true", "false") for value in filled):
            return filled.map(str.lower) == "true"
        typed = _or_refusal(lambda: _dates(filled, self._reading), filled, lenient)
        if typed is None:
            typed = _or_refusal(lambda: self._numbers(filled), filled, lenient)
        return values if typed is None else typed

    def _numbers(self, values: pd.Series) -> pd.Series | None:
        cells = values.tolist()
        asked = find(str(values.name), self._reading.as_numbers) is not None
        if not asked and not looks_numeric(cells):
            return None
        given = self._marks.given
        if not asked and numerals.are_codes(cells, "" if given else self._marks.separator):
            return None
        numbers = pd.Series(numerals.parse(cells, self._marks), values.index, name=values.name)
        if numbers.hasnans and len(cells) < numerals.FEW and not asked:
            return None
        return _whole(numbers, values, "numbers", "-1234.5, in one unit")

    def _sample(self) -> list[object]:
        step = 1 + self._frame.size // _SAMPLED_CELLS
        return self._frame.iloc[::step].to_numpy().ravel().tolist()

    def _shown_marks(self) -> set[str]:
        if self._shown is None:
            written = {tidy(cell) for cell in self._sample() if isinstance(cell, str)}
            amounts = filter(None, map(numerals.amount, written))
            self._shown = numerals.shown_marks(match["digits"] for match in amounts)
        return self._shown

    def _has_stored_numbers(self) -> bool:
        return any(isinstance(cell, float) for cell in self._sample())


def _spread(typed: pd.Series, codes: np.ndarray, column: pd.Series) -> pd.Series:
    """A column from its distinct values, which are indexed by their codes."""
    if pd.api.types.infer_dtype(typed) != "string":
        return typed.reindex(codes).set_axis(column.index)
    places = np.full(codes.max() + 2, -1)  # as a category, or each row would be hashed again
    places[typed.index], levels = pd.factorize(typed.to_numpy())
    cells = pd.Categorical.from_codes(places[codes], pd.Index(levels, object), validate=False)
    return pd.Series(cells, column.index, name=column.name)


def _dates(values: pd.Series, reading: Reading) -> pd.Series | None:
    layout = reading.date_format
    # One format is given for a whole table, whose other dates may be written in another.
    if layout and dates.share_fitting(values[:_SAMPLE], layout) >= _MOSTLY:
        return _whole(dates.with_format(values, layout, reading), values, "dates", layout)
    if not _mostly(values, dates.PATTERN.fullmatch):
        return None
    return _whole(dates.parse(values, reading), values, "dates", "2024-01-31")


def _mostly(values: Iterable[str], fits: Callable[[str], object]) -> bool:
    sample = [bool(fits(value)) for value in islice(values, _SAMPLE)]
    return bool(sample) and sum(sample) / len(sample) >= _MOSTLY


def _whole(typed: pd.Series, values: pd.Series, kind: str, example: str) -> pd.Series:
    """One stray cell must not turn a measurement into thousands of categories."""
    if typed.hasnans:
        raise InputError(
            f"looks like {kind}, but {values[typed.isna()].iloc[0]!r} is not plainly one; write it"
            f" like {example}, call it missing (--bench-missing-marks)"
        )
    return typed


def _or_refusal(
    parse: Callable[[], pd.Series | None], values: pd.Series, lenient: bool
) -> pd.Series | None:
    try:
        return parse()
    except InputError as error:
        if lenient:
            return None
        raise InputError(
            f"column {values.name!r} {error}, leave the column out (--bench-drop), or take it as"
            " text (--bench-keep)"
        ) from None
