"""Extremely randomised trees on binned columns, boosted on a quadratic model of any loss.

A tree is never stored. Its splits are chosen on a sample of the rows, each split moves every row
of its node to a child at once, and the leaves add their values to the scores.
"""

import numpy as np

from hugiml.classifier.jit import kernel

TRIES = 8  # random splits, of which a node takes the best
MAX_DEPTH = 7  # a node's number fits in a byte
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
    sample: int,  # the most rows on which a tree's splits are chosen
    n_judges: int,  # the most of them on which a node compares its splits
    depth: int,
    rate: float,
    ridge: float,
) -> None:
    """Add trees whose splits serve one output, drawn at random, and whose leaves serve all."""
    n_outputs, n_learned = residual.shape
    n_nodes, stride = 2 << depth, (n_learned - 1) // sample + 1
    places = np.empty(codes.shape[1], np.uint8)  # each row's node
    order, spare = np.empty(n_learned, np.uint32), np.empty(n_learned, np.uint32)
    starts, ends = np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64)  # in `order`
    judges, work = np.empty(n_judges, np.uint32), np.empty((3, n_judges), np.float32)
    sums, steps = np.empty((n_nodes, 2)), np.empty(n_nodes, np.float32)
    for _ in range(n_trees):
        places.fill(1)
        starts.fill(0)
        ends.fill(0)
        for row in range(_below(stride, state), n_learned, stride):
            order[ends[1]] = row
            ends[1] += 1
        guide = _below(n_outputs, state)
        for node in range(1, n_nodes // 2):
            start, end = starts[node], ends[node]
            if end - start < 4:
                continue
            skip, size = (end - start - 1) // n_judges + 1, 0
            for i in range(start + _below(skip, state), end, skip):
                judges[size] = judge = order[i]
                work[0, size], work[1, size] = residual[guide, judge], curvature[guide, judge]
                size += 1
            gain, column, low, high = _best_split(
                codes, categorical, judges[:size], work, draws, state, ridge
            )
            if gain > 0:
                merit[column] += gain
                _descend(codes[column], np.uint8(low), np.uint8(high), np.uint8(node), places)
                if 4 * node < n_nodes:
                    middle = start + _partition(codes[column], low, high, order[start:end], spare)
                    starts[2 * node], ends[2 * node] = start, middle
                    starts[2 * node + 1], ends[2 * node + 1] = middle, end
        for k in range(n_outputs):
            _add_leaves(places, residual[k], curvature[k], scores[k], sums, steps, rate, ridge)


@kernel
def _best_split(
    codes: np.ndarray,  # (columns, rows)
    categorical: np.ndarray,  # (columns,)
    judges: np.ndarray,  # (some rows,)
    work: np.ndarray,  # (3, n_judges): their residuals and curvatures, and room for their cells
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
def _descend(
    x: np.ndarray,  # (rows,): a column's codes
    low: np.uint8,
    high: np.uint8,
    node: np.uint8,
    places: np.ndarray,  # (rows,), updated
) -> None:
    """Move the node's rows to its children, those in the range to the first."""
    first, second = np.uint8(2 * node), np.uint8(2 * node + 1)
    for i in range(len(places)):
        child = first if (x[i] >= low) & (x[i] <= high) else second
        places[i] = child if places[i] == node else places[i]


@kernel
def _partition(
    x: np.ndarray,  # (rows,): a column's codes
    low: int,
    high: int,
    rows: np.ndarray,  # (a node's rows,), reordered
    spare: np.ndarray,  # (at least as many,)
) -> int:
    """Put the rows in the range first, in order, and count them."""
    left, right = np.uint64(0), np.uint64(0)
    for i in range(len(rows)):
        row = rows[left] = spare[right] = rows[i]
        inside = (x[row] >= low) & (x[row] <= high)
        left += np.uint64(inside)
        right += np.uint64(not inside)
    for moved in range(right):
        rows[left + moved] = spare[moved]
    return int(np.int64(left))


@kernel
def _add_leaves(
    places: np.ndarray,  # (rows,)
    g: np.ndarray,  # (rows to learn from,): residuals, kept up to date
    h: np.ndarray,  # (rows to learn from,): curvatures
    score: np.ndarray,  # (rows,), added to
    sums: np.ndarray,  # (nodes, 2): room
    steps: np.ndarray,  # (nodes,): room
    rate: float,
    ridge: float,
) -> None:
    """Take `rate` of each leaf's Newton step, Σ residual / (Σ curvature + ridge)."""
    sums.fill(0)
    for i in range(len(g)):
        sums[places[i], 0] += g[i]
        sums[places[i], 1] += h[i]
    for node in range(len(steps)):
        steps[node] = rate * sums[node, 0] / (sums[node, 1] + ridge)
    for i in range(len(g)):
        g[i] -= steps[places[i]] * h[i]
    for i in range(len(score)):
        score[i] += steps[places[i]]


@kernel
def _below(bound: int, state: np.ndarray) -> int:
    """A random whole number from Knuth's linear congruential generator, whose state is (1,)."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64((state[0] >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))
