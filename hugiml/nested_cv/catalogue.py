"""The built-in models. Each imports its library only when it is asked for."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from hugiml.errors import unknown_name
from hugiml.nested_cv.model import Model

Grid = dict[str, list]


def _hugiml(name: str, task: str, *, patterns_only: bool) -> Model:
    from hugiml.classifier import HUGIMLClassifier, grids

    settings, grid = grids.PATTERNS_ONLY if patterns_only else grids.FULL
    return Model(name, HUGIMLClassifier(**settings), grid, native=True)


def _xgboost(name: str, task: str, **size: list[int]) -> Model:
    from xgboost import XGBClassifier, XGBRegressor

    estimator = XGBRegressor() if task == "regression" else XGBClassifier()
    return Model(
        name, estimator, {**size, "learning_rate": [0.03, 0.1], "min_child_weight": [1, 5]}
    )


def _lightgbm(name: str, task: str, **size: list[int]) -> Model:
    from lightgbm import LGBMClassifier, LGBMRegressor

    estimator = (LGBMRegressor if task == "regression" else LGBMClassifier)(verbose=-1)
    grid = {**size, "learning_rate": [0.03, 0.1], "min_child_samples": [10, 20]}
    return Model(name, estimator, grid)


def _random_forest(name: str, task: str, **size: list[int]) -> Model:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    estimator = RandomForestRegressor() if task == "regression" else RandomForestClassifier()
    grid = {**size, "min_samples_leaf": [1, 5], "max_features": ["sqrt", 0.5]}
    return Model(name, estimator, grid)


def _linear(name: str, task: str) -> Model:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.linear_model import Lasso, LogisticRegression, Ridge
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    def model(linear: object, prefix: str, *grids: Grid) -> Model:
        pipeline = Pipeline([("scale", StandardScaler()), ("linear", linear)])
        return Model(name, pipeline, [{prefix + k: v for k, v in g.items()} for g in grids])

    if task == "regression":
        # With the target standardised too, one list of L1 penalties suits every unit.
        return model(
            TransformedTargetRegressor(Ridge(), transformer=StandardScaler(), check_inverse=False),
            "linear__",
            {"regressor": [Lasso(max_iter=5000)], "regressor__alpha": [0.3, 0.1, 0.01, 0.001]},
            {"regressor__alpha": [100, 10, 1, 0.1]},
        )
    logistic = LogisticRegression(solver="liblinear", max_iter=1000)
    grid: Grid = {"C": [0.01, 0.1, 1, 10], "class_weight": [None, "balanced"]}
    # Before scikit-learn 1.8 l1_ratio is ignored here, and from 1.8 penalty is deprecated.
    grid |= {"penalty": ["l1", "l2"]} if logistic.l1_ratio is None else {"l1_ratio": [1, 0]}
    if task == "multiclass":
        return model(OneVsRestClassifier(logistic), "linear__estimator__", grid)
    return model(logistic, "linear__", grid)


def _ebm(name: str, task: str) -> Model:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingRegressor if task == "regression" else ExplainableBoostingClassifier
    grid = {"learning_rate": [0.01, 0.05], "max_bins": [32, 64], "interactions": [0, 5]}
    return Model(name, kind(outer_bags=4, max_rounds=500, random_state=None), grid)


def _rulefit(name: str, task: str) -> Model:
    from imodels import RuleFitClassifier, RuleFitRegressor

    estimator = RuleFitRegressor() if task == "regression" else RuleFitClassifier()
    grid = {"n_estimators": [50, 100], "max_rules": [50, 100], "tree_size": [5, 10]}
    return Model(name, estimator, grid)


class _Entry(NamedTuple):
    library: str
    cost: float
    build: Callable[[str, str], Model]


_CATALOGUE = {
    "hugiml": _Entry("hugiml", 0.5, partial(_hugiml, patterns_only=False)),
    "hugiml-patterns": _Entry("hugiml", 0.5, partial(_hugiml, patterns_only=True)),
    "xgboost": _Entry("xgboost", 2, partial(_xgboost, n_estimators=[100, 200], max_depth=[3, 4])),
    "xgboost-budgeted": _Entry(
        "xgboost", 0.5, partial(_xgboost, n_estimators=[25, 50], max_depth=[1, 2])
    ),
    "lightgbm": _Entry(
        "lightgbm", 3, partial(_lightgbm, n_estimators=[100, 200], num_leaves=[15, 31])
    ),
    "lightgbm-budgeted": _Entry(
        "lightgbm", 0.5, partial(_lightgbm, n_estimators=[25, 50], num_leaves=[2, 4])
    ),
    "random-forest": _Entry(
        "sklearn", 3.5, partial(_random_forest, n_estimators=[200, 400], max_depth=[4, 8])
    ),
    "random-forest-budgeted": _Entry(
        "sklearn", 1, partial(_random_forest, n_estimators=[25, 50], max_leaf_nodes=[2, 4])
    ),
    "logistic-regression": _Entry("sklearn", 0.3, _linear),
    "ebm": _Entry("interpret", 20, _ebm),
    "rulefit": _Entry("imodels", 30, _rulefit),
}
_USUAL_COST = 3.0

MODEL_IDS = tuple(_CATALOGUE)
DEFAULT_MODEL_IDS = ("hugiml", "xgboost", "lightgbm", "random-forest", "logistic-regression")


def catalogue_model(name: str, task: str) -> Model:
    """The model for this kind of task; where it has none, its `skip_reason` says so.

    Like a user's model, it is seeded and put on one thread by its `ModelRecipe`.
    """
    if name not in _CATALOGUE:
        raise unknown_name("model", name, MODEL_IDS)
    return _CATALOGUE[name].build(name, task)


def hugiml_core(python: str) -> Model:
    """The original package, on its published grid without the tree stage."""
    grid = {"L": [1, 2], "topK": [50, 100], "G": [0.01, 0.001]}
    fixed = {"feature_mode": ["original_plus_patterns"]}
    return Model("hugiml-core", "hugiml:HUGIMLClassifier", grid | fixed, True, python)


def missing_library(name: str) -> str | None:
    """The library that the model needs, if it is not installed."""
    entry = _CATALOGUE.get(name)
    return entry.library if entry and find_spec(entry.library) is None else None


def cost(name: str) -> float:
    """A rough relative cost, by which the longest cases start first."""
    return _CATALOGUE[name].cost if name in _CATALOGUE else _USUAL_COST
