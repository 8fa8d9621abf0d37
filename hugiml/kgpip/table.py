"""From a user's table to arrays of numbers, category codes and word counts."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import HashingVectorizer

from hugiml.columns import MISSING, NUMERIC, Column, Schema

FAR = 1e12  # times a column's typical size; sums of such squares still fit a float32
REACH = 25  # no standardised training value is farther from zero
_FEWEST_OTHERS = 50  # categories and texts that are read, however wide the table
_SAMPLED_ROWS = 200
_CHUNK_CELLS = 1_000_000
_HASHING = {"n_features": 2**18, "alternate_sign": False, "norm": None, "dtype": np.float32}
_WORDS = HashingVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), **_HASHING)
_LETTERS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 4), **_HASHING)


@dataclass(frozen=True)
class EncodedRows:
    """What passes from one step of a pipeline to the next."""

    numbers: np.ndarray  # float32, with NaN
    codes: np.ndarray  # int32; 0 stands for every level that training saw at most once
    words: sparse.csr_matrix | None = None
    # Only training rows can have these.
    weights: np.ndarray | None = None  # float32, positive, with a mean of about 1
    groups: np.ndarray | None = None  # whole numbers from 0
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: np.ndarray | slice) -> "EncodedRows":
        parts = {name: part[which] for name, part in vars(self).items() if part is not None}
        return EncodedRows(**parts)

    @property
    def width(self) -> int:
        """The values stored for an average row."""
        words = 0 if self.words is None else self.words.nnz // max(len(self), 1)
        return self.numbers.shape[1] + self.codes.shape[1] + words

    def plus(self, *columns: np.ndarray) -> "EncodedRows":
        return replace(self, numbers=np.column_stack([self.numbers, *columns]).astype(np.float32))

    def without_codes(self) -> "EncodedRows":
        return replace(self, codes=self.codes[:, :0])

    def matrix(self) -> np.ndarray:
        """The numbers, then the codes. A learner needs a column, so there is at least one."""
        if self.codes.shape[1]:
            return np.hstack([self.numbers, self.codes], dtype=np.float32, casting="unsafe")
        return self.numbers if self.numbers.shape[1] else np.zeros((len(self), 1), np.float32)

    def tamed(self) -> np.ndarray:
        """The matrix of standardised rows, with no value beyond what training can have seen."""
        return self.matrix().clip(-REACH, REACH)


@dataclass(frozen=True)
class ReadingBounds:
    """How much of a table is read."""

    most_columns: int = 10**9
    most_characters: int = 10**9  # of one text
    letter_grams: bool = False


class TableEncoder(BaseEstimator):
    """Turns any table into `EncodedRows`. It never sees the target, so all folds can share it.

    Of a table with too many columns it reads the first categories and all the numbers.
    `most_numbers_` then says how many of those a pipeline may keep, and is otherwise None.
    """

    def __init__(self, reading: ReadingBounds) -> None:
        self.reading = reading

    def fit(self, table: pd.DataFrame, y: None = None) -> Self:
        self.names_ = Schema(tuple(Column(name) for name in table.columns))
        share = min(1.0, self.reading.most_columns / table.shape[1])
        others = np.flatnonzero(~is_numeric(table))
        unread = others[max(math.ceil(share * len(others)), _FEWEST_OTHERS) :]
        self.read_ = np.delete(np.arange(table.shape[1]), unread)
        table = self._read_part(table)
        self.schema_ = Schema.learn(table, float32=True)
        self.numeric_ = self.schema_.positions(*NUMERIC)
        self.units_ = _typical_sizes(
            self.schema_.numbers(table.iloc[:_SAMPLED_ROWS], self.numeric_)
        )
        self.needed_: np.ndarray | slice = slice(None)  # of the numbers
        self.categories_ = {
            position: recurring
            for position in self.schema_.positions("category")
            if (recurring := _Recurring(self.schema_.columns[position], table.iloc[:, position]))
        }
        affordable = math.ceil(share * len(self.numeric_))
        texts = len(self.schema_.positions("text"))
        self.most_numbers_ = affordable + texts if affordable < len(self.numeric_) else None
        return self

    def read_only(self, kept: np.ndarray) -> None:
        """From now on, give zeros for the other numbers, which no pipeline will look at."""
        self.needed_ = kept[kept < len(self.numeric_)]

    def aligned(self, X: object) -> pd.DataFrame:
        """A later table with the training table's columns, in their order."""
        return self.names_.align(X, "KGpip")

    def transform(self, X: object) -> EncodedRows:
        table = self._read_part(self.aligned(X))
        codes = np.zeros((len(table), len(self.categories_)), np.int32)
        for column, (position, recurring) in enumerate(self.categories_.items()):
            codes[:, column] = recurring.codes(table.iloc[:, position])
        rows = EncodedRows(self._numbers(table), codes)
        texts = [
            self.schema_.columns[position].texts(table.iloc[:, position])
            for position in self.schema_.positions("text")
        ]
        if not texts:
            return rows
        hashers = (_WORDS, _LETTERS) if self.reading.letter_grams else (_WORDS,)
        cut = [[text[: self.reading.most_characters] for text in column] for column in texts]
        words = sum(hasher.transform(column) for column in cut for hasher in hashers)
        lengths = (np.log1p([len(text) for text in column]) for column in texts)
        return replace(rows.plus(*lengths), words=words)

    def _read_part(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if len(self.read_) == table.shape[1] else table.iloc[:, self.read_]

    def _numbers(self, table: pd.DataFrame) -> np.ndarray:
        numbers = np.zeros((len(table), len(self.numeric_)), np.float32)
        positions = self.numeric_[self.needed_]
        step = max(_CHUNK_CELLS // max(len(positions), 1), 2000)
        for start in range(0, len(table), step):
            values = self.schema_.numbers(table.iloc[start : start + step], positions)
            values /= self.units_[self.needed_]
            if (far := np.abs(values) > FAR).any():
                values[far] = _drawn_in(values[far])
            numbers[start : start + step, self.needed_] = values
        return numbers


class _Recurring:
    """The levels of a category that training saw more than once. A gap counts as a level."""

    def __init__(self, column: Column, cells: pd.Series) -> None:
        counts = np.bincount(column.codes(cells) - MISSING, minlength=len(column.levels) + 1)
        self.has_gaps = bool(counts[0] > 1)
        levels = tuple(column.levels[place] for place in np.flatnonzero(counts[1:] > 1))
        self.column = replace(column, levels=levels)

    def __len__(self) -> int:
        return self.has_gaps + len(self.column.levels)

    def codes(self, cells: pd.Series) -> np.ndarray:
        """From 1 up, and 0 for any other level."""
        return np.maximum(self.column.codes(cells) + 1 + self.has_gaps, 0)


def is_numeric(table: pd.DataFrame) -> np.ndarray:
    """Which columns are numbers by their dtype, and so cheap to read."""
    return np.array([dtype.kind in "biufmM" for dtype in table.dtypes], bool)


def _typical_sizes(sample: np.ndarray) -> np.ndarray:
    """A power of two for each column, so that dividing by it rounds nothing.

    Learners have absolute thresholds: a forest does not split values less than 1e-7 apart.
    """
    sizes = np.sort(np.where((sample != 0) & np.isfinite(sample), np.abs(sample), np.nan), axis=0)
    middles = sizes[np.isfinite(sizes).sum(0) // 2, np.arange(sizes.shape[1])]
    return 2 ** np.floor(np.log2(np.nan_to_num(middles, nan=1)))


def _drawn_in(far: np.ndarray) -> np.ndarray:
    """Values beyond `FAR` on a logarithmic scale, which keeps their order. Infinity is a gap."""
    return np.where(np.isinf(far), np.nan, np.sign(far) * FAR * (1 + np.log(np.abs(far) / FAR)))
