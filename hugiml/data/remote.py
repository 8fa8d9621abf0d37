"""The cache of public tables: downloaded once from OpenML and PMLB, or put there by the user."""

import gzip
import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Callable
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

from filelock import FileLock
from platformdirs import user_cache_path

from hugiml.errors import InputError

OPENML = "https://www.openml.org"
# A tag, since PMLB has renamed and replaced tables on its main branch.
PMLB = "https://github.com/EpistasisLab/pmlb/raw/v1.0.1.post3/datasets"
KAGGLE = "https://www.kaggle.com/competitions"
_TIMEOUT_SECONDS = 60


class NotSupplied(InputError):
    """A table that only the user may download is not in the cache."""


def openml(number: str, target: str | None = None) -> tuple[Path, str, list[str]]:
    """The file, its target unless one is given, and the columns that are marked as no features."""
    site = os.environ.get("HUGIML_OPENML_URL", OPENML)
    url = f"{site}/api/v1/json/data/{number}"
    about = _description(_cached(f"openml/{number}.json", url, _description))
    targets = [target] if target else _names(about.get("default_target_attribute"))
    if len(targets) != 1:
        raise InputError(f"OpenML gives it {len(targets)} targets; download it as a file instead")

    def check(path: Path) -> None:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        if digest.hexdigest() != about["md5_checksum"]:
            raise ValueError("its checksum is not the published one")

    marked = _names(about.get("row_id_attribute")) + _names(about.get("ignore_attribute"))
    return _cached(f"openml/{number}.arff", about["url"], check), targets[0], marked


def pmlb(name: str) -> Path:
    url = f"{os.environ.get('HUGIML_PMLB_URL', PMLB)}/{name}/{name}.tsv.gz"
    return _cached(f"pmlb/{name}.tsv.gz", url, _check_gzip)


def kaggle(competition: str) -> Path:
    folder = _cache() / "kaggle" / competition
    for path in (folder / "train.csv", folder / "train.tsv"):
        if path.is_file():
            return path
    raise NotSupplied(
        f"Kaggle's tables need your own account. Accept the rules at {KAGGLE}/{competition}/data,"
        f" download train.csv or train.tsv, and put it, unzipped, in {folder}"
    )


def _cache() -> Path:
    return Path(os.environ.get("HUGIML_CACHE") or user_cache_path("hugiml-bench")).expanduser()


def _names(listed: str | list[str] | None) -> list[str]:
    names = listed.split(",") if isinstance(listed, str) else listed or []
    return [name.strip(' "') for name in names if name]


def _description(path: Path) -> dict[str, Any]:
    match json.loads(path.read_bytes()):
        case {"data_set_description": {"url": str(), "md5_checksum": str()} as about}:
            return dict(about)
    raise ValueError("the answer does not describe a dataset")


def _check_gzip(path: Path) -> None:
    with gzip.open(path) as file:
        if not file.seek(0, os.SEEK_END):  # reads it all, which checks it
            raise ValueError("the answer is empty")


def _cached(name: str, url: str, check: Callable[[Path], object]) -> Path:
    """A file of the cache. It appears there only once it is whole and checked."""
    path = _cache() / name
    if path.exists():
        return path
    partial = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            try:
                if not path.exists():
                    _download(url, partial)
                    check(partial)
                    partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except (OSError, HTTPException, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"cannot download {url} to {path}: {error}") from None
    return path


def _download(url: str, path: Path) -> None:
    if not url.startswith(("https://", "http://")):
        raise ValueError("it is not a web address")
    try:
        response = urlopen(url, timeout=_TIMEOUT_SECONDS)
    except HTTPError as refusal:
        with refusal:  # it holds the connection open
            raise
    with response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
        if response.length:
            raise IncompleteRead(b"", response.length)
