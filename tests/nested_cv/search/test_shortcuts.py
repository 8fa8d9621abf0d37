"""Each shortcut against GridSearchCV, over random grids and tables."""

import logging

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from hugiml.nested_cv.shortcuts import private, self_check, shortcuts_for
from hugiml.nested_cv.shortcuts.self_check import Usage

pytestmark = pytest.mark.filterwarnings("ignore")

FOREST = {
    "n_estimators": [1, 2, 5],
    "max_depth": [1, 3, None],
    "min_samples_leaf": [1, 2, 5],
    "min_samples_split": [2, 9],
    "max_features": ["sqrt", "log2", 0.5, 1, 1.0, None],
    "bootstrap": [True, False],
}
BOOSTER = {
    "n_estimators": [1, 4, 9],
    "learning_rate": [0.1, 0.7],
    "subsample": [0.6, 1.0],
    "colsample_bytree": [0.4, 1.0],
    "reg_lambda": [0.0, 3.0],
    "max_bin": [8, 255],
}
XGBOOST = BOOSTER | {
    "max_depth": [0, 1, 3, 9],
    "min_child_weight": [0, 1, 2, 5],
    "gamma": [0, 1],
    "max_leaves": [0, 4],
    "grow_policy": ["depthwise", "lossguide"],
    "colsample_bynode": [None, 0.5],
}
LIGHTGBM = BOOSTER | {
    "num_leaves": [2, 4, 31],
    "min_child_samples": [2, 8, 20],
    "max_depth": [-1, 2],
    "subsample_freq": [0, 1],
    "min_split_gain": [0.0, 2.0],
    "class_weight": [None, "balanced"],
    "extra_trees": [False, True],
    "min_child_weight": [0.001, 2.0],
}


def kind(library, stem, task):
    return getattr(library, stem + ("Regressor" if task == "regression" else "Classifier"))


def xgboost(task):
    return kind(pytest.importorskip("xgboost"), "XGB", task)(n_jobs=1, random_state=1)


def lightgbm(task):
    return kind(pytest.importorskip("lightgbm"), "LGBM", task)(n_jobs=1, verbose=-1)


def catboost(task):
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    return kind(pytest.importorskip("catboost"), "CatBoost", task)(depth=2, border_count=8, **quiet)


def forest(task):
    return kind(ensemble, "RandomForest", task)(random_state=0)


def ebm(task):
    model = kind(pytest.importorskip("interpret.glassbox"), "ExplainableBoosting", task)
    rounds = {"max_rounds": 5, "smoothing_rounds": 1, "interaction_smoothing_rounds": 1}
    return model(outer_bags=2, n_jobs=1, **rounds)


@pytest.mark.parametrize("seed", range(3))
def test_random_forests(problem, task, seed):
    table = problem(task, seed)
    forest = kind(ensemble, "RandomForest", task)(random_state=seed)
    method = "direct-forest" if task == "regression" else "ranked-forest"
    table.assert_equals_grid_search(forest, table.random_grid(FOREST), method)


@pytest.mark.parametrize("seed", range(20))
def test_ranked_trees_give_scikit_learns_probabilities(problem, seed):
    task = ["binary", "multiclass"][seed % 2]
    table = problem(task, seed, rows=30 + 40 * seed)
    settings = {name: values[0] for name, values in table.random_grid(FOREST).items()}
    forest = ensemble.RandomForestClassifier(random_state=seed, **settings | {"n_estimators": 20})
    split, usage = table.split(0), Usage(type(forest), task, "predict_proba")
    shortcut = next(self_check.proven(shortcuts_for(forest), usage))
    assert shortcut.name == "ranked-forest"
    [ours] = shortcut(split, table.scoring).outputs([forest])
    forest.fit(*split.training.rows)
    np.testing.assert_array_equal(ours, forest.predict_proba(split.test.X))


def test_the_self_check_tells_one_way_of_rounding_from_another():
    forest = ensemble.RandomForestClassifier()
    usage = Usage(type(forest), "binary", "predict_proba")
    variants = [shortcut for shortcut in shortcuts_for(forest) if shortcut.name == "ranked-forest"]
    verdicts = [self_check.is_exact_here(shortcut, usage) for shortcut in variants]
    assert sorted(verdicts) == [False, True]


