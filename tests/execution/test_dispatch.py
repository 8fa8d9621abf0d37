"""The dispatcher's decisions, against workers whose every answer the test gives."""

import errno
import pickle
import queue
import random
import threading
from concurrent.futures import Future

import pytest

from hugiml.execution import dispatch
from hugiml.execution.dispatch import Dispatcher, Slot
from hugiml.execution.jobs import Capacity, EngineError, Step
from hugiml.execution.measure import Reply


class FakeWorkers:
    """Warm-ups end at once, and steps when the test answers them."""

    def __init__(self, size):
        self.present = [Slot(f"w{number}", 0) for number in range(size)]
        self.sent = queue.Queue()

    def connect(self):
        return Capacity(len(self.present), 10**9, {}, "fake")

    def slots(self):
        return list(self.present)

    def ask_for(self, slots):
        self.asked = slots

    def send(self, slot, call, table):
        answer = Future()
        answer.slot, answer.job = slot, call.table_key
        if call.step is None:
            answer.set_result(Reply("ok"))
        else:
            answer.arguments = pickle.loads(call.step)[1]
            self.sent.put(answer)
        return answer

    def next(self):
        return self.sent.get(timeout=60)

    def close(self):
        pass


@pytest.fixture
def start(monkeypatch):
    """Submits the jobs, and has the last one awaited without blocking the test."""
    monkeypatch.setattr(dispatch, "_ROLL_CALL_SECONDS", 0.01)
    engines = []

    def begin(size, *jobs, patience=30):
        workers = FakeWorkers(size)
        engines.append(engine := Dispatcher(workers, list, patience))
        for job in jobs:
            engine.submit(job)
        workers.engine, workers.outcome = engine, Future()

        def wait():
            try:
                workers.outcome.set_result(engine.wait(jobs[-1], bool))
            except (EngineError, OSError) as error:
                workers.outcome.set_exception(error)

        threading.Thread(target=wait, daemon=True).start()
        return workers

    yield begin
    for engine in engines:
        engine.close()


def test_cases_overlap_and_the_longest_start_first_after_the_awaited(start, make_job):
    jobs = [make_job(table_key=f"cost {cost}", cost=cost) for cost in (2, 9, 5, 7, 1)]
    workers = start(3, *jobs)
    running = [workers.next() for _ in range(3)]
    assert {call.job for call in running} == {"cost 1", "cost 9", "cost 7"}
    for expected in ("cost 5", "cost 2"):
        running.pop(0).set_result(Reply("ok"))
        running.append(workers.next())
        assert running[-1].job == expected
    for call in running:
        call.set_result(Reply("ok"))
    assert all(job.finished.wait(60) and job.seconds is not None for job in jobs)


@pytest.mark.parametrize("seed", range(5))
def test_no_job_exceeds_its_allocation_or_shares_a_worker(start, make_job, seed):
    chance = random.Random(seed)
    jobs = {
        str(n): make_job(steps=6, table_key=str(n), workers=chance.choice([1, 3])) for n in range(8)
    }
    workers, running, used = start(4, *jobs.values()), [], {name: set() for name in jobs}
    for _ in range(8 * 6):
        while not (running and workers.sent.empty()):
            call = workers.next()
            assert call.slot not in [other.slot for other in running]
            running.append(call)
            used[call.job].add(call.slot)
        running.pop(chance.randrange(len(running))).set_result(Reply("ok"))
    for name, job in jobs.items():
        assert job.finished.wait(60)
        assert (len(job.values), len(used[name])) == (6, job.workers)


def test_a_step_gets_what_it_needs_in_the_stated_order(start, make_job):
    job = make_job(steps=2, workers=2)
    job.steps.append(Step("sum", print, needs=(0, 1)))
    workers = start(2, job)
    for call in reversed([workers.next(), workers.next()]):
        call.set_result(Reply("ok", f"part {call.arguments[0]}"))
    last = workers.next()
    last.set_result(Reply("ok"))
    assert last.arguments == ("part 0", "part 1")


def test_a_lost_worker_costs_the_job_its_time_but_not_its_time_limit(start, make_job):
    job = make_job(steps=2, timeout=3600)
    workers = start(1, job)
    workers.next().set_result(Reply("ok"))
    lost = workers.next()
    job._started -= 7200
    workers.present = [Slot("successor", 0)]
    again = workers.next()
    assert lost.cancelled()
    assert (again.slot.worker, again.arguments) == ("successor", (1,))
    assert job.time_left() > 0
    again.set_result(Reply("ok"))
    workers.outcome.result(60)
    assert (job.failure, job.seconds, list(job.values)) == (None, None, [0, 1])


def test_a_step_that_is_always_lost_ends_as_a_crash(start, make_job):
    job = make_job()
    workers = start(1, job)
    for _ in range(4):
        workers.next().set_result(None)
    workers.outcome.result(60)
    assert (job.failure.status, list(job.failures)) == ("crash", [0])


def test_a_job_with_fewer_workers_than_its_allocation_has_no_time(start, make_job):
    job = make_job(workers=3)
    workers = start(2, job)
    workers.next().set_result(Reply("ok"))
    workers.outcome.result(60)
    assert (job.failure, job.seconds) == (None, None)


def test_a_withdrawn_job_starts_no_more_steps(start, make_job):
    unwanted, wanted = make_job(steps=3, workers=2), make_job(table_key="wanted")
    workers = start(2, unwanted, wanted)
    running = [workers.next(), workers.next()]
    workers.engine.withdraw(unwanted)
    for call in running:
        call.set_result(Reply("ok"))
    last = workers.next()
    last.set_result(Reply("ok"))
    assert last.job == "wanted"


def test_losing_every_worker_ends_the_run(start, make_job):
    workers = start(1, make_job(), patience=0.05)
    workers.next()
    workers.present = []
    with pytest.raises(EngineError, match="no workers"):
        workers.outcome.result(60)


def test_a_result_that_cannot_be_stored_ends_the_run(start, make_job):
    def full_disk(key, value):
        raise OSError(errno.ENOSPC, "No space left on device")

    workers = start(1, make_job(on_result=full_disk))
    workers.next().set_result(Reply("ok"))
    with pytest.raises(OSError, match="No space"):
        workers.outcome.result(60)
