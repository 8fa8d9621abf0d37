import json
import random
from dataclasses import asdict, replace
from typing import ClassVar

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from hugiml.data.splits import FoldSettings
from hugiml.nested_cv import steps
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.preprocessing import default_preprocessing

SCORERS = {
    "binary": {
        "score": "roc_auc",
        "balanced_accuracy": "balanced_accuracy",
        "f1": "f1",
        "average_precision": "average_precision",
    },
    "multiclass": {
        "score": "roc_auc_ovr",
        "balanced_accuracy": "balanced_accuracy",
        "f1": "f1_macro",
    },
    "regression": {
        "score": "r2",
        "rmse": "neg_root_mean_squared_error",
        "mae": "neg_mean_absolute_error",
    },
}


def untimed(record):
    return replace(record, tune_seconds=None, fit_seconds=None, predict_seconds=None)


@pytest.mark.parametrize(
    ("task", "estimator", "grid"),
    [
        ("binary", KNeighborsClassifier(), {"n_neighbors": [1, 5, 9]}),
        ("binary", SVC(), [{"kernel": ["linear"]}, {"gamma": np.array([0.1, 10])}]),
        ("multiclass", DecisionTreeClassifier(random_state=1), {"max_depth": [1, 2, None]}),
        (
            "multiclass",
            Pipeline([("pick", SelectKBest()), ("last", GaussianNB())]),
            {"pick__k": [1, 4]},
        ),
        ("regression", Ridge(), {"alpha": [0.1, 10, 1000]}),
    ],
)
def test_equals_nested_grid_search(table, run, task, estimator, grid):
    dataset = table(task)
    if task == "binary":
        dataset = replace(dataset, y=(dataset.y == "yes").astype(int))
    kind = KFold if task == "regression" else StratifiedKFold
    outer, inner = (kind(k, shuffle=True, random_state=42) for k in (3, 3))
    model = Model("m", estimator, grid)
    search = GridSearchCV(
        Pipeline([("prepare", default_preprocessing()), ("m", estimator)]),
        [{f"m__{key}": values for key, values in part.items()} for part in model.grids],
        scoring=SCORERS[task]["score"],
        cv=inner,
    )
    expected = cross_validate(
        search, dataset.X, dataset.y, scoring=SCORERS[task], cv=outer, return_estimator=True
    )

    for fold, record in enumerate(run(dataset, model, FoldSettings(outer=3))):
        searched = expected["estimator"][fold]
        assert {f"m__{k}": v for k, v in record.parameters.items()} == searched.best_params_
        assert record.inner_score == searched.best_score_
        assert record.score == expected["test_score"][fold]
        for name in SCORERS[task].keys() - {"score"}:
            assert record.other_scores[name] == pytest.approx(abs(expected[f"test_{name}"][fold]))
        assert json.loads(json.dumps(asdict(record), allow_nan=False)) == asdict(record)
        assert min(record.tune_seconds, record.fit_seconds, record.predict_seconds) > 0


class Spy(TransformerMixin, BaseEstimator):
    fits: ClassVar = []

    def fit(self, X, y):
        self.fits.append((X, y))
        return self

    def transform(self, X):
        return X[["signal"]]


@pytest.mark.parametrize("native", [False, True])
def test_no_fit_sees_a_row_or_a_level_outside_its_training_part(table, run, native):
    dataset = table()
    dataset = replace(dataset, X=dataset.X.assign(row=pd.Categorical(map(str, range(90)))))
    estimator = make_pipeline(*[Spy()] * native, GaussianNB())
    model = Model("m", estimator, {"gaussiannb__var_smoothing": [0.1, 1]}, native)
    Spy.fits.clear()
    run(dataset, model, preprocessing=Spy())

    y, expected = dataset.y.to_numpy(), set()
    for train, _ in StratifiedKFold(5, shuffle=True, random_state=42).split(y, y):
        inner = StratifiedKFold(3, shuffle=True, random_state=42).split(train, y[train])
        expected |= {tuple(train), *(tuple(train[fit]) for fit, _ in inner)}
    assert {tuple(X.index) for X, _ in Spy.fits} == expected
    assert native or len(Spy.fits) == 20  # once a fold, not once a candidate
    for X, labels in Spy.fits:
        assert set(X.row.cat.categories) == set(X.row)
        assert list(labels) == list(y[X.index])


