"""From the scores of the inner folds to the winner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


@dataclass(frozen=True)
class GridScores:
    scores: np.ndarray  # candidates × splits; NaN where one raised or could no longer win
    method: str
    failures: list[str] = field(default_factory=list)
    error: Exception | None = None  # the first one, where every candidate raised on every split


@dataclass(frozen=True)
class Choice:
    parameters: dict[str, Any]
    inner_score: float  # NaN where no candidate has a score on every split
    method: str
    failures: list[str]


def choose(grid: Grid, parts: Sequence[GridScores]) -> Choice:
    """The first candidate with the highest mean. One that lacks a score ranks last."""
    errors = [part.error for part in parts if part.error is not None]
    if len(errors) == len(parts):
        raise errors[0]
    # Row-major like GridSearchCV's table, since the layout sets the order of the additions.
    means = np.ascontiguousarray(np.hstack([part.scores for part in parts])).mean(axis=1)
    best = int(np.where(np.isnan(means), -np.inf, means).argmax())
    return Choice(
        parameters=list(ParameterGrid(grid))[best],
        inner_score=float(means[best]),
        method=", ".join(dict.fromkeys(name for p in parts for name in p.method.split(", "))),
        failures=list(dict.fromkeys(message for part in parts for message in part.failures)),
    )
