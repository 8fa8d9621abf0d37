"""The best factors by which to multiply a term, from histograms of the residual."""

from collections.abc import Iterator

import numpy as np

from hugiml.classifier import terms
from hugiml.classifier.bins import Bins, condition
from hugiml.classifier.jit import kernel
from hugiml.classifier.ranking import descending
from hugiml.classifier.terms import Factor

RAMP_FEET = 12  # places tried for the lower end of a ramp


def scan(
    bins: Bins,
    parent: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
    ridge: float,
    columns: np.ndarray,
    keep: int,
    centred: bool,
    ramps: bool,
) -> Iterator[tuple[float, Factor]]:
    """The best condition and ramp on each of the `keep` best columns, with their gains in nats.

    `centred` says that the parent is in the model, so its own weight can adjust.
    """
    sums = np.zeros((len(columns), bins.starts.shape[1], 2))
    _histograms(bins.codes, columns, parent, residual, curvature, sums)
    found = np.zeros((len(columns), 3))
    _best_conditions(sums, columns, bins.counts, bins.categorical, centred, ridge, found)
    for at in descending(found[:, 0], keep) if len(columns) > 1 else [0]:
        column, (gain, code, inside) = int(columns[at]), found[at].tolist()
        if gain <= 0:
            return
        yield gain, condition(bins, column, int(code), bool(inside))
        count, starts = bins.counts[column], bins.starts[column]
        if ramps and count > 2 and not bins.categorical[column]:
            means = bins.means[column]
            gain, a, b, end = _best_ramp(sums[at], starts, means, count, centred, ridge)
            if gain > 0:
                low, high, origin = starts.item(a), starts.item(b), starts.item(end)
                yield gain, Factor(column, terms.RAMP, low, high, origin, (high - low) / 2)


@kernel
def _histograms(
    codes: np.ndarray,  # (rows, all columns)
    columns: np.ndarray,  # (columns,)
    parent: np.ndarray,  # (rows,)
    residual: np.ndarray,  # (rows,)
    curvature: np.ndarray,  # (rows,)
    sums: np.ndarray,  # (columns, codes, 2): Σ residual·parent and Σ curvature·parent², added to
) -> None:
    # Unsigned indices spare the test for a negative one, in the hottest loop of a fit.
    flat, stride = sums.reshape(-1), np.uint64(sums.shape[1] * 2)
    for i in range(len(parent)):
        if parent[i] != 0:
            g, h, row = residual[i] * parent[i], curvature[i] * parent[i] * parent[i], codes[i]
            for at in range(np.uint64(len(columns))):
                cell = at * stride + np.uint64(2) * row[np.uint64(columns[at])]
                flat[cell] += g
                flat[cell + np.uint64(1)] += h


@kernel
def _gain(
    g: float, h: float, hh: float, all_g: float, all_h: float, centred: bool, ridge: float
) -> float:
    """The gain of a factor f, from the sums of g·f, h·f and h·f² over the parent's rows."""
    if centred:
        mean = h / all_h
        g, hh = g - mean * all_g, hh - mean * h
    return g * g / (2 * (hh + ridge))


@kernel
def _best_conditions(
    sums: np.ndarray,  # (columns, codes, 2)
    columns: np.ndarray,  # (columns,)
    counts: np.ndarray,  # (all columns,)
    categorical: np.ndarray,  # (all columns,)
    centred: bool,
    ridge: float,
    found: np.ndarray,  # (columns, 3)
) -> None:
    """Fill `found` with the gain, code and side of each column's best condition."""
    all_g, all_h = 0.0, 1e-300
    for code in range(sums.shape[1]):
        all_g += sums[0, code, 0]
        all_h += sums[0, code, 1]
    for at in range(len(columns)):
        levels, best, g, h = categorical[columns[at]], 1e-9, 0.0, 0.0
        for code in range(counts[columns[at]], -1, -1):
            if sums[at, code, 1] == 0:
                continue
            other_g, other_h = all_g, all_h
            if levels or code == 0:
                g, h = sums[at, code, 0], sums[at, code, 1]
            else:
                g, h = g + sums[at, code, 0], h + sums[at, code, 1]
                other_g, other_h = all_g - sums[at, 0, 0], all_h - sums[at, 0, 1]
            other_g, other_h = other_g - g, other_h - h
            if other_h <= 1e-9 * all_h:
                continue
            inside = _gain(g, h, h, all_g, all_h, centred, ridge)
            outside = _gain(other_g, other_h, other_h, all_g, all_h, centred, ridge)
            gain = inside if inside > outside else outside
            if gain > best * (1 + 1e-6):  # rounding errors must not decide ties
                best = gain
                # Where the sides tie, the smaller is the less like its parent.
                tie = abs(inside - outside) < 1e-6 * gain
                side = h <= other_h * (1 + 1e-6) if tie else inside > outside
                found[at, 0], found[at, 1], found[at, 2] = gain, code, side


@kernel
def _best_ramp(
    sums: np.ndarray,  # (codes, 2)
    starts: np.ndarray,  # (codes,)
    means: np.ndarray,  # (codes,)
    count: int,
    centred: bool,
    ridge: float,
) -> tuple[float, int, int, int]:
    """The gain, the codes of the two ends, and the code of the end at which the ramp is 0."""
    present_g, present_h = 0.0, 0.0
    for code in range(1, count + 1):
        present_g += sums[code, 0]
        present_h += sums[code, 1]
    all_g, all_h = present_g + sums[0, 0], present_h + sums[0, 1]
    best, ends, stride = 0.0, (0, 0, 0), count // RAMP_FEET + 1
    rest_g, rest_h = present_g, present_h
    end_of_last = count + (starts[count + 1] > starts[count])  # a ramp may run through that bin
    for a in range(1, end_of_last - 1):
        if (a - 1) % stride == 0:
            sum_g, sum_h, sum_hh, above_g, above_h = 0.0, 0.0, 0.0, rest_g, rest_h
            for b in range(a + 1, end_of_last + 1):
                x = starts[b - 1] - starts[a] + means[b - 1]
                bin_g, bin_h = sums[b - 1, 0], sums[b - 1, 1]
                sum_g, sum_h, sum_hh = sum_g + bin_g * x, sum_h + bin_h * x, sum_hh + bin_h * x * x
                above_g, above_h = above_g - bin_g, above_h - bin_h
                if b == a + 1:
                    continue  # no different from a condition
                stretch = 1 / (starts[b] - starts[a])
                g, h = sum_g * stretch + above_g, sum_h * stretch + above_h
                hh = sum_hh * stretch * stretch + above_h
                gain = _gain(g, h, hh, all_g, all_h, centred, ridge)
                end = a
                g, h, hh = g - present_g, h - present_h, hh - 2 * h + present_h
                mirrored = _gain(g, h, hh, all_g, all_h, centred, ridge)
                if mirrored > gain * (1 + 1e-6):
                    gain, end = mirrored, b
                if gain > best * (1 + 1e-6) + 1e-9:
                    best, ends = gain, (a, b, end)
        rest_g, rest_h = rest_g - sums[a, 0], rest_h - sums[a, 1]
    return best, ends[0], ends[1], ends[2]
