"""Which shortcuts belong to which estimator type."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.pipeline import Pipeline

from hugiml.nested_cv.shortcuts.base import Shortcut
from hugiml.nested_cv.shortcuts.self_check import is_exact_here

_GINI = ("gini_forest.GiniForest", "gini_forest.FusedGiniForest")
_FOREST = ("forests.DirectForest", "ensembles.WarmStart")

# Best first. By name, so that a library is imported only where its estimator is searched.
_SHORTCUTS = {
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


def shortcuts_for(estimator: Any) -> list[type[Shortcut]]:
    """Those of exactly this type: a subclass may fit in any way."""
    for path, shortcuts in _SHORTCUTS.items():
        module, _, name = path.rpartition(".")
        if name == type(estimator).__name__ and type(estimator) is getattr(
            sys.modules.get(module), name, None
        ):
            return [_load(shortcut) for shortcut in shortcuts]
    return []


def warm_up(estimator: Any) -> None:
    """Do the imports, self-checks and compilation that this estimator's search needs."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    classifier = sys.modules.get("hugiml.classifier")
    if classifier and any(isinstance(part, classifier.HUGIMLClassifier) for part in parts):
        _once(classifier.warm_up)
    final = estimator.steps[-1][1] if type(estimator) is Pipeline else estimator
    for shortcut in shortcuts_for(final):
        is_exact_here(shortcut, type(final))


@cache
def _once(action: Callable[[], None]) -> None:
    action()


def _load(path: str) -> type[Shortcut]:
    module, name = path.split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)
