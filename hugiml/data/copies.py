"""Find the rows that are copies of each other, and whether chance explains them."""

import numpy as np
import pandas as pd

from hugiml.data import ids

_FEWEST = 5  # repeats beyond chance, below which the folds are left as they are
_LEAST_SHARE = 0.01  # of the table, or of a class
_LEAST_AGREEMENT = 1 / 3  # of the way from that of any two rows to full agreement
_FRESH_ID = 0.99  # the share of distinct values in an id that was added after the copying


def without_stamps(X: pd.DataFrame, dates: list[str]) -> pd.DataFrame:
    """The table without those `dates` that differ in each row, as when an import stamps copies."""
    stamps = [name for name in dates if name in X and X[name].nunique() >= _FRESH_ID * len(X)]
    return X.drop(columns=stamps) if stamps else X


def copies_of(X: pd.DataFrame) -> np.ndarray | None:
    """For each row, the position of the first row with its features; None if no row repeats.

    Row ids are not compared, since copies are often numbered anew.
    """
    rows, key, compared = np.arange(len(X)), np.zeros(len(X), np.intp), False
    for _, column in X.items():
        if _is_fresh_id(column):
            continue
        key, compared = _joined(key, _codes(column.take(rows))), True
        shared = np.bincount(key)[key] > 1
        rows, key = rows[shared], key[shared]
        if not len(rows):
            return None
    if not compared:
        return None
    _, first, place = np.unique(key, return_index=True, return_inverse=True)
    originals = np.arange(len(X))
    originals[rows] = rows[first][place]
    return originals


def beyond_chance(X: pd.DataFrame, classes: np.ndarray, originals: np.ndarray) -> bool:
    """Whether rows repeat far more often than their columns would have them by chance.

    `classes` has a code for each row. Chance is what is left when blocks of columns are shuffled
    against each other within each class. The test is made on the table and on each class, since
    oversampling may copy only a rare one.
    """
    sizes = _with_total(np.bincount(classes))
    repeats = _repeats(originals, classes)
    least = np.maximum(_FEWEST, _LEAST_SHARE * sizes)
    suspect = (repeats >= least) & _agree_on_class(classes, originals)
    if not suspect.any():
        return False
    first, place = np.unique(originals, return_inverse=True)
    columns = [column.take(first) for _, column in X.items() if not _is_fresh_id(column)]
    if any(map(ids.is_prose, columns)):  # sentences do not recur by chance
        return True
    generator, by_class = np.random.default_rng(0), np.argsort(classes, kind="stable")
    key, chance = np.zeros(len(X), np.intp), repeats
    unused = [_codes(column) for column in columns]
    while unused:
        block, unused = _next_block(unused)
        shuffled = np.empty_like(by_class)
        shuffled[by_class] = np.lexsort((generator.random(len(X)), classes))
        key = _joined(key, block[place[shuffled]])
        chance = _repeats(key, classes)
        many = repeats - chance >= np.maximum(least, 3 * np.sqrt(chance))
        # Where chance itself repeats most rows, the count of distinct rows shows the copies.
        far_more = (repeats >= 3 * chance) | (sizes - chance >= 1.75 * (sizes - repeats))
        if (suspect & many & far_more).any():
            return True  # further blocks could only lower the chance
    return False


def _agree_on_class(classes: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Whether rows with equal features share their class as copies do: by class, then in all."""
    order = np.argsort(originals, kind="stable")
    paired = np.diff(originals[order]) == 0
    first, second = classes[order[:-1][paired]], classes[order[1:][paired]]
    count = classes.max() + 1
    pairs = np.bincount(np.concatenate([first, second]), minlength=count)
    agreeing = 2 * np.bincount(first[first == second], minlength=count)
    by_chance = pairs * np.bincount(classes) / len(classes)
    return _with_total(agreeing - by_chance) >= _LEAST_AGREEMENT * _with_total(pairs - by_chance)


def _next_block(columns: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """A code for the values of as many columns as tell at most half the distinct rows apart.

    Also returns the other columns. A block is shuffled whole, so that columns which depend on each
    other, such as a code and its name, or one-hot columns, are not taken for signs of copying.
    """
    block, others = columns[0], []
    most = len(block) / 2
    if block.max() + 1 > most:
        return block, columns[1:]
    for codes in columns[1:]:
        if codes.max() + 1 <= most and (wider := _joined(block, codes)).max() + 1 <= most:
            block = wider
        else:
            others.append(codes)
    return block, others


def _is_fresh_id(column: pd.Series) -> bool:
    if column.iloc[:100].dropna().duplicated().sum() > 5:  # a quick way out for most columns
        return False
    named = ids.is_id(column) or ids.could_be_id(column)
    return named and column.nunique() >= _FRESH_ID * column.count()


def _repeats(key: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How many rows repeat an earlier one of their class: for each class, then in all."""
    repeated = pd.Index(key * (classes.max() + 1) + classes).duplicated()
    return _with_total(np.bincount(classes[repeated], minlength=classes.max() + 1))


def _with_total(counts: np.ndarray) -> np.ndarray:
    return np.append(counts, counts.sum())


def _codes(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code for each distinct pair of codes."""
    return pd.factorize(first * (second.max() + 1) + second)[0]
