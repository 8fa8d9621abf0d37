"""Every use of another library's private API. The self-check guards each of them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from inspect import signature
from types import FunctionType
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from hugiml.nested_cv.rows import Rows

if TYPE_CHECKING:
    from imodels.rule_set.rule_fit import RuleFit
    from imodels.util.rule import Rule
    from sklearn.ensemble._forest import BaseForest
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree._tree import Tree
    from xgboost import Booster, DMatrix

BoostBag = Callable[..., object]  # interpret's function that boosts one bag of an EBM


def tree_grower(
    forest: BaseForest, n_features: int, X: np.ndarray, y: np.ndarray, n_classes: int
) -> Callable[[np.ndarray, np.random.RandomState], Tree]:
    """A function from row weights and a generator to one of this forest's low-level trees."""
    from sklearn.tree import _classes, _tree

    target = np.ascontiguousarray(y, dtype=np.float64).reshape(-1, 1)
    widths = np.array([n_classes or 1], dtype=np.intp)
    if n_classes:
        criterion = _classes.CRITERIA_CLF[forest.criterion](1, widths)
    else:
        criterion = _classes.CRITERIA_REG[forest.criterion](1, len(X))
    make_splitter = _classes.DENSE_SPLITTERS[forest.estimator.splitter]
    leaf_rows = forest.min_samples_leaf
    depth = forest.max_depth or np.iinfo(np.int32).max
    limits = max(forest.min_samples_split, 2 * leaf_rows), leaf_rows, 0.0, depth

    # From scikit-learn 1.10 a tree is told each column's number of levels, or -1 for a number.
    levels = [np.full(X.shape[1], -1, np.intp)] if hasattr(forest, "categorical_features") else []

    def grow(weights: np.ndarray, random: np.random.RandomState) -> Tree:
        splitter = make_splitter(criterion, n_features, leaf_rows, 0.0, random, None)
        if forest.max_leaf_nodes is None:
            builder = _tree.DepthFirstTreeBuilder(splitter, *limits, 0.0)
        else:
            builder = _tree.BestFirstTreeBuilder(splitter, *limits, forest.max_leaf_nodes, 0.0)
        tree = _tree.Tree(X.shape[1], widths, 1, *levels)
        builder.build(tree, X, target, weights.astype(np.float64), None)
        return tree

    return grow


def forests_draw_by_weight() -> bool:
    """Whether a bootstrap takes sample weights for chances. Older releases multiply by them."""
    from sklearn.ensemble import _forest

    draw = getattr(_forest, "_generate_sample_indices", None)
    return draw is not None and "sample_weight" in signature(draw).parameters


def fit_liblinear(
    model: LogisticRegression, penalty: str, rows: Rows, class_weights: np.ndarray
) -> np.ndarray:
    """One row: a two-class logistic regression's weights, and then its intercept."""
    from sklearn.svm import _base, _liblinear

    solver = _base._get_liblinear_solver_type("ovr", penalty, "logistic_regression", False)
    seed = np.random.RandomState(model.random_state).randint(np.iinfo(np.int32).max)
    X: np.ndarray = np.ascontiguousarray(rows.X)
    data = X, rows.y.astype(np.float64), False  # not sparse
    settings = solver, model.tol, model.intercept_scaling, model.C, class_weights, model.max_iter
    _liblinear.set_verbosity_wrap(0)
    weights, _ = _liblinear.train_wrap(*data, *settings, seed, 0.1, rows.weights)
    return weights


def update_xgboost(booster: Booster, matrix: DMatrix, index: int) -> None:
    """`Booster.update`, without comparing the feature names in every round."""
    from xgboost.core import _LIB, _check_call

    _check_call(_LIB.XGBoosterUpdateOneIter(booster.handle, index, matrix.handle))


def evaluate_xgboost(booster: Booster, matrix: DMatrix, index: int) -> float:
    """The number in what `Booster.eval` says, likewise."""
    from xgboost.core import _LIB, _check_call

    matrices, names = (ctypes.c_void_p * 1)(matrix.handle), (ctypes.c_char_p * 1)(b"stopping")
    count, text = ctypes.c_uint64(1), ctypes.c_char_p()
    _check_call(
        _LIB.XGBoosterEvalOneIter(booster.handle, index, matrices, names, count, ctypes.byref(text))
    )
    return float((text.value or b"").rpartition(b":")[2])


def fit_ebm(ebm: BaseEstimator, rows: Rows, wrap_boost: Callable[[BoostBag], BoostBag]) -> None:
    """The EBM's own `fit`, with a wrapper around the function that boosts one bag."""
    from interpret.glassbox._ebm import _boost, _ebm

    _with_globals(_ebm.EBMModel.fit, boost=wrap_boost(_boost.boost))(ebm, *rows)


def _with_globals(function: FunctionType, **replacements: object) -> FunctionType:
    """A copy that sees other globals. Patching the module would reach other threads' fits."""
    return FunctionType(
        function.__code__, function.__globals__ | replacements, argdefs=function.__defaults__
    )


def rulefit_rules(rulefit: RuleFit, X: np.ndarray, y: np.ndarray) -> list[str]:
    """The rules of the trees that this RuleFit would grow, over columns named X_0, X_1..."""
    rulefit.feature_placeholders = np.array([f"X_{index}" for index in range(X.shape[1])])
    return rulefit._extract_rules(X, y)


def rulefit_scaler(rulefit: RuleFit, X: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The function from a table to this RuleFit's linear terms."""
    from imodels.util.transforms import FriedScale, Winsorizer

    scaler = FriedScale(Winsorizer(rulefit.lin_trim_quantile))
    scaler.winsorizer.train(X)
    scaler.train(X)
    return scaler.scale


def rulefit_weights(
    rulefit: RuleFit, terms: np.ndarray, y: np.ndarray, rules: list[str], penalty: float
) -> tuple[list[Rule], list[float], float]:
    """The rules that are left at this penalty, the weights of the terms, and the intercept."""
    from imodels.util.score import score_linear

    return score_linear(
        terms,
        y,
        rules,
        prediction_task="classification" if is_classifier(rulefit) else "regression",
        max_rules=None,
        alpha=penalty,
        random_state=rulefit.random_state,
    )


def lasso_penalties(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Those that RuleFit tries for regression, strongest first."""
    from imodels.util.score import _alpha_grid

    return _alpha_grid(X, y)
