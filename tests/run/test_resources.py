"""Models that ask for threads, or for a stand-in of a GPU."""

import logging
import threading

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import cpu_count
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

from hugiml import Model, System, compare, load_run
from hugiml.errors import InputError
from hugiml.execution.jobs import EngineError

X, y = make_classification(60, 4, random_state=0)
TABLE = pd.DataFrame(X).add_prefix("x").assign(y=y)


def telling_model(name, **resources):
    class Telling(GaussianNB):
        """Its size is its `n_jobs`, and then the threads of its BLAS."""

        def __init__(self, n_jobs=None):
            super().__init__()
            self.n_jobs = n_jobs

        def fit(self, X, y):
            threads = {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}
            self.inspection_units_ = 10 * self.n_jobs + max(threads)
            return super().fit(X, y)

    return Model(name, Telling(), resources=resources)


@pytest.mark.skipif(cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("engine", [{}, {"dask": True, "workers": 2}], ids=["in-process", "dask"])
def test_a_model_gets_its_threads_and_its_allocation_is_recorded(engine, tmp_path):
    models = [telling_model("wide", threads=2, GPU=1), telling_model("plain")]
    compare(models, TABLE, target="y", outer_folds=2, dir=tmp_path, **engine)
    results = load_run(tmp_path).results.set_index("model")
    assert results.inspection_units.to_dict() == {"wide": 22, "plain": 11}
    assert results.resources.to_dict() == {"wide": "GPU=1 threads=2", "plain": ""}
    assert results.workers.to_dict() == {"wide": engine.get("workers", 1), "plain": 1}
    assert results.score.nunique() == 1


def test_a_run_waits_for_a_queued_worker_and_names_a_resource_that_it_lacks():
    systems = [
        System(name, lambda task, budget, seed: GaussianNB(), resources={name: 1})
        for name in ("stand-in", "GPU")
    ]
    cluster = LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        resources={"stand-in": 1},
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        options = {"target": "y", "budget": "1m", "runs": 2, "dask": client}
        with pytest.raises(EngineError, match=r"no workers.* 0.1 s to come with --bench-wait"):
            compare(systems, TABLE, wait="0.1s", **options)
        threading.Timer(1, cluster.scale, [1]).start()
        served = compare(systems[0], TABLE, wait="2m", **options).results
        with pytest.warns(UserWarning, match="no worker has had GPU=1 for 0.1 s"):
            compare(systems[1], TABLE, wait="0.1s", **options)
    assert served[["status", "resources"]].values.tolist() == [["ok", "stand-in=1"]]


def test_more_threads_than_any_machine_has_fail_that_model_alone():
    models = [telling_model("greedy", threads=100_000), telling_model("plain")]
    with pytest.warns(UserWarning, match="greedy asks for 100000 threads, and no machine"):
        run = compare(models, TABLE, target="y", outer_folds=2)
    assert run.results.status.tolist() == ["error", "ok"]


@pytest.mark.parametrize(
    "resources", ["GPU", {"GPU": 0}, {"GPU": "1"}, {"GPU": float("nan")}, {1: 1}, {"threads": 1.5}]
)
def test_a_mistaken_request_is_refused(resources):
    with pytest.raises(InputError, match=r"model 'm': (resources takes|threads must)"):
        Model("m", GaussianNB(), resources=resources)


def test_a_system_takes_its_threads_from_the_run():
    with pytest.raises(InputError, match="--bench-cores"):
        System("s", print, resources={"threads": 2})


def test_another_word_for_threads_is_not_taken_for_a_dask_resource():
    with pytest.raises(InputError, match="as 'threads', not 'n_jobs'"):
        Model("m", GaussianNB(), resources={"n_jobs": 2})
