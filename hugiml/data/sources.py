"""From the names that users give to built-in and public datasets."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hugiml.data import automl, columns, files, panel, remote
from hugiml.data.automl.catalogue import ENTRIES, Entry
from hugiml.data.dataset import Dataset
from hugiml.data.manifest import where_present
from hugiml.data.roles import Roles
from hugiml.data.table import RawTable
from hugiml.errors import InputError, unknown_name

_REMOTE = {"openml": (r"[1-9][0-9]*", "openml:31"), "pmlb": (r"\w[\w.-]*", "pmlb:ionosphere")}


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


def load_dataset(name: str, roles: Roles | None = None, **keywords: Any) -> Dataset:
    """A built-in dataset of either protocol, `openml:ID` or `pmlb:NAME`.

    Roles are given as in `Dataset.from_frame`, or as one `Roles`. The target and the task are the
    dataset's own, and roles of columns apply only to tables that are read from a file.
    """
    check_name(name)
    wishes = (roles or Roles()).overridden_by(Roles(**keywords))
    if name in panel.PANELS["full"] or name in automl.PANELS["quick"]:
        built = panel.build(name) if name in panel.PANELS["full"] else automl.quick.build(name)
        duplicates = wishes.duplicates or built.duplicates
        return replace(built, positive=wishes.positive, duplicates=duplicates)
    try:
        return _load_public(name, ENTRIES.get(name), wishes)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def _load_public(name: str, entry: Entry | None, wishes: Roles) -> Dataset:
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
    # The published AutoML datasets keep their published splits.
    roles = Roles(target, task, drop=tuple(unused), duplicates="ignore" if entry else None)
    dataset = where_present(path, table, name, roles, wishes)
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
