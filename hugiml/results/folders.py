"""Whose folder it is. We write only into one that is empty or is provably ours."""

import json
from collections.abc import Collection
from pathlib import Path

from hugiml.errors import InputError
from hugiml.results import checkpoints
from hugiml.results.records import FORMAT_VERSION

LOCK = ".lock"
_LITTER = (LOCK, ".gitignore", ".gitkeep", ".DS_Store", ".*.tmp")


def holds_run(folder: Path) -> bool:
    """Raises InputError for a run in a format that we cannot read."""
    proofs = {
        folder / "run.json": {"protocol", "n_cases", "n_folds"},
        folder / checkpoints.FOLDER / "options.json": {"values"},
    }
    versions = [v for path, keys in proofs.items() if (v := _format_of(path, keys)) is not None]
    for version in versions:
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"the run in {folder} has format {version}: upgrade hugiml-bench")
    return bool(versions)


def require_empty(folder: Path) -> None:
    """Or missing. Empty folders inside it, and files such as .gitkeep, do not count."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot use {folder} as a folder: it is a file")
    for path in folder.rglob("*"):
        is_file = path.is_symlink() or not path.is_dir()
        if is_file and not any(path.match(pattern) for pattern in _LITTER):
            raise InputError(
                f"{folder} holds files that are no run of ours, such as "
                f"{path.relative_to(folder)}: choose a new or empty folder"
            )


def holds_report(folder: Path) -> bool:
    """Whether `hugiml report` has written here."""
    entries = _content(folder / "summary.json").values()
    return any(isinstance(entry, dict) and "mean_ranks" in entry for entry in entries)


def _format_of(path: Path, keys: Collection[str]) -> object:
    """None for a file that is not ours. A later format need not have our keys."""
    content = _content(path)
    version = content.get("format_version")
    is_later = isinstance(version, int) and version > FORMAT_VERSION
    return version if version is not None and (is_later or content.keys() >= set(keys)) else None


def _content(path: Path) -> dict:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
