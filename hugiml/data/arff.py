"""Weka's ARFF: plain rows by Arrow, the rest by liac-arff, once what trips it is respelled."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import arff as liac
import numpy as np
import pandas as pd
import pyarrow as pa

from hugiml.data import blocks, limits
from hugiml.errors import InputError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_JAVA_DATE |= {"dd": "%d", "d": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "'": ""}
_BATCH_CELLS = 1_000_000


def read(file: IO[str]) -> pd.DataFrame:
    source = _Respelled(file)
    try:
        declared = [kind for _, kind in liac.load(source, return_type=liac.DENSE_GEN)["attributes"]]
        limits.check_shape(0, len(declared))
        frame = _in_blocks(file, declared)
        if frame is None:
            file.seek(0)
            source = _Respelled(file)
            frame = _by_rows(source)
    except (InputError, UnicodeError):
        raise
    except (liac.ArffException, ValueError) as error:
        cause = _CAUSES.get(type(error), "is not valid ARFF")
        line = f"line {source.number} {cause}: {source.line[:80]!r}"
        raise InputError(line if source.number else "the file is empty") from None
    return frame.set_axis(source.names, axis="columns")


_CAUSES = {
    liac.BadAttributeType: "declares a type that cannot be read",
    liac.BadDataFormat: "does not have one value for each attribute",
    liac.BadNominalValue: "has a value that its attribute does not declare",
    liac.BadNumericalValue: "has text in a numeric attribute",
}


class _Respelled:
    """A file's lines for liac-arff, with the attributes' real names and types kept aside."""

    def __init__(self, file: Iterable[str]) -> None:
        self.file = file
        self.names: list[str] = []
        self.kinds: list[str] = []
        self.number, self.line = 0, ""

    def __iter__(self) -> Iterator[str]:
        for self.number, line in enumerate(self.file, 1):  # noqa: B020
            self.line = (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()
            if not self.line.startswith("@"):
                yield self.line.removesuffix(",")
            elif declared := _ATTRIBUTE.fullmatch(self.line):
                yield self._attribute(*declared.groups())
            else:
                yield "@relation r" if self.line.lower().startswith("@relation") else self.line

    def _attribute(self, name: str, kind: str) -> str:
        # liac-arff would cut the fractions off an "integer", and knows no dates.
        if re.fullmatch(r"(integer|real|numeric)\s*([\[(].*)?", kind, re.IGNORECASE):
            kind = "numeric"
        self.names.append(re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name)
        self.kinds.append(kind)
        return f"@attribute a{len(self.names)} {'string' if _is_date(kind) else kind}"


def _is_date(kind: str) -> bool:
    return kind.lower().startswith("date")


def _in_blocks(file: IO[str], declared: list) -> pd.DataFrame | None:
    """The usual data section, which is a CSV of numbers and declared values; None for any other.

    Where ARFF and CSV differ, Arrow finds no number, or a value that is not declared.
    """
    levels = {j: set(kind) for j, kind in enumerate(declared) if isinstance(kind, list)}
    if "STRING" in declared or not all(map(_reads_as_in_csv, chain(*levels.values()))):
        return None
    nominal = pa.dictionary(pa.int32(), pa.string())
    kinds = [nominal if j in levels else pa.float64() for j in range(len(declared))]
    lines = (line for line in file if not line.startswith("%"))
    tables, count = [], 0
    while block := list(islice(lines, blocks.CELLS // len(kinds))):
        quote = '"' if '"' in block[0] else "'"
        table = blocks.parse(block, kinds, ",", quote, missing=("?",))
        if table is None or not all(_values(table[j]) <= known for j, known in levels.items()):
            return None
        count += len(table)
        limits.check_shape(count, len(kinds))
        tables.append(table)
    return pa.concat_tables(tables).to_pandas(use_threads=False) if count else None


def _reads_as_in_csv(level: str | None) -> bool:
    """Whether no other value is spelled like this one, by blanks, quotes or escapes."""
    return not level or not re.search(r"""^[\s{"']|\s$|\s%|\\""", level)


def _values(column: pa.ChunkedArray) -> set[str]:
    return {value for chunk in column.chunks for value in chunk.dictionary.to_pylist()}


def _by_rows(source: _Respelled) -> pd.DataFrame:
    rows = liac.load(source, return_type=liac.DENSE_GEN)["data"]
    numeric = np.array([kind == "numeric" for kind in source.kinds])
    numbers, words = _gather(rows, numeric)
    columns = {
        j: next(numbers) if numeric[j] else _typed(next(words), name, kind)
        for j, (name, kind) in enumerate(zip(source.names, source.kinds, strict=True))
    }
    return pd.DataFrame(columns, copy=False)


def _gather(rows: Iterator[list], numeric: np.ndarray) -> tuple[Iterator, Iterator]:
    """The numeric columns and the others, packed a batch at a time to save memory."""
    width, count = len(numeric), 0
    numbers, words = [], []
    while batch := list(islice(rows, _BATCH_CELLS // width)):
        count += len(batch)
        limits.check_shape(count, width)
        cells = np.array(batch, object)
        numbers.append(cells[:, numeric].astype(float))
        words.append(cells[:, ~numeric])
    if not count:
        raise InputError("the table has no rows")
    return iter(np.vstack(numbers).T), iter(np.vstack(words).T)


def _typed(values: np.ndarray, name: str, kind: str) -> pd.Series:
    if not _is_date(kind):
        return pd.Series(pd.Categorical(values))
    java = kind[len("date") :].strip().strip("\"'")
    layout = re.sub("|".join(_JAVA_DATE), lambda field: _JAVA_DATE[field[0]], java) or "ISO8601"
    moments = pd.Series(pd.to_datetime(values, format=layout, utc=True, errors="coerce"))
    if len(wrong := values[moments.isna() & pd.notna(values)]):
        raise InputError(f"column {name!r} has {wrong[0]!r}, which does not read as {kind}")
    return moments
