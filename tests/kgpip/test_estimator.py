import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hugiml.errors import InputError
from hugiml.kgpip import KGpip, estimator
from hugiml.kgpip.advice import Advice, Suggestion
from hugiml.kgpip.learners.boosters import LightGBMLearner
from hugiml.kgpip.steps import LEARNERS, Skeleton
from hugiml.kgpip_training.evaluation import evaluate

pytestmark = pytest.mark.usefixtures("ticking")

X = np.random.default_rng(0).normal(size=(60, 3))
LINEAR = {"steps": [], "learner": "linear", "hyperparameters": {}, "weight": 1}
PIPELINE = {
    "format": 1,
    "task": "binary",
    "seed": 0,
    "members": [LINEAR],
    "thresholds": {},
    "reading": {"most_columns": 10, "most_characters": 100, "letter_grams": False},
}


def advising(monkeypatch, *skeletons):
    advice = Advice([Suggestion(s, [{"rounds": 5}]) for s in skeletons], ["near"], [], "generator")
    monkeypatch.setattr(estimator, "advise", lambda *_, **__: advice)


def test_a_classifier_survives_pickling_and_is_rebuilt_from_its_json(mixed):
    (table, signal), (new, truth) = mixed(), mixed(seed=1)
    y, truth = (np.where(values > 0, "up", "down") for values in (signal, truth))
    model = KGpip(time_budget=3).fit(table, y)
    assert is_classifier(model)
    assert model.classes_.tolist() == ["down", "up"]
    assert model.score(new, truth) > 0.88
    np.testing.assert_allclose(model.predict_proba(new).sum(1), 1)
    reordered = new[new.columns[::-1]]
    assert (pickle.loads(pickle.dumps(model)).predict(reordered) == model.predict(new)).all()
    assert json.loads(model.to_json()) == model.pipeline_
    rebuilt = clone(KGpip.from_json(model.to_json())).fit(table, y)
    assert rebuilt.trials_ == []
    assert rebuilt.pipeline_["members"] == model.pipeline_["members"]
    assert (rebuilt.predict(new) == model.predict(new)).mean() > 0.93


def test_a_regressor_predicts_on_the_targets_scale_inside_a_pipeline():
    y = 1e9 + 1e3 * X[:, 0]
    model = make_pipeline(StandardScaler(), KGpip("regression", 1)).fit(X[:45], y[:45])
    assert is_regressor(model)
    assert not hasattr(model, "predict_proba")
    assert model.score(X[45:], y[45:]) > 0.98


@pytest.mark.parametrize("budget", [1e-6, 1])
@pytest.mark.parametrize(
    ("y", "task"),
    [([0, 0, 0, 0, 1], "binary"), (list("abcde"), "multiclass"), ([2.5] * 5, "regression")],
)
def test_the_smallest_tables_and_budgets_give_a_model(y, task, budget):
    model = KGpip(time_budget=budget).fit(X[:5], y)
    assert model.task_ == task
    assert set(model.predict(X)) <= set(y)
    assert not any("error" in trial for trial in model.trials_)


def test_only_the_advised_skeletons_are_tried_and_in_their_order(monkeypatch):
    advising(monkeypatch, Skeleton(("quantile",), "neighbours"), Skeleton(("select",), "xgboost"))
    model = KGpip(time_budget=3).fit(X, X[:, 0])
    tried = dict.fromkeys((trial["learner"], *trial["steps"]) for trial in model.trials_[1:])
    expected = [("neighbours", "impute", "quantile", "standardise"), ("xgboost", "select")]
    assert list(tried) == expected
    assert model.neighbours_ == ["near"]


def test_a_learner_that_fails_is_recorded_and_the_rest_go_on(monkeypatch):
    def fail(*_):
        raise MemoryError

    advising(monkeypatch, Skeleton((), "lightgbm"))
    monkeypatch.setattr(LightGBMLearner, "_fit", fail)
    model = KGpip(time_budget=1).fit(X, X[:, 0])
    assert model.trials_[1]["error"] == "MemoryError()"
    assert model.score(X, X[:, 0]) > 0.99


def test_thresholds_in_the_json_decide_the_class():
    model = KGpip.from_json(PIPELINE | {"thresholds": {"True": 1e9}}).fit(X, X[:, 0] > 0)
    assert model.predict(X).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"members": []}, "1 to 100 members"),
        ({"members": [3]}, "'learner'"),
        ({"members": [LINEAR | {"learner": "os.system"}]}, "unknown learner"),
        ({"members": [LINEAR | {"steps": [["pca"]]}]}, "unknown step"),
        ({"members": [LINEAR | {"hyperparameters": {"output_model": "x"}}]}, "unknown linear"),
        ({"members": [LINEAR | {"hyperparameters": {"penalty": "1"}}]}, "a number from"),
        ({"members": [LINEAR | {"weight": float("nan")}]}, "positive number"),
        ({"reading": None}, "'reading'"),
    ],
)
def test_a_faulty_pipeline_is_refused_with_its_cause(change, message):
    with pytest.raises(InputError, match=message):
        KGpip.from_json(json.dumps(PIPELINE | change))


@pytest.mark.parametrize(
    ("parameters", "table", "y", "message"),
    [
        ({"task": "regresion"}, X, X[:, 0], "Did you mean 'regression'"),
        ({"time_budget": 0}, X, X[:, 0], "time_budget"),
        ({"strategy": "best"}, X, X[:, 0], "unknown strategy"),
        ({"task": "binary"}, X, np.arange(60) % 3, "3 classes"),
        ({"task": "regression"}, X, ["a"] * 60, "finite numbers"),
        ({"task": "multiclass"}, X, X[:, 0], "continuous"),
        ({}, pd.DataFrame({"a": [[1]] * 60}), X[:, 0], "neither numbers nor text"),
        ({}, X, ["a"] * 60, "only one class"),
        ({}, X, [None, 1] * 30, "missing"),
        ({}, X, X[1:, 0], "60 rows, but y has 59"),
        ({}, X, X, "one column"),
        ({}, X[:, 0], X[:, 0], "2D"),
        ({}, X[:3], X[:3, 0], "at least 5"),
        ({}, sparse.csr_matrix(X), X[:, 0], "sparse"),
    ],
)
def test_bad_input_is_refused_with_its_cause(parameters, table, y, message):
    with pytest.raises(InputError, match=message):
        KGpip(**parameters).fit(table, y)


def test_prediction_needs_a_fit_and_the_columns_of_training():
    table, model = pd.DataFrame(X, columns=list("abc")), KGpip.from_json(PIPELINE)
    with pytest.raises(NotFittedError):
        model.predict(table)
    model.fit(table, X[:, 0] > 0)
    for wrong, message in [
        (table[["a", "b"]], r"lacks .*'c'"),
        (X[:, :2], "has 2 features"),
        (table.assign(a="word"), "held numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(wrong)


def test_an_evaluation_covers_every_learner_and_finds_the_right_one():
    results = evaluate(pd.DataFrame(X), X @ [1, 2, 3], "regression", 0, seed=0)
    assert sorted(result["learner"] for result in results) == sorted(LEARNERS)
    assert min(results, key=lambda result: result["loss"])["learner"] == "linear"
    assert json.loads(json.dumps(results)) == results


def test_without_the_extra_it_imports_and_names_the_extra_when_called():
    script = "import sys; sys.modules['lightgbm'] = None; from hugiml import *; KGpip('binary')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "KGpip needs lightgbm, which comes with hugiml-bench's `automl` extra" in done.stderr
