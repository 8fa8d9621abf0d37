import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from hugiml.errors import InputError
from hugiml.kgpip import KGpip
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
    [([0, 0, 0, 0, 1], "binary"), (list("abcda"), "multiclass"), ([2.5] * 5, "regression")],
)
def test_the_smallest_tables_and_budgets_give_a_model(y, task, budget):
    model = KGpip(task, time_budget=budget).fit(X[:5], y)
    assert model.task_ == task
    assert set(model.predict(X)) <= set(y)
    assert not any("error" in trial for trial in model.trials_)


def test_only_the_advised_skeletons_are_tried_and_in_their_order(advising):
    advising(Skeleton(("quantile",), "neighbours"), Skeleton(("select",), "xgboost"))
    model = KGpip(time_budget=3).fit(X, X[:, 0])
    tried = dict.fromkeys((trial["learner"], *trial["steps"]) for trial in model.trials_[1:])
    expected = [("neighbours", "impute", "quantile", "standardise"), ("xgboost", "select")]
    assert list(tried) == expected
    assert model.neighbours_ == ["near"]


def test_a_learner_that_fails_is_recorded_and_the_rest_go_on(monkeypatch, advising):
    def fail(*_):
        raise MemoryError

    advising(Skeleton((), "lightgbm"))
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
        ({"loss": "absolute"}, "unknown binary loss"),
        ({"calibration": {"power": -1}}, "power must be from"),
        ({"calibration": {"factors": 1}}, "unknown part"),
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
        ({"time_budget": None}, X, X[:, 0], "None with max_trials"),
        ({"max_trials": 0}, X, X[:, 0], "max_trials"),
        ({"n_jobs": 0}, X, X[:, 0], "n_jobs"),
        ({"metric": "logloss"}, X, X[:, 0] > 0, "Did you mean 'log_loss'"),
        ({"metric": max}, X, X[:, 0], "a name or a hugiml.Metric"),
        ({"metric": "f1"}, X, np.arange(60) % 3, "is for binary tasks"),
        ({"pos_label": "yes"}, X, X[:, 0] > 0, "pos_label 'yes'"),
        ({"strategy": "best"}, X, X[:, 0], "unknown strategy"),
        ({"task": "binary"}, X, np.arange(60) % 3, "3 classes"),
        ({"task": "regression"}, X, ["a"] * 60, "needs numbers"),
        ({"task": "multiclass"}, X, X[:, 0], "continuous"),
        ({}, pd.DataFrame({"a": [[1]] * 60}), X[:, 0], "neither numbers nor text"),
        ({}, X, ["a"] * 60, "only one class"),
        ({}, X, [None, 1] * 30, "missing"),
        ({}, X, X[1:, 0], "60 rows, y has 59"),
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
        (table[["a", "b"]], "now missing:\n- c"),
        (X[:, :2], "has 2 features"),
        (table.assign(a="word"), "held numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(wrong)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"groups": [1] * 60}, "in one group"),
        ({"groups": [1, 2]}, "one value for each of 60 rows"),
        ({"groups": [None, 1] * 30}, "groups is missing in 30"),
        ({"time": [5] * 60}, "same time"),
        ({"time": ["3 May", "1 June"] * 30}, "dates or numbers"),
        ({"sample_weight": [-1, 2] * 30}, "negative"),
        ({"sample_weight": ["a"] * 60}, "finite numbers"),
        ({"sample_weight": [1, 1] + [0] * 58}, "2 rows have a weight"),
    ],
)
def test_bad_groups_times_and_weights_are_refused_with_their_cause(roles, message):
    with pytest.raises(InputError, match=message):
        KGpip().fit(X, X[:, 0], **roles)


@pytest.mark.parametrize("task", ["binary", "classification", "regression"])
def test_it_passes_scikit_learns_checks(task):
    faulty = {}
    if sklearn.__version__.startswith("1.6."):
        faulty["check_sample_weight_equivalence_on_sparse_data"] = "it ignores the sparse tag"
        if task == "binary":
            faulty["check_sample_weight_equivalence_on_dense_data"] = "its two targets differ"
    model = KGpip(task, time_budget=None, max_trials=1)
    check_estimator(model, expected_failed_checks=faulty, on_skip=None)


def test_without_a_task_a_sorted_table_of_classes_is_stratified():
    assert cross_val_score(KGpip(max_trials=1), *load_iris(return_X_y=True), cv=3).min() > 0.9


