"""The limits that follow from a time budget, for both enforcing and reporting them."""

from hugiml.results.records import FoldRecord

LEAST_SECONDS = 2.0
GRACE_SHARE = 0.05
PREDICTION_SHARE = 0.25

_SPENT_SHARE = 0.5


def grace_seconds(budget: float) -> float:
    """How long a run may outlast a limit before it is killed."""
    return max(LEAST_SECONDS, GRACE_SHARE * budget)


def prediction_seconds(budget: float) -> float:
    """The limit on predicting the test part, without the grace."""
    return max(LEAST_SECONDS, PREDICTION_SHARE * budget)


def is_spent(budget: float, run: FoldRecord) -> bool:
    """Whether the clock may be what ended the run's search."""
    return (run.load_seconds or 0) + (run.fit_seconds or 0) >= _SPENT_SHARE * budget
