"""Recognise a booster that is set to stop early, and hand it its validation rows."""

from collections.abc import Mapping

from sklearn.pipeline import Pipeline

from hugiml.estimators import Estimator, is_a, takes_argument
from hugiml.nested_cv.pipelines import parameters_of
from hugiml.nested_cv.rows import Rows

VALIDATION_SHARE = 0.1

# The names under which each library takes the rounds to wait for an improvement.
PATIENCE_NAMES = {
    "lightgbm.LGBMModel": (
        "early_stopping_rounds",
        "early_stopping_round",
        "early_stopping",
        "n_iter_no_change",
    ),
    "xgboost.XGBModel": ("early_stopping_rounds",),
    "catboost.CatBoost": ("early_stopping_rounds", "od_wait"),
}
_CATBOOST_SWITCHES = ("od_type", "od_pval", "use_best_model")
_CALLBACKS = ("lightgbm._EarlyStoppingCallback", "xgboost.EarlyStopping")
_OWN_ROWS = ("eval_set", "eval_X", "eval_fraction")


def stops_early(estimator: Estimator, fit_params: Mapping[str, object]) -> bool:
    """Whether the model, or a pipeline's last step, needs validation rows from us."""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        fit_params = {**fit_params, **parameters_of(name, fit_params)}
    names = next((n for kind, n in PATIENCE_NAMES.items() if is_a(estimator, kind)), None)
    # A subclass whose `fit` takes no validation rows finds its own.
    if names is None or not takes_argument(estimator, "eval_set"):
        return False
    settings = estimator.get_params(deep=False) | dict(fit_params)
    if any(settings.get(name) is not None for name in _OWN_ROWS):
        return False
    callbacks = settings.get("callbacks")
    if isinstance(callbacks, list | tuple) and any(is_a(c, *_CALLBACKS) for c in callbacks):
        return True
    return any(_is_on(settings.get(name)) for name in (*names, *_CATBOOST_SWITCHES))


def validation_arguments(booster: Estimator, rows: Rows) -> dict[str, object]:
    """The arguments of XGBoost's or LightGBM's `fit` that give it these rows."""
    weights = None if rows.weights is None else [rows.weights]
    if is_a(booster, "xgboost.XGBModel"):
        return {"eval_set": [(rows.X, rows.y)], "sample_weight_eval_set": weights, "verbose": False}
    # Not the eval_y that LightGBM 4.7 asks for: unlike y, it is not turned into class numbers.
    return {"eval_set": [(rows.X, rows.y)], "eval_sample_weight": weights}


def _is_on(setting: object) -> bool:
    return setting > 0 if isinstance(setting, int | float) else bool(setting)
