"""A table and its target, in the one form that every model and protocol receives."""

import hashlib
import json
import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hugiml.data import columns, files
from hugiml.data.table import RawTable, as_names, dataset_fields


@dataclass(frozen=True)
class Source:
    """The file that a dataset came from, so that another process can read it again."""

    path: Path
    fingerprint: str  # of the dataset as it was read, whatever has been done to it since
    name: str
    roles: dict[str, Any] = field(hash=False)

    def load(self, path: str | os.PathLike[str]) -> "Dataset":
        """The same dataset from a copy of the file. This is timed, so it takes no fingerprint."""
        path = Path(path)
        dataset = _assemble(path, files.read(path, self.roles["target"]), self.name, self.roles)
        pa.default_memory_pool().release_unused()  # or it counts against the run's memory limit
        return dataset


@dataclass(frozen=True, eq=False)
class Dataset:
    """Build one with `from_frame`, `from_file` or `load_dataset`, which check and convert."""

    name: str
    X: pd.DataFrame = field(repr=False)  # numpy numbers with NaN, or categories of strings
    y: pd.Series = field(repr=False)
    task: str  # "binary", "multiclass" or "regression"
    scope: str = ""  # "real" or "synthetic" for the tasks that are built, not read
    groups: pd.Series | None = field(default=None, repr=False)
    times: pd.Series | None = field(default=None, repr=False)
    keep: tuple[str, ...] = ()  # columns that the audit lets through
    notes: tuple[str, ...] = ()
    source: Source | None = field(default=None, repr=False)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        target: Hashable,
        name: str = "table",
        *,
        task: str | None = None,
        drop: Iterable[Hashable] = (),
        keep: Iterable[Hashable] = (),
        group: Hashable | None = None,
        time: Hashable | None = None,
    ) -> "Dataset":
        """A dataset from a DataFrame whose column `target` is to be predicted.

        `task` is inferred unless given. `drop` names columns to leave out, and `keep` those that
        the audit must let through. Rows that share a value of the column `group` stay on one side
        of every split; with a column `time`, models are tested on later rows than they saw.
        """
        return cls(name, **dataset_fields(RawTable(frame), target, task, drop, keep, group, time))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        target: str | int,
        *,
        name: str | None = None,
        task: str | None = None,
        drop: Iterable[Hashable] = (),
        keep: Iterable[Hashable] = (),
        group: Hashable | None = None,
        time: Hashable | None = None,
    ) -> "Dataset":
        """Like `from_frame`, for a CSV, TSV, ARFF, Parquet or xlsx file, and named after it."""
        path = Path(path).expanduser()
        roles: dict[str, Any] = {"target": str(target), "task": task, "group": group, "time": time}
        roles |= {"drop": as_names(drop), "keep": as_names(keep)}
        table = files.read(path, str(target))
        return from_table(path, table, name or files.split_name(path)[0], roles)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the content, which tells whether two runs saw the same data."""
        digest = hashlib.sha256(json.dumps([self.task, list(self.X.columns)]).encode())
        for column in (*(c for _, c in self.X.items()), self.y, self.groups, self.times):
            # The panel is computed, and the last bits of a sine or a product vary by machine.
            digest.update(b"-" if column is None else _digest(column, bool(self.scope)))
        return digest.hexdigest()


def from_table(path: Path, table: RawTable, name: str, roles: dict[str, Any]) -> Dataset:
    """The dataset in a table that was read from `path`, with its source."""
    dataset = _assemble(path, table, name, roles)
    return replace(dataset, source=Source(path.absolute(), dataset.fingerprint, name, roles))


def _assemble(path: Path, table: RawTable, name: str, roles: dict[str, Any]) -> Dataset:
    with files.explained(path):
        return Dataset(name, **dataset_fields(table, **roles))


def _digest(column: pd.Series, coarse: bool = False) -> bytes:
    """A digest of the values alone, whatever dtype holds them."""
    numeric = pd.api.types.is_numeric_dtype(column.dtype)
    levels, values = ([], column.to_numpy("float64")) if numeric else columns.coded(column)
    if coarse:
        values = np.round(values * 2**16)
    # Zero and NaN each have several bit patterns.
    values = (values + 0.0).astype("<f8", copy=False)
    values[np.isnan(values)] = np.inf
    digest = hashlib.sha256(json.dumps(levels).encode())
    digest.update(values)
    return digest.digest()
