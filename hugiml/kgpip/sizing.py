"""How much of a table a budget can pay for.

Reading and preprocessing cannot be stopped midway, so their input is bounded beforehand, at sizes
that take a small part of the budget.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hugiml.columns import kind_of
from hugiml.kgpip.table import ReadingBounds, is_numeric

# For each second of the budget:
_EXPLORED_ROWS = 6000
_EXPLORED_CELLS = 250_000
_CATEGORIES = 150
_READ_CHARACTERS = 250_000
_PREDICTED_CHARACTERS = 300_000
_LETTER_GRAM_CHARACTERS = 30_000

_READ_OVER_EXPLORED = 5
_CATEGORY_CELLS = 3  # a category costs as much as this many numbers
_FEWEST_ROWS = 300
_MOST_TEXT_CANDIDATES = 200
_SAMPLED_ROWS = 3000
_PREDICTING_SHARE = 0.14


@dataclass(frozen=True)
class AffordableSizes:
    reading: ReadingBounds
    read_rows: int
    explored_rows: int
    row_seconds: float  # for the models to predict a row, given a third as many as were fitted


def sizes_for(table: pd.DataFrame, classes: int, seconds: float) -> AffordableSizes:
    rows, cells = len(table), _EXPLORED_CELLS * seconds
    categorical = 1 - float(is_numeric(table).mean())
    cell_cost = 1 + (_CATEGORY_CELLS - 1) * categorical
    # Of a table that is both long and wide, ten rows are kept for each column.
    columns = int(max(cells / cell_cost / rows, (cells / cell_cost / 10) ** 0.5, 20))
    columns = min(columns, max(table.shape[1], 1000), 1000 + int(10 * seconds))
    columns = int(min(columns, max(_CATEGORIES * seconds, 50) / max(categorical, 1e-9)))
    width = min(columns, table.shape[1]) * cell_cost + classes / 4
    explored = min(_EXPLORED_ROWS * seconds, cells / width)
    # Taking rows from the table copies all their columns, whether or not those are kept.
    read = min(_READ_OVER_EXPLORED * explored, 20 * cells / table.shape[1])
    reading = ReadingBounds(columns)
    if texts := _text_positions(table):
        sample = table.iloc[:: rows // 1000 + 1, texts]
        lengths = np.array(
            [text.astype("string").fillna("").str.len() for _, text in sample.items()]
        )
        affordable = _PREDICTED_CHARACTERS * max(seconds, 4) / (rows / 3)
        longest = 20_000
        while longest > 20 and (mean := np.minimum(lengths, longest).mean(1).sum()) > affordable:
            longest = int(0.8 * longest)
        reading = ReadingBounds(
            columns, longest, bool(mean * rows < _LETTER_GRAM_CHARACTERS * seconds)
        )
        read = min(read, _READ_CHARACTERS * seconds / (mean + 20))
    read = int(min(rows, max(read, _FEWEST_ROWS)))
    explored = int(min(read, max(explored, _FEWEST_ROWS)))
    return AffordableSizes(reading, read, explored, _PREDICTING_SHARE * seconds / (rows / 3))


def _text_positions(table: pd.DataFrame) -> list[int]:
    """From a sample, and without a look at the categories whose declared levels are few."""
    few = [len(getattr(dtype, "categories", range(20))) < 20 for dtype in table.dtypes]
    others = np.flatnonzero(~is_numeric(table) & ~np.array(few))[:_MOST_TEXT_CANDIDATES]
    sample = table.iloc[:: len(table) // _SAMPLED_ROWS + 1, others]
    return [at for at, (_, c) in zip(others, sample.items(), strict=True) if kind_of(c) == "text"]
