"""Steps that make new columns from pairs of old ones, which a tree needs many splits to imitate."""

from dataclasses import replace
from itertools import combinations

import lightgbm
import numpy as np

from hugiml.kgpip.preprocessors import Preprocessor, TargetEncode
from hugiml.kgpip.table import FAR, EncodedRows

_JUDGED_ROWS = 5000
_JUDGED_CELLS = 300_000
_JUDGED_CLASSES = 6  # the rarer ones are judged as one
_PAIRED_NUMBERS = 12
_KEPT_RESULTS = 16
_OPERATIONS = ("product", "ratio", "sum", "difference")
_LEVELLED_NUMBERS = 16
_PAIRED_CATEGORIES = 7
_ROWS_PER_LEVEL = 8


class Arithmetic(Preprocessor):
    """Adds the products, ratios, sums and differences that a small booster finds most useful."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        rows, y = _judged(rows, y)
        numbers = rows.numbers
        worth = _worth(rows.matrix(), y, self, rounds=25, share=0.7)[: numbers.shape[1]]
        is_varied = (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(0) > 2
        best = [column for column in np.argsort(-worth) if is_varied[column]][:_PAIRED_NUMBERS]
        self.spreads_ = {column: np.nanstd(numbers[:, column]) + 1e-9 for column in best}
        self.recipes_ = [(name, *pair) for pair in combinations(best, 2) for name in _OPERATIONS]
        if len(self.recipes_) > _KEPT_RESULTS:
            results = self._results(numbers)
            candidates = np.column_stack([*results, rows.matrix()])
            worth = _worth(candidates, y, self, rounds=50, share=0.3)[: len(results)]
            self.recipes_ = [self.recipes_[place] for place in np.argsort(-worth)[:_KEPT_RESULTS]]

    def transform(self, rows: EncodedRows) -> EncodedRows:
        return rows.plus(*self._results(rows.numbers))

    def _results(self, numbers: np.ndarray) -> list[np.ndarray]:
        columns = {column: numbers[:, column].copy() for column in self.spreads_}
        results = []
        for name, first, second in self.recipes_:
            a, b = columns[first], columns[second]
            if name == "product":
                results.append(np.clip(a * b, -FAR, FAR))
            elif name == "ratio":
                results.append(np.arctan2(a, b))  # in the ratio's order, and safe from zeros
            else:
                sign = 1 if name == "sum" else -1
                total = a / self.spreads_[first] + sign * b / self.spreads_[second]
                results.append(np.clip(total, -FAR, FAR))
        return results


class CrossEncode(Preprocessor):
    """Target-encodes the categories, the numbers whose values recur, and pairs of the best."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        self.fit_transform(rows, y)

    def fit_transform(self, rows: EncodedRows, y: np.ndarray) -> EncodedRows:
        sample, target = _judged(rows, y)
        width = rows.numbers.shape[1]
        worth = _worth(sample.matrix(), target, self, rounds=25, share=0.7)[: rows.width]
        useful = np.argsort(-worth[:width])[: 2 * _LEVELLED_NUMBERS]
        distinct = ((column, np.unique(rows.numbers[:, column])) for column in useful)
        recurring = [pair for pair in distinct if 2 < len(pair[1]) < len(rows) / _ROWS_PER_LEVEL]
        self.values_ = dict(recurring[:_LEVELLED_NUMBERS])
        levels = self._levels(rows)
        worth = np.concatenate([worth[width:][: rows.codes.shape[1]], worth[list(self.values_)]])
        pairs = combinations(np.argsort(-worth)[:_PAIRED_CATEGORIES], 2)
        self.pairs_ = {(a, b): np.unique(_keys(levels[a], levels[b])) for a, b in pairs}
        self.encoder_ = TargetEncode(self.classes, self.seed)
        if not levels:
            return rows
        encoded = self.encoder_.fit_transform(self._crossed(rows, levels), y)
        return replace(encoded, codes=rows.codes)

    def transform(self, rows: EncodedRows) -> EncodedRows:
        if not (levels := self._levels(rows)):
            return rows
        return replace(self.encoder_.transform(self._crossed(rows, levels)), codes=rows.codes)

    def _levels(self, rows: EncodedRows) -> list[np.ndarray]:
        """The codes, and then each recurring number's. An unseen number takes the next one's."""
        numbers = (np.searchsorted(known, rows.numbers[:, c]) for c, known in self.values_.items())
        return [*rows.codes.T, *numbers]

    def _crossed(self, rows: EncodedRows, levels: list[np.ndarray]) -> EncodedRows:
        crosses = []
        for (a, b), known in self.pairs_.items():
            keys = _keys(levels[a], levels[b])
            places = np.searchsorted(known, keys).clip(max=len(known) - 1)
            crosses.append(np.where(known[places] == keys, places + 1, 0))
        return replace(rows, codes=np.array([*levels, *crosses], np.int32).T)


def _keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.astype(np.int64) << 31 | second


def _judged(rows: EncodedRows, y: np.ndarray) -> tuple[EncodedRows, np.ndarray]:
    """A sample that is small enough, since a step cannot be stopped midway."""
    count = int(np.clip(_JUDGED_CELLS // max(rows.width, 1), 200, _JUDGED_ROWS))
    return rows[:count], y[:count]


def _worth(
    matrix: np.ndarray, y: np.ndarray, step: Preprocessor, rounds: int, share: float
) -> np.ndarray:
    """How much and how often a booster uses each column, if each tree sees a `share` of them."""
    parameters = {
        "objective": {0: "l2", 2: "binary"}.get(step.classes, "multiclass"),
        "num_leaves": 12,
        "learning_rate": 0.2,
        "max_bin": 31,
        "feature_fraction": share,
        "min_data_in_leaf": 15,
        "max_delta_step": 4.0,
        "force_col_wise": True,
        "num_threads": 1,
        "seed": step.seed,
        "verbosity": -1,
    }
    if step.classes > 2:
        parameters["num_class"] = classes = min(step.classes, _JUDGED_CLASSES)
        ranks = np.argsort(np.argsort(-np.bincount(y), kind="stable"))
        y, rounds = np.minimum(ranks[y], classes - 1), 2 * rounds // classes
    booster = lightgbm.train(parameters, lightgbm.Dataset(matrix, y, params=parameters), rounds)
    return np.sqrt(booster.feature_importance("gain") * booster.feature_importance("split"))
