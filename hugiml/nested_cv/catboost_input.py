"""What CatBoost must be told, since it reads no dtype and takes every core to predict."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from hugiml.estimators import Estimator, is_a
from hugiml.nested_cv.rows import Features, Rows

_COLUMN_ROLES = ("cat_features", "text_features", "embedding_features")
_MISSING_LEVEL = "(missing)"


def is_catboost(estimator: object) -> bool:
    return is_a(estimator, "catboost.CatBoost")


def with_missing_level(cells: pd.Series) -> pd.Series:
    """CatBoost refuses a missing cell in a category."""
    if not cells.hasnans:
        return cells
    level = _MISSING_LEVEL
    while level in cells.cat.categories:
        level += "'"
    return cells.cat.add_categories(level).fillna(level)


def fit_arguments(
    model: Estimator, X: Features, stopping: Rows | None, fit_params: Mapping[str, object]
) -> dict[str, object]:
    """Name the categories, unless the user has, and give the validation rows."""
    from catboost import Pool

    settings = model.get_params() | dict(fit_params)
    roles = {name: settings[name] for name in _COLUMN_ROLES if settings.get(name) is not None}
    arguments: dict[str, object] = {}
    if not roles and isinstance(X, pd.DataFrame):
        places = [place for place, dtype in enumerate(X.dtypes) if dtype.kind == "O"]
        arguments["cat_features"] = roles["cat_features"] = places or None
    if stopping is not None:
        arguments["eval_set"] = Pool(
            stopping.X, stopping.y, weight=stopping.weights, thread_count=1, **roles
        )
    return arguments


class ThreadBoundCatBoost:
    """A fitted CatBoost that predicts on as many threads as it was trained on."""

    def __init__(self, fitted: Estimator, **arguments: int) -> None:
        self._fitted = fitted
        self._arguments = {"thread_count": fitted.get_params().get("thread_count", -1), **arguments}

    def __getattr__(self, name: str) -> object:
        found = getattr(self._fitted, name)
        return partial(found, **self._arguments) if name.startswith("predict") else found
