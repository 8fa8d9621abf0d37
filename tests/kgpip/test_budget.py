"""KGpip uses its time, its cores and its trials, and no more."""

import itertools
import threading
import time

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from hugiml.kgpip import KGpip
from hugiml.kgpip.learners.base import Learner
from hugiml.kgpip.steps import LEARNERS
from hugiml.kgpip.workers import Workers, lean

X = np.random.default_rng(0).normal(size=(150, 4))
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("budget", "tick"), [(2, 0.002), (1800, 2)])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_it_ends_within_its_budget_and_uses_most(task, budget, tick, n_jobs, monkeypatch, advising):
    """Each reading of the clock takes `tick`, so a round of boosting or a batch takes about two."""
    advising("lightgbm", "mlp", "svm", rounds=3000, epochs=60)
    ticks = itertools.count()
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks) * tick)
    model = KGpip(task, budget, n_jobs=n_jobs).fit(X, Y > 0 if task == "binary" else Y)
    assert len(model.trials_) > 2
    assert 0.7 * budget < time.perf_counter() <= budget


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_count_of_trials_makes_a_search_the_same_on_any_clock(n_jobs, monkeypatch, advising):
    advising(*LEARNERS)
    fits = []
    for seed in range(2):
        jumps = np.random.default_rng(seed).exponential(1e-4, 10**5).cumsum().tolist()
        monkeypatch.setattr(time, "perf_counter", iter(jumps).__next__)
        fits.append(KGpip(max_trials=11, n_jobs=n_jobs).fit(X, Y))
    assert len(fits[0].trials_) == 11
    assert fits[0].pipeline_ == fits[1].pipeline_
    np.testing.assert_array_equal(*(fit.predict(X) for fit in fits))


def test_two_jobs_fit_side_by_side_and_learn_what_one_does(monkeypatch, advising):
    advising("svm", "extra-trees")
    alone = KGpip(max_trials=3).fit(X, Y)
    meeting, fit, waited = threading.Barrier(2, timeout=60), Learner.fit, set()

    def meet_once(self, *arguments, **keywords):
        if threading.current_thread() is not threading.main_thread() and len(waited) < 2:
            waited.add(threading.get_ident())
            meeting.wait()
        return fit(self, *arguments, **keywords)

    monkeypatch.setattr(Learner, "fit", meet_once)
    together = KGpip(max_trials=3, n_jobs=2).fit(X, Y)
    assert len(waited) == 2
    np.testing.assert_allclose(together.predict(X), alone.predict(X))


def test_each_worker_keeps_to_one_thread_and_its_error_is_raised():
    def work(job):
        raise RuntimeError({pool["num_threads"] for pool in threadpool_info()})

    with lean(), pytest.raises(RuntimeError, match=r"^\{1\}$"):
        Workers(2).each(work, [1, 2])
