"""From a user's table to arrays of numbers, category codes and word counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from hugiml.columns import text_columns
from hugiml.errors import InputError

_LARGEST = 1e15  # its square still fits a float32
_MISSING = np.array(["\0missing"], object)
_MOST_TEXT_CANDIDATES = 200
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

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: np.ndarray | slice) -> "EncodedRows":
        words = None if self.words is None else self.words[which]
        return EncodedRows(self.numbers[which], self.codes[which], words)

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


@dataclass(frozen=True)
class ReadingBounds:
    """How much of a table is read."""

    most_columns: int = 10**9
    most_characters: int = 10**9  # of one text
    letter_grams: bool = False


class TableEncoder:
    """Learns each column's kind and levels. Columns are known by their position."""

    def __init__(self, reading: ReadingBounds) -> None:
        self.reading = reading

    def fit(self, table: pd.DataFrame, y: np.ndarray, classes: int) -> Self:
        numeric = is_numeric(table)
        self.texts = text_positions(table)
        self.numeric = np.flatnonzero(numeric)
        self.levels: dict[int, pd.Index] = {}
        others = np.setdiff1d(np.flatnonzero(~numeric), self.texts)
        share = min(1.0, self.reading.most_columns / table.shape[1])
        for position in others[: int(np.ceil(share * len(others)))]:
            codes, levels = _factorise(table.iloc[:, position])
            common = levels[np.bincount(codes, minlength=len(levels)) > 1]
            if len(common):
                self.levels[position] = pd.Index(sorted(common, key=str), dtype=object)
        # Centring in float64 keeps the last digits of timestamps and the like.
        sample = pd.DataFrame(_floats(table.iloc[:_SAMPLED_ROWS, self.numeric]))
        self.centres = sample.bfill().iloc[0].fillna(0).to_numpy()
        self.centres = np.where(sample.std() < 1e-3 * np.abs(self.centres), self.centres, 0)
        if share < 1 and len(self.numeric):
            head = max(_SAMPLED_ROWS, 10_000 * self.reading.most_columns // table.shape[1])
            relevance = association(self._numbers(table.iloc[:head]), y[:head], classes)
            kept = np.sort(np.argsort(-relevance)[: int(np.ceil(share * len(relevance)))])
            self.numeric, self.centres = self.numeric[kept], self.centres[kept]
        return self

    def transform(self, table: pd.DataFrame) -> EncodedRows:
        codes = np.zeros((len(table), len(self.levels)), np.int32)
        for column, (position, known) in enumerate(self.levels.items()):
            found, levels = _factorise(table.iloc[:, position])
            codes[:, column] = known.get_indexer(levels)[found] + 1
        rows = EncodedRows(self._numbers(table), codes)
        if not self.texts:
            return rows
        texts = [as_text(table.iloc[:, position]) for position in self.texts]
        hashers = (_WORDS, _LETTERS) if self.reading.letter_grams else (_WORDS,)
        cut = [text.str.slice(0, self.reading.most_characters).tolist() for text in texts]
        words = sum(hasher.transform(text) for text in cut for hasher in hashers)
        lengths = (np.log1p(text.str.len().to_numpy(float)) for text in texts)
        return replace(rows.plus(*lengths), words=words)

    def _numbers(self, table: pd.DataFrame) -> np.ndarray:
        chosen = table.iloc[:, self.numeric]
        numbers = np.empty(chosen.shape, np.float32)
        step = max(_CHUNK_CELLS // max(len(self.numeric), 1), 2000)
        for start in range(0, len(table), step):
            values = _floats(chosen.iloc[start : start + step]) - self.centres
            numbers[start : start + step] = np.clip(values, -_LARGEST, _LARGEST, out=values)
        return numbers


def is_numeric(table: pd.DataFrame) -> np.ndarray:
    return np.array([dtype.kind in "biufmM" for dtype in table.dtypes], bool)


def text_positions(table: pd.DataFrame) -> list[int]:
    few = [len(getattr(dtype, "categories", range(20))) < 20 for dtype in table.dtypes]
    others = np.flatnonzero(~is_numeric(table) & ~np.array(few))[:_MOST_TEXT_CANDIDATES]
    sample = table.iloc[:: len(table) // 3000 + 1, others].set_axis(others, axis=1)
    with _refusing("a column holds neither numbers nor text"):
        return np.array(text_columns(sample), int).tolist()


def as_text(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("")


def target_matrix(y: np.ndarray, classes: int) -> np.ndarray:
    """The target in the shape of a prediction: a column for each class, or one of values."""
    return (y[:, None] == np.arange(classes) if classes else y[:, None]).astype(np.float32)


def association(numbers: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """Each column's squared correlations with the target's columns, summed."""
    known = ~np.isnan(numbers)
    centred = np.where(known, numbers, 0)
    centred -= centred.sum(0) / np.maximum(known.sum(0), 1).astype(np.float32)
    centred *= known
    target = target_matrix(y, classes)
    target = (target - target.mean(0)) / (target.std(0) + 1e-6)
    return np.square(target.T @ centred / (np.linalg.norm(centred, axis=0) + 1e-20)).sum(0)


@contextmanager
def _refusing(cause: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise InputError(f"{cause}: {error}") from None


def _factorise(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes and their levels. A missing value is the first level."""
    with _refusing("a column holds neither numbers nor text"):
        codes, levels = column.array.factorize()
    return codes + 1, pd.Index(np.append(_MISSING, np.asarray(levels, object)), dtype=object)


def _floats(table: pd.DataFrame) -> np.ndarray:
    if any(dtype.kind in "mM" for dtype in set(table.dtypes)):
        table = table.apply(_seconds)
    with _refusing("a column that held numbers in training no longer does"):
        values = table.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def _seconds(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    return column.dt.total_seconds() if column.dtype.kind == "m" else column
