"""Bring a new table into the form in which a dataset holds its own, and its labels back."""

import numpy as np
import pandas as pd

from hugiml.columns import UNSEEN, Column, Schema, as_frame, stored_kind
from hugiml.columns.frames import has_names
from hugiml.data import columns, stored, text
from hugiml.data.dataset import Dataset
from hugiml.errors import InputError


def given_labels(dataset: Dataset) -> np.ndarray | None:
    """For each of `dataset.classes`, the label as it was given. Fractions are held as text."""
    if dataset.classes is not None and dataset.given_kinds.get(dataset.y.name) == "number":
        return dataset.classes.astype(float)
    return dataset.classes


class DatasetForm:
    """A dataset's columns and classes, without its rows."""

    def __init__(self, dataset: Dataset) -> None:
        self._dtypes, kinds = dataset.X.dtypes, dataset.given_kinds
        self._kinds, self._reading = kinds, dataset.reading
        self._day_ranges = {
            name: (days.min(), days.max())
            for name, days in dataset.X.select_dtypes("number").items()
            if kinds.get(name) in ("date", "duration")
        }
        self.schema = Schema(tuple(_column(name, dtype) for name, dtype in self._dtypes.items()))
        self.given_labels = given_labels(dataset)

    def features(self, table: object) -> pd.DataFrame:
        """A raw table as `Dataset.X` would hold it. Further columns are left out."""
        if has_names(table):
            named = as_frame(table).rename(columns=str)
            known = named.columns.isin(self.schema.names)
            table = named.loc[:, known] if known.any() else named  # only missing ones are blamed
        frame = self.schema.align(table).reset_index(drop=True)
        cells = (frame.iloc[:, place] for place in range(frame.shape[1]))
        pairs = zip(self.schema.columns, cells, strict=True)
        return pd.DataFrame({c.name: self._stored(c, values) for c, values in pairs})

    def _stored(self, column: Column, cells: pd.Series) -> pd.Series:
        dtype = self._dtypes[column.name]
        if column.kind == "number":
            values = pd.Series(self._numbers(column, cells))
            fits = dtype.kind == "f" or np.array_equal(values, values.fillna(0).astype(dtype))
            return values.astype(dtype) if fits else values
        cells = stored.without_marks(cells, self._marks() - set(map(text.spelled, column.levels)))
        codes = column.codes(cells)
        levels = pd.Series(pd.Categorical.from_codes(codes.clip(-1), dtype=dtype))
        is_new = codes == UNSEEN
        if is_new.any() and not dtype.ordered:  # a new level has no place in an order
            new = cells[is_new].astype(object).map(str)
            levels = levels.cat.add_categories(sorted(set(new)))
            levels[is_new] = new
        return levels

    def _marks(self) -> set[str]:
        return {"", *(self._reading.missing_marks or text.MISSING)}

    def _numbers(self, column: Column, cells: pd.Series) -> np.ndarray:
        if stored_kind(cells) == "category":
            cells = stored.without_marks(cells.astype(object), {*self._marks(), *text.MISSING})
            if self._kinds.get(str(column.name)) == "boolean":
                return Column(column.name, "boolean", (False, True)).numbers(cells)
        if column.name in self._day_ranges:
            cells = text.typed_dates(cells, False, self._reading)
            return column.numbers(self._days(cells.rename(column.name)))
        return stored.without_marks(
            pd.Series(column.numbers(cells)), self._reading.missing_marks
        ).to_numpy()

    def _days(self, cells: pd.Series) -> pd.Series:
        """Numbers pass only if they could be the days of `Dataset.X`, and not seconds or such."""
        cells = stored.numbers_as_meant(cells, False, self._reading)
        days = columns.plain(cells)
        first, last = self._day_ranges[cells.name]
        span = last - first
        if (
            stored_kind(cells) == "number"
            and not days.dropna().between(first - span, last + span).all()
        ):
            raise InputError(
                f"column {cells.name!r} held {self._kinds[str(cells.name)]}s in training, but not"
                " now: it holds numbers"
            )
        return days


def _column(name: str, dtype: np.dtype | pd.CategoricalDtype) -> Column:
    if isinstance(dtype, pd.CategoricalDtype):
        return Column(name, "category", tuple(dtype.categories))
    return Column(name)
