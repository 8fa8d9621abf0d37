"""Recognise dates and times of day that are written as text."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from hugiml.errors import InputError

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
_TIME = rf"(?:[T ,]+{_CLOCK}(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{4}-(?:0[1-9]|1[0-2])"
_YEAR_LAST = r"\d{1,2}[-/]\d{1,2}[-/](?:\d\d){1,2}|\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d"
_NAMED = rf"\d{{1,2}}[ -]?{_MONTH}[ -]?(?:\d\d){{1,2}}|{_MONTH}[ -](?:\d{{1,2}},? )?\d{{4}}"
PATTERN = re.compile(
    rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|(?:[a-z]+, )?(?:{_NAMED})){_TIME}|{_CLOCK}", re.IGNORECASE
)


def parse(values: pd.Series) -> pd.Series:
    """Moments, or durations for times of day; NaT for a value that is neither."""
    dates = values[values.map(PATTERN.fullmatch).notna()]
    clock = dates.str.fullmatch(_CLOCK)
    if clock.mean() > 0.5:
        with_seconds = dates[clock].str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True)
        return pd.to_timedelta(with_seconds, errors="coerce").reindex(values.index)
    dates = dates[~clock]
    year_last = dates.str.match(_YEAR_LAST)
    parts = [
        _moments(dates[~year_last], day_first=False),
        _moments(dates[year_last], _day_first(dates[year_last])),
    ]
    return pd.concat([part for part in parts if len(part)]).reindex(values.index)


def _day_first(dates: pd.Series) -> bool:
    first, second = (field for _, field in dates.str.extract(r"(\d+)\D(\d+)").astype(int).items())
    day_first = (first > 12).any() or dates.str.match(r"\d+\.").any()
    if day_first == (second > 12).any() and (first != second).any():
        example = dates[first != second].iloc[0]
        raise InputError(
            f"column {dates.name!r} does not show whether {example!r} has the day or the month"
            " first; write its dates as 2024-01-31"
        )
    return bool(day_first)


def _moments(dates: pd.Series, day_first: bool) -> pd.Series:
    if dates.empty:
        return dates
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # advice on `dayfirst`
        layout = guess_datetime_format(dates.iloc[0], dayfirst=day_first)
    moments = pd.to_datetime(dates, format=layout or "ISO8601", utc=True, errors="coerce")
    if moments.hasnans:  # one layout for all is far quicker, but spellings can vary by row
        return pd.to_datetime(dates, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return moments
