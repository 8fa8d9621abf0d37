"""KGpip serves the metric, the groups, the times and the weights that it is given."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_absolute_error, recall_score

from hugiml.errors import InputError
from hugiml.kgpip import KGpip
from hugiml.metrics import Metric, metric_named, metric_names


def unequal(rows=400, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    return X, np.where(X[:, 0] + random.normal(size=rows) > 1.5, "fraud", "honest")


def linear(metric, **parameters):
    return KGpip(time_budget=None, metric=metric, max_trials=1, **parameters)


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc", "brier_score"])
def test_a_metric_of_probabilities_gets_no_thresholds(metric):
    X, y = unequal()
    model = linear(metric).fit(X, y)
    assert set(model.pipeline_["thresholds"].values()) == {1}
    assert (model.predict(X) == model.classes_[model.predict_proba(X).argmax(1)]).all()


def test_the_score_is_the_metric_with_a_loss_negated_and_the_json_keeps_it():
    X, y = unequal()
    model = linear("log_loss").fit(X, y)
    assert model.score(X, y) == pytest.approx(-log_loss(y, model.predict_proba(X)))
    rebuilt = KGpip.from_json(model.to_json()).fit(X, y)
    assert rebuilt.score(X, y) == pytest.approx(model.score(X, y), rel=1e-4)
    assert json.loads(rebuilt.to_json()) == model.pipeline_


def test_a_class_that_training_lacked_counts_against_the_score():
    X, y = unequal()
    model = linear("accuracy").fit(X, y)
    assert model.score(X[:2], ["new", model.predict(X[1:2])[0]]) == 0.5


@pytest.mark.parametrize(("wanted", "positive"), [(None, "fraud"), ("honest", "honest")])
def test_the_positive_class_is_the_rarer_unless_it_is_named(wanted, positive):
    X, y = unequal()
    predicted = linear("recall", pos_label=wanted).fit(X, y).predict(X)
    assert recall_score(y, predicted, pos_label=positive) > 0.97


def test_a_users_metric_gets_the_users_labels():
    def cost(truth, predicted):
        return np.mean(20 * (truth == "fraud") * (predicted != truth) + (predicted != truth))

    (X, y), (new, truth) = unequal(), unequal(3000, 1)
    own, other = (
        linear(m).fit(X, y) for m in (Metric("cost", cost, "lower", "labels"), "accuracy")
    )
    assert cost(truth, own.predict(new)) < 0.5 * cost(truth, other.predict(new))


def test_a_metric_that_cannot_work_fails_the_fit():
    X, y = unequal()
    with pytest.raises(ValueError, match="could not convert"):
        linear(Metric("wrong", lambda y, p: y.astype(float).mean(), "lower", "labels")).fit(X, y)
    with pytest.raises(InputError, match="takes no sample_weight"):
        linear("max_error").fit(X, X[:, 0], sample_weight=1 + np.arange(400) % 2)


@pytest.mark.parametrize("name", [n for n in metric_names() if metric_named(n).needs == "values"])
def test_every_metric_of_values_can_score_what_is_predicted(name):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 1))
    y = random.poisson(np.exp(1.5 * X[:, 0])) + 0.5 * ("gamma" in name)
    model = linear(name).fit(X, y)
    assert np.isfinite([model.trials_[0]["score"], model.score(X, y)]).all()


def test_absolute_error_is_least_when_it_is_the_metric(advising):
    advising("lightgbm", rounds=150)
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 2))
    y = X[:, 0] + 10 * (random.random(1200) < 0.15 * (1 + np.sign(X[:, 1])))
    squared, absolute = (
        mean_absolute_error(
            y[600:], KGpip(metric=m, max_trials=2).fit(X[:600], y[:600]).predict(X[600:])
        )
        for m in ("rmse", "mae")
    )
    assert absolute < 0.8 * squared


def test_with_groups_it_does_not_trust_a_learner_that_recognises_them(advising):
    advising("neighbours")
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(160), 6)
    traits, effect = random.normal(size=(160, 5)), random.normal(size=160)
    X, y = traits[patient] + random.normal(0, 0.02, (960, 5)), (traits[:, 0] + effect)[patient]
    old = patient < 100
    blind, told = (
        KGpip(max_trials=2).fit(X[old], y[old], groups=groups)
        for groups in (None, [f"p{n}" for n in patient[old]])
    )
    assert blind.pipeline_["learner"] == "neighbours"
    assert told.pipeline_["learner"] == "linear"
    assert told.score(X[~old], y[~old]) > blind.score(X[~old], y[~old]) + 0.05


def test_with_time_it_does_not_trust_a_learner_that_cannot_follow_a_trend(advising):
    advising("extra-trees")
    day = np.arange(400)
    X = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")})
    y = day / 20 + np.sin(day / 3)
    blind, told = (KGpip(max_trials=2).fit(X[:300], y[:300], time=t) for t in (None, X.day[:300]))
    assert told.score(X[300:], y[300:]) > 0.5 > 0 > blind.score(X[300:], y[300:])
    assert not any(member.fold_fits for member in told.members_)


def test_weights_count_in_the_fits_and_in_the_search():
    x = np.random.default_rng(0).normal(size=(300, 1))
    sign = np.resize([1, -1, -1], 300)
    model = linear("r2").fit(x, sign * x[:, 0], sample_weight=np.where(sign > 0, 500, 1))
    assert model.trials_[0]["score"] > 0.9
    assert model.score(x, x[:, 0]) > 0.99


def test_with_time_a_noisy_trend_goes_on():
    day = np.arange(600.0)[:, None]
    y = day[:, 0] / 20 + np.random.default_rng(0).normal(0, 2, 600)
    model = linear("mae").fit(day[:300], y[:300], time=day[:300, 0])
    assert model.predict(day[-1:])[0] == pytest.approx(30, abs=3)


def test_a_rebuilt_pipeline_is_not_scored_by_another_metric_than_its_own():
    X, y = unequal()
    wrong = Metric("wrong", lambda truth, said: np.mean(truth != said), "lower", "labels")
    rebuilt = KGpip.from_json(linear(wrong).fit(X, y).to_json())
    with pytest.raises(InputError, match="'wrong', is not built in"):
        rebuilt.fit(X, y).score(X, y)
    assert -0.3 < rebuilt.set_params(metric=wrong).fit(X, y).score(X, y) < 0
