"""Which rows train and which test, in every outer and inner fold."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import RandomState
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import (
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

from hugiml.data.dataset import Dataset
from hugiml.data.partition import MAX_FOLDS, Partition
from hugiml.errors import InputError

# StratifiedGroupKFold weighs one group at a time in Python; many groups even out by chance.
_MOST_BALANCED_GROUPS = 1000

Pair = tuple[np.ndarray, np.ndarray]
Pairs = Iterator[Pair]
SplitKind = Literal["random", "grouped", "time", "given"]


@dataclass(frozen=True)
class FoldSettings:
    """The defaults are the published protocol."""

    outer: int = 5
    inner: int = 3
    repeats: int = 1
    seed: int = 42

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("the number of outer folds", self.outer, 2, MAX_FOLDS),
            ("the number of inner folds", self.inner, 2, MAX_FOLDS),
            ("the number of repeats", self.repeats, 1, MAX_FOLDS),
            ("the seed", self.seed, 0, 2**31 - 1),
        ):
            if not isinstance(value, Integral) or not least <= value <= most:
                raise InputError(
                    f"{name} must be a whole number from {least} to {most:,}, not {value!r}"
                )
        if self.outer * self.repeats > MAX_FOLDS:
            raise InputError(f"outer folds × repeats may be at most {MAX_FOLDS:,}")


class OuterFold(NamedTuple):
    outer: Partition
    inner: tuple[Partition, ...]


class Splitter:
    """Splits any subset of one dataset's rows, in the way that the dataset calls for.

    Rows are positions in `dataset.X`. `groups` and `times` hold a rank for each row, or are None:
    the groups are the user's, joined wherever they share copies of a row.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.given = dataset.splits
        self.stratified = dataset.task != "regression"
        self.y = _ranks(dataset.y)
        self._has_weight = None if dataset.weights is None else dataset.weights.to_numpy() > 0
        self.times = None if dataset.times is None else _ranks(dataset.times)
        if self.times is None and _walk_forward(self.given or ()):
            self.times = np.arange(len(self.y))
        self.own_groups = None if dataset.groups is None else _ranks(dataset.groups)
        # A row that recurs at a later time is news, and given splits are not ours to improve.
        free = self.times is None and (self.given is None or dataset.duplicates == "together")
        self.copies = dataset.copies if free else None
        self.groups = _joined(self.own_groups, self.copies)

    @property
    def kind(self) -> SplitKind:
        """What decides the outer splits."""
        if self.given is not None:
            return "given"
        if self.times is not None:
            return "time"
        return "random" if self.groups is None else "grouped"

    def nested(self, folds: FoldSettings) -> Iterator[OuterFold]:
        """The outer folds that can be tuned and scored, each with its usable inner folds."""
        for train, test in filter(self._is_usable, self.outer(folds)):
            if inner := self.inner(train, folds):
                yield OuterFold(Partition.of(train, test, len(self.y)), inner)

    def inner(self, rows: np.ndarray, folds: FoldSettings) -> tuple[Partition, ...]:
        """The usable folds on which a model is tuned that is then fitted on `rows`."""
        pairs = filter(self._is_usable, self._split(rows, folds.inner, RandomState(folds.seed)))
        return tuple(Partition.of(*pair, len(self.y)) for pair in pairs)

    def holdout(self, rows: np.ndarray, share: float = 0.1, seed: int = 0) -> Pair | None:
        """Training `rows` as rows to fit on and about `share` of them to stop early on.

        The latter are the latest, or whole groups, or else drawn by class. Every class is among
        the rows to fit on. None if the rows are too few.
        """
        count = max(2, round(1 / share))
        if self.times is None:
            pairs = self._split(rows, count, RandomState(seed))
        else:  # a time series split has one part more than it has folds
            pairs = reversed(list(self._split(rows, max(2, count - 1), RandomState(seed))))
        for fit, valid in pairs:
            if self.stratified:
                lacking = ~np.isin(self.y[rows], self.y[fit])
                if self.groups is not None:
                    lacking = np.isin(self.groups[rows], self.groups[rows[lacking]])
                moved = rows[lacking]
                fit, valid = rows[lacking | np.isin(rows, fit)], valid[~np.isin(valid, moved)]
            if self._is_usable((fit, valid)):
                return fit, valid
        return None

    def outer_count(self, folds: FoldSettings) -> int:
        """How many outer folds are asked for."""
        return folds.outer * self.repeats(folds) if self.given is None else len(self.given)

    def repeats(self, folds: FoldSettings) -> int:
        """Splits in time and given splits have no randomness; a repeat would count them twice."""
        return folds.repeats if self.kind in ("random", "grouped") else 1

    def in_words(self, folds: FoldSettings) -> str:
        counts = f"{folds.outer} outer and {folds.inner} inner folds"
        if self.given is not None:
            given = "1 given split" if len(self.given) == 1 else f"{len(self.given)} given splits"
            counts = f"{given} with {folds.inner} inner folds"
        if self.times is not None:
            apart = "" if self.groups is None else " of other groups"
            return f"{counts} in time order, each trained on the earlier rows{apart}"
        kind = "stratified and shuffled" if self.stratified else "shuffled"
        together = "" if self.own_groups is None else ", each group kept whole"
        copies = "" if self.copies is None else ", copies of a row kept together"
        repeated = f", repeated {folds.repeats} times" if self.repeats(folds) > 1 else ""
        return f"{counts}, {kind} with seed {folds.seed}{together}{copies}{repeated}"

    def outer(self, folds: FoldSettings) -> Pairs:
        """Every outer split, usable or not."""
        if self.given is not None:
            yield from ((split.train, split.test) for split in self.given)
            return
        # One generator serves all repeats, as in RepeatedStratifiedKFold.
        generator = RandomState(folds.seed)
        for _ in range(self.repeats(folds)):
            yield from self._split(np.arange(len(self.y)), folds.outer, generator)

    def weighed(self, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` whose weight is not 0."""
        return rows if self._has_weight is None else rows[self._has_weight[rows]]

    def varies(self, rows: np.ndarray) -> bool:
        """Whether the target has two values among the rows that count."""
        y = self.y[self.weighed(rows)]
        return bool(len(y) and np.ptp(y))

    def _is_usable(self, pair: Pair) -> bool:
        return all(map(self.varies, pair))

    def _split(self, rows: np.ndarray, count: int, generator: RandomState) -> Pairs:
        groups = None if self.groups is None else _ranks(self.groups[rows])
        y = self.y[rows] if self.stratified else None
        if self.times is not None:
            pairs = _by_time(_ranks(self.times[rows]), groups, count)
        elif groups is not None:
            pairs = _by_group(groups, y, count, generator)
        elif self.given is not None and pd.Index(rows).has_duplicates:  # a bootstrap sample
            pairs = _by_group(_ranks(rows), y, count, generator)
        else:
            pairs = _at_random(len(rows), y, count, generator)
        return ((rows[train], rows[test]) for train, test in pairs)


def _ranks(values: pd.Series | np.ndarray) -> np.ndarray:
    return pd.factorize(values, sort=True)[0]


def _walk_forward(splits: tuple[Partition, ...]) -> bool:
    """Whether splits move through the table as TimeSeriesSplit's do, so that its order is time."""
    if len(splits) < 2 or np.array_equal(splits[0].train, splits[-1].train):
        return False
    return all(split.train.max() < split.test.min() for split in splits)


def _joined(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """The smallest groups that part neither a group nor the copies of a row."""
    if groups is None or copies is None:
        return groups if copies is None else _ranks(copies)
    size = groups.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, groups[copies])), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)[groups]


def _run(
    kind: type,
    count: int,
    units: int,
    y: np.ndarray | None,
    groups: np.ndarray | None = None,
    **settings: object,
) -> Pairs:
    """A splitter's folds: as many of `count` as there are rows or groups for."""
    count = min(count, units if y is None else np.bincount(y).max())
    if count < 2:
        return iter(())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # the plan notes it
        return iter(list(kind(count, **settings).split(np.empty(units), y, groups)))


def _at_random(size: int, y: np.ndarray | None, count: int, generator: RandomState) -> Pairs:
    kind = KFold if y is None else StratifiedKFold
    return _run(kind, count, size, y, shuffle=True, random_state=generator)


def _by_group(
    groups: np.ndarray, y: np.ndarray | None, count: int, generator: RandomState
) -> Pairs:
    size = groups.max() + 1
    if y is None or size > _MOST_BALANCED_GROUPS:
        rarest = None
        if y is not None:
            rarest = np.full(size, y.max())
            np.minimum.at(rarest, groups, np.bincount(y).argsort(kind="stable").argsort()[y])
        for train, test in _at_random(size, rarest, count, generator):
            yield np.isin(groups, train), np.isin(groups, test)
    else:
        # Its own shuffling loses the stratification before scikit-learn 1.8.
        shuffled = generator.permutation(size)[groups]
        yield from _run(StratifiedGroupKFold, min(count, size), len(y), y, shuffled)


def _by_time(times: np.ndarray, groups: np.ndarray | None, count: int) -> Pairs:
    """Distinct times are split rather than rows, so that equal times stay together."""
    moments = times.max() + 1
    for before, after in _run(TimeSeriesSplit, min(count, moments - 1), moments, None):
        train, test = np.isin(times, before), np.isin(times, after)
        yield (train if groups is None else train & ~np.isin(groups, groups[test])), test
