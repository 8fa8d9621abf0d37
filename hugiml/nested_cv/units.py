"""A model's size in inspection units: the conditions and terms that a reader must go through."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from sklearn.base import BaseEstimator

from hugiml.estimators import final_step, is_a


def inspection_units(fitted: BaseEstimator) -> float | None:
    """None for a kind of model that cannot be counted."""
    fitted = final_step(fitted)
    if hasattr(fitted, "inspection_units_"):
        return float(fitted.inspection_units_)
    count = next((count for names, count in _COUNTERS if is_a(fitted, *names.split())), None)
    units = count(fitted) if count else None
    return None if units is None else float(units)


def _total(members: Iterable[BaseEstimator]) -> float | None:
    counts = [inspection_units(member) for member in members]
    return None if None in counts else sum(filter(None, counts))


def _tree(fitted: BaseEstimator) -> int:
    tree = fitted.tree_
    return (tree.compute_node_depths()[tree.children_left < 0] - 1).sum()


def _xgboost(fitted: BaseEstimator) -> int:
    if fitted.booster == "gblinear":
        return _linear(fitted)
    # The dump indents each node by its depth.
    leaves = re.findall(r"^(\t*)\d+:leaf=(.+)$", "".join(fitted.get_booster().get_dump()), re.M)
    return sum(len(indent) for indent, value in leaves if float(value))


def _lightgbm(fitted: BaseEstimator) -> int:
    text = fitted.booster_.model_to_string()
    lines = (re.findall(f"^{key}=(.*)$", text, re.M) for key in _LIGHTGBM_KEYS)
    units = 0
    for left, right, values in zip(*lines, strict=True):
        # A node comes before its children, and leaf number i is written as ~i.
        depths = {0: 0}
        for node, children in enumerate(zip(left.split(), right.split(), strict=True)):
            depths.update((int(child), depths[node] + 1) for child in children)
        units += sum(depths.get(~i, 0) for i, value in enumerate(values.split()) if float(value))
    return units


def _catboost(fitted: BaseEstimator) -> int | None:
    if fitted.get_all_params()["grow_policy"] != "SymmetricTree":
        return None
    # Every leaf of a symmetric tree lies at the tree's depth.
    leaves = fitted.get_tree_leaf_counts().astype(int)
    counts = fitted.get_leaf_values().reshape(leaves.sum(), -1).any(axis=1)
    return int(np.repeat(np.log2(leaves), leaves) @ counts)


def _figs(fitted: BaseEstimator) -> int:
    units, nodes = 0, [(root, 0) for root in fitted.trees_]
    while nodes:
        node, depth = nodes.pop()
        if node.left is None:
            units += depth
        else:
            nodes += [(node.left, depth + 1), (node.right, depth + 1)]
    return units


def _linear(fitted: BaseEstimator) -> int:
    return int((fitted.coef_ != 0).sum())


def _rulefit(fitted: BaseEstimator) -> int:
    return fitted.complexity_


def _ebm(fitted: BaseEstimator) -> int:
    return sum(int(np.count_nonzero(scores)) for scores in fitted.term_scores_)


_LIGHTGBM_KEYS = ("left_child", "right_child", "leaf_value")
_COUNTERS: list[tuple[str, Callable[[BaseEstimator], float | None]]] = [
    ("sklearn.BaseDecisionTree", _tree),
    ("sklearn.BaseForest sklearn.OneVsRestClassifier", lambda fitted: _total(fitted.estimators_)),
    ("sklearn.BaseGradientBoosting", lambda fitted: _total(fitted.estimators_.flat)),
    ("sklearn.TransformedTargetRegressor", lambda fitted: inspection_units(fitted.regressor_)),
    ("sklearn.LinearModel sklearn.LinearClassifierMixin", _linear),
    ("xgboost.XGBModel", _xgboost),
    ("lightgbm.LGBMModel", _lightgbm),
    ("interpret.ExplainableBoostingClassifier interpret.ExplainableBoostingRegressor", _ebm),
    ("catboost.CatBoost", _catboost),
    ("imodels.RuleFit", _rulefit),
    ("imodels.FIGS", _figs),
]
