"""What training learned about a table's columns, and how a later table is read by it."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from hugiml.columns import magnitudes, quantities
from hugiml.columns.frames import as_frame, has_names, unwrapped
from hugiml.columns.kinds import LEVELLED, Kind, kind_of
from hugiml.columns.levels import MISSING, UNSEEN, Level, level_codes, levels_of
from hugiml.errors import InputError

_HELD = {"ordered": "ordered levels", "category": "levels", "boolean": "Booleans"}
_LISTED_NAMES = 5


@dataclass(frozen=True)
class Column:
    """One column of a training table. Its methods read cells as training did, or refuse them."""

    name: Hashable
    kind: Kind = "number"
    levels: tuple[Level, ...] = ()  # may be replaced by fewer, or by another order
    zoned: bool = False  # whether its dates had a time zone
    empty: bool = False  # it had no value, so whatever comes later is read as missing
    origin: float = 0  # `numbers` gives (value - origin) / unit
    unit: float = 1.0

    @classmethod
    def learn(cls, cells: pd.Series) -> Self:
        kind = kind_of(cells)
        if kind == "boolean":
            return cls(cells.name, kind, (False, True))
        levels = levels_of(cells) if kind in LEVELLED else ()
        zoned = kind == "date" and quantities.is_zoned(cells)
        return cls(cells.name, kind, levels, zoned, empty=bool(pd.isna(cells.array).all()))

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """float64 with NaN for missing: days for dates and durations, ranks for ordered levels."""
        return magnitudes.shifted(self._quantities(cells), self.origin) / self.unit

    def microseconds(self, cells: pd.Series) -> np.ndarray:
        """Dates since 1970, or durations, as float64 with NaN for missing."""
        times = self._times(cells)
        whole = times.astype(f"{times.dtype.kind}8[us]").view(np.int64)
        return np.where(np.isnat(times), np.nan, whole)

    def codes(self, cells: pd.Series) -> np.ndarray:
        """Each cell's place in `levels`, `MISSING` or `UNSEEN`. The number 1 finds "1"."""
        with self._refusing():
            return level_codes(cells, self.levels)

    def texts(self, cells: pd.Series) -> list[str]:
        """The cells as strings, with "" for missing."""
        cells = unwrapped(cells)
        return [str(cell) for cell in cells.astype(object).where(cells.notna(), "")]

    def for_float32(self, cells: pd.Series) -> Self:
        """The column with an origin and a unit that let float32 tell these cells apart."""
        origin, unit = magnitudes.origin_and_unit(self._quantities(cells))
        return replace(self, origin=origin, unit=unit)

    def _quantities(self, cells: pd.Series) -> np.ndarray:
        if self.empty:
            return np.full(len(cells), np.nan)
        if self.kind in ("date", "duration"):
            return quantities.days(self._times(cells))
        if self.kind not in LEVELLED:
            with self._refusing():
                return quantities.numbers(cells)
        codes = self.codes(cells)
        if self.kind == "boolean" and (codes == UNSEEN).any():
            with self._refusing():
                raise ValueError(f"it holds {cells[codes == UNSEEN].tolist()[0]!r}")
        return np.where(codes > MISSING, codes, np.nan)

    def _times(self, cells: pd.Series) -> np.ndarray:
        with self._refusing():
            if self.kind == "duration":
                return quantities.spans(cells)
            moments = quantities.moments(cells)
            if cells.notna().any() and quantities.is_zoned(cells) != self.zoned:
                raise ValueError(f"its dates have {'lost' if self.zoned else 'gained'} a time zone")
            return moments

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError, OverflowError) as error:
            held = _HELD.get(self.kind, f"{self.kind}s")
            raise InputError(
                f"column {self.name!r} held {held} in training, but not now: {error}"
            ) from None


