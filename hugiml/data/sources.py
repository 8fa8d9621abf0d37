"""From the names and paths that users give to datasets."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hugiml.data import files, panel, text
from hugiml.data.dataset import Dataset
from hugiml.data.table import Table, as_names, dataset_fields
from hugiml.data.target import check_task
from hugiml.errors import InputError, unknown_name

_REMOTE = {"openml": (r"[1-9][0-9]*", "openml:31"), "pmlb": (r"\w[\w.-]*", "pmlb:ionosphere")}
MANIFEST = "manifest.csv"


def check_name(name: str) -> None:
    """Refuse a name that `load_dataset` would not know, without loading anything."""
    site, colon, key = name.partition(":")
    if not colon:
        if name not in panel.PANELS["full"]:
            raise unknown_name("dataset", name, panel.PANELS["full"])
    elif site not in _REMOTE:
        raise unknown_name("dataset source", site, _REMOTE)
    elif not re.fullmatch(_REMOTE[site][0], key, re.ASCII):
        raise InputError(f"unknown dataset {name!r}. Write it like {_REMOTE[site][1]}")


def load_dataset(name: str, *, drop: Iterable[str] = (), keep: Iterable[str] = ()) -> Dataset:
    """A task of the panel, `openml:ID` or `pmlb:NAME`.

    `drop` and `keep` answer the audit, so they do not apply to the panel, whose tasks are fixed.
    """
    check_name(name)
    site, colon, key = name.partition(":")
    if not colon:
        return panel.build(name)
    from hugiml.data import remote

    try:
        table, roles = getattr(remote, site)(key)
        return _where_present(table, name, roles, drop=drop, keep=keep)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def file_sources(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    task: str | None = None,
    drop: Iterable[str] = (),
    keep: Iterable[str] = (),
    group: str | None = None,
    time: str | None = None,
) -> dict[str, Callable[[], Dataset]]:
    """A loader for one file, or for each file in a folder's manifest. No table is read yet."""
    path = Path(path).expanduser().absolute()
    check_task(task)
    options = {"target": target, "task": task, "group": group, "time": time}
    given: dict[str, Any] = {role: value for role, value in options.items() if value is not None}
    if path.is_dir() or (path.name == MANIFEST and target is None):
        manifest = path / MANIFEST if path.is_dir() else path
        if not manifest.is_file():
            raise InputError(f"the folder {path} needs a {MANIFEST}, with columns file and target")
        with files.explained(manifest):
            return {
                name: partial(_load_listed, file, name, roles, drop=drop, keep=keep)
                for name, (file, roles) in _listed(manifest, given).items()
            }
    name, _ = files.split_name(path)
    if target is None:
        raise InputError(f"say which column of {path.name} to predict, with --bench-target")
    return {name: partial(Dataset.from_file, path, drop=drop, keep=keep, **given)}


def _listed(manifest: Path, given: dict[str, Any]) -> dict[str, tuple[Path, dict[str, Any]]]:
    frame, _, _ = files.read_separated(manifest, "file")
    listed: dict[str, tuple[Path, dict[str, Any]]] = {}
    for row in frame.to_numpy():
        cells = {role.lower(): cell.strip() for role, cell in zip(frame, row, strict=True)}
        file = manifest.parent / cells["file"]
        name, _ = files.split_name(file)
        roles: dict[str, Any] = {
            role: cells[role] for role in ("target", "task", "group", "time") if cells.get(role)
        } | given
        for role in ("drop", "keep"):
            roles[role] = [n for n in map(text.tidy, re.split("[,;]", cells.get(role, ""))) if n]
        if "target" not in roles:
            raise InputError(f"{cells['file']} has no target")
        if name in listed:
            raise InputError(
                f"{listed[name][0].name} and {cells['file']} would both be named {name!r};"
                " give one of the files another name"
            )
        check_task(roles.get("task"))
        listed[name] = file, roles
    if not listed:
        raise InputError("no file is listed")
    return listed


def _load_listed(file: Path, name: str, roles: dict[str, Any], **wishes: Iterable[str]) -> Dataset:
    table = files.read(file, roles["target"])
    with files.explained(file):
        return _where_present(table, name, roles, **wishes)


def _where_present(table: Table, name: str, roles: dict[str, Any], **wishes: Any) -> Dataset:
    """Options that serve several tables apply to those that have the column."""
    notes = []
    for role, wished in wishes.items():
        found = {wish: text.find(wish, table.frame.columns) for wish in as_names(wished)}
        roles = roles | {role: [*roles.get(role, ()), *filter(None, found.values())]}
        notes += [f"There is no column {wish!r} to {role}." for wish in found if not found[wish]]
    dataset = Dataset(name, **dataset_fields(table, **roles))
    return replace(dataset, notes=(*dataset.notes, *notes))
