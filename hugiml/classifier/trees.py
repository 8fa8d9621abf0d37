"""Extremely randomised trees on binned columns, boosted on a quadratic model of any loss.

A tree is never stored. Its nodes are stretches of `order`, a permutation of the rows in which
the rows to learn from lead each stretch, and its leaves add their values to the scores at once.
"""

import numpy as np

from hugiml.classifier.jit import kernel

TRIES = 8  # random splits, of which a node takes the best
JUDGES = 384  # the most rows on which they are compared
LAST_CODE = 255


@kernel
def add_trees(
    codes: np.ndarray,  # (columns, rows): the rows to learn from come first
    categorical: np.ndarray,  # (columns,)
    residual: np.ndarray,  # (outputs, rows to learn from), kept up to date
    curvature: np.ndarray,  # (outputs, rows to learn from)
    scores: np.ndarray,  # (outputs, rows), added to
    merit: np.ndarray,  # (columns,): the gains of each one's splits, added to
    draws: np.ndarray,  # (any,): the columns to try, each as often as it should be tried
    state: np.ndarray,  # (1,): of the random numbers
    n_trees: int,
    depth: int,
    rate: float,
    ridge: float,
) -> None:
    """Add trees whose splits serve one output, drawn at random, and whose leaves serve all."""
    n_outputs, n_learned = residual.shape
    n_rows, n_nodes = codes.shape[1], 2 << depth
    order, spare = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    nodes = np.empty((n_nodes, 3), np.int64)  # the start, the end of the rows learned from, the end
    judges, work = np.empty(JUDGES, np.uint32), np.empty((3, JUDGES), np.float32)
    for _ in range(n_trees):
        for row in range(n_rows):
            order[row] = row
        for node in range(n_nodes):
            nodes[node, 0] = nodes[node, 1] = nodes[node, 2] = 0
        nodes[1, 1], nodes[1, 2] = n_learned, n_rows
        guide = _below(n_outputs, state)
        for node in range(1, n_nodes):
            start, middle, end = nodes[node, 0], nodes[node, 1], nodes[node, 2]
            gain, column, low, high = 0.0, 0, 0, 0
            if 2 * node < n_nodes and middle - start >= 4:
                stride, size = (middle - start - 1) // JUDGES + 1, 0
                for i in range(start + _below(stride, state), middle, stride):
                    judges[size] = row = order[i]
                    work[0, size], work[1, size] = residual[guide, row], curvature[guide, row]
                    size += 1
                gain, column, low, high = _best_split(
                    codes, categorical, judges[:size], work, draws, state, ridge
                )
            if gain > 0:
                merit[column] += gain
                learned, inside = _partition(
                    codes[column], low, high, order[start:end], spare, middle - start
                )
                left, right = nodes[2 * node], nodes[2 * node + 1]
                left[0], left[1], left[2] = start, start + learned, start + inside
                right[0], right[1], right[2] = start + inside, middle + inside - learned, end
            elif start < end:
                _add_leaf(
                    order[start:end], middle - start, residual, curvature, scores, rate, ridge
                )


@kernel
def _best_split(
    codes: np.ndarray,  # (columns, rows)
    categorical: np.ndarray,  # (columns,)
    judges: np.ndarray,  # (some rows,)
    work: np.ndarray,  # (3, JUDGES): the judges' residuals and curvatures, and room for their cells
    draws: np.ndarray,  # (any,)
    state: np.ndarray,  # (1,)
    ridge: float,
) -> tuple[float, int, int, int]:
    """The gain, and the column and ends of the best of a few ranges low <= code <= high."""
    g, h, cells, size = work[0], work[1], work[2], len(judges)
    all_g, all_h = 0.0, 0.0
    for i in range(size):
        all_g += g[i]
        all_h += h[i]
    best = 0.0, 0, 0, 0
    for _ in range(TRIES):
        column = draws[_below(len(draws), state)]
        x = codes[column]
        low = high = int(np.int64(x[judges[_below(size, state)]]))
        if low > 0 and not categorical[column]:
            # A missing cell has code 0, so it goes with the low values or the high ones.
            if low > 1 and _below(size * 2, state) < size:
                high = LAST_CODE
            else:
                low = 1
        for i in range(size):
            cells[i] = x[judges[i]]
        in_g, in_h, lowest, highest = (
            np.float32(0),
            np.float32(0),
            np.float32(low),
            np.float32(high),
        )
        for i in range(size):
            inside = np.float32((cells[i] >= lowest) & (cells[i] <= highest))
            in_g += g[i] * inside
            in_h += h[i] * inside
        gain = in_g * in_g / (in_h + ridge) - all_g * all_g / (all_h + ridge)
        gain += (all_g - in_g) * (all_g - in_g) / (all_h - in_h + ridge)
        if gain > best[0] * 1.001 + 1e-4:  # rounding errors must not decide ties
            best = float(gain), column, low, high
    return best


@kernel
def _partition(
    x: np.ndarray,  # (rows,): a column's codes
    low: int,
    high: int,
    rows: np.ndarray,  # (a node's rows,), reordered
    spare: np.ndarray,  # (rows,)
    n_learned: int,
) -> tuple[int, int]:
    """Put the rows in the range first, in order. Counts those learned from among them, and all."""
    left, right, learned = np.uint64(0), np.uint64(0), 0
    for i in range(len(rows)):
        row = rows[left] = spare[right] = rows[i]
        inside = (x[row] >= low) & (x[row] <= high)
        left += np.uint64(inside)
        right += np.uint64(not inside)
        learned += inside & (i < n_learned)
    for moved in range(right):
        rows[left + moved] = spare[moved]
    return learned, int(np.int64(left))


@kernel
def _add_leaf(
    rows: np.ndarray,  # (a leaf's rows,)
    n_learned: int,
    residual: np.ndarray,  # (outputs, rows to learn from)
    curvature: np.ndarray,  # (outputs, rows to learn from)
    scores: np.ndarray,  # (outputs, rows)
    rate: float,
    ridge: float,
) -> None:
    """Take `rate` of each output's Newton step, Σ residual / (Σ curvature + ridge)."""
    for k in range(len(scores)):
        g, h, score = residual[k], curvature[k], scores[k]
        sum_g, sum_h = 0.0, ridge
        for i in range(n_learned):
            sum_g += g[rows[i]]
            sum_h += h[rows[i]]
        step = rate * sum_g / sum_h
        for i in range(n_learned):
            g[rows[i]] -= step * h[rows[i]]
        for i in range(len(rows)):
            score[rows[i]] += step


@kernel
def _below(bound: int, state: np.ndarray) -> int:
    """A random whole number from Knuth's linear congruential generator, whose state is (1,)."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64((state[0] >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))
