"""Scores a grid's candidates on inner folds, leaving out those that can no longer win."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from hugiml.search.choice import Grid, GridScores
from hugiml.search.fitter import Fitter, Split
from hugiml.search.metrics import Metric


def score_grid(
    estimator: Any,
    grid: Grid,
    splits: Sequence[Callable[[], Split]],
    metric: Metric,
    classes: Any,
    *,
    all_splits: bool,
) -> GridScores:
    """Each candidate's score on each split. Only with `all_splits` may some be left out."""
    candidates = [clone(estimator).set_params(**clone(p, safe=False)) for p in ParameterGrid(grid)]
    scores = np.full((len(candidates), len(splits)), np.nan)
    errors = []
    for fold, build in enumerate(splits):
        fitter = Fitter(build(), metric, classes)
        for index, candidate in enumerate(candidates):
            try:
                [response] = fitter.responses([candidate])
                scores[index, fold] = metric.score(fitter.split.y_valid, response, classes)
            except Exception as error:  # noqa: BLE001
                errors.append(error)
    failures = list(dict.fromkeys(f"{type(e).__name__}: {e}" for e in errors))
    return GridScores(
        scores, "general", failures, errors[0] if len(errors) == scores.size else None
    )
