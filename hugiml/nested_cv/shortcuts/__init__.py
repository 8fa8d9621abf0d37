"""Which shortcuts belong to which estimator type."""

import platform
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from hugiml.estimators import is_a
from hugiml.nested_cv.shortcuts.base import Shortcut

_GINI = ("gini_forest.GiniForest", "gini_forest.FusedGiniForest")
if platform.machine() in ("arm64", "aarch64"):  # the likelier variant first
    _GINI = _GINI[::-1]
_FOREST = ("forests.DirectForest", "ensembles.WarmStart")

# Best first. By name, so that a library is imported only where its estimator is searched.
_SHORTCUTS = {
    "sklearn.ensemble.RandomForestClassifier": (*_GINI, *_FOREST),
    "sklearn.ensemble.RandomForestRegressor": _FOREST,
    "sklearn.ensemble.ExtraTreesClassifier": _FOREST,
    "sklearn.ensemble.ExtraTreesRegressor": _FOREST,
    "sklearn.ensemble.GradientBoostingClassifier": ("ensembles.WarmStart",),
    "sklearn.ensemble.GradientBoostingRegressor": ("ensembles.WarmStart",),
    "sklearn.linear_model.LogisticRegression": ("logistic.DirectLiblinear",),
    "xgboost.XGBClassifier": ("xgboost.SharedXGBoost",),
    "xgboost.XGBRegressor": ("xgboost.SharedXGBoost",),
    "lightgbm.LGBMClassifier": ("lightgbm.SharedLightGBM",),
    "lightgbm.LGBMRegressor": ("lightgbm.SharedLightGBM",),
    "catboost.CatBoostClassifier": ("catboost.SharedCatBoost",),
    "catboost.CatBoostRegressor": ("catboost.SharedCatBoost",),
    "interpret.glassbox.ExplainableBoostingClassifier": ("ebm.SharedEbm",),
    "interpret.glassbox.ExplainableBoostingRegressor": ("ebm.SharedEbm",),
    "imodels.RuleFitClassifier": ("rulefit.SharedRuleFit",),
    "imodels.RuleFitRegressor": ("rulefit.SharedRuleFit",),
    "hugiml.classifier.HUGIMLClassifier": ("hugiml.Together",),
    "hugiml.classifier.HUGIMLRegressor": ("hugiml.Together",),
}


def shortcuts_for(estimator: object) -> list[type[Shortcut]]:
    """Those of exactly this type: a subclass may fit in any way."""
    for path, shortcuts in _SHORTCUTS.items():
        module, _, name = path.rpartition(".")
        if name == type(estimator).__name__ and type(estimator) is getattr(
            sys.modules.get(module), name, None
        ):
            return [_load(shortcut) for shortcut in shortcuts]
    return []


def compile_classifier(parts: Iterable[object]) -> None:
    """Compile HUGIML's kernels if it is among these estimators."""
    if any(is_a(part, "hugiml.HUGIMLClassifier", "hugiml.HUGIMLRegressor") for part in parts):
        _once(import_module("hugiml.classifier").warm_up)


@cache
def _once(action: Callable[[], None]) -> None:
    action()


def _load(path: str) -> type[Shortcut]:
    module, name = path.split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)