@pytest.mark.parametrize("stem", ["RandomForest", "ExtraTrees"])
def test_forests_with_a_leaf_budget(problem, task, stem):
    table = problem(task, len(stem))
    grid = table.random_grid(FOREST, n_varied=1) | {"max_leaf_nodes": [2, 6]}
    if task == "multiclass":
        grid["criterion"] = ["entropy"]
    forest = kind(ensemble, stem, task)(random_state=0)
    table.assert_equals_grid_search(forest, grid, "direct-forest")


@pytest.mark.parametrize(
    ("stem", "grid"),
    [("RandomForest", {"max_samples": [0.6]}), ("GradientBoosting", {"subsample": [0.6, 1.0]})],
)
def test_other_ensembles(problem, task, stem, grid):
    model = kind(ensemble, stem, task)(random_state=0)
    problem(task).assert_equals_grid_search(model, grid | {"n_estimators": [5, 2]}, "warm-start")


@pytest.mark.parametrize("seed", range(3))
def test_xgboost(problem, task, seed):
    table = problem(task, seed)
    table.assert_equals_grid_search(xgboost(task), table.random_grid(XGBOOST), "shared-xgboost")


@pytest.mark.parametrize("seed", range(3))
def test_lightgbm(problem, task, seed):
    table = problem(task, seed)
    grid = table.random_grid(LIGHTGBM)
    if task == "regression":
        grid.pop("class_weight", None)
    table.assert_equals_grid_search(lightgbm(task), grid, "shared-lightgbm")


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (xgboost, {"max_depth": [2, 3, 4, 5, 1], "min_child_weight": [4]}),
        (xgboost, {"max_depth": [1], "min_child_weight": [0.5, 1, 3, 6, 12, 0]}),
        (lightgbm, {"num_leaves": [3, 4, 5, 6, 7, 2], "min_child_samples": [15]}),
    ],
)
def test_a_limit_that_never_bound_costs_no_second_run(problem, calls, model, grid):
    table, estimator = problem("binary", 3, rows=120), model("binary")
    estimator.set_params(n_estimators=6, learning_rate=0.1)
    [shortcut] = shortcuts_for(estimator)
    table.assert_equals_grid_search(estimator, grid, shortcut.name)
    runs = calls(shortcut, "boost")
    n_candidates = len(table.scores(estimator, grid, [0]).merits)
    assert 1 < len(runs) < n_candidates


@pytest.mark.parametrize("filters", [True, False])
def test_lightgbm_shares_its_bins_only_where_the_leaf_size_leaves_them_alone(problem, filters):
    table = problem("binary", rows=120)
    table.X[:, 1] = np.arange(120) % 8 == table.y  # too rare for a leaf of 20 rows
    grid = {"min_child_samples": [20, 3], "feature_pre_filter": [filters], "n_estimators": [5]}
    table.assert_equals_grid_search(lightgbm("binary"), grid, "shared-lightgbm")


@pytest.mark.parametrize("name", ["penalty", "l1_ratio"])
@pytest.mark.parametrize("seed", range(2))
def test_logistic_regression(problem, seed, name):
    if name not in LogisticRegression().get_params():
        pytest.skip(f"this scikit-learn has no {name}")
    model = LogisticRegression(solver="liblinear", random_state=seed, max_iter=[2, 100][seed])
    grid = {"C": [0.05, 30], "class_weight": [None, "balanced"]}
    grid[name] = ["l1", "l2"] if name == "penalty" else [1, 0]
    search = "general" if hasattr(model, "alpha") else "direct-liblinear"
    problem("binary", seed).assert_equals_grid_search(model, grid, search)


def test_ebm(problem, task):
    grid = {"interactions": [0, 2], "max_bins": [8, 32]}
    problem(task, n_folds=2).assert_equals_grid_search(ebm(task), grid, "shared-ebm")


def test_ebm_boosts_its_main_effects_once_for_equal_bins(problem, calls):
    table, estimator = problem("binary"), ebm("binary")
    table.X = table.X.round()
    table.scores(estimator, {}, [0])  # its self-check
    boosts = calls(pytest.importorskip("interpret.glassbox._ebm._boost"), "boost")
    table.scores(estimator, {"interactions": [0, 2], "max_bins": [32, 64]}, [0])
    assert len(boosts) == 2 * 2 + 2  # mains and pairs in each bag, and each model's intercept


