"""Recognise the totals and averages that a spreadsheet has under its table."""

import re

import numpy as np
import pandas as pd

from hugiml.data import text

_HEADING = re.compile(
    r"(?:(?:grand )?total[se]?|total général|totaal|sum(?:me|a)?|somme|gesamt(?:ergebnis|summe)?"
    r"|ergebnis|average|mean|mittelwert|moyenne) ?:?",
    re.IGNORECASE,
)
_FOOT = 10  # rows
_FEWEST_TERMS = 10


def headed_rows(frame: pd.DataFrame) -> int:
    """How many last rows are headed as totals, or are footnotes under such a row."""
    if frame.empty:
        return 0
    first_column = frame.iloc[:, 0]
    headings = list(map(text.spelled, first_column.iloc[1:].tail(_FOOT).tolist()))
    if not any(map(_HEADING.fullmatch, headings)):  # whole rows of a wide table are slow to take
        return 0
    found = 0
    for count, heading in enumerate(reversed(headings), 1):
        if _HEADING.fullmatch(heading) and _occurs_once(heading, first_column):
            found = count
        elif any(map(text.spelled, frame.iloc[-count, 1:].tolist())):
            break
    return found


def ends_in_sum(labels: pd.Series) -> bool:
    """Whether the last of these labels adds up the others, under whatever heading."""
    if labels.dtype.kind not in "iuf":
        return False
    values = labels.dropna().to_numpy(float)
    terms = values[:-1]
    if np.count_nonzero(terms) < _FEWEST_TERMS or not np.isfinite(values).all():
        return False
    # With both signs, a sum can be an ordinary value. The tolerance is for rounded cells.
    stands_out = abs(values[-1]) > 2 * np.abs(terms).max()
    return bool(stands_out and np.isclose(values[-1], terms.sum(), rtol=1e-3, atol=0))


def _occurs_once(heading: str, column: pd.Series) -> bool:
    return list(map(text.spelled, column.tolist())).count(heading) == 1
