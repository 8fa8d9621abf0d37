"""Bring a new table into the form in which a dataset holds its own, and its labels back."""

import numpy as np
import pandas as pd

from hugiml.columns import UNSEEN, Column, Schema, as_frame
from hugiml.columns.frames import has_names
from hugiml.data import columns, text
from hugiml.data.dataset import Dataset


def given_labels(dataset: Dataset) -> np.ndarray | None:
    """For each of `dataset.classes`, the label as it was given. Fractions are held as text."""
    if dataset.classes is not None and dataset.given_kinds.get(dataset.y.name) == "number":
        return dataset.classes.astype(float)
    return dataset.classes


class DatasetForm:
    """A dataset's columns and classes, without its rows."""

    def __init__(self, dataset: Dataset) -> None:
        self._dtypes, kinds = dataset.X.dtypes, dataset.given_kinds
        self._times = {name for name, kind in kinds.items() if kind in ("date", "duration")}
        self.schema = Schema(tuple(_column(name, dtype) for name, dtype in self._dtypes.items()))
        self.given_labels = given_labels(dataset)

    def features(self, table: object) -> pd.DataFrame:
        """A raw table as `Dataset.X` would hold it. Further columns are left out."""
        if has_names(table):
            table = as_frame(table).rename(columns=str)
            if table.columns.isin(self.schema.names).any():  # so that only missing ones are blamed
                table = table.loc[:, table.columns.isin(self.schema.names)]
        frame = self.schema.align(table).reset_index(drop=True)
        cells = (frame.iloc[:, place] for place in range(frame.shape[1]))
        pairs = zip(self.schema.columns, cells, strict=True)
        return pd.DataFrame({c.name: self._stored(c, values) for c, values in pairs})

    def _stored(self, column: Column, cells: pd.Series) -> pd.Series:
        dtype = self._dtypes[column.name]
        if column.kind == "number":
            if column.name in self._times:
                cells = columns.plain(text.from_frame(cells, False))
            values = pd.Series(column.numbers(cells))
            fits = dtype.kind == "f" or np.array_equal(values, values.fillna(0).astype(dtype))
            return values.astype(dtype) if fits else values
        codes = column.codes(cells)
        stored = pd.Series(pd.Categorical.from_codes(codes.clip(-1), dtype=dtype))
        is_new = codes == UNSEEN
        if is_new.any() and not dtype.ordered:  # a new level has no place in an order
            new = cells[is_new].astype(object).map(str)
            stored = stored.cat.add_categories(sorted(set(new)))
            stored[is_new] = new
        return stored


def _column(name: str, dtype: np.dtype | pd.CategoricalDtype) -> Column:
    if isinstance(dtype, pd.CategoricalDtype):
        return Column(name, "category", tuple(dtype.categories))
    return Column(name)
