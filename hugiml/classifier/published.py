"""Steps 1 to 5 of the published method: items, utilities, patterns, pairs and originals."""

from functools import cached_property
from itertools import combinations
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from hugiml.classifier import terms
from hugiml.classifier.bins import Bins, cut
from hugiml.classifier.jit import bitsets
from hugiml.classifier.mining import MinedItems, mine
from hugiml.classifier.monotone import needed_sign
from hugiml.classifier.problem import ChosenTerm, ChosenTerms, SumProblem
from hugiml.classifier.ranking import descending
from hugiml.classifier.terms import Factor, Term, evaluate

BIN_COUNTS = (2, 3, 5, 7, 10, 15)
MIN_RISE = 0.02
AGAINST_CLASS = 0.05
PAIR_COLUMNS = 10
PAIR_FORMS = (terms.PRODUCT, terms.DISTANCE, terms.SUM, terms.DIFFERENCE)
SCREENED_COLUMNS = 200  # interaction information is quadratic in the columns
C = 0.5


class MiningSettings(NamedTuple):
    max_length: int
    top_k: int
    min_gain: float
    patterns_only: bool


class Published:
    """The candidate terms of one two-class problem, shared by every setting."""

    def __init__(self, problem: SumProblem) -> None:
        self.problem, self.positive = problem, problem.losses[0].y
        self.bins, self.tallies = self._choose_bins()

    def select(self, settings: MiningSettings) -> ChosenTerms:
        max_length, top_k, min_gain, patterns_only = settings
        factors, items = self._items
        if patterns_only and max_length > 1:
            items = items._replace(may_lead=np.isin(items.column, self._interacting(True)))
        found = mine(items, self.positive, self.problem.weight, max_length, top_k, min_gain)
        patterns = [Term(tuple(sorted(factors[item] for item in pattern))) for pattern in found]
        originals = [] if patterns_only else self._originals(top_k)
        pairs = self._pairs[:top_k] if max_length > 1 and not patterns_only else []
        # Weighing a pair's penalty by its deviation is the same as standardising it.
        chosen = [ChosenTerm(term, True, 1 / C) for term in originals]
        chosen += [ChosenTerm(term, False, 1 / C) for term in patterns]
        chosen += [ChosenTerm(term, False, scale / C) for term, scale in pairs]
        return tuple(c for c in chosen if needed_sign(c.term, self.problem.directions) is not None)

    def _tally(self, bins: Bins) -> np.ndarray:
        """The weight of each class in each bin: columns × codes × 2."""
        width, weight = bins.sizes.shape[1], self.problem.weight
        cells = (codes.astype(np.intp) * 2 + self.positive for codes in bins.codes.T)
        return np.array([np.bincount(c, weight, 2 * width).reshape(width, 2) for c in cells])

    def _choose_bins(self) -> tuple[list[Bins], list[np.ndarray]]:
        """For each column, the binning that it takes its items from, and its tally there."""
        values, columns, weight = self.problem.values, self.problem.columns, self.problem.weight
        binnings = [cut(values, columns, weight, count) for count in BIN_COUNTS]
        tallies = [self._tally(bins) for bins in binnings]
        gains = np.array([information(tally) for tally in tallies])
        rises = gains[1:] - gains[:-1] >= MIN_RISE * gains[:-1] + 1e-12
        chosen = np.cumprod(rises, axis=0).sum(axis=0)
        return [binnings[c] for c in chosen], [tallies[c][j] for j, c in enumerate(chosen)]

    @cached_property
    def _items(self) -> tuple[list[Factor], MinedItems]:
        factors, utilities, rows = [], [], []
        for j, (bins, tally) in enumerate(zip(self.bins, self.tallies, strict=True)):
            codes = [b for b in range(bins.counts[j] + 1) if 0 < tally[b].sum() < tally.sum()]
            factors += [_item(bins, j, code) for code in codes]
            utilities += [
                level_utility(tally, code)
                if bins.categorical[j] or code == 0
                else bin_utility(tally[1 : bins.counts[j] + 1], code - 1)
                for code in codes
            ]
            rows.append(bitsets(bins.codes[:, j] == np.array(codes)[:, None]))
        utility = np.reshape(utilities, (-1, 2))
        utility /= utility.max(initial=1e-300)
        order = descending(utility.max(axis=1))
        column = np.array([factors[i].column for i in order], np.int64)
        items = MinedItems(
            np.vstack(rows)[order], column, utility[order], np.zeros(len(order), bool)
        )
        return [factors[i] for i in order], items

    @cached_property
    def _gains(self) -> np.ndarray:
        return np.array([information(tally) for tally in self.tallies])

    @cached_property
    def _standardised(self) -> dict[int, Factor]:
        mean, deviation = _mean_and_deviation(self.problem.values, self.problem.weight)
        return {
            j: Factor(j, terms.RAMP, origin=mean[j], scale=deviation[j])
            for j, bins in enumerate(self.bins)
            if not bins.categorical[j] and bins.counts[j] > 1
        }

    def _originals(self, top_k: int) -> list[Term]:
        found = []
        for j in descending(self._gains)[:top_k]:
            if j in self._standardised:
                found.append(self._standardised[j])
            elif self.bins[j].categorical[j]:
                found += [_item(self.bins[j], j, b + 1) for b in range(self.bins[j].counts[j])]
        return [Term((factor,)) for factor in found]

    def _interacting(self, levels_too: bool) -> list[int]:
        """The columns with the most interaction information with any one partner."""
        values, columns, weight = self.problem.values, self.problem.columns, self.problem.weight
        ranked = [j for j in descending(self._gains) if levels_too or j in self._standardised]
        ranked = ranked[:SCREENED_COLUMNS]
        if len(ranked) <= PAIR_COLUMNS:
            return ranked
        codes = cut(values[ranked], [columns[j] for j in ranked], weight, 4).codes
        joint = _joint_tallies(np.minimum(codes, 4), self.positive, weight)
        together = information(joint)
        alone = together.diagonal()
        synergy = together - alone - alone[:, None]
        np.fill_diagonal(synergy, synergy.min())
        return [ranked[i] for i in descending(synergy.max(axis=1))[:PAIR_COLUMNS]]

    @cached_property
    def _pairs(self) -> list[tuple[Term, float]]:
        """Each centred pair with its deviation, the most informative first."""
        values, columns, weight = self.problem.values, self.problem.columns, self.problem.weight
        found, gains = [], []
        for a, b in combinations(sorted(self._interacting(False)), 2):
            factors = self._standardised[a], self._standardised[b]
            pairs = [Term(factors, form) for form in PAIR_FORMS]
            # Rounded so that values which are equal stay so, and share a bin, in any unit.
            derived = evaluate(pairs, values, float).round(8)
            derived[:, np.isnan(values[a] + values[b])] = np.nan
            for pair, mean, scale in zip(pairs, *_mean_and_deviation(derived, weight), strict=True):
                found.append((pair._replace(constant=round(mean, 7)), scale))
            gains += list(information(self._tally(cut(derived, [columns[a]] * 4, weight, 10))))
        return [found[i] for i in descending(np.array(gains)) if found[i][1] > 1e-7]


