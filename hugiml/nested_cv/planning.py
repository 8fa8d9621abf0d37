"""What is settled once for a dataset, so that every model gets the same folds."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from hugiml.data import Dataset
from hugiml.data.partition import Partition
from hugiml.data.split_checks import check_splits
from hugiml.data.splits import FoldSettings, OuterFold, SplitKind, Splitter
from hugiml.errors import InputError


@dataclass(frozen=True, eq=False)
class FoldPlan:
    dataset: Dataset
    folds: tuple[OuterFold, ...] = field(repr=False)
    description: str
    notes: tuple[str, ...]
    splitter: Splitter = field(repr=False)
    settings: FoldSettings

    @property
    def kind(self) -> SplitKind:
        return self.splitter.kind

    @cached_property
    def mean_train_rows(self) -> float:
        return float(np.mean([len(fold.outer.train) for fold in self.folds]))

    @cached_property
    def mean_test_rows(self) -> float:
        return float(np.mean([len(fold.outer.test) for fold in self.folds]))

    @property
    def one_split(self) -> bool:
        return all(np.array_equal(f.outer.test, self.folds[0].outer.test) for f in self.folds)

    def refit_folds(self) -> tuple[Partition, ...]:
        """The inner folds on which a model is tuned before it is fitted on all rows."""
        return self.splitter.inner(np.arange(len(self.dataset.y)), self.settings)

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    @property
    def n_inner(self) -> int:
        return max(len(fold.inner) for fold in self.folds)

    @cached_property
    def folds_hash(self) -> str:
        digest = hashlib.sha256()
        for fold in self.folds:
            digest.update(f"{len(fold.inner)} inner".encode())
            for partition in (fold.outer, *fold.inner):
                digest.update(partition.tobytes())
        return digest.hexdigest()

    @property
    def classes(self) -> np.ndarray | None:
        return self.dataset.classes

    @property
    def y(self) -> np.ndarray:
        return self.dataset.labels


def plan(dataset: Dataset, folds: FoldSettings) -> FoldPlan:
    """Split the dataset. A split counts only if the target varies in both of its parts."""
    classify = dataset.task != "regression"
    splitter = Splitter(dataset)
    notes = check_splits(dataset, splitter, (test for _, test in splitter.outer(folds)))
    usable = tuple(splitter.nested(folds))
    kinds = "classes" if classify else "target values"
    rule = f"a training part and a test part need two {kinds} each"
    if len(usable) < (1 if splitter.kind == "given" else 2):
        raise InputError(
            f"{dataset.name} cannot be split into {splitter.in_words(folds)}: {rule}, "
            f"and it has {_supply(dataset)}"
        )
    if classify and splitter.kind != "given":
        notes += _rare_classes(dataset, folds)
    wanted = splitter.outer_count(folds)
    inner = sum(len(fold.inner) for fold in usable)
    if inner < wanted * folds.inner:
        notes.append(
            f"Every model uses {len(usable)} of {wanted} outer folds and {inner} of their "
            f"{len(usable) * folds.inner} inner folds, because {rule}."
        )
    if splitter.repeats(folds) < folds.repeats:
        fixed = "Given splits" if splitter.kind == "given" else "Folds in time order"
        notes.append(f"{fixed} are the same every time, so they are not repeated.")
    return FoldPlan(dataset, usable, splitter.in_words(folds), tuple(notes), splitter, folds)


def _class_sizes(dataset: Dataset) -> pd.Series:
    """Smallest first."""
    return pd.Series(dataset.y.to_numpy()).value_counts().sort_index().sort_values(kind="stable")


def _supply(dataset: Dataset) -> str:
    counts = [f"{len(dataset.y):,} rows"]
    if dataset.task != "regression":
        label, size = next(iter(_class_sizes(dataset).items()))
        counts.append(f"{size:,} of class {label!r}")
    for column, unit in ((dataset.groups, "groups"), (dataset.times, "distinct times")):
        if column is not None:
            counts.append(f"{column.nunique():,} {unit}")
    if dataset.copies is not None:
        counts.append(f"{len(np.unique(dataset.copies)):,} distinct rows (see --bench-duplicates)")
    if dataset.weights is not None:
        counts.append(f"{np.count_nonzero(dataset.weights):,} rows with a weight above 0")
    if dataset.splits is not None:
        counts.append(f"{min(len(split.test) for split in dataset.splits):,} in a test part")
    return ", ".join(counts)


def _rare_classes(dataset: Dataset, folds: FoldSettings) -> list[str]:
    rare = _class_sizes(dataset).loc[lambda sizes: sizes < folds.outer]
    if rare.empty:
        return []
    listed = ", ".join(f"{label!r} ({size})" for label, size in rare.head(10).items())
    more = f" and {len(rare) - 10} more" if len(rare) > 10 else ""
    return [
        f"Classes with fewer rows than the {folds.outer} folds: {listed}{more}. "
        "A fold's score covers the classes in its test part, and one that its training part "
        "lacks scores 0.5 for every model."
    ]
