"""What is settled once for a dataset, so that every system gets the same runs."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from hugiml.data import Dataset
from hugiml.data.partition import Partition
from hugiml.data.split_checks import check_splits
from hugiml.data.splits import Pair, SplitKind, Splitter
from hugiml.errors import InputError

TEST_SHARE = 0.25
_CHOICES = ("positive", "duplicates", "metric")


class ShippedDataset:
    """A dataset on its way to a run: as its file, if it has one, since reading that is timed."""

    def __init__(self, dataset: Dataset) -> None:
        self.task, self.fingerprint = dataset.task, dataset.fingerprint
        # What the fingerprint leaves out may have been changed since the file was read.
        self._choices = {name: getattr(dataset, name) for name in _CHOICES}
        source = dataset.source
        self._source = source if source and source.fingerprint == self.fingerprint else None
        self._content: Dataset | bytes = b"" if self._source else dataset

    def __getstate__(self) -> dict[str, object]:
        # Only now, or the client would hold every file at once.
        return vars(self) | ({"_content": self._source.path.read_bytes()} if self._source else {})

    def unpack(self) -> Callable[[], Dataset]:
        """Put the file on this machine, as a download would, and return what reads it."""
        if isinstance(content := self._content, Dataset):
            return lambda: content
        assert self._source is not None
        path = Path(tempfile.mkdtemp(), self._source.path.name)
        path.write_bytes(content)
        load = self._source.load
        return lambda: replace(load(path), **self._choices)


@dataclass(frozen=True, eq=False)
class RunPlan:
    shipped: ShippedDataset
    n_folds: int  # runs
    folds_hash: str
    description: str
    notes: tuple[str, ...]
    kind: SplitKind
    mean_train_rows: float
    mean_test_rows: float
    one_split: bool  # every run tests the same rows


def plan(dataset: Dataset, runs: int, seed: int) -> RunPlan:
    """Several given splits are one run each, whatever `runs` says; a single one is repeated."""
    splitter = Splitter(dataset)
    if dataset.splits is not None and len(dataset.splits) > 1:
        runs = len(dataset.splits)
    pairs = [
        Partition.of(*_split(splitter, seed + run, run), len(dataset.y)) for run in range(runs)
    ]
    notes = check_splits(dataset, splitter, (pair.test for pair in pairs))
    digest, y = hashlib.sha256(f"seed {seed}".encode()), splitter.y
    one_sided = False
    for run, pair in enumerate(pairs):
        train, test = pair.train, pair.test
        scorable = len(splitter.weighed(test)) if splitter.stratified else splitter.varies(test)
        if not splitter.varies(train) or not scorable:
            raise InputError(
                f"{dataset.name} cannot be split for run {run}: of its {len(y):,} rows, "
                f"{len(train):,} would train and {len(test):,} test, and the target must vary"
            )
        digest.update(np.concatenate([train, [-1], test]).astype("<i8").tobytes())
        one_sided |= splitter.stratified and len(np.setxor1d(y[train], y[test])) > 0
    if one_sided:
        notes.append(
            "Some classes are in only one part of a split. Macro F1 averages over those that "
            "are in the test part or are predicted."
        )
    return RunPlan(
        ShippedDataset(dataset),
        runs,
        digest.hexdigest(),
        f"{runs} run{'' if runs == 1 else 's'}, {_split_in_words(splitter, seed)}",
        tuple(notes),
        splitter.kind,
        mean_train_rows=float(np.mean([len(pair.train) for pair in pairs])),
        mean_test_rows=float(np.mean([len(pair.test) for pair in pairs])),
        one_split=all(np.array_equal(pair.test, pairs[0].test) for pair in pairs),
    )


def split(dataset: Dataset, seed: int, run: int = 0) -> Pair:
    """The training rows and the test rows of a run, whose own seed is `seed`."""
    return _split(Splitter(dataset), seed, run)


def _split(splitter: Splitter, seed: int, run: int) -> Pair:
    rows, groups, times = np.arange(len(splitter.y)), splitter.groups, splitter.times
    if splitter.given is not None:
        given = splitter.given[run % len(splitter.given)]
        return given.train, given.test
    if times is not None:
        test = times > np.quantile(times, 1 - TEST_SHARE, method="lower")
        held = test if groups is None else np.isin(groups, groups[test])
        return rows[~held], rows[test]
    if groups is None:
        return tuple(train_test_split(rows, test_size=TEST_SHARE, random_state=seed))
    if not groups.any():
        return rows, rows[:0]
    by_group = GroupShuffleSplit(1, test_size=TEST_SHARE, random_state=seed)
    return next(by_group.split(rows, groups=groups))


def _split_in_words(splitter: Splitter, seed: int) -> str:
    if splitter.given is not None:
        where = "all on the given split" if len(splitter.given) == 1 else "one on each given split"
        return f"{where}, with seed {seed} + the run"
    if splitter.times is not None:
        apart = "" if splitter.groups is None else " of other groups"
        return (
            f"each tested on the last {TEST_SHARE:.0%} in time and trained on earlier rows{apart}"
        )
    units = "rows" if splitter.copies is None else "distinct rows"
    if splitter.own_groups is not None:
        units = "groups"
    return f"each tested on {TEST_SHARE:.0%} of the {units}, drawn with seed {seed} + the run"
