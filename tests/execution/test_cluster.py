"""Faults on a real cluster that was there before the run, with jobs that import nothing."""

import ctypes
import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from hugiml.execution import clients, cluster, dispatch, versions
from hugiml.execution.cluster import Cluster
from hugiml.execution.dispatch import Dispatcher
from hugiml.execution.jobs import EngineError
from hugiml.execution.sandbox import Setup

THREADS = 3


@pytest.fixture(scope="module")
def existing(tmp_path_factory):
    """One worker with three threads, each of which may use 200 MB."""
    with LocalCluster(
        n_workers=1,
        threads_per_worker=THREADS,
        resources={"stand-in": 1},
        memory_limit=THREADS * 200 * 10**6,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path_factory.mktemp("worker")),
        silence_logs=logging.CRITICAL,
    ) as dask_cluster:
        yield dask_cluster


@pytest.fixture
def join():
    with ExitStack() as engines:

        def start(address, patience=120, **libraries):
            libraries = versions.installed() | libraries
            workers = Cluster(partial(clients.join, str(address)), Setup(), libraries, patience)
            engine = Dispatcher(workers, lambda: [sys.modules[__name__]], min(patience, 30))
            engines.callback(engine.close)
            return engine

        yield start


@pytest.fixture
def engine(existing, join, monkeypatch):
    """It batches steps as on a large cluster. The tests of whole runs cover small ones."""
    monkeypatch.setattr(dispatch, "_LARGE_CLUSTER_SLOTS", 1)
    return join(existing.scheduler_address)


def hoard(megabytes):
    held = b"x" * megabytes * 10**6
    time.sleep(600)
    return len(held)


def hoard_in_a_pool(_):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(hoard, [300])


def test_a_fatal_job_harms_no_other(engine, make_job, run):
    fatal = {
        "Segmentation fault": make_job(lambda _: ctypes.string_at(0)),
        "exit status 7": make_job(lambda _: os._exit(7)),
        "signal 9": make_job(lambda _: os.kill(os.getpid(), signal.SIGKILL)),
        "0.2 GB of memory": make_job(lambda _: hoard(300)),
        "worker's 0.2 GB": make_job(hoard_in_a_pool, cost=2),
        "time limit": make_job(lambda _: 9**9**9, timeout=0.3),
    }
    healthy = [make_job(steps=3) for _ in range(6)]
    run(engine, *fatal.values(), *healthy)
    for cause, job in fatal.items():
        assert job.failure.status == ("timeout" if cause == "time limit" else "crash")
        assert cause in job.failure.error.splitlines()[0]
    assert "test_cluster.py" in fatal["Segmentation fault"].failure.error
    assert all(job.values == {0: 0, 1: 1, 2: 2} and job.seconds for job in healthy)


def test_memory_that_an_earlier_job_leaked_is_not_held_against_the_next(engine, make_job, run):
    def leak(_):
        sys.leaked = b"x" * 120 * 10**6

    def work(_):
        held = b"x" * 120 * 10**6
        time.sleep(0.5)
        return len(held)

    run(engine, make_job(leak))
    (job,) = run(engine, make_job(work))
    assert job.values == {0: 120 * 10**6}


@pytest.mark.parametrize("victim", [os.getpid, os.getppid], ids=["sandbox", "worker"])
def test_a_killed_process_costs_only_the_time(engine, make_job, run, kill_once, victim):
    (job,) = run(engine, make_job(kill_once(victim), steps=3))
    assert (job.failure, job.seconds, len(job.replies)) == (None, None, 3)
    assert job.values == {0: 0, 1: 1, 2: 2}
    (after,) = run(engine, make_job())
    assert after.seconds is not None


def test_threads_work_at_once_on_a_table_sent_once(engine, make_job, run, tmp_path, monkeypatch):
    def meet(_):
        (tmp_path / str(os.getpid())).touch()
        while len(list(tmp_path.iterdir())) < THREADS:
            time.sleep(0.01)

    packed, pack = [], dispatch.pack_table
    monkeypatch.setattr(dispatch, "pack_table", lambda job: packed.append(job) or pack(job))
    monkeypatch.setattr(cluster, "_SMALL_TABLE_BYTES", 0)
    jobs = run(engine, *(make_job(meet, steps=2, table_key="shared") for _ in range(9)))
    assert engine.capacity().workers == THREADS
    assert all(job.seconds for job in jobs)
    assert len(packed) == 1


def test_a_resource_is_held_in_dask_by_one_job_at_a_time(existing, engine, make_job, run, tmp_path):
    def hold(_):
        (tmp_path / "held").touch(exist_ok=False)
        time.sleep(0.1)
        (tmp_path / "held").unlink()

    asked = []
    jobs = [make_job(hold, 2, resources={"stand-in": 1}) for _ in range(3)]
    submit = Client.submit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Client, "submit", lambda *a, **k: asked.append(k) or submit(*a, **k))
        run(engine, *jobs)
    assert [(job.failure, len(job.replies)) for job in jobs] == [(None, 2)] * 3
    assert {str(k["resources"]) for k in asked if "perform" in k["key"]} == {"{'stand-in': 1}"}


