"""Where public tables are: at OpenML and PMLB, or put in the cache by the user."""

import gzip
import hashlib
import json
import os
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from hugiml.data.download import DownloadError, cache_folder, cached
from hugiml.errors import InputError

OPENML = "https://www.openml.org"
# A tag, since PMLB has renamed and replaced tables on its main branch.
PMLB_RELEASE = "v1.0.1.post3"
PMLB = f"https://github.com/EpistasisLab/pmlb/raw/{PMLB_RELEASE}/datasets"
KAGGLE = "https://www.kaggle.com/competitions"


class NotSupplied(InputError):
    """A table that only the user may download is not in the cache."""


class PublicFile(NamedTuple):
    """A table in the cache, and what its site says of it."""

    path: Path
    target: str
    unused: tuple[str, ...] = ()  # columns that are marked as no features
    notes: tuple[str, ...] = ()


class _Description(NamedTuple):
    url: str
    checksum: str
    targets: tuple[str, ...]
    unused: tuple[str, ...]
    status: str


def openml(number: str, target: str | None = None) -> PublicFile:
    """An OpenML dataset, with its default target unless one is given."""
    about = _describe(number)
    if target is None and len(about.targets) != 1:
        raise InputError(f"OpenML gives it {len(about.targets)} targets; download it as a file")
    try:
        path = _openml_file(number, about)
    except DownloadError as error:
        stale, about = about, _describe(number, anew=True)
        if (about.url, about.checksum) == (stale.url, stale.checksum):
            raise DownloadError(" ".join([str(error), *_warnings(about)])) from None
        path = _openml_file(number, about)
    return PublicFile(path, target or about.targets[0], about.unused, _warnings(about))


def openml_api(question: str) -> str:
    return f"{(_mirror() or OPENML)}/api/v1/json/{question}"


def openml_address(url: str) -> str:
    """Where to fetch a file that OpenML links to: under its path at the mirror, if there is one."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise InputError(f"OpenML links to {url}, which is not a web address")
    parts = parts._replace(path=re.sub("//+", "/", parts.path))
    if (mirror := _mirror()) and not parts.geturl().startswith(f"{mirror}/"):
        return mirror + parts._replace(scheme="", netloc="").geturl()
    return parts.geturl()


def pmlb(name: str) -> PublicFile:
    site = os.environ.get("HUGIML_PMLB_URL", "").rstrip("/") or PMLB
    try:
        path = cached(f"pmlb/{name}.tsv.gz", f"{site}/{name}/{name}.tsv.gz", _check_gzip)
    except DownloadError as error:
        if error.status != 404:
            raise
        where = f"PMLB's release {PMLB_RELEASE}" if site == PMLB else f"the PMLB release at {site}"
        raise DownloadError(
            f"{where} has no table {name!r} (status 404). Names differ between releases;"
            f" {PMLB_RELEASE} is used unless HUGIML_PMLB_URL gives another"
        ) from None
    return PublicFile(path, "target")


def kaggle(competition: str, target: str) -> PublicFile:
    folder = cache_folder() / "kaggle" / competition
    for path in (folder / "train.csv", folder / "train.tsv"):
        if path.is_file():
            return PublicFile(path, target)
    raise NotSupplied(
        f"Kaggle's tables need your own account. Accept the rules at {KAGGLE}/{competition}/data,"
        f" download train.csv or train.tsv, and put it, unzipped, in {folder}"
    )


def _mirror() -> str:
    return os.environ.get("HUGIML_OPENML_URL", "").rstrip("/")


def _describe(number: str, anew: bool = False) -> _Description:
    url = openml_api(f"data/{number}")
    return _description(cached(f"openml/{number}.json", url, _description, anew))


def _description(path: Path) -> _Description:
    match json.loads(path.read_bytes()):
        case {"data_set_description": {"url": str(url), "md5_checksum": str(checksum)} as about}:
            targets = _names(about.get("default_target_attribute"))
            unused = _names(about.get("row_id_attribute")) + _names(about.get("ignore_attribute"))
            return _Description(url, checksum, targets, unused, about.get("status", "active"))
    raise ValueError("the answer does not describe a dataset")


def _names(listed: str | list[str] | None) -> tuple[str, ...]:
    names = listed.split(",") if isinstance(listed, str) else listed or []
    return tuple(name.strip(' "') for name in names if name)


def _warnings(about: _Description) -> tuple[str, ...]:
    if about.status == "active":
        return ()
    status = about.status.replace("_", " ")
    return (f"OpenML lists this dataset as {status}: it may be faulty, or have a newer version.",)


def _openml_file(number: str, about: _Description) -> Path:
    check = partial(_check_checksum, about.checksum)
    return cached(f"openml/{number}.arff", openml_address(about.url), check)


def _check_checksum(checksum: str, path: Path) -> None:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    if digest.hexdigest() != checksum:
        raise ValueError("its checksum is not the published one")


def _check_gzip(path: Path) -> None:
    try:
        with gzip.open(path) as file:
            is_table = b"\t" in file.readline() and file.seek(0, os.SEEK_END)  # which checks it all
    except gzip.BadGzipFile as error:
        raise ValueError(error) from None
    if not is_table:
        raise ValueError("the answer is not a table")
