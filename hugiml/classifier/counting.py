"""Terms that count conditions: at least m of them, exactly m, or an odd number."""

from collections.abc import Iterator, Sequence

import numpy as np

from hugiml.classifier.bins import Bins, condition
from hugiml.classifier.jit import kernel
from hugiml.classifier.newton import Solution, correlate
from hugiml.classifier.parity import long_parity, short_parities
from hugiml.classifier.problem import SumProblem
from hugiml.classifier.ranking import descending
from hugiml.classifier.terms import AT_LEAST, EXACTLY, ODD, PRODUCT, Factor, Term, evaluate

MAX_SWITCHES = 100
MAX_MEMBERS = 16
MAX_ROWS = 3000
DRAWS = 2048
MIN_SHARE = 0.1
SEED_SIZES = (4, 7, 10)
TIE = 0.01  # nats; rounding errors must not decide


class Switches:
    """A few well-balanced conditions, each with its opposite: a column's halves, or its levels."""

    def __init__(self, bins: Bins, problem: SumProblem) -> None:
        values, weight = problem.values, problem.weight
        sides = [
            (condition(bins, column, code, True), condition(bins, column, code, False))
            for column, code in _balanced(bins)
        ]
        holds = evaluate([Term((on,)) for on, _ in sides], values)
        share = correlate(holds, weight / weight.sum())
        deviation = np.sqrt(share * (1 - share))
        kept = list(range(len(sides)))
        if len(kept) > MAX_SWITCHES:
            strength = np.zeros(len(sides))
            for loss in problem.losses:
                residual = loss.at(np.full(len(weight), loss.constant()))[1]
                strength += (correlate(holds, residual) / deviation) ** 2
            kept = sorted(descending(strength, MAX_SWITCHES))
        self.sides: list[tuple[Factor, Factor]] = [sides[j] for j in kept]
        self.holds = holds[kept]
        self.standard = ((self.holds - share[kept, None]) / deviation[kept, None]).astype("f4")
        self.rows = slice(None, None, -(-len(weight) // MAX_ROWS))
        self.by_row = self.holds[:, self.rows].T.copy()

    def interactions(self, residual: np.ndarray) -> np.ndarray:
        """How strongly the residual follows the product of each two switches."""
        products = (self.standard * residual.astype(np.float32)) @ self.standard.T
        np.fill_diagonal(products, 0)
        return products

    def counts(
        self, fit: Solution, present: Sequence[Term], decode: bool, background: bool
    ) -> Iterator[Term]:
        """Counting terms, each the end of a local search from a promising set of switches."""
        if len(self.sides) < 2:
            return
        g, h = (part[self.rows].astype(np.float32) for part in (fit.residual, fit.curvature))
        # Near the log of the number of sets of each size, so that a member must be more than luck.
        toll = np.cumsum(np.log(2 * len(self.sides) / np.arange(1, MAX_MEMBERS + 1)).clip(1))
        sums = np.zeros((2, MAX_MEMBERS + 5, len(self.sides) + 1), np.float32)
        for signs in self._seeds(fit.residual, present, decode):
            if 2 <= np.count_nonzero(signs) <= MAX_MEMBERS:
                counts = np.zeros(len(g), np.int64)
                worth, form, m = _climb(self.by_row, g, h, toll, signs, counts, sums)
                size = np.count_nonzero(signs)
                # Any sum of small effects resembles a count, of ever other members. A background
                # would explain those effects, so without one more is asked of more counts.
                if form != ODD and m < size and (not background or (form == AT_LEAST and m > 1)):
                    holds = counts >= m if form == AT_LEAST else counts == m
                    asked = toll[size - 1] * (0.5 if background else 1)
                    worth = _gain_beyond_sum(counts, holds, g, h) - asked
                if worth > 0:
                    members = sorted(self.sides[j][int(signs[j] < 0)] for j in signs.nonzero()[0])
                    yield Term(tuple(members), *((PRODUCT, 0) if m == len(members) else (form, m)))

    def _seeds(
        self, residual: np.ndarray, present: Sequence[Term], decode: bool
    ) -> Iterator[np.ndarray]:
        """Sets as vectors: 1 for a switch, -1 for its opposite, 0 for neither."""
        # "At least" shows in single switches. "Exactly" shows only in pairs, whose matrix then
        # has the set as an extreme eigenvector.
        _, vectors = np.linalg.eigh(self.interactions(residual).astype(float))
        for direction in correlate(self.standard, residual), *vectors.T[[0, 1, -2, -1]]:
            order = descending(np.abs(direction))
            signs = np.sign(direction[order] * direction[order[0]])
            yield from (self._vector(order[:size], signs[:size]) for size in SEED_SIZES)
        for term in present:
            yield np.array([(on in term.factors) - (off in term.factors) for on, off in self.sides])
        # Drawing rows in proportion to their residuals turns those into plain bits.
        reach = np.cumsum(np.abs(residual))
        drawn = reach.searchsorted((np.arange(DRAWS) + 0.5) / DRAWS * reach[-1])
        holds, label = self.holds[:, drawn] > 0, residual[drawn] > 0
        yield from (self._vector(members, 1) for members in short_parities(holds, label))
        if decode:
            yield self._vector(long_parity(holds, label), 1)

    def _vector(self, members: list[int], signs: np.ndarray | int) -> np.ndarray:
        vector = np.zeros(len(self.sides), np.int64)
        vector[members] = signs
        return vector


def _gain_beyond_sum(counts: np.ndarray, holds: np.ndarray, g: np.ndarray, h: np.ndarray) -> float:
    """What a term that `holds` on some counts gains in nats, given the plain count."""
    count, step = (x - h @ x / (h.sum() + 1e-9) for x in (counts, holds))
    step -= count * (h * count @ step) / (h @ count**2 + 1e-9)
    return (g @ step) ** 2 / (2 * h @ step**2 + 1)


def _balanced(bins: Bins) -> Iterator[tuple[int, int]]:
    """The column and code of each median split or level that is neither rare nor the rule."""
    shares = bins.sizes / bins.sizes[0].sum()
    above = np.cumsum(shares[:, ::-1], axis=1)[:, ::-1]
    halves = np.abs(above[:, 2:] - above[:, 1:2] / 2).round(9).argmin(axis=1) + 2
    for column, (count, half) in enumerate(zip(bins.counts.tolist(), halves.tolist(), strict=True)):
        if bins.categorical[column]:
            share, codes = shares[column], range(1, 2 if count == 2 else count + 1)
        else:
            share, codes = above[column], range(half, half + 1)
        yield from ((column, code) for code in codes if MIN_SHARE <= share[code] <= 1 - MIN_SHARE)


@kernel
def _climb(
    holds: np.ndarray,  # (rows, switches)
    g: np.ndarray,  # (rows,): residuals
    h: np.ndarray,  # (rows,): curvatures
    toll: np.ndarray,  # (MAX_MEMBERS,)
    signs: np.ndarray,  # (switches,), moved to the best set
    counts: np.ndarray,  # (rows,): zeros
    sums: np.ndarray,  # (2, MAX_MEMBERS + 5, switches + 1): room for `_tally`
) -> tuple[float, int, int]:
    """Change one of `signs` at a time while that pays. Returns gain − toll, the form and its m."""
    n_switches, size = len(signs), 0
    for j in range(n_switches):
        if signs[j]:
            size += 1
            _recount(holds, j, 0, signs[j], counts)
    best, best_form, best_m = -np.inf, 0, 0
    while True:
        _tally(holds, g, h, counts, sums)
        moved, moved_to = -1, 0
        for j in range(n_switches):
            for sign in range(-1, 2):
                new_size = size + abs(sign) - abs(signs[j])
                if 2 <= new_size <= MAX_MEMBERS and (sign != signs[j] or j == 0):
                    gain, form, m = _best_form(sums, j, signs[j], sign, new_size)
                    if gain - toll[new_size - 1] > best + TIE:
                        best, best_form, best_m = gain - toll[new_size - 1], form, m
                        moved, moved_to = j, sign
        if moved < 0 or moved_to == signs[moved]:
            return best, best_form, best_m
        _recount(holds, moved, signs[moved], moved_to, counts)
        size += abs(moved_to) - abs(signs[moved])
        signs[moved] = moved_to


@kernel
def _recount(
    holds: np.ndarray,  # (rows, switches)
    j: int,
    old: int,
    new: int,
    counts: np.ndarray,  # (rows,), updated
) -> None:
    on, off = (new > 0) - (old > 0), (new < 0) - (old < 0)
    for i in range(len(counts)):
        counts[i] += on if holds[i, j] else off


@kernel
def _tally(
    holds: np.ndarray,  # (rows, switches)
    g: np.ndarray,  # (rows,)
    h: np.ndarray,  # (rows,)
    counts: np.ndarray,  # (rows,)
    sums: np.ndarray,  # (2, MAX_MEMBERS + 5, switches + 1), filled
) -> None:
    """Sum g and h by 2 + count: where each switch is on, and in the last place over all rows."""
    flat, n_switches = sums.reshape(-1), holds.shape[1]
    for cell in range(len(flat)):
        flat[cell] = 0
    for i in range(len(counts)):
        row, row_g, row_h = holds[i], g[i], h[i]
        sum_g, sum_h = sums[0, counts[i] + 2], sums[1, counts[i] + 2]
        for j in range(n_switches):
            sum_g[j] += row_g * row[j]
        for j in range(n_switches):
            sum_h[j] += row_h * row[j]
        sum_g[n_switches] += row_g
        sum_h[n_switches] += row_h


@kernel
def _best_form(
    sums: np.ndarray,  # (2, MAX_MEMBERS + 5, switches + 1)
    j: int,
    old: int,
    new: int,
    size: int,
) -> tuple[float, int, int]:
    """The best way to read the count once switch j has changed its sign from `old` to `new`."""
    on, off, last = 2 - (new > 0) + (old > 0), 2 - (new < 0) + (old < 0), sums.shape[2] - 1
    all_g, all_h = 0.0, 0.0
    for count in range(2, size + 4):
        all_g += sums[0, count, last]
        all_h += sums[1, count, last]
    best, best_form, best_m = 0.0, ODD, 0
    above_g, above_h, odd_g, odd_h = 0.0, 0.0, 0.0, 0.0
    for m in range(size, 0, -1):
        g = sums[0, m + on, j] + sums[0, m + off, last] - sums[0, m + off, j]
        h = sums[1, m + on, j] + sums[1, m + off, last] - sums[1, m + off, j]
        above_g, above_h = above_g + g, above_h + h
        odd_g, odd_h = odd_g + g * (m & 1), odd_h + h * (m & 1)
        gain = _split_gain(above_g, above_h, all_g, all_h)
        if gain > best + TIE:
            best, best_form, best_m = gain, AT_LEAST, m
        gain = _split_gain(g, h, all_g, all_h)
        if m < size and gain > best + TIE:
            best, best_form, best_m = gain, EXACTLY, m
    gain = _split_gain(odd_g, odd_h, all_g, all_h)
    return (gain, ODD, 0) if gain > best + TIE else (best, best_form, best_m)


@kernel
def _split_gain(g: float, h: float, all_g: float, all_h: float) -> float:
    return (g - h * all_g / all_h) ** 2 / (2 * h * (1 - h / all_h) + 1)
