"""scikit-learn's forests, linear models and nearest neighbours, fitted in timed batches."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import NearestNeighbors

from hugiml.kgpip.learners.base import Learner, Validation
from hugiml.kgpip.limits import TimeLimits
from hugiml.kgpip.losses import target_matrix
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.table import EncodedRows

_FOREST_BYTES = 4e8
_ROWS_PER_COEFFICIENT = 5
_FOLD_FOREST_BYTES = 1.5e8  # a search holds several of these at once


class ScikitLearnLearner(Learner):
    model_: BaseEstimator

    def _matrix(self, rows: EncodedRows) -> np.ndarray | sparse.csr_matrix:
        return rows.matrix()

    def predict(self, rows: EncodedRows) -> np.ndarray:
        if self.classes:
            spread = np.zeros((len(rows), self.classes), np.float32)  # it may not have seen all
            spread[:, self.model_.classes_] = self.model_.predict_proba(self._matrix(rows))
            return spread
        return self.model_.predict(self._matrix(rows))[:, None].astype(np.float32)


class ForestLearner(ScikitLearnLearner):
    noisy = True
    models: ClassVar[tuple[type, type]]  # for regression and for classification
    split_seconds: ClassVar[float]  # for one row and one tried column, down a whole tree

    @staticmethod
    def lengthened(settings: Settings, factor: float, hungry: bool) -> Settings:
        return settings | {"trees": max(int(settings["trees"]), 150)}

    def _tried(self, width: int) -> int:
        """The columns tried at a split: a share of a few, but fewer of very many."""
        width = max(width, 1)
        return max(1, round(self._number("max_features") * min(width, 6 * width**0.5)))

    def row_cost(self, width: int) -> float:
        return 20 * (5e-7 + 3e-8 * self.classes + self.split_seconds * self._tried(width))

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        matrix, node_bytes = np.asfortranarray(rows.matrix()), 72 + 8 * self.classes
        smallest_leaf = int(30 * len(rows) * node_bytes / _FOREST_BYTES)
        self.model_ = self.models[bool(self.classes)](
            0,
            max_features=self._tried(matrix.shape[1]),
            min_samples_leaf=max(self._count("min_samples_leaf"), smallest_leaf),
            warm_start=True,
            random_state=self.seed,
        )
        tree_seconds = 1.5e-7 + 4e-9 * self.classes
        most = int(max(1, min(self._count("trees"), limits.row_seconds / tree_seconds)))
        most_bytes = _FOLD_FOREST_BYTES if valid else _FOREST_BYTES
        for size in limits.batches(most, growth=2):
            self.model_.n_estimators += size
            self.model_.fit(matrix, y, rows.weights)
            if sum(tree.tree_.node_count for tree in self.model_) * node_bytes > most_bytes:
                break
        self.settings_["trees"] = self.model_.n_estimators
        self.cut_short_ |= self.model_.n_estimators < self._count("trees")


class RandomForestLearner(ForestLearner):
    models = ensemble.RandomForestRegressor, ensemble.RandomForestClassifier
    split_seconds = 6e-7


class ExtraTreesLearner(ForestLearner):
    models = ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier
    split_seconds = 1.5e-7


class LinearLearner(ScikitLearnLearner):
    is_a_law_ = False

    def row_cost(self, width: int) -> float:
        if self.classes:
            return 30 * (2e-9 * width + self.classes * (2e-8 + 2e-10 * width))
        return 1e-7 * width + 1e-10 * width**2 + 1e-7

    def _matrix(self, rows: EncodedRows) -> np.ndarray | sparse.csr_matrix:
        matrix = rows.matrix() if self.is_a_law_ else rows.tamed()
        if rows.words is None:
            return matrix.astype(np.float32 if self.classes else np.float64)
        # Terms have unit length together, and need a weaker penalty than standardised numbers.
        return sparse.hstack([sparse.csr_matrix(matrix), 3 * rows.words], format="csr")

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        matrix, penalty = self._matrix(rows), self._number("penalty")
        if not self.classes:
            self.model_ = Ridge(penalty, max_iter=30).fit(matrix, y, rows.weights)
            self.is_a_law_ = _is_a_law(y, y - self.model_.predict(matrix), matrix.shape[1])
            # Folds in time test its trend on later rows.
            self.extrapolates_ = self.is_a_law_ or rows.times is not None
            return
        if y.min() == y.max():
            y = np.append(y[:-1], (y[0] + 1) % self.classes)  # the solver insists on two classes
        # Lighter rows mean a heavier penalty, whose own parameter changes its name in version 1.10.
        weights = (np.ones(len(y)) if rows.weights is None else rows.weights) / penalty
        self.model_ = LogisticRegression(warm_start=True)
        for size in limits.batches(200, first=2, growth=6):
            self.model_.set_params(max_iter=size).fit(matrix, y, weights)
            if self.model_.n_iter_.max() < size:
                break


class NeighboursLearner(Learner):
    def row_cost(self, width: int) -> float:
        return 3000 * self._pair_seconds(width)  # its time goes into predicting

    def _pair_seconds(self, width: int) -> float:
        return 3e-9 + 1e-10 * width

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        row_seconds = min(limits.row_seconds, limits.left / len(valid[1]) if valid else np.inf)
        kept = int(np.clip(row_seconds / self._pair_seconds(rows.width), 50, 1e9))
        self.index_ = NearestNeighbors(
            n_neighbors=min(self._count("neighbours"), kept, len(y)),
            algorithm="kd_tree" if rows.width < 7 else "brute",
        ).fit(rows.matrix()[:kept])
        self.targets_ = sparse.csr_matrix(target_matrix(y[:kept], self.classes))
        self.weights_ = None if rows.weights is None else rows.weights[:kept]

    def predict(self, rows: EncodedRows) -> np.ndarray:
        """scikit-learn's own vote cannot weigh the training rows."""
        distances, near = self.index_.kneighbors(rows.tamed())
        votes = ((distances[:, :1] + 1e-3) / (distances + 1e-3)) ** self._number("power")
        if self.weights_ is not None:
            votes *= self.weights_[near]
        votes /= votes.sum(1, keepdims=True)
        starts = np.arange(0, near.size + 1, near.shape[1])
        shape = len(near), self.targets_.shape[0]
        ballots = sparse.csr_matrix((votes.ravel(), near.ravel(), starts), shape)
        return (ballots @ self.targets_).toarray().astype(np.float32)


def _is_a_law(y: np.ndarray, errors: np.ndarray, width: int) -> bool:
    """Whether a line fits almost exactly, and neither by its many columns nor by a few far rows."""
    fits_all = errors.var() < 0.02 * y.var()
    fits_most = np.median(np.abs(errors)) < 0.5 * np.median(np.abs(y - np.median(y)))
    return bool(fits_all and fits_most and len(y) >= _ROWS_PER_COEFFICIENT * width)
