"""Read a table from a file, by the format that its name gives."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from json import JSONDecodeError
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pandas as pd

from hugiml.data import arff, limits, separated, stored, text
from hugiml.data.reading import Reading
from hugiml.data.table import RawTable
from hugiml.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": ",", ".data": ",", ".dat": ","}
_TEXT = (*_SEPARATORS, ".arff")
_SUFFIXES = (*_TEXT, *(f"{suffix}.gz" for suffix in _TEXT), ".parquet", ".pq", ".xlsx")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_LAZY_MODULES = ("hugiml.data.workbook", "numpy.rec", "pyarrow.pandas_compat", "pyarrow.parquet")
AS_WRITTEN = Reading(missing_marks=("",))  # in which a model may be called "null"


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


def read(path: Path, target: str | None, reading: Reading | None = None) -> RawTable:
    """The table in a file. The name of the target, or of any column, shows the header."""
    _, suffix = split_name(path)
    with explained(path):
        return _read(path, suffix, target, reading or Reading())


def read_frame(path: Path, column: str | None = None) -> pd.DataFrame:
    """Any table with its numbers, dates and booleans typed, and all other columns as text.

    No column is refused, and only among numbers or dates does a word such as NA mean missing.
    The name of a `column` helps to find the header.
    """
    table = read(path, column, AS_WRITTEN)
    with explained(path):
        return pd.concat([table.typed(cells, True) for _, cells in table.frame.items()], axis=1)


def read_cells(path: Path, column: str) -> pd.DataFrame:
    """A small table, such as a manifest, with every cell as text. It has the given `column`."""
    reading = Reading(missing_marks=("",), header_rows="1")
    cells = _read(path, split_name(path)[1], column, reading).frame.astype(object)
    return cells.where(cells.notna(), "").map(str)


def warm_up() -> None:
    """Import what reading any file would import, so that no budget pays for it."""
    for module in _LAZY_MODULES:
        import_module(module)
    _encoding("é".encode("cp1252"))  # which loads the detector's tables


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what can go wrong with a file into one line that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not text in the encoding that it was read in ({error}); save it as"
            " UTF-8, or give its encoding (--bench-encoding)"
        ) from None
    except (OSError, EOFError, zlib.error, BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path.name} cannot be read: {' '.join(str(error).split())}") from None


def _read(path: Path, suffix: str, target: str | None, reading: Reading) -> RawTable:
    if not path.stat().st_size:
        raise InputError("the file is empty")
    limits.check_bytes(_unpacked_size(path))
    as_stored = partial(stored.typed, reading=reading)
    if suffix in (".parquet", ".pq"):
        return RawTable(_parquet(path), as_stored)
    if suffix == ".arff":
        frame, weights = arff.read(_utf8(path, reading.encoding), reading)
        return RawTable(frame, as_stored, weights=weights)
    if suffix == ".xlsx":
        from hugiml.data import workbook

        (frame, notes), separator = workbook.read(path, target, reading), ""
    else:
        data = _utf8(path, reading.encoding)
        frame, notes, separator = separated.read(data, target, _SEPARATORS[suffix], reading)
    return RawTable(frame, text.CellTyper(frame, separator, reading), tuple(notes))


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() == ".xlsx":
        with ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            return file.seek(limits.MAX_BYTES + 1)  # stops at the end, and holds nothing
    return path.stat().st_size


def _utf8(path: Path, encoding: str | None) -> bytes:
    """A text file as UTF-8, with a line feed at the end of every line."""
    data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    encoding = encoding or _encoding(data)
    if encoding != "utf-8":
        data = data.decode(encoding).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.removeprefix(b"\xef\xbb\xbf")
    return data if data.endswith(b"\n") else data + b"\n"


def _encoding(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:  # no more to tell, and telling takes time
        return "utf-8"
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError("the file is not text")
    return found


def _parquet(path: Path) -> pd.DataFrame:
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
    return frame.reset_index(named) if named else frame
