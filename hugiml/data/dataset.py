"""A table and its target, in the one form that every model and protocol receives."""

import hashlib
import json
import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from hugiml.columns import Kind
from hugiml.data import columns, files, stored
from hugiml.data.alignment import RowMarks
from hugiml.data.copies import beyond_chance, copies_of, without_stamps
from hugiml.data.given_splits import GivenSplits
from hugiml.data.partition import Partition
from hugiml.data.positive import positive_place
from hugiml.data.reading import Reading
from hugiml.data.roles import Roles, Said
from hugiml.data.table import RawTable, check_weights, dataset_fields
from hugiml.errors import InputError

_BY_ROW = ("groups", "times", "weights")


@dataclass(frozen=True)
class Source:
    """The file that a dataset came from, so that another process can read it again."""

    path: Path
    fingerprint: str  # of the dataset as it was read, whatever has been done to it since
    name: str
    roles: Roles
    splits: tuple[Partition, ...] | None = field(default=None, compare=False, repr=False)

    def load(self, path: str | os.PathLike[str]) -> "Dataset":
        """The same dataset from a copy of the file. This is timed, so it takes no fingerprint."""
        path = Path(path)
        table = files.read(path, self.roles.target, self.roles)
        dataset = replace(_assemble(path, table, self.name, self.roles), splits=self.splits)
        pa.default_memory_pool().release_unused()  # or it counts against the run's memory limit
        return dataset


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table to compare models on.

    Build one with `from_frame`, `from_file` or `load_dataset`, which check and convert. Change its
    columns with `dataclasses.replace`, and its rows with `take`. Replacing `X` and `y` by other
    rows is refused if that would leave their weights, groups, times or splits behind.

    Attributes
    ----------
    X, y
        The features as a DataFrame, and the target as a Series.
    task
        "binary", "multiclass" or "regression".
    weights, groups, times
        A Series each, or None.
    splits
        Your own or a suite's splits, each with `train` and `test` as positions in `X`; or None.
    metric, task_id
        The metric that its suite prescribes, and its task at OpenML; or None.
    notes
        What was inferred or left out.
    """

    name: str
    X: pd.DataFrame = field(repr=False)  # numpy numbers with NaN, or categories of strings
    y: pd.Series = field(repr=False)
    task: str  # "binary", "multiclass" or "regression"
    scope: str = ""  # the part of a report that it counts in: "real", "synthetic" or none
    groups: pd.Series | None = field(default=None, repr=False)
    times: pd.Series | None = field(default=None, repr=False)
    keep: tuple[str, ...] = field(default=(), repr=False)  # columns that the audit lets through
    notes: tuple[str, ...] = ()
    source: Source | None = field(default=None, repr=False)
    weights: pd.Series | None = field(default=None, repr=False)
    positive: Hashable | None = None  # as given; see `positive_class`
    splits: tuple[Partition, ...] | None = field(default=None, repr=False)  # of the rows of X
    duplicates: str = "auto"  # whether copies of a row stay in one fold; see `Roles`
    metric: str | None = None  # the one that its suite prescribes
    task_id: int | None = None  # OpenML's
    # The features that were given as Booleans, dates or durations, which X holds as numbers.
    given_kinds: Mapping[str, Kind] = field(default_factory=dict, repr=False)
    table_positions: np.ndarray | None = field(default=None, repr=False)  # see `positions`
    # For tables that are computed: the last bits of a sine or a product vary by machine.
    rounded_fingerprint: bool = field(default=False, repr=False)
    row_marks: RowMarks | None = field(default=None, repr=False)
    reading: Reading = field(default_factory=Reading, repr=False)  # holds for later tables too

    def __post_init__(self) -> None:
        """Refuse rows that do not match: they are matched by position, as in scikit-learn."""
        if len(self.X) != len(self.y):
            raise InputError(f"{self.name}: X has {len(self.X):,} rows, but y has {len(self.y):,}")
        for name in _BY_ROW:
            if not isinstance(values := getattr(self, name), pd.Series | None):
                object.__setattr__(self, name, pd.Series(values, name=name))
        if self.splits is not None and not _are_partitions(self.splits):
            raise InputError(f"{self.name}: give splits to Dataset.from_frame or from_file")
        attached = {name: getattr(self, name) for name in (*_BY_ROW, "splits", "table_positions")}
        stale = self.row_marks.left_behind(self.X, self.y, attached) if self.row_marks else []
        if "table_positions" in stale:  # other rows make a new table
            stale.remove("table_positions")
            object.__setattr__(self, "table_positions", None)
        stale += [n for n in _BY_ROW if attached[n] is not None and len(attached[n]) != len(self.y)]
        if stale:
            raise InputError(
                f"{self.name}: the rows of X and y are not those of its {stale[0]}; choose or"
                " reorder rows with dataset.take(rows)"
            )
        if self.weights is not None:
            check_weights(self.weights)
        marks = RowMarks(self.X.iloc[:, :1].copy(), self.y.copy(), attached)
        object.__setattr__(self, "row_marks", marks)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        target: Hashable,
        name: str = "table",
        *,
        splits: GivenSplits | None = None,
        **roles: Said,
    ) -> "Dataset":
        """A dataset from a DataFrame whose column `target` is to be predicted.

        Parameters
        ----------
        frame
            A table from pandas, Polars or Arrow.
        target
            The column to predict. Rows without a value in it are left out.
        name
            What the results call the table.
        splits : a scikit-learn splitter, or a list of (train, test) row positions in `frame`
            The outer splits, instead of those that the run would draw.
        **roles
            The fields of `Roles`: `task`, `group`, `time`, `weight`, `split`, `positive`, `drop`,
            `keep` and `duplicates`; and for cells `missing_marks`, `as_text`, `as_numbers` and
            `date_format`.

        Examples
        --------
        >>> import pandas as pd
        >>> from hugiml import Dataset
        >>> visits = pd.DataFrame(
        ...     {"patient": [1, 1, 2, 2], "dose": [5, 9, 4, 7], "relapsed": ["no", "yes"] * 2}
        ... )
        >>> dataset = Dataset.from_frame(visits, "relapsed", group="patient")
        >>> list(dataset.X), dataset.positive_class
        (['dose'], 'yes')
        """
        said = Roles(str(target)).with_keywords(roles)
        table = RawTable(frame, partial(stored.typed, reading=said))
        return cls(name, **dataset_fields(table, said, splits))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        target: str | int,
        *,
        name: str | None = None,
        splits: GivenSplits | None = None,
        **roles: Said,
    ) -> "Dataset":
        """Like `from_frame`, for a CSV, TSV, ARFF, Parquet or xlsx file, and named after it.

        Parameters
        ----------
        path
            The file. A text file may be gzipped.
        target
            The column to predict: its name or, without a header, its position from 0.
        name, splits, **roles
            As in `from_frame`. Where a file is ambiguous, `separator`, `decimal`, `date_format`,
            `latest_year`, `encoding`, `header_rows` and `sheet` settle it.

        Examples
        --------
        >>> from hugiml import Dataset
        >>> with open("sales.csv", "w") as file:
        ...     print("price;sold", "1,5;yes", "2,5;no", "1,0;yes", "3,0;no", sep="\\n", file=file)
        >>> Dataset.from_file("sales.csv", "sold").X.price.tolist()
        [1.5, 2.5, 1.0, 3.0]
        """
        path, said = Path(path).expanduser(), Roles(str(target)).with_keywords(roles)
        table = files.read(path, said.target, said)
        return from_table(path, table, name or files.split_name(path)[0], said, splits)

    def take(self, rows: ArrayLike) -> "Dataset":
        """The dataset of some rows, given as positions in `X` or as a Boolean mask.

        Groups, times, weights and given splits follow their rows.
        """
        chosen = np.arange(len(self.y))[np.asarray(rows)]
        by_row = {name: getattr(self, name) for name in ("X", "y", *_BY_ROW)}
        changes = {
            name: values.take(chosen).reset_index(drop=True)
            for name, values in by_row.items()
            if values is not None
        }
        if self.splits is not None:
            changes["splits"] = tuple(split.among(chosen) for split in self.splits)
        return replace(self, table_positions=self.positions[chosen], **changes)

    @cached_property
    def positions(self) -> np.ndarray:
        """Each row's position in the table as it was given, with its rows without a target."""
        given = self.table_positions
        return np.arange(len(self.y)) if given is None else given

    @cached_property
    def labels(self) -> np.ndarray:
        """What models are trained on: `y`, unless scikit-learn would not take it for classes."""
        if self.task == "regression":
            return self.y.to_numpy(np.float64)
        codes, labels = pd.factorize(self.y.to_numpy(), sort=True)
        labels = pd.Series(labels).infer_objects().to_numpy()
        return codes if labels.dtype.kind == "f" and (labels % 1).any() else labels[codes]

    @cached_property
    def classes(self) -> np.ndarray | None:
        """The distinct `labels` in sorted order, or None for regression."""
        return None if self.task == "regression" else np.sort(pd.unique(self.labels))

    @cached_property
    def positive_class(self) -> str | float | None:
        """The one of `classes` that a binary task's metrics are about; None for other tasks."""
        if self.task != "binary" or self.classes is None:
            return None
        return self.classes.tolist()[positive_place(self.y, self.positive)]

    @cached_property
    def copies(self) -> np.ndarray | None:
        """For each row, the first row of which it is a copy; None unless `duplicates` applies."""
        if self.duplicates == "ignore":
            return None
        dates = [name for name, kind in self.given_kinds.items() if kind == "date"]
        X = without_stamps(self.X, dates)
        originals = copies_of(X)
        if originals is None or self.duplicates == "together":
            return originals
        quantity = self.task == "regression"
        classes = np.zeros(len(self.y), np.intp) if quantity else pd.factorize(self.y)[0]
        return originals if beyond_chance(X, classes, originals) else None

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the content, which tells whether two runs saw the same data."""
        digest = hashlib.sha256(json.dumps([self.task, list(self.X.columns)]).encode())
        for column in (*(c for _, c in self.X.items()), self.y, self.groups, self.times):
            digest.update(b"-" if column is None else _digest(column, self.rounded_fingerprint))
        if self.weights is not None:
            digest.update(b"weights" + _digest(self.weights))
        for split in self.splits or ():
            digest.update(b"split" + split.tobytes())
        return digest.hexdigest()


def from_table(
    path: Path, table: RawTable, name: str, roles: Roles, splits: GivenSplits | None = None
) -> Dataset:
    """The dataset in a table that was read from `path`, with its source."""
    dataset = _assemble(path, table, name, roles, splits)
    source = Source(path.absolute(), dataset.fingerprint, name, roles, dataset.splits)
    return replace(dataset, source=source)


def _assemble(
    path: Path, table: RawTable, name: str, roles: Roles, splits: GivenSplits | None = None
) -> Dataset:
    with files.explained(path):
        return Dataset(name, **dataset_fields(table, roles, splits))


def _are_partitions(splits: object) -> bool:
    return isinstance(splits, tuple) and {type(split) for split in splits} == {Partition}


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
    if getattr(column.dtype, "ordered", False):  # models see the order
        digest.update(json.dumps(column.cat.categories.tolist()).encode())
    return digest.digest()
