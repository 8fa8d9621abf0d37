"""Best-subset search on a quadratic model of the loss: add, drop and swap terms."""

from typing import NamedTuple

import numpy as np

from hugiml.classifier.jit import kernel
from hugiml.classifier.redundancy import MAX_R2

FREE, BARRED = -1, -2
OVERFILL, SLIGHT_OVERFILL = 1.25, 1.05
PRICE_SHARE = 0.7


class Pool(NamedTuple):
    """Terms to choose from. With weights w the loss is w·hessian·w/2 − target·w."""

    hessian: np.ndarray
    target: np.ndarray
    cost: np.ndarray
    units: np.ndarray
    original: np.ndarray
    signs: np.ndarray  # that the weights must keep, or 0
    design: np.ndarray
    share: np.ndarray  # of the total weight, for each row


def exchange(
    pool: Pool, n_active: int, max_units: int, unit_price: float = 0.0
) -> tuple[np.ndarray, np.ndarray, float]:
    """The terms for which loss + cost is at a local minimum, their weights, and a unit's price.

    That price is what one more unit would gain, or 0 if the terms leave room. Pass the last one.

    The first `n_active` terms are in the model now; term 0 is the intercept. A term never
    joins one so like it that the VIF analysis would remove either, but it may replace it.
    """
    hessian, target, cost, units, original, signs, design, share = pool
    size = len(hessian)
    table = np.zeros((size + 1, size + 1))
    table[:size, :size] = hessian
    table[size, :size] = table[:size, size] = target
    active, rival = np.arange(size) < n_active, np.full(size, FREE)
    for j in range(n_active):
        _sweep(table, j, 1.0)

    def move(term: int, direction: float) -> None:
        if term >= 0:
            _sweep(table, term, direction)
            active[term] = direction > 0

    def settle(room: int, cost: np.ndarray) -> None:
        for _ in range(4 * size):
            wrong_way = np.where(active, table[size, :size] * signs, 0)
            if wrong_way.min() < 0:
                leaving, joining = int(wrong_way.argmin()), -1
                rival[leaving] = BARRED
            else:
                leaving, joining = _best_move(table, active, rival, cost, units, signs, room)
            if leaving == joining:
                return
            clash = (
                _clash(design, share, active, original, joining, leaving) if joining >= 0 else -1
            )
            if clash >= 0:
                rival[joining] = clash if rival[joining] == FREE else BARRED
            else:
                move(leaving, -1.0)
                move(joining, 1.0)

    # No single swap trades a long term for several short ones. Overfilling the model and then
    # dropping the terms that do least for their size does.
    # The price keeps long terms from taking the room in the first place.
    settle(int(OVERFILL * max_units), cost + PRICE_SHARE * unit_price * units)
    if unit_price and units[active].sum() <= max_units:
        settle(int(SLIGHT_OVERFILL * max_units) + 1, cost)
    unit_price = 0.0
    if units[active].sum() > max_units:
        while units[active].sum() > max_units:
            members = np.flatnonzero(active)[1:]
            worth = table[size, members] ** 2 / (-2 * table[members, members]) - cost[members]
            worth /= units[members]
            move(int(members[worth.argmin()]), -1.0)
            unit_price = max(float(worth.min()), 1e-9)
        settle(max_units, cost)
    return np.flatnonzero(active), table[size, :size][active], unit_price


@kernel
def _sweep(
    table: np.ndarray,  # (terms + 1, terms + 1): the Hessian, bordered by the target
    k: int,
    direction: float,
) -> None:
    """Move term k into (+1) or out of (-1) the least-squares fit: the sweep operator."""
    pivot, size, row_k = table[k, k], len(table), table[k]
    for i in range(size):
        if i != k:
            row, ratio = table[i], table[i, k] / pivot
            for j in range(size):
                row[j] -= ratio * row_k[j]
            row[k] = direction * ratio
    for j in range(size):
        row_k[j] *= direction / pivot
    row_k[k] = -1 / pivot


@kernel
def _best_move(
    table: np.ndarray,  # (terms + 1, terms + 1), swept on the active terms
    active: np.ndarray,  # (terms,)
    rival: np.ndarray,  # (terms,): the term that each may only replace, FREE or BARRED
    cost: np.ndarray,  # (terms,)
    units: np.ndarray,  # (terms,)
    signs: np.ndarray,  # (terms,)
    max_units: int,
) -> tuple[int, int]:
    """The term to drop and the term to add, -1 for none."""
    size, room = len(active), max_units
    response = table[size]
    best, leaving, joining = 0.0, -1, -1
    for i in range(size):
        room -= units[i] * active[i]
    for i in range(size):
        if not active[i]:
            continue
        # Term 0 is the intercept and never leaves, so its turn is used for plain additions.
        freed, inverse = 0.0, 0.0
        if i > 0:
            inverse = -1 / table[i, i]
            freed = cost[i] - response[i] * response[i] * inverse / 2
            if freed > best * (1 + 1e-3) + 1e-3:
                best, leaving, joining = freed, i, -1
        for j in range(size):
            if active[j] or units[j] > room + units[i] or rival[j] == BARRED:
                continue
            if rival[j] != FREE and rival[j] != i and active[rival[j]]:
                continue
            pull = response[j] + table[i, j] * response[i] * inverse
            curvature = table[j, j] + table[i, j] * table[i, j] * inverse
            gain = freed - cost[j] + pull * pull / (2 * curvature)
            if curvature > 0 and pull * signs[j] >= 0 and gain > best * (1 + 1e-3) + 1e-3:
                best, leaving, joining = gain, i if i > 0 else -1, j
    return leaving, joining


@kernel
def _clash(
    design: np.ndarray,  # (terms, rows)
    share: np.ndarray,  # (rows,)
    active: np.ndarray,  # (terms,)
    original: np.ndarray,  # (terms,)
    joining: int,
    leaving: int,
) -> int:
    """A term of the model that explains too much of the joining one's variance, or -1."""
    new, mean, square = design[joining], 0.0, 0.0
    for row in range(len(share)):
        mean += share[row] * new[row]
        square += share[row] * new[row] * new[row]
    if square - mean * mean < 1e-9:
        return 0
    for i in range(1, len(active)):
        if active[i] and i != leaving:
            old, old_mean, old_square, product = design[i], 0.0, 0.0, 0.0
            for row in range(len(share)):
                weighted = share[row] * old[row]
                old_mean += weighted
                old_square += weighted * old[row]
                product += weighted * new[row]
            variances = (square - mean * mean) * (old_square - old_mean * old_mean)
            limit = 1.0 if original[i] and original[joining] else MAX_R2
            if (product - mean * old_mean) ** 2 > (limit - 1e-6) * variances:
                return i
    return -1
