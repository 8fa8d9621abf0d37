"""A table and its target, in the one form that every model and protocol receives."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from hugiml.data import columns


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

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the content, which tells whether two runs saw the same data."""
        digest = hashlib.sha256(json.dumps([self.task, list(self.X.columns)]).encode())
        for column in (*(c for _, c in self.X.items()), self.y, self.groups, self.times):
            # The panel is computed, and the last bits of a sine or a product vary by machine.
            digest.update(b"-" if column is None else column_digest(column, bool(self.scope)))
        return digest.hexdigest()


def column_digest(column: pd.Series, coarse: bool = False) -> bytes:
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
