"""Recognise dates and times of day that are written as text."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from hugiml.data.reading import Reading
from hugiml.errors import InputError

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
_TIME = rf"(?:[T ,]+{_CLOCK}(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:\d\d){1,2}"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{4}-(?:0[1-9]|1[0-2])"
_YEAR_LAST = rf"\d{{1,2}}[-/]\d{{1,2}}[-/]{_YEAR}|\d{{1,2}}\.\d{{1,2}}\.\d{{4}}|\d\d\.\d\d\.\d\d"
_NAMED = rf"\d{{1,2}}[ -]?{_MONTH}[ -]?{_YEAR}|{_MONTH}[ -](?:\d{{1,2}},?[ -]{_YEAR}|\d{{4}})"
_SPAN = rf"(?:-?\d+ days?,? \+?)?{_CLOCK}|{_CLOCK} ?[AaPp][Mm]"  # days as pandas writes them
PATTERN = re.compile(
    rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|(?:[a-z]+, )?(?:{_NAMED})){_TIME}|{_SPAN}", re.IGNORECASE
)
_FULL_YEAR = r"(?<![\d+])(?<!:\d\d[-.])(?<!:\d\d -)\d{4}"  # and not a zone, such as -0500
_EXCELS_LATEST_YEAR = 2029


def parse(values: pd.Series, reading: Reading) -> pd.Series:
    """Moments, or durations for times of day; NaT for a value that is neither."""
    dates = values[values.map(PATTERN.fullmatch).notna()]
    clock = dates.str.fullmatch(_SPAN)
    if clock.mean() > 0.5:
        return _spans(dates[clock]).reindex(values.index)
    dates = dates[~clock]
    year_last = dates.str.match(_YEAR_LAST)
    parts = [
        _moments(dates[~year_last], day_first=False),
        _moments(dates[year_last], _day_first(dates[year_last])),
    ]
    moments = pd.concat([part for part in parts if len(part)]).reindex(values.index)
    short = ~values.str.contains(_FULL_YEAR)
    return moments.mask(short, _in_century(moments[short], reading)) if short.any() else moments


def with_format(values: pd.Series, layout: str, reading: Reading) -> pd.Series:
    """Moments by a format in the codes of `strptime`; NaT for a value that does not fit it."""
    moments = _by_format(values, layout)
    return _in_century(moments, reading) if "%y" in layout else moments


def share_fitting(values: pd.Series, layout: str) -> float:
    """The share of the values that fit a format, in whatever century."""
    return float(_by_format(values, layout).notna().mean())


def _by_format(values: pd.Series, layout: str) -> pd.Series:
    try:
        return pd.to_datetime(values, format=layout, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"cannot be read with the date format {layout!r}: {error}") from None


def _spans(clocks: pd.Series) -> pd.Series:
    half = clocks.str[-2:].str.upper()
    on_dial = half.isin(["AM", "PM"])
    bare = clocks.mask(on_dial, clocks.str[:-2].str.rstrip())
    with_seconds = bare.str.replace(r"(?<![:\d])(\d+:\d+)$", r"\1:00", regex=True)
    spans, noon = pd.to_timedelta(with_seconds, errors="coerce"), pd.Timedelta(hours=12)
    return spans.mask(on_dial, spans % noon + noon * (half == "PM").astype(int))


def _in_century(moments: pd.Series, reading: Reading) -> pd.Series:
    """Give two-digit years the century that Excel gives them, unless that is in doubt."""
    years = moments.dt.year
    latest = int(reading.latest_year or _EXCELS_LATEST_YEAR)
    meant = latest - (latest - years) % 100
    known = np.unique(meant.dropna())
    if len(known) and not reading.latest_year:
        torn = np.diff(known).max(initial=0) > known[0] + 100 - known[-1]  # as 28, 29, 30, 31 are
        if torn or known[-1] < latest - 80:
            raise InputError(
                f"does not show the century of the two-digit year {known[0] % 100:02.0f}; give the"
                " latest year that it can mean (--bench-latest-year)"
            )
    for shift in (meant - years).dropna().unique():
        moments = moments.mask(meant - years == shift, moments + pd.DateOffset(years=int(shift)))
    return moments


def _day_first(dates: pd.Series) -> bool:
    if dates.empty:
        return False
    fields = dates.str.extract(r"(\d+)\D(\d+)\D(\d+)").astype(int)
    first, second, third = (field for _, field in fields.items())
    day_first = (first > 12).any() or dates.str.match(r"\d+\.").any()
    if third.between(1, 31).all() and second.max() <= 12 and np.ptp(first) < np.ptp(third) - 12:
        doubt = f"whether {dates.iloc[0]!r} has the year first or last"
    elif day_first == (second > 12).any() and (first != second).any():
        doubt = f"whether {dates[first != second].iloc[0]!r} has the day or the month first"
    else:
        return bool(day_first)
    raise InputError(f"does not show {doubt}; give its format (--bench-date-format %d/%m/%Y)")


def _moments(dates: pd.Series, day_first: bool) -> pd.Series:
    if dates.empty:
        return dates
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # advice on `dayfirst`
        layout = guess_datetime_format(dates.iloc[0], dayfirst=day_first)
    moments = pd.to_datetime(dates, format=layout or "ISO8601", utc=True, errors="coerce")
    if moments.hasnans:  # one layout for all is far quicker, but spellings can vary by row
        return pd.to_datetime(dates, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return moments
