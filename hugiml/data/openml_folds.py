"""The folds that OpenML's server draws for stratified cross-validation, from the labels alone."""

import numpy as np

_MULTIPLIER, _INCREMENT, _MASK = 0x5DEECE66D, 11, 2**48 - 1


class _JavaRandom:
    """`java.util.Random`, as its documentation specifies it."""

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def below(self, bound: int) -> int:
        """`nextInt(bound)`."""
        while True:
            self._state = (self._state * _MULTIPLIER + _INCREMENT) & _MASK
            bits = self._state >> 17
            if bound & (bound - 1) == 0:
                return bound * bits >> 31
            if bits - bits % bound + bound <= 2**31:  # or small values would come too often
                return bits % bound


def folds_of(classes: np.ndarray, repeats: int, folds: int) -> np.ndarray:
    """Each row's test fold in each repeat, shape (repeats, rows), from the rows' class codes."""
    random, order = _JavaRandom(0), list(range(len(classes)))
    result = np.empty((repeats, len(classes)), np.int16)
    for repeat in range(repeats):
        for place in range(len(order) - 1, 0, -1):
            other = random.below(place + 1)
            order[place], order[other] = order[other], order[place]
        _gather_classes(order, classes)
        dealt = [order[fold::folds] for fold in range(folds)]
        for fold, rows in enumerate(dealt):
            result[repeat, rows] = fold
        order = [row for rows in dealt for row in rows]  # from which the next repeat starts
    return result


def _gather_classes(order: list[int], classes: np.ndarray) -> None:
    """From the front, swap each later row of the class just placed into the next place."""
    placed = 0
    while placed < len(order):
        rest = classes[order[placed:]]
        for other in (placed + np.flatnonzero(rest == rest[0])).tolist():
            order[placed], order[other] = order[other], order[placed]
            placed += 1
