"""Compiled kernels that arrive at scikit-learn's depth-first Gini trees without sorting.

A node's class counts are whole numbers, so they do not depend on the order of its rows. It is
enough to draw the same features and to round the impurities in the same way.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from llvmlite.ir import IRBuilder
from numba import boolean, extending, njit, types
from numba.core.base import BaseContext

EPSILON = np.finfo(np.float64).eps
ONE_ROW = 2**32  # a tally counts rows in its high half and their weight in its low half

# No fast-math anywhere: it would round differently.
inlined = njit(inline="always", error_model="numpy")
helper = njit(error_model="numpy")
intrinsic: Callable[..., Callable[..., int]] = extending.intrinsic


def cached(function: Callable[..., None]) -> Callable[..., None]:
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:  # no cache folder is writable
        return njit(nogil=True)(function)


class RankedColumns(NamedTuple):
    values: np.ndarray  # row × feature
    ranks: np.ndarray  # feature × row: the place of the row's value in `levels`
    levels: np.ndarray  # feature × rank: the distinct values, rising
    n_levels: np.ndarray
    labels: np.ndarray
    tie_width: np.float32  # no cut falls between values this close


class TreeLimits(NamedTuple):
    depth: int
    leaf_rows: int
    split_rows: int
    features: int
    fused: bool  # whether a product and a sum are rounded in one step


class Scratch(NamedTuple):
    train: np.ndarray  # row numbers; each node's are a run of them
    valid: np.ndarray
    tally: np.ndarray  # rank × class; all 0 between uses
    occupied: np.ndarray  # a bit for each rank in the tally, which yields them in order
    node: np.ndarray  # the weight of each class in the node
    left: np.ndarray  # the same, left of a cut
    features: np.ndarray  # the pool that features are drawn from; constant ones come first
    constant: np.ndarray  # the features found constant on the way to the node
    random: np.ndarray  # one xorshift state


def scratch_for(columns: RankedColumns, n_valid: int, n_classes: int) -> Scratch:
    n_features, n_rows = columns.ranks.shape
    return Scratch(
        train=np.zeros(n_rows, np.uint32),
        valid=np.arange(n_valid, dtype=np.uint32),
        tally=np.zeros((n_rows, n_classes), np.int64),
        occupied=np.zeros(n_rows // 64 + 1, np.uint64),
        node=np.zeros(n_classes, np.int64),
        left=np.zeros(n_classes, np.int64),
        features=np.zeros(n_features, np.int64),
        constant=np.zeros(n_features, np.int64),
        random=np.zeros(1, np.int64),
    )


@cached
def add_trees(
    columns: RankedColumns,
    limits: TreeLimits,
    scratch: Scratch,
    weights: np.ndarray,
    seeds: np.ndarray,
    X_test: np.ndarray,
    total: np.ndarray,
) -> None:
    """Grow a tree for each row of `weights` and add its class probabilities to `total`.

    `weights` is (trees, training rows), `seeds` (trees,), `X_test` (test rows, features) and
    `total` (test rows, classes).
    """
    for tree in range(len(seeds)):
        scratch.random[0] = max(seeds[tree], 1)
        for feature in range(len(scratch.features)):
            scratch.features[feature] = feature
        _add_tree(columns, limits, weights[tree], scratch, X_test, total)


@helper
def _add_tree(
    columns: RankedColumns,
    limits: TreeLimits,
    weights: np.ndarray,
    scratch: Scratch,
    X_test: np.ndarray,
    total: np.ndarray,
) -> None:
    """The validation rows go down the tree as it grows, so the tree itself is never stored."""
    train, valid, node, labels = scratch.train, scratch.valid, scratch.node, columns.labels
    n_drawn = 0
    for row in range(len(weights)):
        train[n_drawn] = row
        n_drawn += weights[row] > 0
    pending = [(0, n_drawn, 0, len(valid), 0, 0)]
    while pending:
        start, stop, valid_start, valid_stop, depth, n_constant = pending.pop()
        rows, arrivals = train[start:stop], valid[valid_start:valid_stop]
        for label in range(len(node)):
            node[label] = 0
        weight = 0
        for row in rows:
            node[labels[row]] += weights[row]
            weight += weights[row]
        is_mixed = node[labels[rows[0]]] < weight
        feature = -1
        if depth < limits.depth and len(rows) >= limits.split_rows and is_mixed:
            feature, threshold, gain, n_constant = _best_split(
                columns, limits, weights, rows, n_constant, scratch
            )
            # A useless cut is made too, unless its gain of 0 is rounded to below 0.
            if weight / len(weights) * gain + EPSILON < 0:
                feature = -1
        if feature < 0:
            for row in arrivals:
                for label in range(len(node)):
                    total[row, label] += node[label] / weight
            continue
        cut = start + _partition(rows, columns.values[:, feature], threshold)
        valid_cut = valid_start + _partition(arrivals, X_test[:, feature], threshold)
        pending.append((cut, stop, valid_cut, valid_stop, depth + 1, n_constant))
        pending.append((start, cut, valid_start, valid_cut, depth + 1, n_constant))


@helper
def _best_split(
    columns: RankedColumns,
    limits: TreeLimits,
    weights: np.ndarray,
    rows: np.ndarray,
    n_inherited: int,
    scratch: Scratch,
) -> tuple[int, float, float, int]:
    """The feature (-1 for none), its threshold and gain, and how many features are constant.

    Features are drawn without replacement. A constant one uses up a draw, but the search goes on
    until it has seen one that is not.
    """
    pool = scratch.features
    undrawn_stop = len(pool)
    n_drawn = n_redrawn = n_found = 0  # in all; of the inherited constants; of new constants
    best_merit, best_feature, best_threshold, best_gain = -np.inf, -1, 0.0, 0.0
    while undrawn_stop > n_inherited + n_found and (
        n_drawn < limits.features or n_drawn <= n_redrawn + n_found
    ):
        n_drawn += 1
        place = n_redrawn + _next_random(scratch.random) % (undrawn_stop - n_found - n_redrawn)
        if place < n_inherited:
            pool[place], pool[n_redrawn] = pool[n_redrawn], pool[place]
            n_redrawn += 1
            continue
        place += n_found
        feature = pool[place]
        varies, merit, threshold, gain = _best_cut(columns, feature, weights, rows, limits, scratch)
        if varies:
            undrawn_stop -= 1
            pool[place], pool[undrawn_stop] = pool[undrawn_stop], feature
        else:
            pool[place], pool[n_inherited + n_found] = pool[n_inherited + n_found], feature
            scratch.constant[n_inherited + n_found] = feature
            n_found += 1
        if merit > best_merit:
            best_merit, best_feature, best_threshold, best_gain = merit, feature, threshold, gain
    for place in range(n_inherited):
        pool[place] = scratch.constant[place]
    return best_feature, best_threshold, best_gain, n_inherited + n_found


@inlined
def _best_cut(
    columns: RankedColumns,
    feature: int,
    weights: np.ndarray,
    rows: np.ndarray,
    limits: TreeLimits,
    scratch: Scratch,
) -> tuple[np.bool_, float, float, float]:
    """Whether the feature varies in the node, and its first best cut: merit, threshold, gain."""
    ranks, labels = columns.ranks, columns.labels
    tally, occupied, node, left = scratch.tally, scratch.occupied, scratch.node, scratch.left
    levels, n_levels, tie_width = columns.levels, columns.n_levels[feature], columns.tie_width
    # Not a function of its own: the call costs up to a quarter more, even when inlined.
    if n_levels < 8:  # cheaper to visit every rank than to mark those that occur
        occupied[0] = (1 << n_levels) - 1
        for row in rows:
            tally[ranks[feature, row], labels[row]] += ONE_ROW + weights[row]
    else:
        for row in rows:
            rank = ranks[feature, row]
            tally[rank, labels[row]] += ONE_ROW + weights[row]
            occupied[rank >> 6] |= np.uint64(1) << np.uint64(rank & 63)

    n_classes, leaf_rows, fused = len(node), limits.leaf_rows, limits.fused
    weight = squares = 0
    for label in range(n_classes):
        left[label] = 0
        weight += node[label]
        squares += node[label] * node[label]
    n_left = left_weight = left_squares = 0
    right_squares = squares
    lowest = previous = np.float32(np.inf)
    best_merit, threshold, best_left, best_right, best_weight = -np.inf, 0.0, 0.0, 0.0, 0
    for word in range((n_levels + 63) // 64):
        bits = occupied[word]
        occupied[word] = 0
        while bits:
            rank = np.uint64(word * 64) + _trailing_zeros(bits)
            bits &= bits - np.uint64(1)
            passed = 0
            for label in range(n_classes):
                passed += tally[rank, label]
            if not passed:
                continue
            value = levels[feature, rank]
            if leaf_rows <= n_left <= len(rows) - leaf_rows and value > previous + tie_width:
                right_weight = weight - left_weight
                left_gini = _gini(left_squares, left_weight)
                right_gini = _gini(right_squares, right_weight)
                merit = _less_product(-left_weight * left_gini, right_weight, right_gini, fused)
                if merit > best_merit:
                    best_merit, threshold = merit, previous / 2.0 + value / 2.0
                    best_left, best_right, best_weight = left_gini, right_gini, left_weight
            left_squares = right_squares = 0
            for label in range(n_classes):
                left[label] += tally[rank, label] % ONE_ROW
                tally[rank, label] = 0
                left_squares += left[label] * left[label]
                right_squares += (node[label] - left[label]) * (node[label] - left[label])
            n_left += passed // ONE_ROW
            left_weight += passed % ONE_ROW
            lowest, previous = min(lowest, value), value
    gain = _gini(squares, weight)
    gain = _less_product(gain, (weight - best_weight) / weight, best_right, fused)
    gain = _less_product(gain, best_weight / weight, best_left, fused)
    return previous > lowest + tie_width, best_merit, threshold, gain


@helper
def _less_product(value: float, a: float, b: float, fused: bool) -> float:
    return _fused_multiply_add(-float(a), b, value) if fused else value - a * b


@inlined
def _gini(squares: int, weight: int) -> float:
    return 1.0 - squares / (weight * weight)


@helper
def _partition(rows: np.ndarray, values: np.ndarray, threshold: float) -> int:
    """Move the rows that go left to the front, and count them."""
    n_left = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place], rows[n_left] = rows[n_left], row
        n_left += values[row] <= threshold
    return n_left


@inlined
def _next_random(state: np.ndarray) -> int:
    """Marsaglia's 32-bit xorshift, of which scikit-learn uses 31 bits."""
    bits = state[0]
    bits ^= (bits << 13) & 0xFFFFFFFF
    bits ^= bits >> 17
    bits ^= (bits << 5) & 0xFFFFFFFF
    state[0] = bits
    return bits & 0x7FFFFFFF


@intrinsic
def _trailing_zeros(_typing_context: object, bits: types.Integer) -> object:
    def generate(
        context: BaseContext, builder: IRBuilder, _signature: object, arguments: tuple
    ) -> object:
        return builder.cttz(arguments[0], context.get_constant(boolean, True))

    return bits(bits), generate


@intrinsic
def _fused_multiply_add(
    _typing_context: object, a: types.Float, b: types.Float, c: types.Float
) -> object:
    return a(a, b, c), lambda _context, builder, _signature, arguments: builder.fma(*arguments)