@pytest.mark.parametrize(
    ("task", "cv"), [("binary", False), ("regression", False), ("binary", True)]
)
def test_rulefit(problem, task, cv):
    model = kind(pytest.importorskip("imodels"), "RuleFit", task)
    table = problem(task, seed=int(cv), n_folds=2)
    grid = {"max_rules": [4] if cv else [4, 12], "tree_size": [5]}
    table.assert_equals_grid_search(model(5, cv=cv, random_state=1), grid, "shared-rulefit")


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_hugiml(problem, task):
    from hugiml.classifier import HUGIMLClassifier

    table = problem(task)
    table.X = pd.DataFrame(table.X).add_prefix("x")
    grid = {"max_length": [1, 2], "top_k": [5, 20]}
    table.assert_equals_grid_search(HUGIMLClassifier(method="published"), grid, "shared-hugiml")


class OwnForest(ensemble.RandomForestClassifier):
    def fit(self, X, y):
        return super().fit(X[::2], y[::2])


FOREST_0 = ensemble.RandomForestClassifier(random_state=0)


@pytest.mark.parametrize(
    ("model", "settings", "method"),
    [
        (lambda _: OwnForest(random_state=0), {}, "general"),
        (lambda _: FOREST_0, {"class_weight": "balanced_subsample"}, "warm-start"),
        (lambda _: FOREST_0, {"min_samples_leaf": 0.1}, "warm-start"),
        (lambda _: FOREST_0, {"random_state": np.random.RandomState(0)}, "general"),
        (xgboost, {"booster": "dart", "rate_drop": 0.5}, "general"),
        (xgboost, {"num_parallel_tree": 2}, "general"),
        (lightgbm, {"boosting_type": "dart"}, "general"),
        (lightgbm, {"num_iterations": 3}, "general"),
    ],
)
def test_a_shortcut_steps_aside_for_what_it_does_not_know(problem, model, settings, method):
    estimator = clone(model("binary")).set_params(**settings)
    problem("binary").assert_equals_grid_search(estimator, {"n_estimators": [2, 4]}, method)


def test_a_shortcut_steps_aside_for_missing_cells_and_frames(problem):
    table, grid = problem("binary"), {"n_estimators": [2, 4]}
    table.X[::3, 0] = np.nan
    table.assert_equals_grid_search(FOREST_0, grid, "warm-start")
    table.X = pd.DataFrame(table.X).astype({2: int}).astype({2: "category"}).add_prefix("x")
    table.assert_equals_grid_search(lightgbm("binary"), grid, "general")


def test_text_labels_keep_the_shortcut(problem):
    table = problem("multiclass")
    table.y = np.array(["z", "a", "m"], dtype=object)[table.y]
    table.assert_equals_grid_search(FOREST_0, {"n_estimators": [2, 4]}, "ranked-forest")


@pytest.mark.parametrize(
    ("model", "grid", "shortcut"),
    [
        (lambda _: FOREST_0, {"max_depth": [0, 2]}, "ranked-forest"),
        (xgboost, {"learning_rate": [-1, 0.1]}, "shared-xgboost"),
        (lightgbm, {"num_leaves": [31, 1]}, "shared-lightgbm"),
    ],
)
def test_a_value_that_the_library_refuses_fails_as_it_would(problem, model, grid, shortcut):
    grid = grid | {"n_estimators": [2]}
    scores = problem("binary").assert_equals_grid_search(
        model("binary"), grid, f"{shortcut}, general"
    )
    assert scores.failures


@pytest.mark.parametrize("change", ["results", "signature"])
def test_a_library_that_has_changed_fails_the_self_check(problem, monkeypatch, caplog, change):
    original = private.tree_grower

    def other_results(forest, n_features, *rest):
        return original(forest, n_features + 1, *rest)

    monkeypatch.setattr(self_check, "_verdicts", {})
    monkeypatch.setattr(private, "tree_grower", other_results if change == "results" else print)
    forest = ensemble.RandomForestRegressor(max_features=1, random_state=0)
    problem("regression").assert_equals_grid_search(forest, {"n_estimators": [2, 4]}, "warm-start")
    [message] = caplog.messages
    assert message.startswith("direct-forest is switched off")


def test_stepping_aside_and_raising_are_logged(problem, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "hugiml")
    table, grid = problem("regression"), {"n_estimators": [2, 4]}
    table.scores(forest("regression").set_params(ccp_alpha=0.1), grid)
    assert "direct-forest steps aside for ccp_alpha=0.1" in caplog.messages
    assert table.scores(forest("regression"), grid).methods == ["direct-forest"]
    monkeypatch.setattr(private, "tree_grower", print)
    assert table.scores(forest("regression"), grid).methods == ["general"]
    assert caplog.records[-1].levelname == "WARNING"
    assert caplog.records[-1].exc_info[0] is TypeError


