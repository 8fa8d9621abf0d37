"""The table in the form that a system takes, learnt from the training part alone."""

from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from hugiml.columns import text_columns

WORDS = 500
_MOST_CELLS = 50_000_000  # of one text column's dense weights


class Features:
    """Numbers stay as they are. An unordered level that training lacks becomes missing."""

    def __init__(self, reads_text: bool) -> None:
        self._reads_text = reads_text
        self._vectorizers: dict[Hashable, TfidfVectorizer] = {}

    def training_part(self, X: pd.DataFrame) -> pd.DataFrame:
        self.text = text_columns(X)
        weights = {}
        for name in () if self._reads_text else self.text:
            words = min(WORDS, max(_MOST_CELLS // len(X), 1))
            vectorizer = TfidfVectorizer(
                min_df=2, max_features=words, sublinear_tf=True, dtype=np.float32
            )
            with suppress(ValueError):  # no word recurs, so the column stays a category
                weights[name] = vectorizer.fit_transform(_documents(X[name]))
                self._vectorizers[name] = vectorizer
        self._levels = {
            name: column.cat.remove_unused_categories().cat.categories
            for name, column in X.select_dtypes("category").items()
            if not column.cat.ordered  # a declared order is not learnt from any row
        }
        return self._assemble(X, weights)

    def test_part(self, X: pd.DataFrame) -> pd.DataFrame:
        vectorizers = self._vectorizers.items()
        return self._assemble(
            X, {name: v.transform(_documents(X[name])) for name, v in vectorizers}
        )

    def _assemble(
        self, X: pd.DataFrame, weights: dict[Hashable, sparse.csr_matrix]
    ) -> pd.DataFrame:
        X = X.drop(columns=list(weights)).reset_index(drop=True)
        for name in X.columns.intersection(list(self._levels)):
            if self._reads_text and name in self.text:
                X[name] = X[name].astype(object)
            else:
                X[name] = X[name].cat.set_categories(self._levels[name])
        parts = [X]
        for name, matrix in weights.items():
            columns = [
                f"{name}__{word}" for word in self._vectorizers[name].get_feature_names_out()
            ]
            parts.append(pd.DataFrame(matrix.toarray(), columns=columns, copy=False))
        return pd.concat(parts, axis="columns")


def _documents(column: pd.Series) -> pd.Series:
    return column.astype(object).fillna("")
