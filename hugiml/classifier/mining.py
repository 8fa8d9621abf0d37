"""Exact top-K mining of high-utility patterns, on bitsets."""

from typing import NamedTuple

import numpy as np

from hugiml.classifier.jit import bitsets, kernel, popcount

WEIGHT_BITS = 16


class MinedItems(NamedTuple):
    """The items to combine. A pattern takes them in this order."""

    rows: np.ndarray  # items × words
    column: np.ndarray
    utility: np.ndarray  # items × 2 classes
    may_lead: np.ndarray  # may start a longer pattern without any gain of its own


def mine(
    items: MinedItems,
    positive: np.ndarray,
    weight: np.ndarray,
    max_length: int,
    top_k: int,
    min_gain: float,
) -> list[tuple[int, ...]]:
    """The `top_k` patterns by utility whose every item gains more than `min_gain`, best first.

    Each matched row adds the utilities that the pattern's items have for that row's class.
    """
    if not len(items.rows):
        return []
    planes, worth = _weight_planes(positive, weight)
    # The most that any later item can add, which bounds every extension of a pattern.
    ceiling = np.zeros((len(items.rows) + 1, 2))
    ceiling[:-1] = np.maximum.accumulate(items.utility[::-1])[::-1]
    best, utilities = np.full((top_k, max_length), -1), np.zeros(top_k)
    matched = np.full((max_length + 1, planes.shape[1]), np.iinfo(np.uint64).max, np.uint64)
    support = np.zeros((max_length + 1, 2))
    support[0] = popcounts(planes) @ worth
    stack, sums = np.full(max_length, -1), np.zeros((max_length + 1, 2))
    _mine(*items, ceiling, planes, worth, min_gain, stack, matched, support, sums, best, utilities)
    return [tuple(row[row >= 0].tolist()) for row in best[utilities > 0]]


def popcounts(rows: np.ndarray) -> np.ndarray:
    return np.bitwise_count(rows).sum(axis=1)


def _weight_planes(positive: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One bitset for each class and binary digit of the weights, and what its bits are worth."""
    unit = 2.0 ** (np.ceil(np.log2(weight.max())) - WEIGHT_BITS)
    whole = np.rint(weight / unit).astype(np.int64)
    digits = [d for d in range(WEIGHT_BITS + 1) if (whole >> d & 1).any()]
    planes = [(whole >> d & 1 == 1) & (positive == side) for d in digits for side in (False, True)]
    return bitsets(np.array(planes)), np.vstack([np.eye(2) * unit * 2**d for d in digits])


@kernel
def _mine(
    rows: np.ndarray,  # (items, words)
    column: np.ndarray,  # (items,)
    utility: np.ndarray,  # (items, 2)
    may_lead: np.ndarray,  # (items,)
    ceiling: np.ndarray,  # (items + 1, 2)
    planes: np.ndarray,  # (planes, words)
    worth: np.ndarray,  # (planes, 2)
    min_gain: float,
    stack: np.ndarray,  # (max_length,): the pattern so far
    matched: np.ndarray,  # (max_length + 1, words)
    support: np.ndarray,  # (max_length + 1, 2)
    sums: np.ndarray,  # (max_length + 1, 2)
    best: np.ndarray,  # (top_k, max_length), filled
    utilities: np.ndarray,  # (top_k,), filled
) -> None:
    """Depth-first search. Row d of `matched`, `support` and `sums` is for the first d items."""
    depth, longest = 0, len(stack)
    while depth >= 0:
        stack[depth] += 1
        item, bound = stack[depth], 0.0
        for c in range(2):
            bound += support[depth, c] * (sums[depth, c] + (longest - depth) * ceiling[item, c])
        if item == len(rows) or bound <= utilities[-1]:
            depth -= 1
            continue
        repeats = False
        for d in range(depth):
            repeats |= column[stack[d]] == column[item]
        if repeats:
            continue
        for w in range(rows.shape[1]):
            matched[depth + 1, w] = matched[depth, w] & rows[item, w]
        no, yes = 0.0, 0.0
        for p in range(len(planes)):
            count = 0
            for w in range(rows.shape[1]):
                count += popcount(matched[depth + 1, w] & planes[p, w])
            no += count * worth[p, 0]
            yes += count * worth[p, 1]
        support[depth + 1, 0], support[depth + 1, 1] = no, yes
        for c in range(2):
            sums[depth + 1, c] = sums[depth, c] + utility[item, c]
        all_no, all_yes = support[depth, 0], support[depth, 1]
        gain = _entropy(all_no, all_yes) - _entropy(no, yes) - _entropy(all_no - no, all_yes - yes)
        gains = gain > (min_gain + 1e-12) * (all_no + all_yes)
        if gains:
            _keep(stack, depth, no * sums[depth + 1, 0] + yes * sums[depth + 1, 1], best, utilities)
        if depth + 1 < longest and (gains or (depth == 0 and may_lead[item])):
            depth += 1
            stack[depth] = item


@kernel
def _entropy(a: float, b: float) -> float:
    """The entropy of two counts in nats, times their sum."""
    return -a * np.log(a / (a + b)) - b * np.log(b / (a + b)) if a > 0 and b > 0 else 0.0


@kernel
def _keep(
    stack: np.ndarray,  # (max_length,)
    depth: int,
    utility: float,
    best: np.ndarray,  # (top_k, max_length)
    utilities: np.ndarray,  # (top_k,)
) -> None:
    """Insert a pattern into the sorted list. A tie, to rounding, goes to the one found first."""
    place = len(utilities)
    while place > 0 and utility > utilities[place - 1] * (1 + 1e-9):
        place -= 1
    for k in range(len(utilities) - 1, place - 1, -1):
        utilities[k] = utilities[k - 1] if k > place else utility
        for d in range(len(stack)):
            best[k, d] = best[k - 1, d] if k > place else stack[d] if d <= depth else -1
