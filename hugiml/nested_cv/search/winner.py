"""From the scores of the inner folds to the winner."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class InnerScores:
    # (candidates, folds), with losses negated. NaN where one raised or was dropped.
    merits: np.ndarray
    methods: list[str]  # the names of the fitters that ran
    failures: list[str] = field(default_factory=list)
    error: Exception | None = None  # the first one, where every fit raised


@dataclass(frozen=True)
class Winner:
    candidate: int
    merit: float = np.nan  # its mean; NaN where no candidate has a score on every fold
    search: str = "none"
    failures: list[str] = field(default_factory=list)


def choose(parts: Sequence[InnerScores]) -> Winner:
    """The first candidate with the highest mean. One that lacks a score ranks last."""
    errors = [part.error for part in parts if part.error is not None]
    if len(errors) == len(parts):
        raise errors[0]
    # Row-major like GridSearchCV's table, since the layout sets the order of the additions.
    means = np.ascontiguousarray(np.hstack([part.merits for part in parts])).mean(axis=1)
    best = int(np.where(np.isnan(means), -np.inf, means).argmax())
    return Winner(
        candidate=best,
        merit=float(means[best]),
        search=", ".join(dict.fromkeys(name for part in parts for name in part.methods)),
        failures=list(dict.fromkeys(message for part in parts for message in part.failures)),
    )
