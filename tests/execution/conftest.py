import operator
import os
import signal
import time
from functools import partial
from uuid import uuid4

import psutil
import pytest

from hugiml.execution.jobs import Job, Step


@pytest.fixture(scope="session")
def make_job():
    """A job whose steps are `action(0)`, `action(1)`, ...; `job.values` holds their results."""

    def make(action=abs, steps=1, table_key=None, **settings):
        values, failures = {}, {}

        def store(key, reply):
            if reply.status == "ok":
                values[key] = reply.value
            else:
                failures[key] = reply

        job = Job(
            table_key or uuid4().hex,
            lambda: operator.call,  # as the table and as the step, it leaves `recipe(number)`
            action,
            lambda table, recipe: None,
            [Step(number, operator.call, (number,)) for number in range(steps)],
            **{"on_result": store, "on_finish": bool} | settings,
        )
        job.values, job.failures = values, failures
        return job

    return make


@pytest.fixture(scope="session")
def until():
    """Waits for a condition. The limit only turns a hang into a failure."""

    def wait(condition):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture(scope="session")
def run():
    def run_all(engine, *jobs):
        deadline = time.monotonic() + 120

        def tick():
            assert time.monotonic() < deadline, "the engine hangs"

        for job in jobs:
            engine.submit(job)
        for job in jobs:
            engine.wait(job, tick)
        return jobs

    return run_all


@pytest.fixture(scope="session")
def has_ended():
    def check(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check


@pytest.fixture
def kill_once(tmp_path):
    """An action whose step 1 kills the process that `victim()` names, the first time."""

    def act(victim, number):
        if number == 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(victim(), signal.SIGKILL)
            time.sleep(600)
        return number

    return lambda victim: partial(act, victim)
