"""From the names that users give to built-in and public datasets."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hugiml.data import automl, columns, files, limits, openml_tasks, panel, remote, suites
from hugiml.data.automl.catalogue import ENTRIES, Entry
from hugiml.data.dataset import Dataset
from hugiml.data.manifest import where_present
from hugiml.data.reading import Reading
from hugiml.data.roles import Roles, Said
from hugiml.data.suites import SuiteTable
from hugiml.data.table import RawTable
from hugiml.errors import InputError, unknown_name

_NUMBER = r"[1-9][0-9]*"
_REMOTE = {
    "openml": (_NUMBER, "openml:31"),
    "openml-task": (_NUMBER, "openml-task:31"),
    "pmlb": (r"\w[\w.+-]*", "pmlb:ionosphere"),
}


def known_names() -> tuple[str, ...]:
    """The built-in datasets of both protocols."""
    return (*panel.PANELS["full"], *automl.PANELS["quick"], *automl.PANELS["full"])


def check_name(name: str) -> None:
    """Refuse a name that `load_dataset` would not know, without loading anything."""
    site, colon, key = name.partition(":")
    if not colon or site in suites.SUITE_NAMES:
        known = suites.tables_of(site) if colon else known_names()
        if name not in known:
            raise unknown_name("dataset", name, known)
    elif site not in _REMOTE:
        raise unknown_name("dataset source", site, [*_REMOTE, *suites.SUITE_NAMES])
    elif not re.fullmatch(_REMOTE[site][0], key, re.ASCII):
        raise InputError(f"unknown dataset {name!r}. Write it like {_REMOTE[site][1]}")


def load_dataset(name: str, roles: Roles | None = None, **keywords: Said) -> Dataset:
    """A built-in or public dataset, which is downloaded once.

    Parameters
    ----------
    name : str
        A dataset of either protocol's panels, `openml:ID` or `pmlb:NAME`; or, with its official
        splits and metric, `openml-task:ID` or `SUITE:NAME`.
    roles, **keywords
        As in `Dataset.from_frame`, or as one `Roles`. The target and the task are the dataset's
        own, and roles of columns apply only to tables that are read from a file.

    Examples
    --------
    >>> from hugiml import load_dataset
    >>> dataset = load_dataset("SpectorGrade")
    >>> dataset.task, dataset.X.shape
    ('binary', (32, 3))
    """
    check_name(name)
    wishes = (roles or Roles()).overridden_by(Roles().with_keywords(keywords))
    if name in panel.PANELS["full"] or name in automl.PANELS["quick"]:
        built = panel.build(name) if name in panel.PANELS["full"] else automl.quick.build(name)
        duplicates = wishes.duplicates or built.duplicates
        return replace(built, positive=wishes.positive, duplicates=duplicates)
    try:
        # The options for reading are meant for the user's own files.
        return _load_public(name, replace(wishes, **vars(Reading())))
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def _load_public(name: str, wishes: Roles) -> Dataset:
    if name in ENTRIES:
        return _load_entry(name, ENTRIES[name], wishes)
    site, _, key = name.partition(":")
    if site == "openml-task":
        return _load_task(name, key, None, wishes)
    if site in suites.SUITE_NAMES:
        listed = suites.tables_of(site)[name]
        limits.check_shape(listed.rows, listed.features + 1)  # before the download
        if listed.task_id is None:
            return _load_shuffled(name, listed, wishes)
        return _load_task(name, str(listed.task_id), listed, wishes)
    file = remote.openml(key) if site == "openml" else remote.pmlb(key)
    table = _read(file)
    roles = _roles(file, table, _public_task(site, key, table.frame.get(file.target)))
    return where_present(file.path, table, name, replace(roles, duplicates=None), wishes)


def _load_entry(name: str, entry: Entry, wishes: Roles) -> Dataset:
    if entry.site == "pmlb":
        file = remote.pmlb(entry.key)
    else:
        file = (remote.openml if entry.site == "openml" else remote.kaggle)(entry.key, entry.target)
    file = file._replace(unused=(*file.unused, entry.row_id))
    table = _read(file)
    roles = _roles(file, table, entry.task)
    dataset = where_present(file.path, table, name, roles, wishes)
    _check_shape(entry, file.path, table, len(roles.drop), dataset)
    return dataset


def _load_task(name: str, number: str, listed: SuiteTable | None, wishes: Roles) -> Dataset:
    task = openml_tasks.describe(number)
    file = remote.openml(task.dataset, task.target)
    table = _read(file)
    if task.target not in table.frame:
        raise unknown_name("target", task.target, table.frame)
    tested, notes = openml_tasks.tested_rows(task, table.frame[task.target])
    if listed:
        tested = tested[: listed.repeats, : listed.folds]
    splits = ((~test, test) for repeat in tested for test in repeat)
    table = replace(table, notes=(*table.notes, *notes))
    dataset = where_present(file.path, table, name, _roles(file, table, task.kind), wishes, splits)
    metric = listed.metric if listed else task.metric
    if metric == "roc_auc" and dataset.task != "binary" and not listed:
        metric = None  # OpenML averages it over the classes in a way of its own
    return replace(dataset, metric=metric, task_id=int(number))


def _load_shuffled(name: str, listed: SuiteTable, wishes: Roles) -> Dataset:
    """A table of PMLB, which pandas shuffles before unshuffled stratified folds are cut."""
    from sklearn.model_selection import StratifiedKFold

    file = remote.pmlb(listed.name)
    table = _read(file)
    if len(table.frame) != listed.rows:
        raise InputError(
            f"{file.path} is not the suite's table: it has {len(table.frame):,} rows, not"
            f" {listed.rows:,}"
        )
    labels = table.typed(table.frame[file.target], True).sample(frac=1, random_state=listed.seed)
    order = labels.index.to_numpy()
    folds = StratifiedKFold(listed.folds).split(order, labels)
    splits = [(order[train], order[test]) for train, test in folds]
    dataset = where_present(
        file.path, table, name, _roles(file, table, listed.task), wishes, splits
    )
    return replace(dataset, metric=listed.metric)


def _read(file: remote.PublicFile) -> RawTable:
    table = files.read(file.path, file.target)
    return replace(table, notes=(*file.notes, *table.notes))


def _roles(file: remote.PublicFile, table: RawTable, task: str | None) -> Roles:
    """The roles in a published benchmark, whose splits take no account of copies of rows."""
    unused = [column for column in table.frame if column in file.unused and column != file.target]
    return Roles(file.target, task, drop=tuple(unused), duplicates="ignore")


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
