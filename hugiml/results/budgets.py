"""The limits that follow from a time budget, for both enforcing and reporting them."""

LEAST_SECONDS = 2.0
GRACE_SHARE = 0.05
PREDICTION_SHARE = 0.25


def grace_seconds(budget: float) -> float:
    """How long a run may outlast a limit before it is killed."""
    return max(LEAST_SECONDS, GRACE_SHARE * budget)


def prediction_seconds(budget: float) -> float:
    """The limit on predicting the test part, without the grace."""
    return max(LEAST_SECONDS, PREDICTION_SHARE * budget)
