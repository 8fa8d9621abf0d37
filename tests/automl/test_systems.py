"""The built-in systems follow the metric, the weights, the groups and the time."""

import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from hugiml.automl import catalogue
from hugiml.automl.systems.floors import DefaultForest, constant
from hugiml.metrics import Metric, metric_named

flaml = pytest.importorskip("hugiml.automl.systems.flaml")

ROWS = 400
X = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=["a", "b [kg]"])
SECONDS = 0.3


@pytest.fixture(autouse=True)
def _cpu_clock(monkeypatch):
    """So that FLAML gets as far on a busy machine."""
    monkeypatch.setattr(time, "time", time.process_time)
    monkeypatch.setattr(flaml, "perf_counter", time.process_time)


@pytest.fixture(params=["cv", "holdout"])
def method(request, monkeypatch):
    monkeypatch.setattr(flaml, "_validation_method", lambda *_: request.param)
    return request.param


@pytest.fixture
def fits(monkeypatch):
    """The rows of each model that FLAML fits, by their first column."""
    from flaml.automl.model import BaseEstimator

    seen, fit = [], BaseEstimator._fit

    def spy(self, X_train, *arguments, **keywords):
        seen.append(set(np.asarray(X_train)[:, 0]))
        return fit(self, X_train, *arguments, **keywords)

    monkeypatch.setattr(BaseEstimator, "_fit", spy)
    monkeypatch.setattr(flaml, "_REGRESSORS", ["lgbm", "xgboost"])  # its SGD fits otherwise
    return seen


def test_flaml_ends_with_a_fit_on_all_rows_and_records_its_learners(method, fits):
    system = flaml.Flaml("regression", SECONDS, 0, metric_named("r2")).fit(X, X["a"])
    assert len(fits[0]) < ROWS == len(fits[-1])
    assert system.pipeline_["validation"] == method
    assert system.pipeline_["learners"] == ["lgbm", "xgboost"]
    assert (
        system._automl.model.params["n_estimators"]
        == system.pipeline_["hyperparameters"]["n_estimators"]
    )


@pytest.mark.parametrize("learner", ["rf", "extra_tree", "xgb_limitdepth"])
def test_flaml_can_refit_whichever_learner_wins(learner, method, monkeypatch):
    monkeypatch.setattr(flaml, "_REGRESSORS", [learner])
    system = flaml.Flaml("regression", SECONDS, 0, metric_named("r2")).fit(X, X["a"])
    assert r2_score(X["a"], system.predict(X)) > 0.3


def test_flaml_without_time_for_a_trial_still_gives_a_model():
    system = flaml.Flaml("regression", 1e-6, 0, metric_named("r2")).fit(X, X["a"])
    assert r2_score(X["a"], system.predict(X)) > 0.05


def test_flaml_is_judged_by_a_users_metric_on_the_users_labels(method):
    calls = []

    def spy(y, scores, pos_label, sample_weight):
        calls.append((set(y), pos_label, set(sample_weight)))
        return np.mean((scores - (y == pos_label)) ** 2)

    y, metric = (
        pd.Series(np.where(X["a"] > 0.5, "ill", "well")),
        Metric("own", spy, "lower", "proba"),
    )
    system = flaml.Flaml("binary", SECONDS, 0, metric, "ill")
    system.fit(X, y, sample_weight=np.where(y == "ill", 3.0, 1.0))
    assert calls[0] == ({"ill", "well"}, "ill", {1, 3})
    assert system.classes_.tolist() == ["ill", "well"]
    assert np.corrcoef(system.predict_proba(X)[:, 0], y == "ill")[0, 1] > 0.7
    assert (system.predict(X) == y).mean() > 0.7


def test_flaml_validates_on_later_rows_or_on_other_groups(method, fits):
    times, groups = np.argsort(np.argsort(X["a"].to_numpy())), np.arange(ROWS) % 4
    flaml.Flaml("regression", SECONDS, 0, metric_named("r2")).fit(X, X["a"], time=times)
    assert set(times[X["a"].astype("f8").isin(fits[0])]) == set(range(len(fits[0])))
    fits.clear()
    flaml.Flaml("regression", SECONDS, 0, metric_named("r2")).fit(X, X["a"], groups=groups)
    assert len(set(groups[X["a"].isin(fits[0])])) == 3


@pytest.mark.parametrize("role", ["groups", "time", "sample_weight"])
def test_flaml_bears_a_class_that_some_fold_lacks(role, method, monkeypatch):
    monkeypatch.setattr(flaml, "_CLASSIFIERS", ["xgboost"])
    y = pd.Series(np.where(X["a"] > 0, "up", "down")).mask(X.index == ROWS - 1, "rare")
    system = flaml.Flaml("multiclass", SECONDS, 0, metric_named("log_loss"))
    system.fit(X, y, **{role: 1 + np.arange(ROWS)})
    assert system.predict_proba(X).shape == (ROWS, 3)


def test_the_forest_believes_the_heavier_rows():
    table, sign = pd.concat([X[:100], X[:100]] * 4), np.resize(np.repeat([1, -1], 100), 800)
    forest = DefaultForest("regression", 60, 0).fit(table, sign * table["a"], 50 + 49.9 * sign)
    assert r2_score(X["a"], forest.predict(X)) > 0.8


def test_the_constant_is_the_best_one_for_the_metric():
    y = [0, 0, 0, 0, 10]
    for name, best in {"rmse": 2, "mae": 0}.items():
        assert constant("regression", 1, 0, metric_named(name)).fit(X[:5], y).predict(X)[0] == best


def test_kgpip_is_told_the_metric_the_positive_class_and_the_cores():
    metric = metric_named("f1")
    model = catalogue.catalogue_system("kgpip").factory("binary", 5, 0, metric, "ill", 2)
    assert (model.metric, model.pos_label, model.n_jobs) == (metric, "ill", 2)


def test_only_the_searching_systems_are_said_to_use_the_boosters():
    for factory in (flaml.Flaml, partial(flaml.Flaml), catalogue.catalogue_system("kgpip").factory):
        assert "lightgbm" in catalogue.libraries_behind(factory)
    for factory in (constant, DefaultForest, lambda task, budget_seconds, seed: None):
        assert catalogue.libraries_behind(factory) == ()
