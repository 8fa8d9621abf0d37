"""One split of a table's rows, held compactly."""

from typing import NamedTuple, Self

import numpy as np

MAX_FOLDS = 1000


class Partition(NamedTuple):
    """A training part and a test part.

    A part in the table's order takes one bit a row. Any other is held as its row numbers, since
    the order in which a model sees its rows can change its fit.
    """

    packed_train: np.ndarray
    packed_test: np.ndarray

    @classmethod
    def of(cls, train: np.ndarray, test: np.ndarray, n_rows: int) -> Self:
        """From the row numbers of each part, in a table of `n_rows`."""
        return cls(_pack(train, n_rows), _pack(test, n_rows))

    @property
    def train(self) -> np.ndarray:
        return _unpack(self.packed_train)

    @property
    def test(self) -> np.ndarray:
        return _unpack(self.packed_test)

    def among(self, rows: np.ndarray) -> Self:
        """The same split of a table that holds only `rows`, in that order."""
        train, test = (np.flatnonzero(np.isin(rows, part)) for part in (self.train, self.test))
        return self.of(train, test, len(rows))

    def tobytes(self) -> bytes:
        """What a digest of the split is taken of."""
        return b"".join(part.tobytes() + (b"" if _is_bits(part) else b"end.") for part in self)


def _pack(rows: np.ndarray, n_rows: int) -> np.ndarray:
    if (np.diff(rows) <= 0).any():
        return rows.astype("<i4")
    member = np.zeros(n_rows, dtype=bool)
    member[rows] = True
    return np.packbits(member)


def _unpack(part: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.unpackbits(part)) if _is_bits(part) else part.astype(np.intp)


def _is_bits(part: np.ndarray) -> bool:
    return bool(part.dtype == np.uint8)
