"""The preprocessing steps, as scikit-learn transformers from `EncodedRows` to `EncodedRows`.

scikit-learn's own imputer, scalers and encoders take several times as long to fit, and far longer
on a few rows, which an ensemble pays for each of its fits: see `benchmarks/speed/kgpip_steps.py`.
"""

from dataclasses import replace
from typing import Generic, Self, TypeVar

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from hugiml.kgpip.losses import target_matrix
from hugiml.kgpip.partitions import cross_fitting_parts
from hugiml.kgpip.table import REACH, EncodedRows

_SAMPLED_ROWS = 4000  # training rows arrive shuffled, so the first are a sample
_FEWEST_SCREENED_ROWS = 200
_SCREENED_CELLS = 10_000  # for each column kept
_MOST_ADDED_COLUMNS = 300
_MOST_TERMS = 100_000
_MOST_ENCODED_CLASSES = 8

Learned = TypeVar("Learned")


class Preprocessor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    def __init__(self, classes: int = 0, seed: int = 0) -> None:
        self.classes = classes  # 0 for regression
        self.seed = seed

    def fit(self, rows: EncodedRows, y: np.ndarray) -> Self:
        self._learn(rows, y)
        return self

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        raise NotImplementedError


class ColumnScreen(Preprocessor):
    """Keeps the `most` numbers best correlated with the target, of more than a budget pays for."""

    def __init__(self, classes: int = 0, seed: int = 0, most: int = 1) -> None:
        super().__init__(classes, seed)
        self.most = most

    def rows_needed(self, rows: EncodedRows) -> int:
        """It learns from the first so many."""
        return max(_FEWEST_SCREENED_ROWS, _SCREENED_CELLS * self.most // rows.numbers.shape[1])

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        head = self.rows_needed(rows)
        relevance = _association(rows.numbers[:head], y[:head], self.classes)
        self.kept_ = np.sort(np.argsort(-relevance)[: self.most])

    def transform(self, rows: EncodedRows) -> EncodedRows:
        return replace(rows, numbers=rows.numbers.take(self.kept_, axis=1))


class Tfidf(Preprocessor):
    """Weighs the terms that occur in two or more texts."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        assert rows.words is not None
        texts = np.bincount(rows.words.indices, minlength=1)
        recurring = np.flatnonzero(texts > 1)
        commonest = recurring[np.argsort(-texts[recurring], kind="stable")[:_MOST_TERMS]]
        self.terms_ = np.union1d(commonest, [0])
        self.weights_ = TfidfTransformer(sublinear_tf=True).fit(rows.words[:, self.terms_])

    def transform(self, rows: EncodedRows) -> EncodedRows:
        assert rows.words is not None
        return replace(rows, words=self.weights_.transform(rows.words[:, self.terms_]))


class CrossFitted(Preprocessor, Generic[Learned]):
    """Adds columns learned from the target. A training row's values come from other rows only,
    and from other groups or times if the rows have them.
    """

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        self.model_ = self._model(rows, self._target(y))

    def transform(self, rows: EncodedRows) -> EncodedRows:
        return self._joined(rows, self._columns(self.model_, rows))

    def fit_transform(self, rows: EncodedRows, y: np.ndarray) -> EncodedRows:
        self.fit(rows, y)
        target, part = self._target(y), cross_fitting_parts(rows)
        pieces = [
            self._columns(self._model(rows[part != p], target[part != p]), rows[part == p])
            for p in np.unique(part)
        ]
        return self._joined(rows, np.vstack(pieces)[np.argsort(np.argsort(part, kind="stable"))])

    def _target(self, y: np.ndarray) -> np.ndarray:
        if not self.classes:
            return target_matrix(y, 0)
        commonest = np.argsort(-np.bincount(y, minlength=self.classes))
        return (y[:, None] == commonest[: self._most_classes()]).astype(np.float32)

    def _most_classes(self) -> int:
        raise NotImplementedError

    def _model(self, rows: EncodedRows, target: np.ndarray) -> Learned:
        raise NotImplementedError

    def _columns(self, model: Learned, rows: EncodedRows) -> np.ndarray:
        raise NotImplementedError

    def _joined(self, rows: EncodedRows, columns: np.ndarray) -> EncodedRows:
        raise NotImplementedError


class TextScore(CrossFitted[np.ndarray]):
    """Replaces the terms by naive Bayes' evidence for each class, or by a ridge's prediction."""

    def _most_classes(self) -> int:
        return 30

    def _model(self, rows: EncodedRows, target: np.ndarray) -> np.ndarray:
        assert rows.words is not None
        if not self.classes:
            ridge = Ridge(2.0, solver="sparse_cg", max_iter=10, fit_intercept=False)
            return ridge.fit(rows.words, target[:, 0]).coef_[:, None]
        counts = rows.words.T @ target + 0.02
        evidence = np.log(counts / counts.sum(0))
        return evidence - evidence.mean(1, keepdims=True)

    def _columns(self, model: np.ndarray, rows: EncodedRows) -> np.ndarray:
        return rows.words @ model

    def _joined(self, rows: EncodedRows, columns: np.ndarray) -> EncodedRows:
        return replace(rows.plus(columns), words=None)


class TargetEncode(CrossFitted[list[np.ndarray]]):
    """Adds each level's frequency and its shrunken mean of the target."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        self.counts_ = [np.bincount(codes) for codes in rows.codes.T]
        super()._learn(rows, y)

    def _most_classes(self) -> int:
        affordable = max(1, _MOST_ADDED_COLUMNS // len(self.counts_))
        return min(self.classes - 1, _MOST_ENCODED_CLASSES, affordable)

    def _model(self, rows: EncodedRows, target: np.ndarray) -> list[np.ndarray]:
        centred = (target - target.mean(0)).T
        return [
            np.column_stack([np.bincount(codes, values) for values in centred])
            / (np.bincount(codes)[:, None] + 8)
            for codes in rows.codes.T
        ]

    def _columns(self, model: list[np.ndarray], rows: EncodedRows) -> np.ndarray:
        return np.hstack([_look_up(*pair) for pair in zip(model, rows.codes.T, strict=True)])

    def _joined(self, rows: EncodedRows, columns: np.ndarray) -> EncodedRows:
        pairs = zip(self.counts_, rows.codes.T, strict=True)
        counts = (np.log1p(_look_up(known, codes)) for known, codes in pairs if len(known) > 30)
        return rows.plus(columns, *counts)


class Impute(Preprocessor):
    """Fills gaps with the median, and marks them in a column for each pattern of gaps."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        ordered = np.sort(rows.numbers[:_SAMPLED_ROWS], axis=0)
        gaps = np.isnan(rows.numbers[:_SAMPLED_ROWS])
        middle = ordered[(~gaps).sum(0) // 2, np.arange(ordered.shape[1])]
        self.medians_ = np.nan_to_num(middle)
        patterns = {gaps[:, c].tobytes(): c for c in np.flatnonzero(gaps.mean(0) > 0.005)}
        self.marked_ = list(patterns.values())[:50]

    def transform(self, rows: EncodedRows) -> EncodedRows:
        gaps = np.isnan(rows.numbers)
        if not self.marked_ and not gaps.any():
            return rows
        filled = replace(rows, numbers=np.where(gaps, self.medians_, rows.numbers))
        return filled.plus(gaps[:, self.marked_])


class Select(Preprocessor):
    """Keeps the numbers that a small forest relies on or, of very many, the best correlated."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        width = rows.numbers.shape[1]
        if width > 100:
            relevance = _association(rows.numbers[:_SAMPLED_ROWS], y[:_SAMPLED_ROWS], self.classes)
            self.kept_ = np.sort(np.argsort(-relevance)[: width // 3])
        elif width > 3:
            head = min(2000, 60_000 // width)
            forest = ExtraTreesRegressor(
                12, max_features=0.6, min_samples_leaf=8, random_state=self.seed
            )
            target = target_matrix(y[:head], self.classes)[:, :20].squeeze()
            relevance = forest.fit(np.nan_to_num(rows.numbers[:head]), target).feature_importances_
            self.kept_ = np.flatnonzero(relevance >= 0.5 * relevance.mean())
        else:
            self.kept_ = np.arange(width)

    def transform(self, rows: EncodedRows) -> EncodedRows:
        return replace(rows, numbers=rows.numbers[:, self.kept_])


class Quantile(Preprocessor):
    """Makes each number's distribution roughly normal."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        self.maps_ = []
        for column in _quantiles(rows.numbers, 48).T:
            knots, counts = np.unique(column, return_counts=True)
            self.maps_.append((knots, ndtri((counts.cumsum() - counts / 2) / len(column))))

    def transform(self, rows: EncodedRows) -> EncodedRows:
        numbers = rows.numbers.copy()
        for column, (knots, scores) in enumerate(self.maps_):
            numbers[:, column] = np.interp(numbers[:, column], knots, scores)
        return replace(rows, numbers=numbers)


class Standardise(Preprocessor):
    """Centres and scales. A spread counts as at least 4% of the range, to tame outliers."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        numbers = rows.numbers
        self.means_ = numbers.mean(0, dtype=np.float64).astype(np.float32)
        spread = np.maximum((numbers - self.means_).std(0), np.ptp(numbers, axis=0) / REACH)
        self.scales_ = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-20)

    def transform(self, rows: EncodedRows) -> EncodedRows:
        return replace(
            rows, numbers=np.clip((rows.numbers - self.means_) * self.scales_, -1e6, 1e6)
        )


class Spline(Preprocessor):
    """Adds a ramp between each pair of a number's quantiles, from which any curve can be built."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        pieces = min(8, _MOST_ADDED_COLUMNS // max(rows.numbers.shape[1], 1))
        knots = _quantiles(rows.numbers, max(pieces, 1) + 1)
        widths = np.diff(knots, axis=0)
        rising = widths > 1e-6
        piece, self.columns_ = np.nonzero(rising & (rising.sum(0) > 1))
        self.widths_ = widths[piece, self.columns_]
        self.middles_ = knots[piece, self.columns_] + self.widths_ / 2

    def transform(self, rows: EncodedRows) -> EncodedRows:
        ramps = (rows.numbers[:, self.columns_] - self.middles_) / self.widths_
        return rows.plus(np.clip(ramps, -0.5, 0.5, out=ramps))


class OneHot(Preprocessor):
    """Replaces the codes by a column for each of the commonest levels."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        counts = [np.bincount(codes) for codes in rows.codes.T]
        sizes = np.concatenate(counts)
        columns = np.repeat(np.arange(len(counts)), [len(levels) for levels in counts])
        levels = np.concatenate([np.arange(len(levels)) for levels in counts])
        kept = np.argsort(-sizes, kind="stable")[: max(_MOST_ADDED_COLUMNS, len(counts))]
        kept = np.sort(kept[sizes[kept] > 1])
        self.columns_, self.levels_ = columns[kept], levels[kept].astype(np.int32)

    def transform(self, rows: EncodedRows) -> EncodedRows:
        return rows.plus(rows.codes[:, self.columns_] == self.levels_).without_codes()


class Whiten(Preprocessor):
    """Replaces the numbers by their principal components, each of about unit variance."""

    def _learn(self, rows: EncodedRows, y: np.ndarray) -> None:
        sample = replace(rows, words=None).without_codes().matrix()[:_SAMPLED_ROWS].astype(float)
        solver = "covariance_eigh" if sample.shape[1] <= 400 else "randomized"
        components = min(*sample.shape, 128 if solver == "covariance_eigh" else 48)
        pca = PCA(components, svd_solver=solver, iterated_power=1, random_state=self.seed)
        variances = pca.fit(sample).explained_variance_
        rotation = pca.components_.T / np.sqrt(variances + 1e-9 * variances[0] + 1e-12)
        self.means_, self.rotation_ = pca.mean_.astype(np.float32), rotation.astype(np.float32)

    def transform(self, rows: EncodedRows) -> EncodedRows:
        centred = rows.without_codes().tamed() - self.means_
        return replace(rows, numbers=np.clip(centred @ self.rotation_, -10, 10))


def _association(numbers: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """Each column's squared correlations with the target's columns, summed."""
    known = ~np.isnan(numbers)
    centred = np.where(known, numbers, 0)
    centred -= centred.sum(0) / np.maximum(known.sum(0), 1).astype(np.float32)
    centred *= known
    target = target_matrix(y, classes)
    target = (target - target.mean(0)) / (target.std(0) + 1e-6)
    return np.square(target.T @ centred / (np.linalg.norm(centred, axis=0) + 1e-20)).sum(0)


def _quantiles(numbers: np.ndarray, count: int) -> np.ndarray:
    ordered = np.sort(numbers[:_SAMPLED_ROWS], axis=0)
    return ordered[np.linspace(0, len(ordered) - 1, count).astype(int)]


def _look_up(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The values of the codes, and zero for a code past the last."""
    return np.concatenate([values, np.zeros_like(values[:1])])[np.minimum(codes, len(values))]
