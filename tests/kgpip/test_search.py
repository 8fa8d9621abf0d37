import time
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import metrics
from sklearn.metrics import f1_score, log_loss

from hugiml.errors import InputError
from hugiml.kgpip import ensemble, spaces
from hugiml.kgpip.advice import Suggestion
from hugiml.kgpip.calibrating import calibrated
from hugiml.kgpip.folds import FoldFit, SearchFolds, Trial
from hugiml.kgpip.limits import UNLIMITED, TimeLimits
from hugiml.kgpip.objective import HeldOutRows, Objective, metric_for
from hugiml.kgpip.partitions import partitions
from hugiml.kgpip.pipelines import FitContext, PipelineSpec
from hugiml.kgpip.staples import STAPLES, with_staples
from hugiml.kgpip.steps import LEARNERS, Skeleton
from hugiml.kgpip.table import EncodedRows
from hugiml.kgpip.target import TargetCoding
from hugiml.kgpip.tuning import Tuner
from hugiml.metrics import Classes, Metric


def blank_rows(count, **roles):
    return EncodedRows(np.zeros((count, 1)), np.zeros((count, 0)), **roles)


def objective_of(y, classes=0, metric=None):
    task = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    coding = TargetCoding(task, np.arange(classes), extremes=(y.min(), y.max()))
    return Objective(
        metric_for(metric, task), coding, y, Classes(coding.labels) if classes else None
    )


def folds_of(y, classes=0, metric=None):
    return SearchFolds(
        blank_rows(len(y)), y, FitContext(classes), objective_of(y, classes, metric), 0
    )


def trials_of(outputs):
    return [Trial(PipelineSpec((), "linear", {}), [FoldFit(None, o, 0, 0, 0)]) for o in outputs]


def drawn(biases, rows=22_000, spread=0.8):
    """True probabilities, and classes drawn from them."""
    random = np.random.default_rng(0)
    odds = np.exp(spread * random.normal(size=(rows, len(biases))) + biases)
    probabilities = odds / odds.sum(1, keepdims=True)
    return probabilities, (probabilities.cumsum(1) > random.random((rows, 1))).argmax(1)


def calibration_for(metric, outputs, y):
    classes = outputs.shape[1] if outputs.shape[1] > 1 else 0
    return calibrated(HeldOutRows(objective_of(y, classes, metric), y, None), outputs, UNLIMITED)


def noisy_trials(folds, spreads, row_seconds):
    random, truth = np.random.default_rng(0), folds.held_out(1).y[:, None]
    spec = PipelineSpec((), "linear", {})
    return [
        Trial(spec, [FoldFit(None, truth + random.normal(0, spread, truth.shape), 0, 0, cost)])
        for spread, cost in zip(spreads, row_seconds, strict=True)
    ]


@pytest.mark.parametrize("pace", [0.001, 0.03, 0.9])
def test_batches_use_their_time_but_never_pass_the_deadline(pace, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    for size in TimeLimits(until=10).batches(10**6):
        clock[0] += size * pace
    assert 8.5 < clock[0] <= 10


def test_folds_hold_out_each_row_once_and_share_out_each_class():
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [89, 10, 1]))
    folds = folds_of(y, 3)
    assert sorted(np.concatenate(folds.held)) == list(range(100))
    for train, held in zip(folds.train, folds.held, strict=True):
        assert not set(train) & set(held)
        assert (y[held] == 1).sum() == 2


def test_the_ensembles_weights_are_near_the_best_possible():
    folds = folds_of(np.zeros(20_000))
    trials = noisy_trials(folds, [1, 1.5, 2, 30], [0] * 4)
    errors = np.hstack([folds.held_out(1).errors(trial.predictions(1)) for trial in trials])
    best = minimize(lambda w: np.mean((errors @ w / w.sum()) ** 2), np.ones(4)).x
    weights = ensemble.select(trials, folds, 1, np.inf)
    assert [weights.get(trial, 0) for trial in trials] == pytest.approx(best / best.sum(), abs=0.05)


def test_the_ensemble_leaves_out_what_predicts_too_slowly():
    folds = folds_of(np.zeros(1000))
    trials = noisy_trials(folds, [1, 1.5, 1.5], [10, 1, 1])
    assert set(ensemble.select(trials, folds, 1, 5)) == set(trials[1:])


def test_folds_keep_each_group_whole_however_unequal():
    random = np.random.default_rng(0)
    groups = random.zipf(1.5, 600) % 40
    found = partitions(blank_rows(600, groups=groups), random.normal(size=600), 10_000)
    assert sorted(np.concatenate([held for _, held in found])) == list(range(600))
    assert not any(set(groups[train]) & set(groups[held]) for train, held in found)


@pytest.mark.parametrize("distinct", [2, 7, 500])
@pytest.mark.parametrize("grouped", [False, True])
def test_folds_in_time_train_only_on_earlier_rows_of_other_groups(distinct, grouped):
    random = np.random.default_rng(0)
    times, groups = random.integers(distinct, size=500), random.integers(400, size=500)
    rows = blank_rows(500, times=times, groups=groups if grouped else None)
    found = partitions(rows, np.zeros(500), 10_000)
    assert times[found[0][1]].max() == times.max()
    for train, held in found:
        assert times[train].max() < times[held].min()
        assert not (grouped and set(groups[train]) & set(groups[held]))


def test_groups_that_last_all_the_time_are_refused_with_the_remedy():
    rows = blank_rows(100, times=np.arange(100), groups=np.arange(100) % 2)
    with pytest.raises(InputError, match="give only their time"):
        partitions(rows, np.zeros(100), 10_000)


