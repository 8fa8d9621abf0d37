"""Read a column of numbers as people write them: with either decimal mark, thousands and units."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hugiml.errors import InputError

FEW = 10  # distinct values that serve well as categories, whatever they look like
_MOST_UNITS = 5  # with more, the letters are part of a name, as in 12 Main
_SAMPLE = 500


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+"
    whole = rf"(?:\d*|{grouped}[{thousands}]\d{{3}})"  # the last as in India: 12,34,567
    return re.compile(rf"[+-]?(?=[{decimal}]?\d){whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_SIGN = "[$¢-¥֏؋৳฿៛\u20a0-\u20cf]"
_CURRENCY = (
    rf"[A-Z]{{0,3}}{_SIGN}[A-Z]?|(?:Rs|Rp|RM|kr|Kr|Fr|zł|Kč)\.?|[A-Z]{{3}}(?= [\d' ]+[.,]\d)"
    "|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|BRL|MXN|RUB|ZAR|SEK|NOK|DKK|PLN|CZK|HUF"
)
_WORD = rf"(?:[^\W\d_]|[%‰°/]|{_SIGN})+[23]?"
_AMOUNT = re.compile(
    rf"(?P<signs>[-+(<>≤≥=~ ]*(?P<currency>{_CURRENCY})?[-+( ]*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][+-]?\d+)?)"
    rf" ?(?P<unit>{_WORD}(?:/{_WORD})?\.?)?(?P<end>[-+)]?)"
)
_ACCOUNTING_ZERO = re.compile(rf"(?:{_CURRENCY}) *-|- *(?:{_CURRENCY})")
_LABEL = re.compile(r"\d+(?:[A-Za-z]\d?|st|nd|rd|th)?|\(\d+\)")  # a seat, a rank, a footnote
# A leading zero, 0x1F, a telephone number, or a well of a plate such as 2E10.
_CODE = r"^(?:0[\dxX]|\+\d{8,}$|\d+E\d+$)"


@dataclass(frozen=True)
class Marks:
    """What is known of a table's decimal mark, for a column that does not show its own."""

    separator: str
    given: str | None
    shown: Callable[[], set[str]]  # by the table's cells


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def amount(cell: str) -> re.Match[str] | None:
    """The parts of a cell that holds a number, perhaps with a sign, a currency or a unit."""
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    match = _AMOUNT.fullmatch("0" if _ACCOUNTING_ZERO.fullmatch(cell) else cell)
    return match if match and is_number(match["digits"]) else None


def shown_marks(numbers: Iterable[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    marked = (cell for cell in numbers if "." in cell or "," in cell)
    fits = ([mark for mark in ".," if _NUMBER[mark].fullmatch(cell)] for cell in marked)
    return {marks[0] for marks in fits if len(marks) == 1}


def plain(cells: pa.ChunkedArray, separator: str) -> np.ndarray | None:
    """The quick way for the usual column: bare numbers whose mark is in no doubt, and no codes."""
    sample = [cell for cell in cells[:_SAMPLE].unique()[:20].to_pylist() if cell]
    shown = {"."} if separator == "," else shown_marks(sample)
    if shown == {","}:
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    marked = any("." in cell or "," in cell for cell in sample)
    numbers = None if marked else _cast(cells, "int64")
    if numbers is None and shown:
        numbers = _cast(cells, "float64")
    if numbers is None:
        return None
    if marked:  # a comparison finds a leading zero far sooner than a pattern does
        suspect = pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "1"))
    else:
        suspect = pc.match_substring_regex(cells.unique(), _CODE)
    too_long = not marked and (np.abs(numbers[np.isfinite(numbers)].astype(float)) >= 2**53).any()
    return None if too_long or pc.any(suspect).as_py() else numbers


def _cast(cells: pa.ChunkedArray, kind: str) -> np.ndarray | None:
    with suppress(pa.ArrowInvalid):
        cells[:_SAMPLE].cast(kind)  # a cast that fails is slow, so fail on a few
        return np.array(cells.cast(kind))
    return None


