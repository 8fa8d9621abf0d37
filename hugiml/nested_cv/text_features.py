"""A few dense features for a column of free text, learnt from one training part."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

COMMON_WORDS = 10
MOST_SCORES = 100
_VOCABULARY = 50_000
_FOLDS = 5


class TextFeatures:
    """A text's length, the weights of the commonest words, and what all words say of the target.

    A column for each word would slow every model down many times over, so a ridge regression sums
    the words up in a score for each class. It is cross-fitted: a training row's scores come from
    other texts, and so look to a model as a test row's will.
    """

    def fit_transform(self, texts: list[str], y: np.ndarray | None) -> np.ndarray:
        self._vectorizer: TfidfVectorizer | None = TfidfVectorizer(
            token_pattern=r"\w+|[^\w\s]", min_df=2, max_features=_VOCABULARY, sublinear_tf=True
        )
        try:
            weights = self._vectorizer.fit_transform(texts)
        except ValueError:  # no word recurs, which leaves only the length
            self._vectorizer, self.names = None, ["length"]
            return _lengths(texts)
        texts_with = np.bincount(weights.indices, minlength=weights.shape[1])
        self._common = np.sort(np.argsort(-texts_with, kind="stable")[:COMMON_WORDS])
        targets = np.empty((len(texts), 0)) if y is None else _targets(np.ravel(y))
        scores = self._cross_fit(weights, targets, _folds(texts))
        words = self._vectorizer.get_feature_names_out()[self._common]
        self.names = [
            "length",
            *(f"word_{word}" for word in words),
            *(f"score{number}" for number in range(targets.shape[1])),
        ]
        return np.hstack([_lengths(texts), weights[:, self._common].toarray(), scores])

    def transform(self, texts: list[str]) -> np.ndarray:
        if self._vectorizer is None:
            return _lengths(texts)
        weights = self._vectorizer.transform(texts)
        scores = weights @ self._slopes + self._intercepts
        return np.hstack([_lengths(texts), weights[:, self._common].toarray(), scores])

    def _cross_fit(
        self, weights: sparse.csr_matrix, targets: np.ndarray, folds: np.ndarray
    ) -> np.ndarray:
        """The training rows' scores. Later rows get the mean of the folds' regressions."""
        width = targets.shape[1]
        scores = np.empty(targets.shape)
        self._slopes, self._intercepts = np.zeros((weights.shape[1], width)), np.zeros(width)
        if not width:
            return scores
        for fold in range(_FOLDS):
            held = folds == fold
            ridge = Ridge(solver="sparse_cg", tol=1e-3).fit(weights[~held], targets[~held])
            slopes = ridge.coef_.reshape(width, -1).T
            scores[held] = weights[held] @ slopes + ridge.intercept_
            self._slopes += slopes / _FOLDS
            self._intercepts += ridge.intercept_ / _FOLDS
        return scores


def _lengths(texts: list[str]) -> np.ndarray:
    return np.log1p([len(text) for text in texts])[:, None]


def _folds(texts: list[str]) -> np.ndarray:
    """Copies of a text share a fold, or one would give the other's label away."""
    codes, distinct = pd.factorize(np.array(texts, object))
    return np.random.default_rng(0).permutation(len(distinct))[codes] % _FOLDS


def _targets(y: np.ndarray) -> np.ndarray:
    """(rows, scores): a standardised quantity, or indicators of the commonest classes."""
    if y.dtype.kind == "f":  # a dataset holds floats only for regression
        return ((y - y.mean()) / (y.std() or 1))[:, None]
    codes, classes = pd.factorize(y, sort=True)
    if len(classes) == 2:
        return codes[:, None].astype(float)
    commonest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MOST_SCORES])
    return (codes[:, None] == commonest).astype(float)
