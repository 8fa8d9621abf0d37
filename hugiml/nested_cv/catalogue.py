"""The built-in models. Each imports its library only when it is asked for."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from hugiml.errors import unknown_name
from hugiml.nested_cv.model import Model

Grid = dict[str, list]

# Early stopping sets the length of the wide searches' boosters.
_STOPPING = {"n_estimators": 2000, "early_stopping_rounds": 50}


def _hugiml(name: str, task: str, *, patterns_only: bool) -> Model:
    from hugiml.classifier import HUGIMLClassifier, HUGIMLRegressor, grids

    settings, grid = grids.PATTERNS_ONLY if patterns_only else grids.FULL
    estimator = HUGIMLRegressor if task == "regression" else HUGIMLClassifier
    return Model(name, estimator(**settings), grid, native=True)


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


def _xgboost_wide(name: str, task: str) -> Model:
    from scipy.stats import loguniform, randint, uniform
    from xgboost import XGBClassifier, XGBRegressor

    space = {
        "learning_rate": loguniform(0.01, 0.2),
        "max_depth": randint(2, 11),
        "min_child_weight": loguniform(0.01, 10),
        "subsample": uniform(0.6, 0.4),
        "colsample_bytree": uniform(0.4, 0.6),
        "reg_alpha": loguniform(0.001, 3),
        "reg_lambda": loguniform(0.01, 10),
    }
    return Model(
        name, (XGBRegressor if task == "regression" else XGBClassifier)(**_STOPPING), space
    )


def _lightgbm_wide(name: str, task: str) -> Model:
    from lightgbm import LGBMClassifier, LGBMRegressor
    from scipy.stats import loguniform, uniform

    space = {
        "learning_rate": loguniform(0.01, 0.2),
        "num_leaves": [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128],
        "min_child_samples": [2, 5, 10, 20, 40],
        "subsample": uniform(0.6, 0.4),
        "colsample_bytree": uniform(0.4, 0.6),
        "reg_alpha": loguniform(0.001, 3),
        "reg_lambda": loguniform(0.01, 10),
        "extra_trees": [False, True],
    }
    kind = LGBMRegressor if task == "regression" else LGBMClassifier
    return Model(name, kind(subsample_freq=1, verbose=-1, **_STOPPING), space)  # type: ignore[arg-type]


def _catboost(name: str, task: str, *, tuned: bool) -> Model:
    from catboost import CatBoostClassifier, CatBoostRegressor
    from scipy.stats import loguniform, randint

    kind = CatBoostRegressor if task == "regression" else CatBoostClassifier
    if not tuned:
        return Model(name, kind(), native=True)
    space = {
        "learning_rate": loguniform(0.03, 0.2),
        "depth": randint(4, 9),
        "l2_leaf_reg": loguniform(0.5, 10),
        "random_strength": loguniform(0.1, 5),
        "one_hot_max_size": [10, 30],
        "max_ctr_complexity": [1, 2],
    }
    return Model(name, kind(**_STOPPING), space, native=True)


def _mlp(name: str, task: str) -> Model:
    from scipy.stats import loguniform
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    # The epochs are tuned, since scikit-learn's own early stopping goes by accuracy on rows that
    # it draws without regard to groups or time.
    space = {
        "hidden_layer_sizes": [(64,), (128,), (64, 64), (128, 128), (128, 64, 32)],
        "alpha": loguniform(1e-4, 10),
        "learning_rate_init": loguniform(1e-3, 1e-2),
        "max_iter": [15, 30, 60, 120],
    }
    network, prefix = MLPClassifier(), "mlp__"
    if task == "regression":
        network = TransformedTargetRegressor(
            MLPRegressor(), transformer=StandardScaler(), check_inverse=False
        )
        prefix += "regressor__"
    pipeline = Pipeline([("scale", StandardScaler()), ("mlp", network)])
    return Model(name, pipeline, {prefix + key: values for key, values in space.items()})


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


def _ebm_default(name: str, task: str) -> Model:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingRegressor if task == "regression" else ExplainableBoostingClassifier
    return Model(name, kind(random_state=None), native=True)


def _figs(name: str, task: str) -> Model:
    from imodels import FIGSClassifier, FIGSRegressor

    estimator = FIGSRegressor() if task == "regression" else FIGSClassifier()
    return Model(name, estimator, {"max_rules": [4, 8, 12, 20], "max_trees": [1, None]})


def _rulefit(name: str, task: str) -> Model:
    from imodels import RuleFitClassifier, RuleFitRegressor

    estimator = RuleFitRegressor() if task == "regression" else RuleFitClassifier()
    grid = {"n_estimators": [50, 100], "max_rules": [50, 100], "tree_size": [5, 10]}
    return Model(name, estimator, grid)


class _BuiltIn(NamedTuple):
    library: str
    cost: float
    build: Callable[[str, str], Model]


_CATALOGUE = {
    "hugiml": _BuiltIn("hugiml", 0.5, partial(_hugiml, patterns_only=False)),
    "hugiml-patterns": _BuiltIn("hugiml", 0.5, partial(_hugiml, patterns_only=True)),
    "xgboost": _BuiltIn("xgboost", 2, partial(_xgboost, n_estimators=[100, 200], max_depth=[3, 4])),
    "xgboost-budgeted": _BuiltIn(
        "xgboost", 0.5, partial(_xgboost, n_estimators=[25, 50], max_depth=[1, 2])
    ),
    "lightgbm": _BuiltIn(
        "lightgbm", 3, partial(_lightgbm, n_estimators=[100, 200], num_leaves=[15, 31])
    ),
    "lightgbm-budgeted": _BuiltIn(
        "lightgbm", 0.5, partial(_lightgbm, n_estimators=[25, 50], num_leaves=[2, 4])
    ),
    "random-forest": _BuiltIn(
        "sklearn", 3.5, partial(_random_forest, n_estimators=[200, 400], max_depth=[4, 8])
    ),
    "random-forest-budgeted": _BuiltIn(
        "sklearn", 1, partial(_random_forest, n_estimators=[25, 50], max_leaf_nodes=[2, 4])
    ),
    "logistic-regression": _BuiltIn("sklearn", 0.3, _linear),
    "ebm": _BuiltIn("interpret", 20, _ebm),
    "rulefit": _BuiltIn("imodels", 30, _rulefit),
    "xgboost-wide": _BuiltIn("xgboost", 10, _xgboost_wide),
    "lightgbm-wide": _BuiltIn("lightgbm", 10, _lightgbm_wide),
    "catboost": _BuiltIn("catboost", 60, partial(_catboost, tuned=True)),
    "catboost-default": _BuiltIn("catboost", 4, partial(_catboost, tuned=False)),
    "mlp": _BuiltIn("sklearn", 20, _mlp),
    "ebm-default": _BuiltIn("interpret", 20, _ebm_default),
    "figs": _BuiltIn("imodels", 3, _figs),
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
    return Model("hugiml-core", "hugiml:HUGIMLClassifier", grid | fixed, True, python)  # type: ignore[arg-type]


def missing_library(name: str) -> str | None:
    """The library that the model needs, if it is not installed."""
    entry = _CATALOGUE.get(name)
    return entry.library if entry and find_spec(entry.library) is None else None


def cost(name: str) -> float:
    """A rough relative cost, by which the longest cases start first."""
    return _CATALOGUE[name].cost if name in _CATALOGUE else _USUAL_COST
