"""Which savings belong to which estimator type."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.pipeline import Pipeline

from hugiml.search.savings.base import Saving
from hugiml.search.savings.self_check import is_exact_here

_GINI = ("gini_forest.GiniForest", "gini_forest.FusedGiniForest")
_FOREST = ("forests.DirectForest", "ensembles.WarmStart")

# Best first. By name, so that a library is imported only where its estimator is searched.
_SAVINGS = {
    "sklearn.ensemble.RandomForestClassifier": (*_GINI, *_FOREST),
    "sklearn.ensemble.RandomForestRegressor": _FOREST,
    "sklearn.ensemble.ExtraTreesClassifier": _FOREST,
    "sklearn.ensemble.ExtraTreesRegressor": _FOREST,
    "sklearn.ensemble.GradientBoostingClassifier": ("ensembles.WarmStart",),
    "sklearn.ensemble.GradientBoostingRegressor": ("ensembles.WarmStart",),
    "sklearn.linear_model.LogisticRegression": ("logistic.Liblinear",),
    "xgboost.XGBClassifier": ("xgboost.XGBoost",),
    "xgboost.XGBRegressor": ("xgboost.XGBoost",),
    "lightgbm.LGBMClassifier": ("lightgbm.LightGBM",),
    "lightgbm.LGBMRegressor": ("lightgbm.LightGBM",),
    "interpret.glassbox.ExplainableBoostingClassifier": ("ebm.Ebm",),
    "interpret.glassbox.ExplainableBoostingRegressor": ("ebm.Ebm",),
    "imodels.RuleFitClassifier": ("rulefit.RuleFit",),
    "imodels.RuleFitRegressor": ("rulefit.RuleFit",),
    "hugiml.classifier.HUGIMLClassifier": ("hugiml.Together",),
}


def savings_for(estimator: Any) -> list[type[Saving]]:
    """Those of exactly this type: a subclass may fit in any way."""
    for path, savings in _SAVINGS.items():
        module, _, name = path.rpartition(".")
        if name == type(estimator).__name__ and type(estimator) is getattr(
            sys.modules.get(module), name, None
        ):
            return [_load(saving) for saving in savings]
    return []


def warm_up(estimator: Any) -> None:
    """Do the imports, self-checks and compilation that this estimator's search needs."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    classifier = sys.modules.get("hugiml.classifier")
    if classifier and any(isinstance(part, classifier.HUGIMLClassifier) for part in parts):
        _once(classifier.warm_up)
    final = estimator.steps[-1][1] if type(estimator) is Pipeline else estimator
    for saving in savings_for(final):
        is_exact_here(saving, type(final))


@cache
def _once(action: Callable[[], None]) -> None:
    action()


def _load(path: str) -> type[Saving]:
    module, name = path.split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)
