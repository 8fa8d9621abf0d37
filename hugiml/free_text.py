"""Tell free text from categories."""

from collections.abc import Hashable

import pandas as pd

_SAMPLED_VALUES = 1000
_FEWEST_VALUES = 20
_MOST_CATEGORIES = 1000
_DISTINCT_SHARE = 0.3
_FEWEST_WORDS = 2.5


def text_columns(table: pd.DataFrame) -> list[Hashable]:
    """The columns whose values run to several words and seldom recur. An id has one word."""
    candidates = table.select_dtypes(["category", "object", "string"])
    return [name for name, column in candidates.items() if _is_text(column.dropna())]


def _is_text(column: pd.Series) -> bool:
    values = pd.Series(column.unique())
    if len(values) < max(_FEWEST_VALUES, min(_DISTINCT_SHARE * len(column), _MOST_CATEGORIES)):
        return False
    sample = values.iloc[:: len(values) // _SAMPLED_VALUES + 1].astype(str)
    return bool(sample.str.split().str.len().mean() >= _FEWEST_WORDS)