def are_codes(cells: list[str], separator: str) -> bool:
    """Whether cells that look like numbers are names, which would be lost as numbers."""
    if (
        separator == ","
        and len(cells) < FEW
        and all(re.fullmatch(r"\d(,\d\d?)*", c) for c in cells)
    ):
        return any("," in cell for cell in cells)  # the answers to a question, such as 1,3
    padded = re.compile(r"-?\d+[.,](\d+)")  # a measurement of fixed width, such as 07.25
    places = {len(match[1]) if match else 0 for match in map(padded.fullmatch, cells)}
    if len(places) == 1 and places != {0}:
        return False
    if any(map(re.compile(_CODE).match, cells)):
        return True
    whole = [cell.lstrip("-") for cell in cells if "." not in cell]
    if len(whole) == len(cells) and any(c.isdecimal() and float(c) >= 2**53 for c in whole):
        return True
    units = {_unit(match) for match in map(amount, cells) if match} - {""}
    if all(map(_LABEL.fullmatch, cells)):
        return len(units) > 1 or (len(cells) < FEW and not all(map(str.isdecimal, cells)))
    return len(units) > _MOST_UNITS


def parse(cells: list[str], marks: Marks) -> list[float]:
    """The numbers, with NaN for a cell that is none or that has another unit than most."""
    matches = list(map(amount, cells))
    found = [match for match in matches if match]
    if not found:
        return [np.nan] * len(cells)
    unit = mode([_unit(match) for match in found if match[0] != "0"] or [""])
    decimal = _decimal_mark([match["digits"] for match in found], unit, marks)
    return [_value(match, decimal, unit) if match else np.nan for match in matches]


def _unit(match: re.Match[str]) -> str:
    unit = match["unit"] or ""
    return (match["currency"] or "") + (unit.removesuffix("s") if len(unit) > 2 else unit)


def _value(match: re.Match[str], decimal: str, unit: str) -> float:
    signs = "".join(sign for sign in match["signs"] + match["end"] if sign in "-+()<>≤≥=~")
    legal = signs in ("", "+", "-", "()") and match["end"] in ("", ")")
    if not legal or not _NUMBER[decimal].fullmatch(match["digits"]):
        return np.nan
    digits = re.sub("[. ']" if decimal == "," else "[, ']", "", match["digits"]).replace(",", ".")
    value = float(digits)
    if value and _unit(match) != unit:
        return np.nan
    if unit == "%":
        value = float(Decimal(repr(value)) / 100)  # 1.1 / 100 is not 0.011
    return -value if signs in ("-", "()") else value


def _decimal_mark(numbers: list[str], unit: str, marks: Marks) -> str:
    """The column's own mark. Other columns can cast doubt on a reading, but never change it."""
    shown = shown_marks(numbers)
    marked = [cell for cell in numbers if "." in cell or "," in cell]
    if len(shown) == 1 or not marked:
        return shown.pop() if shown else "."
    if shown or marks.given:
        return marks.given or "."
    # Every mark has three digits after it, as in 1.250.
    usual, other = ",." if marks.separator == ";" else ".,"
    # Beside 900, a program that means decimals writes 1.25.
    like_thousands = any(cell.endswith("0") for cell in marked) and any(
        cell.isdecimal() and 0 < float(cell) < 1000 for cell in numbers
    )
    if all(usual in cell for cell in marked):
        if marks.separator == "," or not (like_thousands or other in marks.shown()):
            return usual
    elif other not in marks.shown():
        signs = [usual in marks.shown(), like_thousands]
        if all(signs) or (other == "," and (any(signs) or unit in ("$", "£"))):
            return usual
    raise InputError(
        f"does not show whether the {'point' if '.' in marked[0] else 'comma'} in {marked[0]!r}"
        " marks thousands or decimals; give the decimal mark (--bench-decimal point or comma)"
    )