def test_without_a_task_many_class_codes_are_classes_and_a_metric_can_say_otherwise():
    y = np.tile(np.arange(26), 20)
    table = np.random.default_rng(0).normal(size=(26, 6))[y]
    with pytest.warns(UserWarning, match="taken as classes"):
        assert KGpip(max_trials=1).fit(table, y).task_ == "multiclass"
    assert is_regressor(KGpip(metric="rmse"))
    assert KGpip(metric="rmse", max_trials=1).fit(table, y).task_ == "regression"


@pytest.mark.parametrize(
    ("origin", "unit"),
    [(1.7e18, 1e15), (1.7e18, 1e6), (0, 1e15), (0, 1e200), (0, 1e-14), (0, 1e-90)],
)
def test_a_columns_origin_and_unit_do_not_matter(origin, unit):
    table = origin + unit * X[:, :1]
    assert KGpip(max_trials=1).fit(table[:45], X[:45, 0]).score(table[45:], X[45:, 0]) > 0.99


def test_only_an_almost_exact_line_is_followed_far_beyond_the_training_rows():
    far = [[1000, 0, 0]]
    exact, loose = (
        KGpip(max_trials=1).fit(X[:, [0, 1, 1]], X[:, 0] + noise * X[:, 2]).predict(far)[0]
        for noise in (0.01, 1)
    )
    assert exact == pytest.approx(1000, rel=0.05)
    assert loose < 10


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_on_wide_noise_it_believes_in_no_signal(task):
    random = np.random.default_rng(0)
    table, y = random.normal(size=(120, 5000)), np.resize([0, 1], 120)
    model = KGpip(task, 20, max_trials=1).fit(table, y)
    assert len(model.members_[0].refits[0]["screen"].kept_) < 1500
    assert model.trials_[0]["score"] < {"binary": 0.7, "regression": 0.2}[task]


def test_in_a_wide_table_it_finds_the_column_that_matters():
    table = np.random.default_rng(0).normal(size=(400, 3000))
    y = table[:, 2718] > 0
    model = KGpip.from_json(PIPELINE).fit(table[:300], y[:300])
    assert model.score(table[300:], y[300:]) > 0.85


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_the_members_take_a_table_and_add_up_to_the_ensemble(task, mixed, advising):
    advising("extra-trees", "lightgbm", rounds=30)
    table, signal = mixed(120)
    y = np.where(signal > 0, "up", "down") if task == "binary" else 100 + signal
    model = KGpip(task, max_trials=3).fit(table, y)
    fits = [pair for member in model.members_ for pair in member.weighted()]
    method, new = "predict_proba" if task == "binary" else "predict", table[table.columns[::-1]]
    total = sum(weight * getattr(fit, method)(new) for weight, fit in fits)
    np.testing.assert_allclose(total, getattr(model, method)(table), rtol=1e-5, atol=1e-5)
    assert task != "binary" or (fits[0][1].predict(table) == y).mean() > 0.8


@pytest.mark.parametrize(("name", "load"), [("wine", load_wine), ("diabetes", load_diabetes)])
def test_a_pipeline_of_the_first_release_predicts_as_it_did(name, load):
    stored = json.loads((Path(__file__).parent / "released/pipelines.json").read_text())[name]
    table, y = load(return_X_y=True, as_frame=True)
    model = KGpip.from_json(stored["pipeline"]).fit(table[::2], y[::2])
    predict = model.predict_proba if name == "wine" else model.predict
    np.testing.assert_allclose(predict(table[1::16]), stored["predictions"], rtol=0.02, atol=0.01)
    assert model.pipeline_["thresholds"] == stored["pipeline"]["thresholds"]


def test_an_evaluation_covers_every_learner_and_finds_the_right_one():
    results = evaluate(pd.DataFrame(X), X @ [1, 2, 3], "regression", 0, seed=0)
    assert sorted(result["learner"] for result in results) == sorted(LEARNERS)
    assert min(results, key=lambda result: result["loss"])["learner"] == "linear"
    assert json.loads(json.dumps(results)) == results


def test_without_the_extra_it_imports_and_names_the_extra_when_called():
    script = "import sys; sys.modules['lightgbm'] = None; from hugiml import *; KGpip('binary')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "KGpip needs lightgbm, which comes with hugiml-bench's `automl` extra" in done.stderr