def test_a_resource_that_no_worker_has_fails_only_its_jobs(existing, join, make_job, run):
    jobs = (make_job(resources=asked) for asked in ({"GPU": 1}, {"stand-in": 2}, {}))
    absent, too_much, plain = run(join(existing.scheduler_address, 1), *jobs)
    assert absent.failure.error.startswith("no worker has had GPU=1 for 1 s")
    assert too_much.failure.error.startswith("no worker has had stand-in=2")
    assert plain.values == {0: 0}


def test_a_finished_step_arrives_while_the_next_one_hangs(engine, make_job, until):
    engine.submit(job := make_job(lambda n: time.sleep(600 * (n == 2)), 4, is_early=True))
    until(lambda: list(job.values) == [0, 1])


def test_a_time_limit_covers_all_steps_but_not_the_warm_up(engine, make_job, run):
    slow, quick = make_job(lambda _: time.sleep(0.2), 9, timeout=0.7), make_job(steps=2, timeout=1)
    quick.warm_up = lambda table, recipe: time.sleep(1.5)
    run(engine, slow, quick)
    assert (slow.failure.status, quick.failure) == ("timeout", None)
    assert len(slow.values) <= 3
    assert quick.seconds < 1.5


def test_a_run_leaves_nothing_on_the_cluster(existing, engine, make_job, run, until, has_ended):
    folder = Path(existing.workers[0].worker_dir)
    note = folder.parent / "pid"

    def endless(_):
        note.write_text(str(os.getpid()))
        time.sleep(600)

    run(engine, make_job(table_key="private"))
    engine.submit(make_job(endless))
    pid = int(until(lambda: note.exists() and note.read_text()))
    assert list(folder.glob("hugiml-*/private"))
    engine.close()
    until(lambda: has_ended(pid) and not list(folder.glob("hugiml-*")))
    assert not existing.scheduler.tasks


def test_a_table_that_a_worker_cannot_store_ends_the_run(engine, make_job, run):
    with pytest.raises(EngineError, match=r"the worker .* failed: .*No such file"):
        run(engine, make_job(table_key="no/such/folder"))


def test_other_library_versions_are_refused(existing, join):
    with pytest.raises(EngineError, match=r"other library versions.*numpy \S+ \(here 0.1\)"):
        join(existing.scheduler_address, numpy="0.1").capacity()


def test_other_code_under_the_same_version_is_refused(existing, join, monkeypatch):
    monkeypatch.setattr("hugiml.execution.cluster.own_source", lambda: "edited since")
    with pytest.raises(EngineError, match="hugiml-bench has other code"):
        join(existing.scheduler_address).capacity()


def test_a_worker_may_lack_only_the_library_of_a_model():
    client = {"python": "3.11.7", "scipy": "1.16", "lightgbm": "4.6"}
    assert versions.differences(client, {"python": "3.11.9"}) == ["scipy missing (here 1.16)"]


@pytest.mark.parametrize("listening", [False, True], ids=["closed", "mute"])
def test_an_unreachable_scheduler_is_named(join, monkeypatch, listening):
    monkeypatch.setattr(clients, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(EngineError, match=f"cannot reach the scheduler at {address}"):
            join(address).capacity()


def test_a_missing_or_broken_scheduler_file_is_named(join, tmp_path):
    with pytest.raises(EngineError, match="nor a scheduler file"):
        join(tmp_path / "scheduler.json").capacity()
    (tmp_path / "scheduler.json").write_text("{")
    with pytest.raises(EngineError, match="not a scheduler file"):
        join(tmp_path / "scheduler.json").capacity()


def test_a_scheduler_without_workers_then_frozen_then_dead(
    join, make_job, run, until, tmp_path, monkeypatch
):
    file, started = tmp_path / "scheduler.json", tmp_path / "started"

    def endless(_):
        started.touch()
        time.sleep(600)

    def dask(program, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *options]
        command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
        process = subprocess.Popen([*command, f"--scheduler-file={file}"], cwd=tmp_path)
        processes.callback(process.wait)
        processes.callback(process.kill)
        return process

    def stall(engine, number):
        def tick():
            if started.exists():
                monkeypatch.setattr(cluster, "_SILENCE_SECONDS", 1)
                scheduler.send_signal(number)

        engine.submit(job := make_job(endless))
        with pytest.raises(EngineError, match=r"connection to the scheduler at .* was lost"):
            engine.wait(job, tick)
        engine.close()
        monkeypatch.undo()
        started.unlink()

    with ExitStack() as processes:
        scheduler = dask("scheduler", "--port=0")
        until(lambda: file.exists() and file.read_text().endswith("}"))
        with pytest.raises(EngineError, match="has no workers"):
            join(file, 0.1).capacity()
        dask("worker", "--no-nanny", "--nthreads=1", f"--local-directory={tmp_path}")
        stall(join(file), signal.SIGSTOP)
        scheduler.send_signal(signal.SIGCONT)
        stall(join(file), signal.SIGKILL)


def test_an_adaptive_cluster_grows_with_the_waiting_work(join, make_job, run, tmp_path):
    def meet(number):
        """Ends only when two jobs run at once."""
        (tmp_path / f"here-{os.getpid()}").touch()
        while len(list(tmp_path.glob("here-*"))) < 2:
            time.sleep(0.05)

    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as growing:
        growing.adapt(maximum=3, interval="100ms", wait_count=1000)
        engine = join(growing.scheduler_address)
        assert engine.capacity().workers == 1
        assert [job.failure for job in run(engine, make_job(meet), make_job(meet))] == [None] * 2
        engine.close()
