"""Checks made before any fit, for faults in a table that would make its scores meaningless."""

import numpy as np
import pandas as pd

from hugiml.data import ids
from hugiml.data.columns import is_category
from hugiml.data.dataset import Dataset
from hugiml.data.twins import twins
from hugiml.errors import InputError

__all__ = ["audit", "twins"]

_COPY_ERRORS = 0.02  # of the errors made by always guessing the commonest class
_COPY_VARIANCE = 0.01  # of a column's variance, left within the classes
_COPY_CORRELATION = 0.9995
_ID_AGREEMENT = 0.6
_ID_AUC = 0.8
_ID_DIGITS = 5


def audit(dataset: Dataset) -> None:
    """Refuse a table in which a row id or a copy of the target gives the label away."""
    regression = dataset.task == "regression"
    y = dataset.y.to_numpy(float) if regression else pd.factorize(dataset.y)[0]
    X = dataset.X.drop(columns=list(dataset.keep), errors="ignore").reset_index(drop=True)
    # Splits by time never test on rows that lie between training rows.
    times = dataset.times
    timed = [name for name in X if times is not None and np.array_equal(X[name], times)]
    if dataset.copies is not None:  # they would hide an id, and make a harmless one look telling
        first = ~pd.MultiIndex.from_arrays([dataset.copies, y]).duplicated()
        X, y = X[first].reset_index(drop=True), y[first]
    faults = {}
    for name, column in X.items():
        if name not in timed and _is_telling_id(column, y, regression):
            faults[name] = (
                "is a row id whose order gives the target away (if a time, use --bench-time)"
            )
        elif _is_target(column, y, regression):
            faults[name] = "is a copy of the target, or gives it away as one would"
    if faults:
        names = ",".join(map(str, faults))
        found = "; ".join(f"column {name!r} {fault}" for name, fault in faults.items())
        raise InputError(
            f"{dataset.name}: {found}. Leave it out with --bench-drop {names!r}, or use"
            f" --bench-keep {names!r} if it is a true feature (drop and keep in a manifest or in"
            " Python)"
        )


def _is_telling_id(column: pd.Series, y: np.ndarray, regression: bool) -> bool:
    """The less sure it is that a column is an id, the more it must tell to be stopped."""
    surely = ids.is_id(column)
    if not surely and not ids.could_be_id(column):
        return False
    column = column.dropna()
    y = y[column.sort_values(kind="stable").index]
    if np.ptp(y) == 0:
        return False
    if not surely and regression:
        # Quantities often follow an evenly spread number, such as a floor area. Ids are longer.
        shortest, longest = (len(str(int(abs(end)))) for end in (column.min(), column.max()))
        if not _ID_DIGITS <= shortest == longest:
            return False
    return _neighbours_agree(y, regression) or (surely and not regression and _ranks_a_class(y))


def _ranks_a_class(y: np.ndarray) -> bool:
    """Whether the order of these classes, taken as a score, has a high AUC for one of them."""
    sizes = np.bincount(y)
    pairs = np.maximum(sizes * (len(y) - sizes), 1)
    ahead = np.bincount(y, np.arange(len(y))) - sizes * (sizes - 1) / 2
    by_chance = np.sqrt((len(y) + 1) / (12 * pairs))  # the AUC's standard error
    margin = np.maximum(_ID_AUC - 0.5, 5 * by_chance)
    return bool((np.abs(ahead / pairs - 0.5) > margin).any())


def _neighbours_agree(y: np.ndarray, regression: bool) -> bool:
    """Whether neighbours in this order of the target agree far more than any two rows do."""
    if regression:
        ranks = pd.Series(y).rank().to_numpy()
        apart, by_chance = np.mean(np.diff(ranks) ** 2), 2 * ranks.var()
    else:
        apart, by_chance = np.mean(y[1:] != y[:-1]), 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    # Chance alone gives an agreement of about 1 / sqrt(rows).
    return bool(1 - apart / by_chance > max(_ID_AGREEMENT, 3.5 / np.sqrt(len(y))))


def _is_target(column: pd.Series, y: np.ndarray, regression: bool) -> bool:
    present = column.notna().to_numpy()
    if not regression and not present.all() and _levels_tell(present.astype(int), y):
        return True
    if present.mean() < 0.5:
        return False
    y = y[present]
    if is_category(column):
        return _levels_tell(column.array.codes[present], pd.factorize(y)[0])
    x = column.to_numpy(float)[present]
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return False
    return _rises_with(x, y) if regression else _codes_classes(x, pd.factorize(y)[0])


def _few_errors(errors: int, y: np.ndarray) -> bool:
    by_guessing = len(y) - np.bincount(y).max()
    return bool(by_guessing > 2 and errors <= _COPY_ERRORS * by_guessing)


def _levels_tell(levels: np.ndarray, y: np.ndarray) -> bool:
    """Whether each level has one class. A level seen once predicts nothing."""
    classes = y.max() + 1
    pairs, counts = np.unique(levels.astype(np.int64) * classes + y, return_counts=True)
    commonest = pd.Series(counts).groupby(pairs // classes).max()
    return _few_errors(len(y) - commonest[commonest > 1].sum(), y)


def _codes_classes(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether x is one number for each class, but for slips or a trace of noise.

    Separating the classes is not enough: a measurement also varies within them.
    """
    centres = pd.Series(x).groupby(y).median().to_numpy()
    order = np.argsort(centres)
    right = order[np.searchsorted((centres[order][1:] + centres[order][:-1]) / 2, x)] == y
    spread = np.mean((x - centres[y])[right] ** 2) if right.any() else np.inf
    return _few_errors(np.sum(~right), y) and bool(spread <= _COPY_VARIANCE * x[right].var())


def _rises_with(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether x is the target in other units, or on another scale such as its logarithm."""
    pair = pd.DataFrame({"x": x, "y": y})
    ranks, line = (abs(pair.corr(method).iloc[0, 1]) for method in ("spearman", "pearson"))
    # A handful of rows can be in one order by chance, and one outlier can make a line.
    in_order = ranks >= _COPY_CORRELATION and len(x) >= 30
    return bool(in_order or (line >= _COPY_CORRELATION and ranks >= 0.9))