class CodeReader(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.levels_ = np.unique(y), list(X.row.cat.categories)
        return self

    def decision_function(self, X):
        assert list(X.row.cat.categories[: len(self.levels_)]) == self.levels_
        assert X.row.notna().all()
        return X.signal


def test_a_native_model_gets_new_levels_without_the_old_codes_moving(table, run):
    dataset = table()
    X = dataset.X.assign(row=pd.Categorical([str(i // 2) for i in range(90)]))
    records = run(replace(dataset, X=X), Model("m", CodeReader(), native=True))
    assert min(record.score for record in records) > 0.7


class Oracle(ClassifierMixin, BaseEstimator):
    """Reads the label from a column, and lists its classes backwards."""

    def fit(self, X, y):
        self.keys_ = pd.Series(y, X.key.to_numpy()).drop_duplicates().sort_values(ascending=False)
        self.classes_ = self.keys_.to_numpy()
        return self

    def predict(self, X):
        return self.keys_[X.key].to_numpy()

    def _hits(self, X):
        return (X.key.to_numpy()[:, None] == self.keys_.index.to_numpy()).astype(float)


class ProbabilityOracle(Oracle):
    def predict_proba(self, X):
        return self._hits(X)


class MarginOracle(Oracle):
    def decision_function(self, X):
        return self._hits(X)[:, 1] - 0.5 if len(self.classes_) == 2 else self._hits(X)


class FullOracle(ProbabilityOracle, MarginOracle):
    pass


@pytest.mark.parametrize("oracle", [ProbabilityOracle, MarginOracle, FullOracle])
@pytest.mark.parametrize(
    "labels",
    [["yes", "no"], [True, False], [-1, 1], [0.5, 1.5], [10, 2, 33], ["10", "9", "b"]],
    ids=str,
)
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_a_perfect_model_scores_one(table, run, oracle, labels, dtype):
    task = "binary" if len(labels) == 2 else "multiclass"
    dataset = table(task, labels=pd.Series(labels * 15, dtype=dtype))
    dataset = replace(dataset, X=dataset.X.assign(key=pd.factorize(dataset.y)[0]))
    [record] = run(dataset, Model("m", oracle(), native=True), FoldSettings(2, 2), n=1)
    perfect = {"average_precision": 1, "balanced_accuracy": 1, "f1": 1}
    assert record.score == 1
    assert record.other_scores.items() >= perfect.items()
    assert record.other_scores.get("brier") == (None if oracle is MarginOracle else 0)


def test_a_model_gets_the_users_own_labels(table, run):
    dataset = replace(table(), positive="yes")
    weights = [LinearSVC(class_weight={"yes": weight, "no": 1}) for weight in (1e-3, 1)]
    [timid], [fair] = (run(dataset, Model("m", svm), n=1) for svm in weights)
    assert timid.other_scores["f1"] == 0
    assert fair.other_scores["f1"] > 0.6


@pytest.mark.parametrize("rare", [["a"], ["a"] * 2, ["a", "c", "e"]])
def test_xgboost_is_scored_with_text_labels_that_a_training_part_lacks(table, run, rare):
    booster = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3)
    model = Model("m", make_pipeline(booster), {"xgbclassifier__max_depth": [1, 2]})
    dataset = table("multiclass", labels=["b"] * 50 + ["d"] * 50 + rare)
    for record in run(dataset, model):
        assert record.score > 0.5
        assert record.inner_score > 0.5
        assert record.note == ""


def test_native_xgboost_survives_levels_that_it_has_not_seen(table, run):
    booster = pytest.importorskip("xgboost").XGBClassifier(
        n_estimators=3, enable_categorical=True, max_cat_to_onehot=100
    )
    dataset = table()
    X = dataset.X.assign(row=pd.Categorical(map(str, range(90))))
    [record] = run(replace(dataset, X=X), Model("m", booster, native=True), n=1)
    assert record.score > 0.5


def test_sparse_output_of_a_users_preprocessing_reaches_the_model(table, run):
    encode = make_column_transformer(
        (OneHotEncoder(), ["colour"]), ("passthrough", ["signal"]), sparse_threshold=1
    )
    model = Model("m", LogisticRegression(), {"C": [0.1, 1]})
    [record] = run(table(), model, n=1, preprocessing=encode)
    assert record.score > 0.7


def test_a_model_that_writes_to_its_input_gets_the_same_scores(table, run):
    dataset = table()
    dataset = replace(dataset, X=dataset.X.assign(signal=dataset.X.signal + 50))
    models = [make_pipeline(StandardScaler(copy=c), LogisticRegression()) for c in (True, False)]
    [copying], [writing] = (run(dataset, Model("m", model), n=1) for model in models)
    assert untimed(writing) == untimed(copying)


class Gambler(ClassifierMixin, BaseEstimator):
    """Draws from the global generators."""

    def __init__(self, noise=1):
        self.noise = noise

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.weights_ = np.random.normal(size=X.shape[1]) * self.noise * random.random()
        return self

    def decision_function(self, X):
        return X[:, 0] + X @ self.weights_


@pytest.mark.parametrize("labels", [None, [0] * 50 + [1] * 3])
@pytest.mark.parametrize(
    "model",
    [
        Model("global", Gambler(), {"noise": [30, 10, 0.3, 3, 1]}),
        Model("unseeded", DecisionTreeClassifier(splitter="random"), {"max_depth": [1, 2, 3]}),
        Model("untuned", Gambler()),
    ],
    ids=lambda model: model.name,
)
def test_records_depend_on_neither_order_nor_division_of_the_work(table, model, labels):
    plan = steps.plan(table(labels=labels), FoldSettings())
    recipe = steps.ModelRecipe(model, default_preprocessing(), 42)
    before = np.random.get_state()[1].copy()
    whole = [untimed(steps.run_fold(plan, recipe, fold).record) for fold in range(plan.n_folds)]
    assert (np.random.get_state()[1] == before).all()

    for fold in reversed(range(plan.n_folds)):
        np.random.seed(fold)
        inner = reversed(range(plan.n_inner))
        parts = [steps.search_inner_fold(plan, recipe, fold, i) for i in inner][::-1]
        parts = cloudpickle.loads(cloudpickle.dumps(parts))
        assert untimed(steps.finish_fold(plan, recipe, fold, *parts).record) == whole[fold]


def test_a_single_candidate_is_applied_without_a_search(table, run):
    Spy.fits.clear()
    model = Model("m", DecisionTreeClassifier(), {"max_depth": [1]})
    [record] = run(table(), model, n=1, preprocessing=Spy())
    assert len(Spy.fits) == 1
    assert (record.parameters, record.inspection_units) == ({"max_depth": 1}, 2)
    assert (record.search, record.inner_score) == ("none", None)


def test_a_failing_candidate_is_noted_and_passed_over(table, run):
    [record] = run(table(), Model("m", SVC(), {"C": [-1, 1]}), n=1)
    assert record.parameters == {"C": 1}
    assert "'C' parameter" in record.note


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Model("m", SVC(), {"C": [-1, -2]}), "'C' parameter"),
        (Model("m", SVC(C=-1)), "'C' parameter"),
        (Model("m", Gambler(np.nan)), "NaN"),
    ],
)
def test_a_model_without_a_score_raises(table, run, model, message):
    with pytest.raises(ValueError, match=message):
        run(table(), model)


def test_warming_up_fits_nothing_of_the_users(table):
    Spy.fits.clear()
    recipe = steps.ModelRecipe(Model("m", make_pipeline(Spy(), GaussianNB())), Spy(), 0)
    steps.warm_up(steps.plan(table(), FoldSettings()), recipe)
    assert Spy.fits == []
