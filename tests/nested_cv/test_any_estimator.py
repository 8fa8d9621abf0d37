"""Estimators and preprocessings that GridSearchCV accepts, and that ask more of a harness."""

import random
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from hugiml.data import Dataset
from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv import steps
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.preprocessing import default_preprocessing


def assert_equals_scikit_learn(records, dataset, pipeline, X):
    folds = [(f.outer.train, f.outer.test) for f in steps.plan(dataset, FoldSettings()).folds]
    expected = cross_val_score(pipeline, X, dataset.y, cv=folds, scoring="roc_auc")
    assert [record.score for record in records] == pytest.approx(expected)
    assert expected.mean() > 0.7


class Unlisted(ClassifierMixin, BaseEstimator):
    """Like skorch, it takes parameters that `get_params` never lists."""

    def set_params(self, **parameters):
        vars(self).update(parameters)
        return self

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0] * getattr(self, "module__sign", 0)


def test_a_key_that_get_params_never_lists_is_tuned(table, run):
    [record] = run(table(), Model("m", Unlisted(), {"module__sign": [-1, 1]}), n=1)
    assert record.parameters == {"module__sign": 1}
    assert min(record.inner_score, record.score) > 0.7


def test_catboost_takes_its_grid_its_categories_and_one_thread(table, run, recipe):
    estimator = pytest.importorskip("catboost").CatBoostClassifier(iterations=5)
    model = Model("m", estimator, {"depth": [1, 2]}, native=True)
    [record] = run(table(), model, n=1)
    assert record.score > 0.7
    fitted = steps.refit(table(), recipe(table(), model), FoldSettings()).estimator_
    assert fitted.get_cat_feature_indices() == [0]
    assert fitted.get_params().items() >= {"thread_count": 1, "random_seed": 42}.items()
    with pytest.raises(InputError, match="Did you mean 'depth'"):
        Model("m", estimator, {"dept": [1, 2]})


class Network(Unlisted):
    def decision_function(self, X):
        return X[:, 0] + self.noise_ * X[:, 1]

    def fit(self, X, y):
        if "torch" not in sys.modules:  # as an import inside `fit` would
            generator = random.Random()
            sys.modules["torch"] = SimpleNamespace(
                manual_seed=generator.seed,
                get_rng_state=generator.getstate,
                set_rng_state=generator.setstate,
                rand=generator.random,
                Tensor=type("Tensor", (), {}),
            )
        self.noise_ = sys.modules["torch"].rand()
        return super().fit(X, y)


def test_a_frameworks_generator_is_seeded_even_if_fit_imports_it(table, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)  # so that the stand-in is removed afterwards
    del sys.modules["torch"]
    [first] = run(table(), Model("m", Network()), n=1)
    sys.modules["torch"].rand()
    state = sys.modules["torch"].get_rng_state()
    [again] = run(table(), Model("m", Network()), n=1)
    assert first.predictions == again.predictions
    assert sys.modules["torch"].get_rng_state() == state


@pytest.mark.parametrize("sampler", ["RandomUnderSampler", "SMOTE"])
@pytest.mark.parametrize("is_last", [False, True])
def test_a_sampler_in_the_preprocessing_takes_the_labels_along(table, run, sampler, is_last):
    imblearn = pytest.importorskip("imblearn", exc_type=ImportError)  # it lags behind sklearn
    kind = getattr(
        imblearn.over_sampling if sampler == "SMOTE" else imblearn.under_sampling, sampler
    )
    parts = [
        default_preprocessing(),
        kind(random_state=0),
        *([] if is_last else [StandardScaler()]),
    ]
    dataset, model = table(), Model("m", LogisticRegression())
    records = run(dataset, model, preprocessing=imblearn.pipeline.make_pipeline(*parts))
    oracle = imblearn.pipeline.make_pipeline(*parts, model.estimator)
    assert_equals_scikit_learn(records, dataset, oracle, dataset.X)
    weighted = table(weights=np.arange(90) + 1.0)
    assert "sampler" in Model("m", oracle, native=True).skip_reason(weighted)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X[["noise"]].dropna(), r"turns 72 rows into \d+"),
        (lambda X: X[["signal"]].sort_values("signal"), "changes the order of the rows"),
    ],
)
def test_a_transformer_that_parts_rows_from_labels_is_refused(table, run, change, message):
    with pytest.raises(InputError, match=message):
        run(table(), Model("m", LogisticRegression()), preprocessing=FunctionTransformer(change))


def by_dtype(transformer, dtypes):
    return make_column_transformer(
        (StandardScaler(), ["noise"]), (transformer, make_column_selector(dtype_include=dtypes))
    )


def lengths(X):
    return X.select_dtypes(["object", "string"]).map(len)


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize(
    "front",
    [
        by_dtype(OneHotEncoder(), ["object", "string"]),
        by_dtype("passthrough", bool),
        by_dtype(FunctionTransformer(lambda X: X.map(lambda day: day.month)), "datetime"),
        FunctionTransformer(lengths),
    ],
    ids=["text", "boolean", "date", "own code"],
)
def test_columns_that_are_selected_by_dtype_are_found(run, front, native):
    noise, flips = np.random.default_rng(0).normal(size=(2, 80))
    sign = np.arange(80) % 2 == 0
    X = pd.DataFrame({"noise": noise, "plan": np.where(sign, "basic", "pro"), "paid": sign})
    X["day"] = pd.to_datetime(np.where(sign, "2020-01-31", "2020-02-01"))
    dataset = Dataset.from_frame(X.assign(y=(sign ^ (flips > 1.3)).astype(int)), "y")
    pipeline = make_pipeline(front, LogisticRegression())
    model = Model("m", pipeline if native else LogisticRegression(), native=native)
    assert_equals_scikit_learn(run(dataset, model, preprocessing=front), dataset, pipeline, X)


def test_an_ordered_category_keeps_its_codes(run):
    grades = pd.Categorical.from_codes([0] + [1, 3] * 20, ["low", "mid", "unused", "top"], True)
    dataset = Dataset.from_frame(
        pd.DataFrame({"grade": grades, "y": [0] + [0, 1] * 20}), "y", duplicates="ignore"
    )

    def codes(X):
        assert X.grade.dtype == grades.dtype
        return X.grade.cat.codes.to_frame()

    records = run(
        dataset, Model("m", LogisticRegression()), preprocessing=FunctionTransformer(codes)
    )
    assert {record.score for record in records} == {1}
