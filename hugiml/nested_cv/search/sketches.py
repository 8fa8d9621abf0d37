"""Cheap stand-ins for a candidate's fit, which rank candidates much as their full fits would."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from hugiml.estimators import Estimator, final_step, is_a
from hugiml.nested_cv.early_stopping import PATIENCE_NAMES
from hugiml.nested_cv.rows import PreparedSplit, Rows

_LEAST_PATIENCE = 5
_BINS = 63
_FASTEST_RATE = 0.4  # beyond it, boosting's steps are too coarse to stand for smaller ones
_FEWEST_ROWS = 1000
_FEWEST_OF_A_CLASS = 20


class _Rounds(NamedTuple):
    """How a kind of ensemble counts its rounds, and what holds where the user sets nothing."""

    names: tuple[str, ...]
    usual: int = 100
    usual_rate: float | None = None
    fewest: int = 16  # in a sketch


_LIGHTGBM_NAMES = ("num_iterations", "num_boost_round", "num_trees", "n_estimators")
_ROUNDS = {
    "lightgbm.LGBMModel": _Rounds(_LIGHTGBM_NAMES),
    "xgboost.XGBModel": _Rounds(("n_estimators",), usual_rate=0.3),
    # Without a learning rate, CatBoost derives one from its iterations.
    "catboost.CatBoost": _Rounds(
        ("n_estimators", "num_boost_round", "num_trees", "iterations"), 1000
    ),
    "sklearn.BaseHistGradientBoosting": _Rounds(("max_iter",)),
    "sklearn.BaseGradientBoosting": _Rounds(("n_estimators",)),
    # Too few trees would count against the deep ones, whose noise needs averaging out.
    "sklearn.BaseForest": _Rounds(("n_estimators",), fewest=40),
    "sklearn.BaseBagging": _Rounds(("n_estimators",), fewest=40),
}


# Settings that make a round cheaper, each with the parameters by which a user rules it out.
_ECONOMIES: dict[str, dict[str, tuple[object, tuple[str, ...]]]] = {
    "lightgbm.LGBMModel": {
        "max_bin": (_BINS, ("max_bins", "max_bin_by_feature")),
        "feature_pre_filter": (False, ()),  # so that all sketches share their bins
        "force_row_wise": (True, ("force_col_wise",)),  # or each one times both layouts first
    },
    "xgboost.XGBModel": {"max_bin": (_BINS, ("booster",))},
    "catboost.CatBoost": {"border_count": (_BINS, ("max_bin",))},
}


def has_rounds(candidate: Estimator) -> bool:
    return is_a(final_step(candidate), *_ROUNDS)


def with_fewer_rounds(candidate: Estimator, share: float) -> Estimator:
    """A copy with this share of its trees. A booster takes longer steps, to get as far.

    Merely cutting a booster short would rule out every candidate with a low learning rate.
    """
    sketch = deepcopy(candidate)
    model = final_step(sketch)
    rounds = next(rounds for kind, rounds in _ROUNDS.items() if is_a(model, kind))
    given = {name: v for name, v in model.get_params(deep=False).items() if v is not None}
    name = next((name for name in rounds.names if name in given), rounds.names[-1])
    full = given.get(name, rounds.usual)
    if not isinstance(full, int | np.integer) or full <= rounds.fewest:
        return sketch
    fewer = max(rounds.fewest, math.ceil(full * share))
    changes: dict[str, object] = {name: fewer}
    rate_name = "eta" if "eta" in given else "learning_rate"
    if isinstance(rate := given.get(rate_name, rounds.usual_rate), float):
        changes[rate_name] = max(rate, min(rate * int(full) / fewer, _FASTEST_RATE))
    for patience in {name for names in PATIENCE_NAMES.values() for name in names} & given.keys():
        if isinstance(waits := given[patience], int | np.integer) and waits > _LEAST_PATIENCE:
            changes[patience] = max(_LEAST_PATIENCE, math.ceil(waits * share))
    economies = next((found for kind, found in _ECONOMIES.items() if is_a(model, kind)), {})
    for setting, (value, others) in economies.items():
        if given.keys().isdisjoint((setting, *others)):
            changes[setting] = value
    model.set_params(**changes)
    return sketch


def can_spare_rows(split: PreparedSplit) -> bool:
    # Fit parameters may hold a value for each row.
    return len(split.training.rows.y) > _FEWEST_ROWS and not split.training.fit_params


def with_fewer_rows(split: PreparedSplit, share: float, is_regression: bool) -> PreparedSplit:
    """This share of the training rows, drawn from each class."""
    part = split.training
    X, y, weights = part.rows
    share = min(max(share, _FEWEST_ROWS / len(y)), 1)
    strata = np.zeros(len(y), int) if is_regression else pd.factorize(y)[0]
    random = np.random.default_rng(0)
    chosen = []
    for stratum in range(strata.max() + 1):
        rows = np.flatnonzero(strata == stratum)
        count = max(math.ceil(len(rows) * share), min(len(rows), _FEWEST_OF_A_CLASS))
        chosen.append(random.choice(rows, count, replace=False))
    rows = np.sort(np.concatenate(chosen))
    fewer = Rows(
        _safe_indexing(X, rows), np.asarray(y)[rows], None if weights is None else weights[rows]
    )
    return split._replace(training=replace(part, rows=fewer))
