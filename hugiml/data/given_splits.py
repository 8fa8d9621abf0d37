"""Users' own outer splits: from a column, a scikit-learn splitter or pairs of row positions."""

import copy
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hugiml.data.partition import MAX_FOLDS, Partition
from hugiml.errors import InputError

_TRAIN = re.compile(r"train(ing)?|trn|tr|learn(ing)?")
_VALID = re.compile(r"val(id(ate|ation)?)?|dev(elopment)?")
_TEST = re.compile(r"test(ing)?|tst|te|holdout|heldout|eval(uation)?")
_FOLD = re.compile(r"(?:fold|cv|split|k|f)?(\d+|[a-z])")
_SEED = 42  # of a splitter that shuffles and has none
_ALWAYS_TRAINS = -1  # as in scikit-learn's PredefinedSplit


@runtime_checkable
class CrossValidator(Protocol):
    def split(
        self, X: pd.DataFrame, y: pd.Series, groups: np.ndarray | None, /
    ) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...


GivenSplits = CrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]


def from_column(column: pd.Series) -> tuple[tuple[Partition, ...], list[str]]:
    """The splits that a column without gaps marks, and notes on how it was read."""
    codes, values = pd.factorize(column)
    folds, notes = _test_folds(str(column.name), list(values))
    fold_of_row = np.array(folds)[codes]
    tested = np.unique(fold_of_row[fold_of_row != _ALWAYS_TRAINS])
    if len(set(folds)) < 2:
        raise InputError(
            f"the split column {column.name!r} holds only {_shown(values)} in the rows that have a"
            " target, but a split needs rows to train on and rows to test on"
        )
    pairs = ((fold_of_row != fold, fold_of_row == fold) for fold in tested)
    return from_pairs(pairs, np.arange(len(column)), len(column)), notes


def _test_folds(name: str, values: list[object]) -> tuple[list[int], list[str]]:
    """For each distinct value of a split column, the fold in which its rows are tested."""
    words = [_word(value) for value in values]
    parts = [_part(word) for word in words]
    if all(parts):
        tested = "test" if "test" in parts else "valid"
        note = (
            f"The validation rows of {name!r} count as training rows: every model is tuned within"
            " the training part."
        )
        folds = [0 if part == tested else _ALWAYS_TRAINS for part in parts]
        return folds, [note] if {"test", "valid"} <= set(parts) else []
    if set(words) <= {"0", "1", "true", "false", "yes", "no"}:
        named = {_part(word.lower()) for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)} - {""}
        if len(named) == 1 and "fold" not in name.lower():  # such as is_test
            marks_test = named != {"train"}
            marked = [word in ("1", "true", "yes") for word in words]
            return [0 if mark == marks_test else _ALWAYS_TRAINS for mark in marked], []
    folds = []
    for value, word in zip(values, words, strict=True):
        if word == "-1":
            folds.append(_ALWAYS_TRAINS)
        elif match := _FOLD.fullmatch(word):
            folds.append(int(match[1]) if match[1].isdecimal() else ord(match[1]))
        else:
            raise InputError(
                f"the split column {name!r} holds {_shown(values)}, and it is not clear which rows"
                f" to test on ({str(value)!r}); write either train and test, or fold numbers"
            )
    return folds, []


def _word(value: object) -> str:
    """A cell without what people vary: "Hold-out set" is "holdout", and 2.0 is "2"."""
    word = str(value).strip().lower()
    if re.fullmatch(r"-?\d+(\.0*)?", word):
        return word.partition(".")[0]
    return re.sub(r"[\s_#-]|(set|data)$", "", word)


def _part(word: str) -> str:
    patterns = {"train": _TRAIN, "valid": _VALID, "test": _TEST}
    return next((part for part, pattern in patterns.items() if pattern.fullmatch(word)), "")


def _shown(values: Iterable[object]) -> str:
    texts = sorted(map(str, values))
    return ", ".join(map(repr, texts[:6])) + (" and more" if len(texts) > 6 else "")