def test_under_log_loss_the_ensembles_weights_are_near_the_best_possible():
    truth, y = drawn([0, 0, 0], 20_000, 2)
    folds, random = folds_of(y, 3, "log_loss"), np.random.default_rng(1)
    held = folds.held[0]
    odds = [truth[held] * np.exp(random.normal(0, s, (len(held), 3))) for s in (1, 1.3, 6)]
    outputs = np.array([one / one.sum(1, keepdims=True) for one in odds])

    def loss(weights):
        return log_loss(y[held], np.tensordot(weights / weights.sum(), outputs, 1))

    trials = trials_of(outputs)
    weights = ensemble.select(trials, folds, 1, np.inf)
    best = minimize(loss, np.ones(3), bounds=[(1e-6, 9)] * 3).fun
    assert loss(np.array([weights.get(trial, 0) for trial in trials])) < 1.005 * best
    assert best < 0.97 * loss(np.eye(3)[0])


def test_the_metric_decides_between_a_steady_trial_and_one_with_outliers():
    random = np.random.default_rng(0)
    y, steady = random.normal(size=5000), random.normal(0, 0.5, 1000)
    erratic = np.where(random.random(1000) < 0.05, 10, random.normal(0, 0.01, 1000))
    near = Metric("near", lambda y, p: np.mean(abs(y - p) < 0.05), "higher", "values")
    weights = {}
    for metric in ("rmse", "mae", near):
        folds = folds_of(y, 0, metric)
        trials = trials_of((folds.held_out(1).y + e)[:, None] for e in (steady, erratic / 2))
        members = ensemble.select(trials, folds, 1, np.inf)
        if metric is near:
            assert folds.loss(trials[1], 1) < folds.loss(trials[0], 1)
            members = ensemble.refined(members, trials, folds, 1, UNLIMITED)
        weights[metric] = members.get(trials[1], 0)
    assert weights["rmse"] < 0.3
    assert weights["mae"] > 0.8
    assert weights[near] > 0.8


@pytest.mark.parametrize(
    ("metric", "function", "biases"),
    [
        ("macro_f1", partial(f1_score, average="macro"), [0, -3]),
        ("macro_f1", partial(f1_score, average="macro"), [0, -2, -3.5, -1]),
        ("balanced_accuracy", metrics.balanced_accuracy_score, [0, -2, -3.5]),
        ("f1", f1_score, [0, -1]),
        ("matthews_corrcoef", metrics.matthews_corrcoef, [0, -3]),
    ],
)
def test_thresholds_raise_their_metric_on_new_rows_of_unequal_classes(metric, function, biases):
    probabilities, y = drawn(biases)
    factors = calibration_for(metric, probabilities[:2000], y[:2000]).factors
    plain, tuned = (function(y[2000:], (probabilities[2000:] * f).argmax(1)) for f in (1, factors))
    assert tuned > plain + 0.04


def test_thresholds_for_a_users_costs_are_near_bayes_rule():
    def cost(y, predicted):
        return np.mean(9 * (y > predicted) + (y < predicted))

    probabilities, y = drawn([0, 0], 4000, 2)
    factors = calibration_for(Metric("cost", cost, "lower", "labels"), probabilities, y).factors
    assert 6 < factors[1] / factors[0] < 14


@pytest.mark.parametrize("power", [0.7, 1.4])
def test_under_log_loss_timid_or_bold_probabilities_are_mended_and_no_threshold_is_set(power):
    probabilities, y = drawn([0, -2], 5000, 2)
    bent = probabilities**power
    calibration = calibration_for("log_loss", bent / bent.sum(1, keepdims=True), y)
    assert calibration.power == pytest.approx(1 / power, rel=0.12)
    assert calibration.factors == 1


def test_values_are_moved_to_the_quantile_that_the_metric_asks_for():
    random = np.random.default_rng(0)
    mean = random.normal(size=(3000, 1))
    y = mean[:, 0] + random.normal(size=3000)
    pinball = Metric("pinball", partial(metrics.mean_pinball_loss, alpha=0.9), "lower", "values")
    assert calibration_for(pinball, mean, y).shift == pytest.approx(1.28, abs=0.15)
    assert calibration_for("rmse", mean, y).shift == 0


def test_the_tuner_tries_its_starts_and_then_improves_on_them():
    starts = [spaces.completed("linear", {"penalty": penalty}) for penalty in (500, 100)]
    tuner, asked = Tuner((), "linear", starts, 0), []
    for _ in range(25):
        trial = Trial(tuner.ask())
        asked.append(trial.spec.settings["penalty"])
        trial.settled = dict
        tuner.tell(trial, abs(np.log(asked[-1] / 0.05)), 1)
    assert asked[:2] == [500, 100]
    assert tuner.loss < np.log(100 / 0.05) / 4


def test_the_staples_lead_only_a_long_search_and_no_suggestion_is_lost():
    advised = [Suggestion(Skeleton((), learner), []) for learner in LEARNERS]
    hurried, short, long = (with_staples(advised, seconds) for seconds in (1, 5, 60))
    assert hurried == advised
    assert (short[0], long[0]) == (advised[0], STAPLES[0])
    for merged in (short, long):
        assert [one for one in merged if one not in STAPLES] == advised
        assert [one for one in merged if one in STAPLES] == STAPLES


def test_of_two_equal_trials_the_less_tuned_weighs_more():
    folds = folds_of(np.zeros(500))
    trials = noisy_trials(folds, [1, 1], [0, 0])
    fair = ensemble.select(trials, folds, 1, np.inf)[trials[0]]
    trials[0].tuning = 500
    assert ensemble.select(trials, folds, 1, np.inf)[trials[0]] < fair - 0.02
