"""Bring the tables and columns of pandas, Arrow, Polars and NumPy into pandas.

Some messages are worded as scikit-learn's estimator checks require.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from hugiml.errors import InputError


def has_names(table: object) -> bool:
    """Whether the table's type gives its columns names."""
    fields = isinstance(table, np.ndarray) and table.dtype.names is not None
    return fields or isinstance(table, pd.DataFrame) or hasattr(table, "__arrow_c_stream__")


def as_frame(table: object) -> pd.DataFrame:
    """Any table as a DataFrame, without a copy where possible. An array's columns count from 0."""
    frame = _converted(table)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise InputError(f"duplicate column names: {repeated}")
    if 0 in frame.shape:
        lacking = "feature" if len(frame) else "sample"
        raise InputError(
            f"the table is empty: it has 0 {lacking}(s) (shape={frame.shape}) while a minimum of 1"
            " is required."
        )
    return frame


def as_series(column: object) -> pd.Series:
    """Any one-dimensional sequence as a Series whose cells keep their types."""
    if isinstance(column, pd.Series):
        return unwrapped(column)
    if isinstance(column, pd.Index | pd.api.extensions.ExtensionArray):
        return unwrapped(pd.Series(column))
    if isinstance(column, pa.Array) or hasattr(column, "__arrow_c_stream__"):
        return _from_arrow(pa.chunked_array(column)).rename(getattr(column, "name", None))
    values = as_array(column)
    return pd.Series(values, dtype=object if values.dtype == object else None)


def as_array(values: object) -> np.ndarray:
    """An array in which the numbers of a list stay numbers, although text stands beside them."""
    if isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def unwrapped(column: pd.Series) -> pd.Series:
    """A sparse or Arrow-backed column in the ordinary pandas type that holds the same values."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.ArrowDtype):
        cells = pa.chunked_array(pa.array(column.array))
        return _from_arrow(cells).set_axis(column.index).rename(column.name)
    return column


def _converted(table: object) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "tocsr"):  # spares readers the import of SciPy
        raise InputError("a sparse matrix is not supported; give a dense table, with text as text")
    if hasattr(table, "__arrow_c_stream__") and len(getattr(table, "shape", (0, 0))) == 2:
        arrow = pa.table(table)
        columns = [_readable(cells) for cells in arrow.columns]
        arrow = pa.table(columns, arrow.column_names, metadata=arrow.schema.metadata)
        return arrow.to_pandas(date_as_object=False)
    values = as_array(table)
    if values.dtype.names is not None:
        return pd.DataFrame(values)
    if values.ndim == 0:
        raise InputError(
            f"expected a pandas, Arrow or Polars table or an array, not {type(table).__name__}"
        )
    if values.ndim != 2:
        raise InputError(
            f"expected a 2D table with rows of one length, but its shape is {values.shape}."
            " Reshape your data"
        )
    frame = pd.DataFrame(values, copy=False)
    return frame.infer_objects() if values.dtype == object else frame


def _from_arrow(cells: pa.ChunkedArray) -> pd.Series:
    return _readable(cells).to_pandas(date_as_object=False)


def _readable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars hands over string views and unsigned codes, which not every pandas can take."""
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    if not pa.types.is_dictionary(cells.type):
        return cells
    levels = cells.type.value_type
    levels = pa.large_string() if pa.types.is_string_view(levels) else levels
    return cells.cast(pa.dictionary(pa.int32(), levels, cells.type.ordered))
