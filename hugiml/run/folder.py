"""Which folder a run uses, and keeping other runs out of it."""

import os
import subprocess
from datetime import datetime
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hugiml.errors import InputError
from hugiml.results import checkpoints, store
from hugiml.run.options import Options


def choose_folder(options: Options, root: Path) -> Path:
    """Nothing is created yet."""
    if options.dir:
        return Path(options.dir).expanduser().absolute()
    if not options.resume:
        return root / ".bench" / f"{datetime.now():%Y-%m-%d-%H%M%S}-{os.getpid()}"
    stored = list((root / ".bench").glob(f"*/{checkpoints.FOLDER}"))
    if not stored:
        raise InputError(f"there is no run to resume in {root / '.bench'}; try --bench-dir")
    return max(stored, key=lambda path: path.stat().st_mtime).parent


def claim_folder(folder: Path, resume: bool) -> BaseFileLock:
    """The lock is the operating system's, so it does not outlive a run that is killed."""
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {folder}") from None
    except OSError as error:
        raise InputError(f"cannot use {folder} for the run: {error.strerror}") from error
    if not resume and any((folder / name).exists() for name in (*store.FILES, checkpoints.FOLDER)):
        lock.release()
        raise InputError(
            f"{folder} holds a run already: continue it with --bench-resume, "
            "or choose another --bench-dir"
        )
    return lock


def current_commit(root: Path) -> str | None:
    command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    try:
        return (
            subprocess.check_output(command, cwd=root, stderr=subprocess.DEVNULL).decode().strip()
        )
    except (OSError, subprocess.CalledProcessError):
        return None
