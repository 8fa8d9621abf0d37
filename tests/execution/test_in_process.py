"""Without Dask, a job with a time limit runs in a sandbox."""

import os
import subprocess
import sys
import time

import pytest

from hugiml.execution.in_process import InProcessEngine
from hugiml.execution.sandbox import Setup


@pytest.fixture
def engine():
    engine = InProcessEngine(Setup(), list, {})
    yield engine
    engine.close()


def test_only_a_job_with_a_time_limit_leaves_the_process(engine, make_job, run):
    jobs = run(engine, *(make_job(lambda _: os.getpid(), timeout=limit) for limit in (None, 600)))
    assert [job.values[0] == os.getpid() for job in jobs] == [True, False]


def test_a_timeout_stops_a_job_that_holds_the_gil(engine, make_job, run):
    stuck, after = run(engine, make_job(lambda _: 9**9**9, timeout=0.3), make_job(timeout=600))
    assert stuck.failure.status == "timeout"
    assert after.seconds is not None


def test_what_a_job_started_ends_with_the_engine(engine, make_job, run, until, has_ended):
    def start_daemon(_):
        program = [sys.executable, "-c", "import time; time.sleep(600)"]
        return subprocess.Popen(program, start_new_session=True).pid

    (job,) = run(engine, make_job(start_daemon, timeout=600))
    assert not has_ended(job.values[0])
    engine.close()
    until(lambda: has_ended(job.values[0]))


@pytest.mark.parametrize("timeout", [None, 600])
@pytest.mark.parametrize(
    ("action", "status", "cause"),
    [
        (lambda _: 1 / 0, "error", "ZeroDivisionError"),
        (lambda _: sys.exit(3), "error", "SystemExit"),
        (lambda _: bytearray(2**60), "crash", "MemoryError"),
    ],
)
def test_a_failure_ends_its_job(engine, make_job, run, timeout, action, status, cause):
    (job,) = run(engine, make_job(action, steps=3, timeout=timeout))
    assert (job.failure.status, list(job.failures), job.values) == (status, [0], {})
    assert job.failure.error.startswith(cause)


def test_a_job_with_fewer_workers_than_its_allocation_has_no_wall_time(engine, make_job, run):
    jobs = run(engine, make_job(workers=1), make_job(workers=2))
    assert [job.seconds is None for job in jobs] == [False, True]


def test_an_isolated_step_over_its_memory_crashes_alone(engine, make_job, run):
    def hoard(number, limit):
        limit(60, "too slow", "so far")
        hoarded = b"x" * (2**29 if number == 0 else 1)
        time.sleep(60 if number == 0 else 0)
        return len(hoarded)

    (job,) = run(engine, make_job(hoard, steps=2, isolated_bytes=2**29))
    assert (job.failure, job.values) == (None, {1: 1})
    assert (job.failures[0].status, job.failures[0].value) == ("crash", "so far")
    assert "0.5 GB of memory" in job.failures[0].error