def from_argument(
    splits: GivenSplits, X: pd.DataFrame, y: pd.Series, groups: pd.Series | None, known: np.ndarray
) -> tuple[Partition, ...]:
    """The splits that `splits=` gives. `known` marks the table's rows that have a target."""
    from sklearn.model_selection import PredefinedSplit  # slow, and most tables do without

    if isinstance(splits, PredefinedSplit):  # it lists the table's rows, whatever it is shown
        if len(splits.test_fold) != len(known):
            raise InputError(
                f"the PredefinedSplit lists {len(splits.test_fold):,} rows, but the table has"
                f" {len(known):,}"
            )
        return from_pairs(splits.split(), np.flatnonzero(known), len(known))
    if isinstance(splits, str | type) or not isinstance(splits, CrossValidator | Iterable):
        raise InputError(
            "splits must be a scikit-learn splitter, such as KFold(5), or a list of (train, test)"
            f" row positions, not {splits!r}. A column is named with split="
        )
    if isinstance(splits, CrossValidator):
        return from_pairs(_drawn(splits, X, y, groups), np.arange(len(y)), len(y))
    return from_pairs(splits, np.flatnonzero(known), len(known))


def _drawn(
    splitter: CrossValidator, X: pd.DataFrame, y: pd.Series, groups: pd.Series | None
) -> Iterator[tuple[ArrayLike, ArrayLike]]:
    """A splitter's folds, the same in every session, so that runs can be resumed and compared."""
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        vars(splitter)["random_state"] = _SEED
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # checked later
            warnings.filterwarnings("ignore", "The least populated class")  # the plan notes it
            yield from splitter.split(X, y, None if groups is None else groups.to_numpy())
    except ValueError as error:
        needs_groups = groups is None and "groups" in str(error)
        hint = " Name the column of groups with group=." if needs_groups else ""
        raise InputError(f"{type(splitter).__name__} cannot split it: {error}{hint}") from None


def from_pairs(
    pairs: Iterable[tuple[ArrayLike, ArrayLike]], positions: np.ndarray, table_rows: int
) -> tuple[Partition, ...]:
    """Pairs of positions in a table of `table_rows`, as splits of the rows at `positions`."""
    row_at = np.full(table_rows, -1)
    row_at[positions] = np.arange(len(positions))
    partitions = []
    for number, pair in enumerate(islice(pairs, MAX_FOLDS + 1)):
        train, test = (row_at[part] for part in _checked_pair(pair, number, table_rows))
        train, test = train[train >= 0], test[test >= 0]
        for part, rows in (("training", train), ("test", test)):
            if not len(rows):
                raise InputError(f"split {number} has no {part} row with a target")
        partitions.append(Partition.of(train, test, len(positions)))
    if not partitions:
        raise InputError("no split is given (a generator can be read only once)")
    if len(partitions) > MAX_FOLDS:
        raise InputError(f"there are more than {MAX_FOLDS:,} splits, which is the limit")
    return tuple(partitions)


def _checked_pair(pair: object, number: int, table_rows: int) -> list[np.ndarray]:
    parts = [np.asarray(part) for part in pair] if isinstance(pair, Iterable) else []
    if len(parts) != 2 or any(part.ndim != 1 for part in parts):
        raise InputError(
            f"split {number} is not a pair of training and test positions; a single split is"
            " written splits=[(train, test)]"
        )
    train, test = (_positions(part, number, table_rows) for part in parts)
    if len(both := test[np.isin(test, train)]):
        raise InputError(
            f"in split {number}, the training and test rows overlap: {len(both):,} are in both,"
            f" such as the row at position {both[0]}"
        )
    return [train, test]


def _positions(part: np.ndarray, number: int, table_rows: int) -> np.ndarray:
    if part.dtype == bool and len(part) == table_rows:
        return np.flatnonzero(part)
    if len(part) and (part.dtype.kind not in "iu" or part.min() < 0 or part.max() >= table_rows):
        raise InputError(
            f"split {number} must hold row positions, which are whole numbers from 0 to"
            f" {table_rows - 1:,} (not the labels of an index), or one Boolean for each row"
        )
    return part.astype(np.intp)
