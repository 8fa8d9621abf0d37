"""Which rows a fold holds out: a share of every class, whole groups, or a later time."""

import numpy as np

from hugiml.errors import InputError
from hugiml.kgpip.table import EncodedRows

FOLDS = 5
_PERIOD_SHARE = 0.12  # of the rows, so that even the earliest fold trains on 40%

Partition = tuple[np.ndarray, np.ndarray]  # the rows that train, and those held out


def partitions(rows: EncodedRows, y: np.ndarray, most_held: int) -> list[Partition]:
    """Up to `FOLDS` folds of shuffled rows. In time, the latest comes first."""
    if rows.times is not None:
        return _forward(rows.times, rows.groups, min(_PERIOD_SHARE, most_held / len(y)))
    groups = np.arange(len(y)) if rows.groups is None else rows.groups
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise InputError("all the rows are in one group, and KGpip needs two to hold one out")
    parts = min(max(FOLDS, len(y) // most_held), len(sizes))
    # Groups of like size and like target are dealt out in turn.
    order = np.lexsort((np.bincount(groups, y) / sizes, -np.log2(sizes).astype(int)))
    part = (np.argsort(order) % parts)[groups]
    # A fold that holds out most rows says the least, and the search may use only the first.
    folds = sorted(range(min(parts, FOLDS)), key=lambda fold: (part == fold).mean() > 0.5)
    return [(np.flatnonzero(part != fold), np.flatnonzero(part == fold)) for fold in folds]


def cross_fitting_parts(rows: EncodedRows) -> np.ndarray:
    """Each row's part, such that no other part holds its group, or else its stretch of time."""
    if rows.groups is not None:
        parts = np.unique(rows.groups, return_inverse=True)[1] % FOLDS
    elif rows.times is not None:
        parts = np.searchsorted(np.sort(rows.times), rows.times) * FOLDS // len(rows)
    else:
        parts = np.zeros(len(rows), int)
    return parts if np.ptp(parts) else np.arange(len(rows)) % FOLDS


def _forward(times: np.ndarray, groups: np.ndarray | None, share: float) -> list[Partition]:
    """Each period is predicted from the earlier rows of other groups. Equal times stay together."""
    ordered = np.sort(times)
    later = ordered[ordered > ordered[0]]
    if not len(later):
        raise InputError("all the rows have the same time, so none comes after another")
    wanted = ordered[(len(times) * (1 - share * np.arange(1, FOLDS + 1))).astype(int)]
    found, end = [], np.inf
    for start in np.unique(np.maximum(wanted, later[0]))[::-1]:
        held, train = (times >= start) & (times < end), times < start
        if groups is not None:
            train &= ~np.isin(groups, groups[held])
        if train.sum() >= 2:
            found.append((np.flatnonzero(train), np.flatnonzero(held)))
        end = start
    if not found:
        raise InputError(
            "too few rows come before the latest ones"
            if groups is None
            else "too few rows of other groups come before the latest ones: if the same groups"
            " are to be predicted later, give only their time"
        )
    return found
