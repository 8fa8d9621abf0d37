"""Read cells as numbers, dates or durations. A `ValueError` or `TypeError` says why not."""

import datetime

import numpy as np
import pandas as pd

from hugiml.columns.frames import unwrapped
from hugiml.columns.kinds import ISO_DATE, stored_kind


def numbers(cells: pd.Series) -> np.ndarray:
    """Whole numbers without a gap as 64-bit integers, which lose no digit; others as float64."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
        values = cells.to_numpy()
        return values.astype(f"{values.dtype.kind}8", copy=False)
    cells = _values(cells)
    if (kind := stored_kind(cells)) in ("date", "duration") and cells.notna().any():
        raise TypeError(f"it holds {kind}s")
    if not cells.hasnans and pd.api.types.infer_dtype(cells) == "integer":
        whole = np.array(cells.tolist())
        if whole.dtype.kind in "iu":
            return whole
    return cells.astype(object).where(cells.notna(), np.nan).to_numpy(np.float64)


def moments(cells: pd.Series) -> np.ndarray:
    """Dates as datetime64[us], in UTC if they have a time zone. Text must follow ISO 8601."""
    cells = _values(cells)
    if cells.isna().all():
        return np.full(len(cells), "NaT", "datetime64[us]")
    if (kind := stored_kind(cells)) not in ("date", "category"):
        raise TypeError(f"it holds {kind}s")
    if pd.api.types.infer_dtype(cells) == "period":
        cells = pd.Series(pd.PeriodIndex(cells).to_timestamp())
    if kind == "category":
        for value in cells.dropna().unique():
            if not ISO_DATE.fullmatch(str(value)):
                raise ValueError(f"{value!r} is not written like 2024-01-31")
    parsed = pd.DatetimeIndex(pd.to_datetime(cells, utc=True, format="ISO8601"))
    # In one unit, since pandas 2 and 3 choose different ones, which round differently.
    return parsed.tz_localize(None).to_numpy("datetime64[us]")


def spans(cells: pd.Series) -> np.ndarray:
    """Durations, and times of day since midnight, as timedelta64."""
    cells = _values(cells)
    if cells.isna().all():
        return np.full(len(cells), "NaT", "timedelta64[us]")
    if (kind := stored_kind(cells)) not in ("duration", "category"):
        raise TypeError(f"it holds {kind}s")
    if kind == "category" and pd.to_numeric(cells, errors="coerce").notna().any():
        raise ValueError("it holds numbers without a unit")
    if isinstance(cells.dropna().iloc[0], datetime.time):
        cells = cells.map(str, na_action="ignore")
    return pd.to_timedelta(cells.to_numpy()).to_numpy()


def days(times: np.ndarray) -> np.ndarray:
    """Moments as days since 1970, and spans as days, with NaN for missing."""
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "us")
    return times / np.timedelta64(1, "D")


def is_zoned(cells: pd.Series) -> bool:
    """Whether the first date has a time zone."""
    present = cells.dropna()
    first = present.iloc[0] if len(present) else None
    if isinstance(first, str):
        spelt = ISO_DATE.fullmatch(first)
        return spelt is not None and spelt["zone"] is not None
    return getattr(first, "tzinfo", None) is not None


def _values(cells: pd.Series) -> pd.Series:
    cells = unwrapped(cells)
    return cells.astype(object) if isinstance(cells.dtype, pd.CategoricalDtype) else cells
