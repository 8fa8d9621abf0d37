"""Which folder a run uses, and keeping it out of those in which it could destroy something."""

import os
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hugiml.atomic import private_folder
from hugiml.errors import InputError
from hugiml.options import Options
from hugiml.results import checkpoints, store
from hugiml.results.folders import LOCK, holds_run, require_empty


def choose_folder(options: Options, root: Path) -> Path:
    """Nothing is created yet."""
    if options.dir:
        return Path(options.dir).expanduser().absolute()
    if not options.resume:
        return root / ".bench" / f"{datetime.now():%Y-%m-%d-%H%M%S}-{os.getpid()}"
    read_only = read_only_folders(options).values()
    written = [*root.glob(f".bench/*/{checkpoints.FOLDER}"), *root.glob(".bench/*/run.json")]
    baselines = {(root / path).resolve() for path in _baselines_of(written)}
    spared = {*read_only, *baselines}
    if not (others := [path for path in written if path.parent.resolve() not in spared]):
        but = ", other than one that is only to be read" if written else ""
        raise InputError(f"there is no run to resume in {root / '.bench'}{but}")
    # `hugiml report` touches neither, so the newest is the run that was worked on last.
    return max(others, key=lambda path: path.stat().st_mtime).parent


def _baselines_of(written: list[Path]) -> list[str]:
    """A run that another is gated against is never the one to resume unasked."""
    remembered = (checkpoints.recall(path.parent, "options") for path in written)
    return [options["baseline"] for options in remembered if "baseline" in options]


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
    if not holds_run(folder):
        require_empty(folder)
    elif not options.resume:
        raise InputError(
            f"{folder} holds a run already: choose another --bench-dir, or continue that run "
            "with --bench-resume"
        )


def claim_folder(folder: Path, options: Options) -> BaseFileLock:
    """The lock is the operating system's, so it does not outlive a run that is killed."""
    lock = FileLock(folder / LOCK)
    if not (folder / LOCK).exists():  # not even the lock goes into someone else's folder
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
