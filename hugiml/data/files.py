"""Read a table from a file, by the format that its name gives."""

import gzip
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from importlib import import_module
from itertools import chain, islice
from json import JSONDecodeError
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd

from hugiml.data import grid, limits, separated, text
from hugiml.data.table import RawTable
from hugiml.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": ",", ".data": ","}
_TEXT = (*_SEPARATORS, ".arff")
_SUFFIXES = (*_TEXT, *(f"{suffix}.gz" for suffix in _TEXT), ".parquet", ".pq", ".xlsx")
_READER_MODULES = (
    "clevercsv",
    "hugiml.data.arff",
    "openpyxl",
    "pyarrow.pandas_compat",
    "pyarrow.parquet",
)
_SNIFFED_CHARACTERS = 50_000
_SAMPLED_CELLS = 50_000


def split_name(path: Path) -> tuple[str, str]:
    """A file's name without its format, and the format, such as ".csv" for a.CSV.gz."""
    if not path.is_file():
        raise InputError(f"there is no file {str(path)!r}")
    for suffix in _SUFFIXES:
        if path.name.lower().endswith(suffix):
            return path.name[: -len(suffix)], suffix.removesuffix(".gz")
    raise InputError(
        f"{path.name}: the name must end in .csv, .tsv or .arff (or those and .gz), .parquet"
        " or .xlsx"
    )


def read(path: Path, target: str) -> RawTable:
    """The table in a file. The target's name shows which row is the header."""
    _, suffix = split_name(path)
    with explained(path):
        if not path.stat().st_size:
            raise InputError("the file is empty")
        limits.check_bytes(_unpacked_size(path))
        if suffix == ".xlsx":
            return _workbook(path, target)
        if suffix == ".arff":
            return _arff(path)
        if suffix in _SEPARATORS:
            frame, notes, separator = read_separated(path, target)
            return _untyped(frame, notes, "," if separator == ";" else "")
        return _parquet(path)


def warm_up() -> None:
    """Import what reading any file would import, so that no budget pays for it."""
    for module in _READER_MODULES:
        import_module(module)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what can go wrong with a file into one line that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error, BadZipFile, ParseError, NotImplementedError) as error:
        raise InputError(f"{path.name} cannot be read: {' '.join(str(error).split())}") from None


def read_separated(path: Path, column: str) -> tuple[pd.DataFrame, list[str], str]:
    """The cells of a CSV or TSV file as text, notes on its layout, and its separator."""
    with _open(path) as file:
        head = list(islice(file, grid.HEAD))
        separator = _separator(head, column, _SEPARATORS[split_name(path)[1]])
        rows = separated.Rows(chain(head, file), separator)
        return *grid.read(rows, column, in_blocks=rows.regular_blocks), separator


def _open(path: Path) -> IO[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig")


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() == ".xlsx":
        with ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            return file.seek(limits.MAX_BYTES + 1)  # stops at the end, and holds nothing
    return path.stat().st_size


def _separator(head: list[str], column: str, usual: str) -> str:
    rows = (line.replace('"', "").split(usual) for line in head)
    if not column.isdecimal() and any(grid.could_head(cells, column) for cells in rows):
        return usual
    import clevercsv

    sample = "".join(head)[:_SNIFFED_CHARACTERS].replace("\0", "")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or usual


def _untyped(frame: pd.DataFrame, notes: list[str], usual_decimal: str) -> RawTable:
    step = 1 + frame.size // _SAMPLED_CELLS
    decimal = text.decimal_mark(frame.iloc[::step].to_numpy(), usual_decimal)
    if decimal == ",":
        notes.append("Numbers are read with a decimal comma.")
    return RawTable(frame, tuple(notes), partial(text.from_file, decimal=decimal))


def _arff(path: Path) -> RawTable:
    from hugiml.data import arff

    with _open(path) as file:
        return RawTable(arff.read(file))


def _workbook(path: Path, target: str) -> RawTable:
    import openpyxl

    def names_target(sheet: Any) -> bool:
        head = islice(grid.filled(_sheet_rows(sheet)), grid.HEAD)
        return any(grid.could_head(cells, target) for _, cells in head)

    # openpyxl warns of styles and drawings that it would not write back.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        except (KeyError, ValueError):
            raise InputError("the file is damaged, or is not an Excel workbook") from None
        with closing(book):
            shown = [s for s in book.worksheets if s.sheet_state == "visible"] or book.worksheets
            sheet = next(filter(names_target, shown), shown[0])
            frame, notes = grid.read(_sheet_rows(sheet), target, ragged=True)
    if len(book.worksheets) > 1:
        notes.append(f"Of the workbook's sheets, only {sheet.title!r} is read.")
    return _untyped(frame, notes, "")


def _sheet_rows(sheet: Any) -> Iterator[grid.Row]:
    sheet.reset_dimensions()  # some programs declare too small a sheet, which would lose rows
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield line, [_cell_text(value) for value in values]


def _cell_text(value: object) -> str:
    if isinstance(value, timedelta):  # which would read "1 day, 2:00:00"
        return str(value / timedelta(days=1))
    return "" if value is None else str(value)


def _parquet(path: Path) -> RawTable:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
            table = file.read(use_pandas_metadata=True)
        table.validate(full=True)
        frame = table.to_pandas()
    except (pyarrow.ArrowException, JSONDecodeError, KeyError) as error:
        raise OSError(error) from None
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return RawTable(frame.reset_index(named) if named else frame)
