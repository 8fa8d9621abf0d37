"""Find tables that are in a study twice, wholly or mostly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from hugiml.data.dataset import Dataset

_MOST = 0.5  # of the smaller table's distinct rows
_SAME_TARGET = 0.95  # of the shared rows; otherwise they are two tasks on one table
_FEWEST_ROWS = 20
_LEAST_DISTINCT = 0.1  # of a table's rows; small discrete tables share theirs by chance


class _RowHashes(NamedTuple):
    features: np.ndarray
    with_target: np.ndarray


def twins(datasets: Iterable[Dataset]) -> list[str]:
    """A sentence for each table that is there twice, and each pair that shares most of its rows.

    The order of rows and columns does not matter.
    """
    same: dict[tuple[str, bytes], list[str]] = defaultdict(list)
    hashed: dict[str, _RowHashes] = {}
    for dataset in datasets:
        nameless, named = _feature_hashes(dataset.X)
        target = _hashes(dataset.y) * np.uint64(3)
        names = same[dataset.task, np.sort(nameless + target).tobytes()]
        names.append(dataset.name)
        # Without their columns' names, rows of zeros and ones are known only by their sums.
        tells_apart = len(pd.unique(nameless)) > _MOST * len(pd.unique(named))
        features = nameless if tells_apart else named
        distinct = _RowHashes(pd.unique(features), pd.unique(features + target))
        varied = len(distinct.features) >= max(_FEWEST_ROWS, _LEAST_DISTINCT * len(dataset.y))
        if len(names) == 1 and varied:
            hashed[dataset.name] = distinct
    whole = [
        f"{' and '.join(names)} hold the same table, so it counts {len(names)} times in the"
        " statistics."
        for names in same.values()
        if len(names) > 1
    ]
    return [*whole, *_overlaps(hashed)]


def _overlaps(hashed: dict[str, _RowHashes]) -> Iterator[str]:
    if len(hashed) < 2:
        return
    names = list(hashed)
    features, whole = (_shared_counts(list(kind)) for kind in zip(*hashed.values(), strict=True))
    share = whole / np.minimum.outer(whole.diagonal(), whole.diagonal())
    alike = (share > _MOST) & (whole >= _SAME_TARGET * features)
    for first, second in np.argwhere(np.triu(alike, 1)):
        yield (
            f"{names[first]} and {names[second]} share most of their rows"
            f" ({share[first, second]:.0%} of the smaller table), so much the same table counts"
            " twice in the statistics."
        )


def _shared_counts(tables: list[np.ndarray]) -> np.ndarray:
    """How many hashes each two tables have in common, as a (tables, tables) matrix."""
    from scipy.sparse import csr_array  # slow to import, and one table does without

    codes = pd.factorize(np.concatenate(tables))[0]
    starts = np.cumsum([0, *map(len, tables)])
    member = csr_array((np.ones(len(codes), np.int32), codes, starts))
    return np.asarray((member @ member.T).toarray())


def _feature_hashes(X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each row, in any order of the columns: without their names, and with them."""
    nameless, named = np.zeros((2, len(X)), np.uint64)
    for name, column in X.items():
        cells = _hashes(column)
        nameless += cells
        named += cells * (hash_array(np.array([str(name)], object)) | np.uint64(1))
    return nameless, named


def _hashes(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        column = column.astype("float64")
    return hash_pandas_object(column, index=False).to_numpy()
