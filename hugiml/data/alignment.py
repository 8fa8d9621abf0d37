"""Notice when a dataset's X and y are replaced by other rows, and the rest is left behind."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from pandas.util import hash_pandas_object


@dataclass(frozen=True, eq=False)
class RowMarks:
    """What a dataset's rows are known by. `dataclasses.replace` hands it to the next dataset."""

    feature: pd.DataFrame  # the first column of X
    y: pd.Series
    attached: Mapping[str, object]  # the fields that belong to these rows

    def left_behind(self, X: pd.DataFrame, y: pd.Series, fields: Mapping[str, object]) -> list[str]:
        """The fields that are still the old ones although X and y hold other rows."""
        old = [
            name
            for name, value in fields.items()
            if value is not None and value is self.attached[name]
        ]
        return old if old and self._moved(X, y) else []

    def _moved(self, X: pd.DataFrame, y: pd.Series) -> bool:
        """X and y must both show it: a test may shuffle either one on purpose."""
        if len(y) != len(self.y):
            return True
        if y.equals(self.y):
            return False
        index = self.y.index
        if X.index.equals(y.index) and not y.index.equals(index) and y.index.isin(index).all():
            return True
        feature = X.loc[:, X.columns.isin(self.feature.columns)]
        if feature.empty or _hashes(feature).equals(_hashes(self.feature)):
            return False
        rows, known = _hashes(feature) * 3 + _hashes(y), _hashes(self.feature) * 3 + _hashes(self.y)
        return bool(rows.isin(known).all())


def _hashes(cells: pd.DataFrame | pd.Series) -> pd.Series:
    return hash_pandas_object(cells, index=False).reset_index(drop=True)
