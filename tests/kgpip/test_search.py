import time

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import f1_score

from hugiml.kgpip import ensemble, spaces
from hugiml.kgpip.folds import FoldFit, SearchFolds, Trial
from hugiml.kgpip.limits import TimeLimits
from hugiml.kgpip.pipelines import PipelineSpec
from hugiml.kgpip.table import EncodedRows
from hugiml.kgpip.thresholds import class_factors
from hugiml.kgpip.tuning import Tuner


def folds_of(y, classes=0):
    return SearchFolds(EncodedRows(np.zeros((len(y), 1)), np.zeros((len(y), 0))), y, classes, 0)


def noisy_trials(folds, spreads, row_seconds):
    random, truth = np.random.default_rng(0), folds.truth(1)[:, None]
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
    errors = np.hstack([folds.errors(trial, 1) for trial in trials])
    best = minimize(lambda w: np.mean((errors @ w / w.sum()) ** 2), np.ones(4)).x
    weights = ensemble.select(trials, folds, 1, np.inf)
    assert [weights.get(trial, 0) for trial in trials] == pytest.approx(best / best.sum(), abs=0.05)


def test_the_ensemble_leaves_out_what_predicts_too_slowly():
    folds = folds_of(np.zeros(1000))
    trials = noisy_trials(folds, [1, 1.5, 1.5], [10, 1, 1])
    assert set(ensemble.select(trials, folds, 1, 5)) == set(trials[1:])


@pytest.mark.parametrize("biases", [[0, -3], [0, -2, -3.5, -1]])
def test_thresholds_raise_macro_f1_on_new_rows_of_unequal_classes(biases):
    random = np.random.default_rng(0)
    odds = np.exp(0.8 * random.normal(size=(22_000, len(biases))) + biases)
    probabilities = odds / odds.sum(1, keepdims=True)
    y = (probabilities.cumsum(1) > random.random((22_000, 1))).argmax(1)
    factors = class_factors(probabilities[:2000], y[:2000])
    plain, tuned = (
        f1_score(y[2000:], (probabilities[2000:] * f).argmax(1), average="macro")
        for f in (1, factors)
    )
    assert tuned > plain + 0.04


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
