"""Users' own files: one table, or those that a folder's manifest lists."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

from hugiml.columns import check_task
from hugiml.data import files, text
from hugiml.data.dataset import Dataset, from_table
from hugiml.data.given_splits import GivenSplits
from hugiml.data.roles import Roles, Said, takes_several
from hugiml.data.table import RawTable
from hugiml.errors import InputError
from hugiml.words import listing

MANIFEST = "manifest.csv"

# The roles that list columns. Given for a folder, they apply to the tables that have the column.
_VERBS = {
    "drop": "drop",
    "keep": "keep",
    "as_text": "take as text",
    "as_numbers": "take as numbers",
}


@dataclass(frozen=True)
class _ListedFile:
    """A line of a manifest."""

    path: Path
    name: str
    roles: Roles
    metric: str | None
    task_id: int | None

    def load(self, wishes: Roles) -> Dataset:
        table = files.read(self.path, self.roles.target, self.roles.overridden_by(wishes))
        dataset = where_present(self.path, table, self.name, self.roles, wishes)
        return replace(dataset, metric=self.metric, task_id=self.task_id)


def file_sources(
    path: str | os.PathLike[str], roles: Roles | None = None
) -> dict[str, Callable[[], Dataset]]:
    """A loader for one file, or for each file in a folder's manifest. No table is read yet."""
    path, roles = Path(path).expanduser().absolute(), roles or Roles()
    check_task(roles.task)
    if path.is_dir() or (path.name.lower() == MANIFEST and roles.target is None):
        manifest = manifest_at(path)
        files.split_name(manifest)  # its errors name the file already
        with files.explained(manifest):
            listed = _listed(manifest, roles.with_keywords(dict.fromkeys(_VERBS)))
        wishes = Roles().with_keywords({role: getattr(roles, role) for role in _VERBS})
        return {name: partial(file.load, wishes) for name, file in listed.items()}
    name, _ = files.split_name(path)
    if roles.target is None:
        raise InputError(f"say which column of {path.name} to predict, with --bench-target")
    return {name: partial(Dataset.from_file, path, **vars(roles))}


def manifest_at(folder: Path) -> Path:
    """A folder's manifest, in any letter case. A file is taken to be the manifest itself."""
    if not folder.is_dir():
        return folder
    name = text.find(MANIFEST, [file.name for file in folder.iterdir() if file.is_file()])
    if name is None:
        raise InputError(f"the folder {folder} needs a {MANIFEST}, with columns file and target")
    return folder / name


def _listed(manifest: Path, given: Roles) -> dict[str, _ListedFile]:
    frame = files.read_cells(manifest, "file")
    if given.target is None and "target" not in map(str.lower, frame):
        raise InputError(f"it needs a column 'target', and has {listing(map(repr, frame))}")
    listed: dict[str, _ListedFile] = {}
    for row in frame.to_numpy():
        cells = {role.lower(): cell.strip() for role, cell in zip(frame, row, strict=True)}
        path = manifest.parent / cells["file"]
        name, _ = files.split_name(path)
        roles = _roles(cells).overridden_by(given)
        if roles.target is None:
            raise InputError(f"{cells['file']} has no target")
        if name in listed:
            raise InputError(
                f"{listed[name].path.name} and {cells['file']} would both be named {name!r};"
                " give one of the files another name"
            )
        check_task(roles.task)
        listed[name] = _ListedFile(path, name, roles, cells.get("metric") or None, _task_id(cells))
    if not listed:
        raise InputError("no file is listed")
    return listed


def _roles(cells: dict[str, str]) -> Roles:
    said: dict[str, Said] = {}
    for role in fields(Roles):
        if cell := cells.get(role.name):
            names = filter(None, map(text.tidy, re.split("[,;]", cell)))
            said[role.name] = names if takes_several(role) else cell
    return Roles().with_keywords(said)


def _task_id(cells: dict[str, str]) -> int | None:
    cell = cells.get("task_id", "").removesuffix(".0")  # as pandas writes a column with gaps
    if cell and not cell.isdecimal():
        raise InputError(f"the task_id of {cells['file']} must be OpenML's number, not {cell!r}")
    return int(cell) if cell else None


def where_present(
    path: Path,
    table: RawTable,
    name: str,
    roles: Roles,
    wishes: Roles,
    splits: GivenSplits | None = None,
) -> Dataset:
    """The dataset in a table, with its own `roles` and the `wishes` that serve several tables.

    A wish applies if the table has its column. The target and the task are always the table's own.
    """
    present: dict[str, Said] = {"target": None, "task": None}
    notes = []
    for role, verb in _VERBS.items():
        found = {wish: text.find(wish, table.frame.columns) for wish in getattr(wishes, role)}
        present[role] = filter(None, found.values())
        notes += [f"There is no column {wish!r} to {verb}." for wish in found if not found[wish]]
    for role in ("group", "time", "weight", "split"):
        if (wish := getattr(wishes, role)) and not text.find(wish, table.frame.columns):
            present[role] = None
            notes.append(f"There is no {role} column {wish!r}.")
    said = roles.overridden_by(wishes.with_keywords(present))
    dataset = from_table(path, table, name, said, splits)
    return replace(dataset, notes=(*dataset.notes, *notes))