@dataclass(frozen=True)
class Schema:
    """The columns of a training table, in order.

    >>> schema = Schema.learn(pd.DataFrame({"age": [31, 45], "children": ["1", "3+"]}))
    >>> later = schema.align(pd.DataFrame({"children": [1, 2], "age": [50, 28]}))
    >>> schema.columns[1].codes(later["children"]).tolist()
    [0, -2]
    """

    columns: tuple[Column, ...]

    @classmethod
    def learn(cls, table: object, float32: bool = False) -> Self:
        """The schema of any table. With `float32`, large numbers get an origin and a unit."""
        frame = as_frame(table)
        plain = _plain(frame)
        # A column of plain numbers needs no look at its cells, unless it starts with a gap.
        quick = plain & frame.iloc[:1].notna().to_numpy()[0]
        columns = [
            Column(name) if quick[position] else Column.learn(frame.iloc[:, position])
            for position, name in enumerate(frame.columns)
        ]
        schema = cls(tuple(columns))
        if not float32:
            return schema
        measured = schema.positions("number", "date", "duration")
        sample = schema.numbers(frame.iloc[magnitudes.sampled(len(frame))], measured)
        for position in measured[magnitudes.at_risk(sample)]:
            columns[position] = columns[position].for_float32(frame.iloc[:, position])
        return cls(tuple(columns))

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    @property
    def feature_names(self) -> np.ndarray | None:
        """scikit-learn's `feature_names_in_`, which exists only if every name is a string."""
        names = self.names
        return np.array(names, object) if all(isinstance(name, str) for name in names) else None

    def positions(self, *kinds: str) -> np.ndarray:
        """Where the columns of these kinds stand."""
        return np.flatnonzero([column.kind in kinds for column in self.columns])

    def align(self, table: object, owner: str = "the model", exact: bool = False) -> pd.DataFrame:
        """A later table with the training table's columns, in their order.

        Columns are found by name where both tables have names, and otherwise by position. With
        `exact`, further columns and another order are refused, as scikit-learn refuses them.
        """
        frame, names = as_frame(table), self.names
        given = frame.columns.tolist()
        if has_names(table) and given != names:
            named = names != list(range(len(names)))
            if named or set(given) == set(names):
                if exact or not set(names) <= set(given):
                    raise InputError(_mismatch(names, given))
                return frame.iloc[:, frame.columns.get_indexer(names)]
        if len(given) != len(names):
            raise InputError(
                f"X has {len(given)} features, but {owner} is expecting {len(names)} features as"
                " input"
            )
        if given != names:  # or aligning it again would take its positions for other names
            frame = frame.copy(deep=False)
            frame.columns = pd.Index(names, tupleize_cols=False)
        return frame

    def numbers(self, frame: pd.DataFrame, positions: Sequence[int] | np.ndarray) -> np.ndarray:
        """`Column.numbers` of an aligned table, as a new (rows, positions) array."""
        positions = np.asarray(positions, np.intp)
        quick = (_plain(frame) & self._read_as_stored)[positions]
        if quick.all():
            whole = np.array_equal(positions, np.arange(frame.shape[1]))
            return (frame if whole else frame.iloc[:, positions]).to_numpy(np.float64, copy=True)
        values = np.empty((len(frame), len(positions)), order="F")
        values[:, quick] = frame.iloc[:, positions[quick]].to_numpy(np.float64)
        for index in np.flatnonzero(~quick):
            position = positions[index]
            values[:, index] = self.columns[position].numbers(frame.iloc[:, position])
        return values

    @cached_property
    def _read_as_stored(self) -> np.ndarray:
        return np.array(
            [c.kind == "number" and not (c.empty or c.origin or c.unit != 1) for c in self.columns]
        )


def _plain(frame: pd.DataFrame) -> np.ndarray:
    """Which columns hold NumPy's integers or floats."""
    dtypes = frame.dtypes.tolist()
    return np.array([isinstance(t, np.dtype) and t.kind in "iuf" for t in dtypes], bool)


def _mismatch(then: list[Hashable], now: list[Hashable]) -> str:
    """In scikit-learn's words, which its checks and its users' code look for."""
    differences = {
        "Feature names unseen at fit time:": set(now) - set(then),
        "Feature names seen at fit time, yet now missing:": set(then) - set(now),
    }
    lines = ["The feature names should match those that were passed during fit."]
    for heading, names in differences.items():
        if names:
            listed = sorted(map(str, names))
            lines += [heading, *(f"- {name}" for name in listed[:_LISTED_NAMES])]
            if len(listed) > _LISTED_NAMES:
                lines.append("- ...")
    if set(now) == set(then):
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
