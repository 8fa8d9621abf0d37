"""Recognise a known table by its content, from any share of its rows and columns.

Names, order and units play no part, and the target is a column like any other. A signature holds
shares and hashes, from which no row can be rebuilt.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from hugiml.kgpip.embedding import excerpt

_SIGNED_CELLS = 2_000_000
_BUCKETS = 16
_CUTS = 9
_MIDDLE_CUT = slice(4, 5)  # rules out most columns cheaply
_COMMONEST = 6
_ROW_HASHES = 256
_DEVIATIONS = 3.5
_MATCHED_SHARE = 0.7
_ENOUGH_EVIDENCE = 1.5
_PLAIN_EVIDENCE = 0.4
# A shape says less than the values do, so it must agree more closely, and in more of the columns.
_SHAPE_DEVIATIONS = 2.0
_SHAPE_MATCHED_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Signature:
    """All but `row_hashes` have an entry for each column."""

    counts: np.ndarray  # of the values seen
    buckets: np.ndarray  # the share of the values in each hash bucket
    commonest: np.ndarray  # the shares of the commonest values, which recoding leaves alone
    cuts: np.ndarray  # points between the values; NaN for a column of words
    below: np.ndarray  # the share of the values below each cut
    row_hashes: np.ndarray  # the smallest


class _Column:
    def __init__(self, column: pd.Series) -> None:
        codes, levels = pd.factorize(column)
        self.count = max(int((codes >= 0).sum()), 1)
        self.shares = np.bincount(codes[codes >= 0], minlength=len(levels)) / self.count
        numbers = _as_numbers(np.asarray(levels))
        self.numeric = numbers is not None
        self.levels = pd.Index(levels).astype(str).to_numpy(object) if numbers is None else numbers
        hashes = pd.util.hash_array(self.levels, categorize=False)
        self.hashes = np.append(hashes, np.uint64(0))[codes]
        self.buckets = np.bincount((hashes % _BUCKETS).astype(int), self.shares, _BUCKETS)
        ranked = np.append(np.sort(self.shares)[::-1], np.zeros(_COMMONEST))
        self.commonest = ranked[:_COMMONEST]
        order = np.argsort(self.levels) if self.numeric else np.arange(0)
        self.sorted = self.levels[order].astype(float)
        self.cumulative = np.append(0, self.shares[order].cumsum())

    def below(self, cuts: np.ndarray) -> np.ndarray:
        return self.cumulative[np.searchsorted(self.sorted, cuts)]

    def could_be_rescaled(
        self, cuts: np.ndarray, angles: np.ndarray, tolerance: np.ndarray
    ) -> np.ndarray:
        """For each known column, whether some `a * cuts + b` has its shares of our values below it.

        `cuts` and the shares' `angles` are (known, cuts). Each cut must land in an interval of our
        values, so each pair of cuts bounds `a`, and a line exists if the bounds leave room.
        """
        ours, padded = _angle(self.cumulative), np.r_[-np.inf, self.sorted, np.inf]
        first = np.searchsorted(ours, angles - tolerance[:, None])
        last = np.searchsorted(ours, angles + tolerance[:, None], side="right")
        low, high = padded[first], padded[last]
        left, right = np.triu_indices(_CUTS, 1)
        apart = cuts[:, right].astype(float) - cuts[:, left]
        apart[apart <= 0] = np.nan
        least = np.fmax.reduce((low[:, right] - high[:, left]) / apart, axis=1, initial=0)
        most = np.fmin.reduce((high[:, right] - low[:, left]) / apart, axis=1, initial=np.inf)
        return (first < last).all(axis=1) & (least <= most)

    def cuts(self) -> np.ndarray:
        if not self.numeric:
            return np.full(_CUTS, np.nan, np.float32)
        padded = np.r_[self.sorted[0] - 1, self.sorted, self.sorted[-1] + 1]
        gaps = np.searchsorted(self.cumulative, np.linspace(0.02, 0.98, _CUTS))
        return ((padded[gaps] + padded[gaps + 1]) / 2).astype(np.float32)

    @property
    def measured(self) -> bool:
        return self.numeric and bool(_is_spread(self.commonest))

    @property
    def recodable(self) -> bool:
        """Whether it could be words coded as whole numbers, or the reverse."""
        return not self.numeric or bool(self.sorted[0] in (0, 1) and not (self.sorted % 1).any())

    @property
    def evidence(self) -> float:
        """Unrelated tables often share a coin flip, a small scale or a constant."""
        if len(self.levels) < 2:
            return 0
        plain = not self.measured if self.numeric else len(self.levels) < 3
        return _PLAIN_EVIDENCE if plain else 1


def _is_spread(commonest: np.ndarray) -> np.ndarray:
    return (commonest**2).sum(axis=-1) < 0.1


def _as_numbers(levels: np.ndarray) -> np.ndarray | None:
    """Single precision, so that the type in which a table was stored does not matter."""
    try:
        with np.errstate(over="ignore"):
            numbers = levels.astype(np.float32)
    except (TypeError, ValueError, OverflowError):
        return None
    return np.clip(np.nan_to_num(numbers), -1e37, 1e37) + np.float32(0) if len(levels) else None


def sign(X: pd.DataFrame, y: pd.Series) -> Signature:
    table = excerpt(X, y, max(_SIGNED_CELLS // X.shape[1], 1000), X.shape[1])
    columns = [_Column(column) for _, column in table.items()]
    cuts = [column.cuts() for column in columns]
    return Signature(
        counts=np.array([column.count for column in columns], np.int32),
        buckets=np.array([column.buckets for column in columns], np.float16),
        commonest=np.array([column.commonest for column in columns], np.float16),
        cuts=np.array(cuts),
        below=np.array([c.below(at) for c, at in zip(columns, cuts, strict=True)], np.float16),
        row_hashes=_row_hashes(columns)[:_ROW_HASHES],
    )


def recognise(table: pd.DataFrame, known: Sequence[Signature], features: int) -> np.ndarray:
    """For each signature, whether it may be of this excerpt's table. When in doubt, it is.

    `features` is the number of them in the whole table.
    """
    if not known:
        return np.zeros(0, bool)
    columns = [_Column(column) for _, column in table.items()]
    same, recoded, shaped = _alike(columns, known)
    evidence = np.array([column.evidence for column in columns])
    rows = _row_hashes(columns)
    ends = np.cumsum([len(signature.counts) for signature in known])[:-1]
    parts = (np.hsplit(matches, ends) for matches in (same, recoded, shaped))
    return np.array(
        [
            _shares_columns(alike, similar, evidence)
            or _shares_shapes(rescaled, evidence, features + 1)
            or _shares_rows(rows, signature.row_hashes)
            for signature, alike, similar, rescaled in zip(known, *parts, strict=True)
        ]
    )


def _alike(columns: list[_Column], known: Sequence[Signature]) -> tuple[np.ndarray, ...]:
    """Column × known column: whether they agree as they are, if recoded, and if also rescaled."""
    counts, buckets, commonest, cuts, below = (
        np.concatenate([getattr(signature, name) for signature in known])
        for name in ("counts", "buckets", "commonest", "cuts", "below")
    )
    measured = _is_spread(commonest)
    buckets, commonest, below = _angle(buckets), _angle(commonest), _angle(below)
    numeric = ~np.isnan(cuts[:, 0])
    same, recoded, shaped = np.zeros((3, len(columns), len(counts)), bool)
    for n, column in enumerate(columns):
        tolerance = _DEVIATIONS * np.sqrt(1 / counts + 1 / column.count)
        near = np.flatnonzero(numeric == column.numeric)
        for cut in (_MIDDLE_CUT, slice(None)) if column.numeric else ():
            near = _within(near, below[near, cut], column.below(cuts[near, cut]), tolerance)
        if column.measured:  # a copy of a measurement may have been rounded
            same[n, near] = measured[near]
        same[n, _within(near, buckets[near], column.buckets, tolerance)] = True
        if column.recodable:
            near = np.flatnonzero(numeric != column.numeric)
            recoded[n, _within(near, commonest[near], column.commonest, tolerance)] = True
        if column.numeric:
            near = np.flatnonzero(numeric)
            near = _within(near, commonest[near], column.commonest, tolerance)
            closer = tolerance[near] * _SHAPE_DEVIATIONS / _DEVIATIONS
            shaped[n, near] = column.could_be_rescaled(cuts[near], below[near], closer)
    return same, same | recoded, same | recoded | shaped


def _within(
    near: np.ndarray, angles: np.ndarray, shares: np.ndarray, tolerance: np.ndarray
) -> np.ndarray:
    return near[(np.abs(angles - _angle(shares)) < tolerance[near, None]).all(axis=1)]


def _angle(shares: np.ndarray) -> np.ndarray:
    """On this scale a share of n values has a standard error of 1/√n, whatever its size."""
    return 2 * np.arcsin(np.sqrt(np.clip(shares.astype(np.float32), 0, 1)))


def _paired(alike: np.ndarray) -> np.ndarray:
    """Which columns get a known column to themselves."""
    return maximum_bipartite_matching(csr_array(alike), perm_type="column") >= 0


def _shares_columns(same: np.ndarray, similar: np.ndarray, evidence: np.ndarray) -> bool:
    """Most columns of the narrower table are in the other, and they are not all commonplace."""
    narrower, wider = sorted(same.shape)
    needed = max(_MATCHED_SHARE * (narrower - 1), 2)  # one may be a target made from a column
    if similar.any(axis=1).sum() < needed:
        return False
    paired = _paired(similar).sum()
    telling = evidence[_paired(same)].sum() >= _ENOUGH_EVIDENCE
    return paired == wider or (paired >= needed and telling)


def _shares_shapes(shaped: np.ndarray, evidence: np.ndarray, width: int) -> bool:
    """Nearly all columns of both tables are the same but for their origins and units."""
    ours, theirs = shaped.shape
    narrower, wider = sorted((width, theirs))
    needed = max(_SHAPE_MATCHED_SHARE * wider * ours / width, 3)  # an excerpt may lack some
    if narrower < _SHAPE_MATCHED_SHARE * wider or shaped.any(axis=1).sum() < needed:
        return False
    paired = _paired(shaped)
    return paired.sum() >= needed and evidence[paired].sum() >= _ENOUGH_EVIDENCE


def _row_hashes(columns: list[_Column]) -> np.ndarray:
    """Sorted, and without the target. They tell a biased subset, such as two of ten classes."""
    cells = np.array([column.hashes for column in columns[:-1]])
    varied = (np.diff(np.sort(cells, axis=0), axis=0) != 0).sum(axis=0) >= 2
    hashes = np.unique((cells.sum(axis=0)[varied] >> 32).astype(np.uint32))
    # Rows that recur within a table recur across tables too.
    return hashes if len(hashes) > varied.sum() / 2 else hashes[:0]


def _shares_rows(rows: np.ndarray, known: np.ndarray) -> bool:
    if not len(rows) or not len(known):
        return False
    limit = min(rows[-1], known[-1])
    rows, known = rows[rows <= limit], known[known <= limit]
    return len(np.intersect1d(rows, known)) >= max(3, 0.2 * min(len(rows), len(known)))
