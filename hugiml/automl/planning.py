"""What is settled once for a dataset, so that every system gets the same runs."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from hugiml.data import Dataset
from hugiml.errors import InputError

TEST_SHARE = 0.25


class ShippedDataset:
    """A dataset on its way to a run: as its file, if it has one, since reading that is timed."""

    def __init__(self, dataset: Dataset) -> None:
        self.task, self.fingerprint = dataset.task, dataset.fingerprint
        source = dataset.source
        self._source = source if source and source.fingerprint == self.fingerprint else None
        self._content: Any = None if self._source else dataset

    def __getstate__(self) -> dict[str, Any]:
        # Only now, or the client would hold every file at once.
        return vars(self) | ({"_content": self._source.path.read_bytes()} if self._source else {})

    def unpack(self) -> Callable[[], Dataset]:
        """Put the file on this machine, as a download would, and return what reads it."""
        if self._source is None:
            return lambda: self._content
        path = Path(tempfile.mkdtemp(), self._source.path.name)
        path.write_bytes(self._content)
        return partial(self._source.load, path)


@dataclass(frozen=True, eq=False)
class RunPlan:
    shipped: ShippedDataset
    n_folds: int  # runs
    folds_hash: str
    description: str
    notes: tuple[str, ...]


def plan(dataset: Dataset, runs: int, seed: int) -> RunPlan:
    digest, notes = hashlib.sha256(f"seed {seed}".encode()), []
    y = pd.factorize(dataset.y)[0]
    for run in range(runs):
        train, test = split(dataset, seed + run, run)
        scored = [train, test] if dataset.task == "regression" else [train]
        if not len(test) or not all(len(rows) and np.ptp(y[rows]) for rows in scored):
            raise InputError(
                f"{dataset.name} cannot be split for run {run}: of its {len(y):,} rows, "
                f"{len(train):,} would train and {len(test):,} test, and the target must vary"
            )
        digest.update(np.concatenate([train, [-1], test]).astype("<i8").tobytes())
        if dataset.task != "regression" and len(np.setxor1d(y[train], y[test])):
            notes = [
                "Some classes are in only one part of a split. Macro F1 averages over those that "
                "are in the test part or are predicted."
            ]
    words = f"{runs} run{'s' * (runs > 1)}, {_split_in_words(dataset, seed)}"
    return RunPlan(ShippedDataset(dataset), runs, digest.hexdigest(), words, tuple(notes))


def split(dataset: Dataset, seed: int, run: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The training rows and the test rows of a run, whose own seed is `seed`."""
    if dataset.splits:
        given = dataset.splits[run % len(dataset.splits)]
        return given.train, given.test
    rows, groups = np.arange(len(dataset.y)), dataset.groups
    if dataset.times is not None:
        test = (dataset.times > dataset.times.quantile(1 - TEST_SHARE, "lower")).to_numpy()
        held = test if groups is None else groups.isin(groups[test]).to_numpy()
        return rows[~held], rows[test]
    if groups is None:
        return tuple(train_test_split(rows, test_size=TEST_SHARE, random_state=seed))
    if groups.nunique() < 2:
        return rows, rows[:0]
    splitter = GroupShuffleSplit(1, test_size=TEST_SHARE, random_state=seed)
    return next(splitter.split(rows, groups=pd.factorize(groups, sort=True)[0]))


def _split_in_words(dataset: Dataset, seed: int) -> str:
    if dataset.times is not None:
        apart = "" if dataset.groups is None else " of other groups"
        return (
            f"each tested on the last {TEST_SHARE:.0%} in time and trained on earlier rows{apart}"
        )
    units = "rows" if dataset.groups is None else "groups"
    return f"each tested on {TEST_SHARE:.0%} of the {units}, drawn with seed {seed} + the run"
