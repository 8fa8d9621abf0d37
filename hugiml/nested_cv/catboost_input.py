"""What CatBoost must be told, since it reads no dtype and takes every core to predict."""

from dataclasses import replace
from functools import partial

import pandas as pd

from hugiml.estimators import Estimator, is_a, takes_argument
from hugiml.nested_cv.rows import Features, TrainingPart, with_columns

_COLUMN_ROLES = ("cat_features", "text_features", "embedding_features")
_MISSING_LEVEL = "(missing)"


def is_catboost(estimator: object) -> bool:
    return is_a(estimator, "catboost.CatBoost")


def catboost_part(model: Estimator, part: TrainingPart) -> TrainingPart:
    """The part with its categories named, unless the user has, and its validation rows pooled."""
    from catboost import Pool

    settings = model.get_params() | dict(part.fit_params)
    roles = {name: settings[name] for name in _COLUMN_ROLES if settings.get(name) is not None}
    rows, arguments = part.rows._replace(X=filled(part.rows.X)), dict(part.fit_params)
    if not roles and takes_argument(model, "cat_features") and (places := _categories(rows.X)):
        arguments["cat_features"] = roles["cat_features"] = places
    if part.stopping is not None:
        X, y, weights = part.stopping
        arguments["eval_set"] = Pool(filled(X), y, weight=weights, thread_count=1, **roles)
    return replace(part, rows=rows, stopping=None, fit_params=arguments)


def filled(X: Features) -> Features:
    """CatBoost refuses a missing cell in a category, so it gets a level of its own."""
    if not isinstance(X, pd.DataFrame):
        return X
    gapped = [X.iloc[:, place] for place in _categories(X) if X.iloc[:, place].hasnans]
    return with_columns(X, {c.name: c.astype(object).fillna(_MISSING_LEVEL) for c in gapped})


def _categories(X: Features) -> list[int]:
    if not isinstance(X, pd.DataFrame):
        return []
    kinds = (pd.api.types.infer_dtype(cells) for _, cells in X.items())
    return [place for place, kind in enumerate(kinds) if kind in ("categorical", "string")]


class ThreadBoundCatBoost:
    """A fitted CatBoost that predicts on as many threads as it was trained on."""

    def __init__(self, fitted: Estimator, **arguments: int) -> None:
        self._fitted = fitted
        self._arguments = {"thread_count": fitted.get_params().get("thread_count", -1), **arguments}

    def __getattr__(self, name: str) -> object:
        found = getattr(self._fitted, name)
        return partial(found, **self._arguments) if name.startswith("predict") else found
