"""Which rows train and which test, in every outer and inner fold."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

from hugiml.data.partition import MAX_FOLDS, Partition
from hugiml.errors import InputError

# StratifiedGroupKFold weighs one group at a time in Python; many groups even out by chance.
_MOST_BALANCED_GROUPS = 1000

Pairs = Iterator[tuple[np.ndarray, np.ndarray]]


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
    """Splits any subset of one table's rows, in the way that the table calls for."""

    def __init__(self, y: Any, stratified: bool, groups: Any = None, times: Any = None) -> None:
        self.stratified = stratified
        self.y = _ranks(y)
        self.groups = None if groups is None else _ranks(groups)
        self.times = None if times is None else _ranks(times)

    def nested(self, folds: FoldSettings) -> Iterator[OuterFold]:
        """The outer folds that can be tuned and scored, each with its usable inner folds."""
        rows = np.arange(len(self.y))
        # One generator serves all repeats, as in RepeatedStratifiedKFold.
        generator = np.random.RandomState(folds.seed)
        for _ in range(self.repeats(folds)):
            for train, test in self._usable(rows, folds.outer, generator):
                inner = self._usable(train, folds.inner, np.random.RandomState(folds.seed))
                if partitions := tuple(self._pack(*pair) for pair in inner):
                    yield OuterFold(self._pack(train, test), partitions)

    def repeats(self, folds: FoldSettings) -> int:
        """Splits in time have no randomness, so a repeat would only count them twice."""
        return folds.repeats if self.times is None else 1

    def in_words(self, folds: FoldSettings) -> str:
        counts = f"{folds.outer} outer and {folds.inner} inner folds"
        if self.times is not None:
            apart = "" if self.groups is None else " of other groups"
            return f"{counts} in time order, each trained on the earlier rows{apart}"
        kind = "stratified and shuffled" if self.stratified else "shuffled"
        together = "" if self.groups is None else ", each group kept whole"
        repeated = f", repeated {folds.repeats} times" if folds.repeats > 1 else ""
        return f"{counts}, {kind} with seed {folds.seed}{together}{repeated}"

    def _usable(self, rows: np.ndarray, count: int, generator: Any) -> Pairs:
        for train, test in self._split(rows, count, generator):
            parts = rows[train], rows[test]
            if all(len(part) and np.ptp(self.y[part]) for part in parts):
                yield parts

    def _split(self, rows: np.ndarray, count: int, generator: Any) -> Pairs:
        groups = None if self.groups is None else _ranks(self.groups[rows])
        if self.times is not None:
            return _by_time(_ranks(self.times[rows]), groups, count)
        y = self.y[rows] if self.stratified else None
        if groups is not None:
            return _by_group(groups, y, count, generator)
        return _at_random(len(rows), y, count, generator)

    def _pack(self, train: np.ndarray, test: np.ndarray) -> Partition:
        return Partition.of(train, test, len(self.y))


def _ranks(values: Any) -> np.ndarray:
    return pd.factorize(values, sort=True)[0]


def _run(kind: type, count: int, units: int, y: Any, groups: Any = None, **settings: Any) -> Pairs:
    """A splitter's folds: as many of `count` as there are rows or groups for."""
    count = min(count, units if y is None else np.bincount(y).max())
    if count < 2:
        return iter(())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # the plan notes it
        return iter(list(kind(count, **settings).split(np.empty(units), y, groups)))


def _at_random(size: int, y: np.ndarray | None, count: int, generator: Any) -> Pairs:
    kind = KFold if y is None else StratifiedKFold
    return _run(kind, count, size, y, shuffle=True, random_state=generator)


def _by_group(groups: np.ndarray, y: np.ndarray | None, count: int, generator: Any) -> Pairs:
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