SHORTENED = [
    (forest, {"n_estimators": [2, 5], "min_samples_leaf": [1, 4]}),
    (xgboost, {"n_estimators": [2, 9], "max_depth": [2, 3], "subsample": [0.7]}),
    (lightgbm, {"n_estimators": [2, 9], "min_child_samples": [3, 9], "colsample_bytree": [0.7]}),
    (catboost, {"iterations": [2, 9], "learning_rate": [0.5]}),
]


def assert_shortened_and_equal(table, estimator, grid, fit):
    scores = table.scores(estimator, grid)
    assert "general" not in scores.methods
    np.testing.assert_array_equal(scores.merits, table.by_hand(estimator, grid, fit))


def plain_fit(model, part):
    return model.fit(part.rows.X, part.rows.y, sample_weight=part.rows.weights)


@pytest.mark.parametrize(("model", "grid"), SHORTENED, ids=lambda v: getattr(v, "__name__", ""))
@pytest.mark.parametrize(
    ("task", "metric", "weighted"),
    [
        ("binary", "log_loss", False),
        ("binary", "f1", True),
        ("binary", "roc_auc", True),
        ("multiclass", "accuracy", False),
        ("multiclass", "log_loss", True),
        ("regression", "mean_absolute_error", True),
    ],
)
def test_every_output_with_and_without_weights(problem, model, grid, task, metric, weighted):
    table = problem(task, len(metric), n_folds=2, metric=metric)
    if weighted:
        table.weights = table.random.uniform(-0.2, 3, len(table.y)).clip(0)
    assert_shortened_and_equal(table, model(task), grid, plain_fit)


@pytest.mark.parametrize("metric", ["log_loss", "accuracy", "roc_auc"])
@pytest.mark.parametrize("seed", range(2))
def test_weighted_logistic_regression(problem, metric, seed):
    table = problem("binary", seed, metric=metric)
    table.weights = table.random.uniform(-0.2, 3, len(table.y)).clip(0)
    model = LogisticRegression(solver="liblinear", random_state=0)
    grid = {"C": [0.05, 30], "class_weight": [None, "balanced"]}
    np.testing.assert_array_equal(
        table.scores(model, grid).merits, table.by_hand(model, grid, plain_fit)
    )


def stopped_fit(model, part):
    """As each library's documentation has it."""
    (X, y, weights), (X_stop, y_stop, stop_weights) = part.rows, part.stopping
    arguments = {"eval_set": [(X_stop, y_stop)]}
    if type(model).__name__.startswith("CatBoost"):
        arguments["eval_set"] = pytest.importorskip("catboost").Pool(
            X_stop, y_stop, weight=stop_weights
        )
    elif weights is not None:
        is_xgboost = type(model).__name__.startswith("XGB")
        arguments["sample_weight_eval_set" if is_xgboost else "eval_sample_weight"] = [stop_weights]
    return model.fit(X, y, sample_weight=weights, **arguments)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (xgboost, {"max_depth": [2, 9], "subsample": [0.7]}),
        (lightgbm, {"num_leaves": [3, 30], "min_child_samples": [5], "extra_trees": [False, True]}),
        (catboost, {}),
    ],
)
def test_early_stopping(problem, task, model, grid, weighted):
    table = problem(task, int(weighted), rows=160, n_folds=2)
    if weighted:
        table.weights = table.random.uniform(0.1, 3, len(table.y))
    stopping = {"n_estimators": [3, 40], "early_stopping_rounds": [2], "learning_rate": [0.4]}
    assert_shortened_and_equal(table, model(task), grid | stopping, stopped_fit)


def test_catboost_shares_nothing_where_its_defaults_follow_the_iterations(problem):
    table = problem("binary", n_folds=2)
    table.assert_equals_grid_search(catboost("binary"), {"iterations": [2, 9]}, "general")
    grid = {"iterations": [5, 199, 200, 520], "learning_rate": [0.03]}
    table.assert_equals_grid_search(catboost("binary"), grid, "shared-catboost")


def test_a_search_is_general_where_a_shortcut_would_save_nothing(problem):
    grid = {"iterations": [3], "learning_rate": [0.1, 0.2]}
    assert problem("binary").scores(catboost("binary"), grid, [0]).methods == ["general"]
