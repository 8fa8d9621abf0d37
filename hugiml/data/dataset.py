"""A table and its target, in the one form that every model and protocol receives."""

import hashlib
import json
import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from hugiml.data import columns, files
from hugiml.data.table import Table, dataset_fields


@dataclass(frozen=True, eq=False)
class Dataset:
    """Build one with `from_frame`, `from_file` or `load_dataset`, which check and convert."""

    name: str
    X: pd.DataFrame = field(repr=False)  # numpy numbers with NaN, or categories of strings
    y: pd.Series = field(repr=False)
    task: str  # "binary", "multiclass" or "regression"
    scope: str = ""  # "real" or "synthetic" for the panel's tasks
    groups: pd.Series | None = field(default=None, repr=False)
    times: pd.Series | None = field(default=None, repr=False)
    keep: tuple[str, ...] = ()  # columns that the audit lets through
    notes: tuple[str, ...] = ()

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
        return cls(name, **dataset_fields(Table(frame), target, task, drop, keep, group, time))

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
        table = files.read(path, str(target))
        with files.explained(path):
            fields = dataset_fields(table, target, task, drop, keep, group, time)
        return cls(name or files.split_name(path)[0], **fields)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the content, which tells whether two runs saw the same data."""
        digest = hashlib.sha256(json.dumps([self.task, list(self.X.columns)]).encode())
        for column in (*(c for _, c in self.X.items()), self.y, self.groups, self.times):
            # The panel is computed, and the last bits of a sine or a product vary by machine.
            digest.update(b"-" if column is None else _digest(column, bool(self.scope)))
        return digest.hexdigest()


def _digest(column: pd.Series, coarse: bool = False) -> bytes:
    """A digest of the values alone, whatever dtype holds them."""
    levels: list[str] = []
    if not pd.api.types.is_numeric_dtype(column):
        column = columns.categories(column)
        levels, column = list(column.cat.categories), column.cat.codes
    values = column.to_numpy("float64")
    if coarse:
        values = np.round(values * 2**16)
    # Zero and NaN each have several bit patterns.
    values = np.where(np.isnan(values), np.inf, values + 0.0)
    return hashlib.sha256(json.dumps(levels).encode() + values.astype("<f8").tobytes()).digest()
