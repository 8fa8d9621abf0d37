"""Equal-frequency bins, from which both methods take their conditions."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from hugiml.classifier import terms
from hugiml.classifier.jit import kernel
from hugiml.classifier.problem import Spread
from hugiml.classifier.table import InputColumn
from hugiml.classifier.terms import Factor


class Bins(NamedTuple):
    """Every column's bins. Code 0 is a missing cell, and codes 1 to `counts` are bins or levels.

    A bin starts at a value of the data, so bins follow any change of unit exactly.
    """

    codes: np.ndarray  # rows × columns
    counts: np.ndarray
    categorical: np.ndarray
    starts: np.ndarray  # columns × codes: the smallest value in each bin, then the largest of all
    means: np.ndarray  # columns × codes: the mean distance of its values from that start
    sizes: np.ndarray  # columns × codes: the weight of its rows


def cut(
    values: np.ndarray,
    columns: Sequence[InputColumn],
    weight: np.ndarray,
    n_bins: int,
    spread: Spread = map,
) -> Bins:
    """Cut each numeric column into at most `n_bins`. Rare levels share the code after the last."""
    counts = np.array([len(c.source.levels) if c.is_categorical else 0 for c in columns])
    categorical = np.array([column.is_categorical for column in columns])
    codes = np.zeros(values.shape, np.uint8)
    starts, means, sizes = np.zeros((3, len(columns), max(n_bins, counts.max()) + 2))

    def cut_column(j: int, x: np.ndarray) -> None:
        if categorical[j]:
            codes[j] = np.where(x < 0, counts[j] + 1, np.nan_to_num(x + 1))
            sizes[j] = np.bincount(codes[j], weight, sizes.shape[1])
        else:
            order = x.argsort()
            counts[j] = _cut(x, order, weight, n_bins, codes[j], starts[j], means[j], sizes[j])

    list(spread(cut_column, range(len(values)), values))
    return Bins(np.ascontiguousarray(codes.T), counts, categorical, starts, means, sizes)


def condition(bins: Bins, column: int, code: int, inside: bool) -> Factor:
    """Being missing, having this level, or reaching this bin; if not `inside`, the opposite."""
    if code == 0:
        return Factor(column, terms.MISSING if inside else terms.RANGE)
    if bins.categorical[column]:
        if not inside and bins.counts[column] == 2 and not bins.sizes[column, [0, 3]].any():
            return Factor(column, terms.LEVEL, 2 - code)  # the other level reads better
        return Factor(column, terms.LEVEL if inside else terms.NOT_LEVEL, code - 1)
    start = bins.starts.item(column, code)
    return Factor(column, terms.RANGE, *((start, inf) if inside else (-inf, start)))


@kernel
def _cut(
    x: np.ndarray,  # (rows,)
    order: np.ndarray,  # (rows,): sorts x
    weight: np.ndarray,  # (rows,)
    n_bins: int,
    codes: np.ndarray,  # (rows,), filled
    starts: np.ndarray,  # (codes,), filled
    means: np.ndarray,  # (codes,), filled
    sizes: np.ndarray,  # (codes,), filled
) -> int:
    left, distinct, previous = 0.0, 0, np.nan
    for row in order:
        if x[row] == x[row]:
            left += weight[row]
            distinct += x[row] != previous
            previous = x[row]
    code, previous = 0, np.nan
    for row in order:
        if x[row] != x[row]:
            sizes[0] += weight[row]
            continue
        if x[row] != previous:
            # The rows that are left share the bins that are left, so that one common value
            # does not use up the bins of the others.
            full = sizes[code] * (n_bins - code) >= left * (1 - 1e-9)
            if code == 0 or (code < n_bins and (full or distinct <= n_bins - code)):
                code += 1
                starts[code] = x[row]
            distinct -= 1
            previous = x[row]
        codes[row] = code
        sizes[code] += weight[row]
        means[code] += weight[row] * (x[row] - starts[code])
        left -= weight[row]
    for b in range(1, code + 1):
        means[b] /= sizes[b]
    starts[code + 1] = previous if code else 0.0
    return code
