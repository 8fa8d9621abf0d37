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
    found = 0
    for count in range(1, min(_FOOT, len(frame) - 1) + 1):
        heading, *others = map(text.spelled, frame.iloc[-count].tolist())
        if _HEADING.fullmatch(heading) and _occurs_once(heading, frame.iloc[:, 0]):
            found = count
        elif any(others):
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
