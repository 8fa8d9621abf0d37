"""The smallest change of score that a table can show."""

from math import inf, sqrt

import numpy as np

from hugiml.gate.changes import Change

_FEWEST_ROWS = 3
_ERRORS_OF_THE_CHANGE = 4
_ERRORS_OF_THE_SCORE = 3
_UNBOUNDED_BY_ROW = ("log_loss", "d2_log_loss_score")


def resolution(change: Change) -> float:
    """As a gain: three rows' worth, or more where the folds disagree about the change."""
    least = _FEWEST_ROWS / change.rows
    by_size = 1 / sqrt(change.rows)  # twice the largest standard error that a share can have
    if len(change.old) == 1:
        return max(least, by_size)
    disagreement = _ERRORS_OF_THE_CHANGE * _standard_error(change.fold_gains)
    # Without a ceiling from the baseline alone, an uneven collapse would excuse itself.
    ceiling = max(by_size, _ERRORS_OF_THE_SCORE * _standard_error(change.old) / change.scale)
    return max(least, min(disagreement, inf if change.metric in _UNBOUNDED_BY_ROW else ceiling))


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1)) / sqrt(len(values))