def information(tally: np.ndarray) -> np.ndarray:
    """Mutual information in nats between the last two axes of a table of weights."""
    share = tally / tally.sum(axis=(-2, -1), keepdims=True)
    margins = entr(share.sum(axis=-1)).sum(axis=-1) + entr(share.sum(axis=-2)).sum(axis=-1)
    return np.maximum(margins - entr(share).sum(axis=(-2, -1)), 0)


def level_utility(tally: np.ndarray, code: int) -> np.ndarray:
    """For each class: normalised mutual information, less where the level speaks against it."""
    table = np.array([tally[code], tally.sum(axis=0) - tally[code]]).clip(0) / tally.sum()
    entropies = entr(table.sum(axis=0)).sum() + entr(table.sum(axis=1)).sum()
    favours = table[0] / table[0].sum() > table.sum(axis=0)
    return 2 * information(table) / entropies * np.where(favours, 1, AGAINST_CLASS)


def bin_utility(tally: np.ndarray, position: int) -> np.ndarray:
    """For each class: |correlation| times a weight that rises toward that class's end."""
    count, share = len(tally), tally / tally.sum()
    centred = np.arange(count) - share.sum(axis=1) @ np.arange(count)
    variances = share.sum(axis=1) @ centred**2 * share.sum(axis=0).prod()
    correlation = centred @ share[:, 1] / np.sqrt(variances) if variances > 0 else 0.0
    weights = np.array([count - position, position + 1]) / count
    return round(abs(correlation), 12) * (weights if correlation > 0 else weights[::-1])


def _item(bins: Bins, column: int, code: int) -> Factor:
    if code == 0:
        return Factor(column, terms.MISSING)
    if bins.categorical[column]:
        return Factor(column, terms.LEVEL, code - 1)
    low = bins.starts[column, code] if code > 1 else -inf
    high = bins.starts[column, code + 1] if code < bins.counts[column] else inf
    return Factor(column, terms.RANGE, low, high)


def _joint_tallies(codes: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Class weights for each two columns of codes 0 to 4: columns × columns × 25 × 2."""
    width = codes.shape[1]
    joint = np.zeros((2, width * 5, width * 5))
    for side in (0, 1):
        rows = np.flatnonzero(positive == side)
        for block in np.array_split(rows, len(rows) // terms.BLOCK_ROWS + 1):
            marks = (codes[block, :, None] == np.arange(5)).reshape(len(block), -1)
            joint[side] += (marks.T * weight[block]) @ marks
    return joint.reshape(2, width, 5, width, 5).transpose(1, 3, 2, 4, 0).reshape(width, -1, 25, 2)


def _mean_and_deviation(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and standard deviation of each row's present values."""
    present = ~np.isnan(values)
    total = np.maximum(present @ weight, 1e-300)
    mean = np.where(present, values, 0) @ weight / total
    return mean, np.sqrt(np.where(present, values - mean[:, None], 0) ** 2 @ weight / total)
