"""From the names and paths that users give to datasets."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hugiml.data import automl, columns, files, panel, remote, text
from hugiml.data.automl.catalogue import ENTRIES, Entry
from hugiml.data.dataset import Dataset, from_table
from hugiml.data.table import RawTable, as_names
from hugiml.data.target import check_task
from hugiml.errors import InputError, unknown_name

_REMOTE = {"openml": (r"[1-9][0-9]*", "openml:31"), "pmlb": (r"\w[\w.-]*", "pmlb:ionosphere")}
MANIFEST = "manifest.csv"


def known_names() -> tuple[str, ...]:
    """The built-in datasets of both protocols."""
    return (*panel.PANELS["full"], *automl.PANELS["quick"], *automl.PANELS["full"])


def check_name(name: str) -> None:
    """Refuse a name that `load_dataset` would not know, without loading anything."""
    site, colon, key = name.partition(":")
    if not colon:
        if name not in known_names():
            raise unknown_name("dataset", name, known_names())
    elif site not in _REMOTE:
        raise unknown_name("dataset source", site, _REMOTE)
    elif not re.fullmatch(_REMOTE[site][0], key, re.ASCII):
        raise InputError(f"unknown dataset {name!r}. Write it like {_REMOTE[site][1]}")


def load_dataset(name: str, *, drop: Iterable[str] = (), keep: Iterable[str] = ()) -> Dataset:
    """A built-in dataset of either protocol, `openml:ID` or `pmlb:NAME`.

    `drop` and `keep` answer the audit, so they apply only to tables that are read from a file.
    """
    check_name(name)
    if name in panel.PANELS["full"]:
        return panel.build(name)
    if name in automl.PANELS["quick"]:
        return automl.quick.build(name)
    try:
        return _load_public(name, ENTRIES.get(name), drop=drop, keep=keep)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def _load_public(name: str, entry: Entry | None, **wishes: Iterable[str]) -> Dataset:
    site, key = (entry.site, entry.key) if entry else name.split(":")
    target = entry.target if entry else None
    if site == "openml":
        path, target, marked = remote.openml(key, target)
    else:
        path, target, marked = getattr(remote, site)(key), target or "target", []
    table = files.read(path, target)
    if entry and entry.row_id:
        marked.append(entry.row_id)
    unused = [column for column in table.frame if column in marked and column != target]
    task = entry.task if entry else _public_task(site, key, table.frame.get(target))
    roles = {"target": target, "task": task, "drop": unused}
    dataset = _where_present(path, table, name, roles, **wishes)
    if entry:
        _check_shape(entry, path, table, len(unused), dataset)
    return dataset


def _public_task(site: str, key: str, labels: pd.Series | None) -> str | None:
    if site == "pmlb":
        # PMLB writes classes as numbers too; the name is what sets its regression tables apart.
        return "regression" if re.match(r"\d+_|feynman_|strogatz_", key) else "classification"
    numeric = labels is not None and not columns.is_category(labels) and labels.nunique() > 2
    return "regression" if numeric else None


def _check_shape(entry: Entry, path: Path, table: RawTable, unused: int, dataset: Dataset) -> None:
    """The file is what counts, before any row or column is left out."""
    rows, features = len(table.frame), table.frame.shape[1] - 1
    if entry.site == "openml":
        # Its listings differ in whether they count a row id or a column marked as no feature.
        other = features + (entry.row_id not in table.frame) if entry.row_id else features - unused
        features = other if other == entry.features else features
    counts = {
        "rows": (rows, entry.rows),
        "features": (features, entry.features),
        "classes": (dataset.y.nunique() if entry.classes else 0, entry.classes),
    }
    wrong = [f"{n:,} {what}, not {listed:,}" for what, (n, listed) in counts.items() if n != listed]
    if wrong:
        raise InputError(
            f"{path} is not the published table: it has {' and '.join(wrong)}. Replace it, or"
            " read it as a table of your own with --bench-data"
        )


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
    if path.is_dir() or (path.name.lower() == MANIFEST and target is None):
        manifest = manifest_at(path)
        files.split_name(manifest)  # its errors name the file already
        with files.explained(manifest):
            return {
                name: partial(_load_listed, file, name, roles, drop=drop, keep=keep)
                for name, (file, roles) in _listed(manifest, given).items()
            }
    name, _ = files.split_name(path)
    if target is None:
        raise InputError(f"say which column of {path.name} to predict, with --bench-target")
    return {name: partial(Dataset.from_file, path, drop=drop, keep=keep, **given)}


def manifest_at(folder: Path) -> Path:
    """A folder's manifest, in any letter case. A file is taken to be the manifest itself."""
    if not folder.is_dir():
        return folder
    name = text.find(MANIFEST, [file.name for file in folder.iterdir() if file.is_file()])
    if name is None:
        raise InputError(f"the folder {folder} needs a {MANIFEST}, with columns file and target")
    return folder / name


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
    return _where_present(file, files.read(file, roles["target"]), name, roles, **wishes)


def _where_present(
    path: Path, table: RawTable, name: str, roles: dict[str, Any], **wishes: Iterable[str]
) -> Dataset:
    """Options that serve several tables apply to those that have the column."""
    notes = []
    for role, wished in wishes.items():
        found = {wish: text.find(wish, table.frame.columns) for wish in as_names(wished)}
        roles = roles | {role: [*roles.get(role, ()), *filter(None, found.values())]}
        notes += [f"There is no column {wish!r} to {role}." for wish in found if not found[wish]]
    dataset = from_table(path, table, name, roles)
    return replace(dataset, notes=(*dataset.notes, *notes))
