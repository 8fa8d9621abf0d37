"""A category's levels, and how to find them again in cells whose type has changed."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd

from hugiml.columns.frames import unwrapped
from hugiml.columns.kinds import ISO_DATE

Level = str | int | float | bool  # what JSON can hold
MISSING, UNSEEN = -1, -2

_TRUTH = {"false": Decimal(0), "true": Decimal(1)}
_EXACT_FLOATS = 2**53


def levels_of(cells: pd.Series) -> tuple[Level, ...]:
    """An ordered category's declared levels; of any other column, those that occur, sorted."""
    cells = unwrapped(cells)
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    values = _listed(cells.dtype.categories) if ordered else _distinct(cells)[1]
    levels = [_level(value) for value in values]
    if any(isinstance(level, str) for level in levels):
        levels = list(dict.fromkeys(map(str, levels)))  # 1 and "1" in one column are one level
    return tuple(levels if ordered else sorted(levels))


def level_codes(cells: pd.Series, levels: Sequence[Level]) -> np.ndarray:
    """Each cell's place among the levels, `MISSING` or `UNSEEN`. A `ValueError` says why not."""
    rows, values = _distinct(unwrapped(cells))
    places = {level: place for place, level in enumerate(levels)}
    beside_text = any(isinstance(value, str) for value in values)
    codes = [places.get(_level(value), UNSEEN) for value in values]
    if beside_text:  # then a number was not parsed from other digits, and is spelt as written
        codes = [places.get(str(value), code) for value, code in zip(values, codes, strict=True)]
    if UNSEEN in codes:  # some readers take off the spaces around a cell, and others do not
        trimmed = {k.strip(): place for k, place in places.items() if isinstance(k, str)} | places
        codes = [
            trimmed.get(value.strip(), code) if code == UNSEEN and isinstance(value, str) else code
            for value, code in zip(values, codes, strict=True)
        ]
    has_numbers = not all(isinstance(level, str) for level in levels)
    retyped = [
        index
        for index, value in enumerate(values)
        if codes[index] == UNSEEN and (has_numbers or not isinstance(value, str))
    ]
    if retyped and levels:
        by_meaning = defaultdict(list)
        for level in levels:
            by_meaning[_meaning(level)].append(level)
        _check_same_sort(values, levels)
        for index in retyped:
            meaning = _meaning(values[index])
            if meaning is not None and meaning in by_meaning:
                codes[index] = places[_only_match(values[index], by_meaning[meaning])]
    return np.array([*codes, MISSING], np.intp)[rows]


def _distinct(cells: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's place among the values that occur, -1 if it is missing; and those values."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        rows, values = pd.factorize(cells)
        return rows, _listed(values)
    declared, codes = cells.dtype.categories, cells.array.codes
    occurs = np.zeros(len(declared) + 1, bool)
    occurs[codes] = True
    if occurs[:-1].all():
        return codes, _listed(declared)
    places = np.append(occurs[:-1].cumsum() - 1, -1)
    return places[codes], _listed(declared[occurs[:-1]])


def _listed(values: pd.Index) -> list[object]:
    if values.dtype == np.float32:  # or 0.1 would become 0.10000000149
        return [float(str(value)) for value in values.to_numpy()]
    return [value.item() if isinstance(value, np.generic) else value for value in values.tolist()]


def _level(value: object) -> Level:
    return value if isinstance(value, str | int | float) else str(value)


def _meaning(value: object) -> Hashable:
    """The number or moment that a value stands for, however it is typed. None for a word."""
    text = str(value).strip()
    if "_" in text:  # Python would read the code 1_2 as 12
        return None
    try:
        if ISO_DATE.fullmatch(text):
            return datetime.fromisoformat(text)
        number = _TRUTH[text.lower()] if text.lower() in _TRUTH else Decimal(text)
    except (InvalidOperation, ValueError):
        return None
    return None if number.is_nan() else number


def _check_same_sort(values: Sequence[object], levels: Sequence[Level]) -> None:
    """Only numbers where there were only words, or the reverse, are not just new levels."""
    now, then = ({type(_meaning(value)) for value in part} for part in (values, levels))
    if now.isdisjoint(then):
        raise ValueError(f"{values[0]!r} is nothing like its levels, such as {levels[0]!r}")


def _only_match(value: object, matches: list[Level]) -> Level:
    if len(matches) > 1:
        raise ValueError(
            f"{value!r} could be the level {matches[0]!r} or {matches[1]!r}; read it as text"
        )
    if isinstance(value, float) and _EXACT_FLOATS <= abs(value) < np.inf:
        raise ValueError(f"{value!r} is a float, which has lost digits; read it as text")
    return matches[0]
