"""Refuse splits at odds with a dataset's groups, times or copies, and note what they cost."""

from collections.abc import Iterable

import numpy as np

from hugiml.data.dataset import Dataset
from hugiml.data.splits import Splitter
from hugiml.errors import InputError

_MOST_LOST = 0.5  # of the earlier rows, to groups that recur among the test rows
_LARGEST_JOINED = 0.5  # of the table


def check_splits(dataset: Dataset, splitter: Splitter, tests: Iterable[np.ndarray]) -> list[str]:
    """Notes on a dataset's splits, or an `InputError`. `tests` are the rows of each test part."""
    if splitter.kind == "given":
        _check_given(dataset, splitter)
        return _copies_across_given(dataset)
    if splitter.times is not None and splitter.groups is not None:
        return _recurring_groups(dataset, splitter.times, splitter.groups, tests)
    return _copies_together(dataset, splitter)


def _check_given(dataset: Dataset, splitter: Splitter) -> None:
    groups, times = splitter.own_groups, splitter.times
    for number, split in enumerate(splitter.given or ()):
        train, test = split.train, split.test
        about = f"{dataset.name}: the given split {number}"
        if not len(train) or not len(test):
            raise InputError(f"{about} has {len(train):,} training and {len(test):,} test rows")
        if dataset.groups is not None and groups is not None:
            both = dataset.groups.iloc[test[np.isin(groups[test], groups[train])]]
            if len(both):
                raise InputError(
                    f"{about} contradicts the group column {both.name!r}: {both.nunique():,} of its"
                    f" groups, such as {str(both.iloc[0])!r}, have both training and test rows."
                    " Give splits that keep each group whole, as GroupKFold does, or name no group"
                )
        if dataset.times is not None and times is not None:
            late = np.sum(times[train] > times[test].min())
            if late:
                raise InputError(
                    f"{about} contradicts the time column {dataset.times.name!r}: {late:,} training"
                    " rows are later than its first test row. Give splits that test on later rows"
                    " (TimeSeriesSplit needs a table that is sorted by time), or name no time"
                )


def _copies_across_given(dataset: Dataset) -> list[str]:
    copies = dataset.copies
    if copies is None:
        return []
    seen = np.mean([np.isin(copies[s.test], copies[s.train]).mean() for s in dataset.splits or ()])
    note = (
        f"The given splits are used as they are, although {seen:.1%} of their test rows are"
        " duplicates of a training row, which favours models that memorise."
    )
    return [note] if seen else []


def _recurring_groups(
    dataset: Dataset, times: np.ndarray, groups: np.ndarray, tests: Iterable[np.ndarray]
) -> list[str]:
    earlier = lost = 0
    for test in filter(len, tests):
        before = groups[times < times[test].min()]
        earlier, lost = earlier + len(before), lost + np.isin(before, groups[test]).sum()
    if not lost:
        return []
    group, time = (getattr(column, "name", None) for column in (dataset.groups, dataset.times))
    cause = (
        f"groups of {group!r} recur over the times of {time!r}, and a group that is tested is not"
        f" trained on, which takes {lost / earlier:.0%} of the earlier rows out of training"
    )
    ways = (
        "To predict later rows of known groups, give only --bench-time; to predict new groups, give"
        " only --bench-group"
    )
    if lost > _MOST_LOST * earlier:
        raise InputError(f"{dataset.name} cannot be split by both group and time: {cause}. {ways}")
    return [f"The {cause}. {ways}."]


def _copies_together(dataset: Dataset, splitter: Splitter) -> list[str]:
    copies, own, joined = splitter.copies, splitter.own_groups, splitter.groups
    if copies is None or joined is None:
        return []
    repeated = np.count_nonzero(copies != np.arange(len(copies)))
    found = f"{repeated:,} of the {len(copies):,} rows are duplicates of another row"
    way_out = "--bench-duplicates ignore splits them like any other rows"
    largest = np.bincount(joined).max()
    if own is not None and largest > max(_LARGEST_JOINED * len(own), np.bincount(own).max()):
        raise InputError(
            f"{dataset.name} cannot be split by group: {found}, often of another group, which ties"
            f" {largest:,} rows together. Remove the duplicates; or, if they are true"
            f" observations, {way_out}"
        )
    return [f"{found}, so the copies of a row stay on one side of every split; {way_out}."]
