"""Digests of text, files and packages, which do not depend on where the files are."""

import os
import time
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path

# A folder with one of these sets holds a run or an environment, which is no part of a package.
_NOT_PACKAGE_DATA = ({"run.json", "folds.csv"}, {".lock"}, {"pyvenv.cfg"}, {"conda-meta"})
_CLOCK_TICK_NS = 2_000_000_000  # the coarsest of any file system


def digest(parts: Iterable[str]) -> str:
    return sha256(repr(list(parts)).encode()).hexdigest()[:32]


def package_files(root: Path) -> list[Path]:
    """The code and data under a package's folder, or else a module's one file."""
    return sorted(_files_under(root)) if root.is_dir() else [root]


def package_digest(root: Path) -> str:
    return digest(
        f"{file.relative_to(root.parent).as_posix()} {content_digest(file)}"
        for file in package_files(root)
    )


def content_digest(file: Path) -> str:
    if not os.access(file, os.R_OK):  # so the model cannot read it either
        return "unreadable"
    status = file.stat()
    # Another edit within the same tick would leave a new file's time as it is.
    if time.time_ns() - status.st_ctime_ns < _CLOCK_TICK_NS:
        return _read(file)
    return _read_once(file, status.st_ctime_ns, status.st_mtime_ns, status.st_size)


def _files_under(root: Path) -> Iterator[Path]:
    visited = set()
    for place, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(place)
        if real in visited or _holds_other_things({*folders, *names}):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__pycache__")
        files = (Path(place, name) for name in names if name[0] != ".")
        yield from filter(Path.is_file, files)


def _holds_other_things(names: set[str]) -> bool:
    return "__init__.py" not in names and any(signs <= names for signs in _NOT_PACKAGE_DATA)


def _read(file: Path) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, sha256).hexdigest()


@cache
def _read_once(file: Path, *status: int) -> str:
    return _read(file)
