"""Which folder a run uses. We write only into one that is empty or is provably a run of ours."""

import json
import os
import shutil
import subprocess
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hugiml.atomic import private_folder
from hugiml.errors import InputError
from hugiml.options import Options
from hugiml.results import checkpoints, store
from hugiml.results.records import FORMAT_VERSION

_LOCK = ".lock"
_LITTER = (_LOCK, ".gitignore", ".gitkeep", ".DS_Store", ".*.tmp")


def choose_folder(options: Options, root: Path) -> Path:
    """Nothing is created yet."""
    if options.dir:
        return Path(options.dir).expanduser().absolute()
    if not options.resume:
        return root / ".bench" / f"{datetime.now():%Y-%m-%d-%H%M%S}-{os.getpid()}"
    read_only = read_only_folders(options).values()
    stored = (root / ".bench").glob(f"*/{checkpoints.FOLDER}")
    if not (others := [path for path in stored if path.parent.resolve() not in read_only]):
        raise InputError(
            f"there is no run to resume in {root / '.bench'}, other than one that is only to be "
            "read; name its folder with --bench-dir"
            if read_only
            else f"there is no run to resume in {root / '.bench'}; try --bench-dir"
        )
    return max(others, key=lambda path: path.stat().st_mtime).parent


def read_only_folders(options: Options) -> dict[str, Path]:
    """By what they are to this run."""
    named = {"the baseline": options.baseline, "the run to reuse": options.reuse}
    return {what: Path(path).expanduser().resolve() for what, path in named.items() if path}


def check_folder(folder: Path, options: Options) -> None:
    """Refuse a folder in which this run could destroy something."""
    for what, other in read_only_folders(options).items():
        if folder.resolve().is_relative_to(other):
            raise InputError(
                f"{other} is {what}, which is never written to: choose another --bench-dir"
            )
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot use {folder} for the run: it is a file")
    if holds_run(folder):
        if not options.resume:
            raise InputError(
                f"{folder} holds a run already: continue it with --bench-resume, "
                "or choose another --bench-dir"
            )
    elif foreign := next(_contents(folder), None):
        raise InputError(
            f"{folder} holds files that are no run of ours, such as {foreign.relative_to(folder)}: "
            "choose a new or empty folder"
        )


def holds_run(folder: Path) -> bool:
    """Raises InputError for a run in a format that we cannot read."""
    proofs = {
        folder / "run.json": {"format_version", "protocol", "n_cases", "n_folds"},
        folder / checkpoints.FOLDER / "options.json": {"format_version", "values"},
    }
    versions = [v for path, keys in proofs.items() if (v := _format_of(path, keys)) is not None]
    for version in versions:
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"the run in {folder} has format {version}: upgrade hugiml-bench")
    return bool(versions)


def claim_folder(folder: Path, options: Options) -> BaseFileLock:
    """The lock is the operating system's, so it does not outlive a run that is killed."""
    lock = FileLock(folder / _LOCK)
    if not (folder / _LOCK).exists():  # not even the lock goes into someone else's folder
        check_folder(folder, options)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {folder}") from None
    except OSError as error:
        raise InputError(f"cannot use {folder} for the run: {error.strerror}") from error
    try:
        check_folder(folder, options)
    except InputError:
        lock.release()
        raise
    return lock


def set_damaged_files_aside(folder: Path) -> Path:
    """Files that we cannot read may be someone's edits, so they are kept before being rebuilt."""
    aside = (
        private_folder(folder / checkpoints.FOLDER) / f"damaged-{datetime.now():%Y%m%d-%H%M%S%f}"
    )
    aside.mkdir()
    for name in store.FILES:
        if (folder / name).exists():
            shutil.copy2(folder / name, aside)
    return aside


def current_commit(root: Path) -> str | None:
    command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    try:
        return (
            subprocess.check_output(command, cwd=root, stderr=subprocess.DEVNULL).decode().strip()
        )
    except (OSError, subprocess.CalledProcessError):
        return None


def _contents(folder: Path) -> Iterator[Path]:
    files = (path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    return (path for path in files if not any(path.match(pattern) for pattern in _LITTER))


def _format_of(path: Path, keys: Collection[str]) -> object:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if not (isinstance(content, dict) and "format_version" in content):
        return None
    is_later = (
        isinstance(content["format_version"], int) and content["format_version"] > FORMAT_VERSION
    )
    return content["format_version"] if is_later or content.keys() >= set(keys) else None
