"""The dispatcher's decisions, against workers whose every answer the test gives."""

import errno
import pickle
import queue
import random
import threading
from collections import Counter
from concurrent.futures import Future
from functools import partial

import pytest

from hugiml.execution import dispatch
from hugiml.execution.dispatch import Dispatcher
from hugiml.execution.jobs import Capacity, EngineError, Step
from hugiml.execution.measure import Reply
from hugiml.execution.packing import Report
from hugiml.execution.seating import MOST_EARLY_JOBS, Slot, Staff


class Begun:
    """The first step of a batch. The test's answer to it is reported at once."""

    def __init__(self, slot, batch, answer):
        self.slot, self.batch, self.job, self.answer = slot, batch, batch.calls[0].table_key, answer
        self._warm_ups = [Reply("ok")] if batch.calls[0].step is None else []
        self.steps = [pickle.loads(call.step)[1] for call in batch.calls if call.step]
        self.arguments = self.steps[0]

    def set_result(self, reply):
        goes_on = reply and reply.status == "ok" and len(self.steps) > 1
        self.answer.set_result(reply and Report([*self._warm_ups, reply], goes_on))


class FakeWorkers:
    """Warm-ups end at once, and steps when the test answers them."""

    def __init__(self, size, resources):
        self.present = [Slot(f"host:{number}", 0) for number in range(size)]
        self.resources, self.sent = resources, queue.Queue()

    def connect(self):
        return Capacity(len(self.present), 10**9, {}, "fake")

    def staff(self):
        if self.resources is None:
            return Staff(list(self.present))
        declared = {slot.worker: self.resources.get(slot.worker, {}) for slot in self.present}
        return Staff(list(self.present), declared)

    def ask_for(self, slots):
        self.asked = slots

    def send(self, slot, batch, table):
        answer = Future()
        if batch.calls[-1].step is None:
            answer.set_result(Report([Reply("ok")]))
        else:
            self.sent.put(Begun(slot, batch, answer))
        return answer

    def next(self):
        return self.sent.get(timeout=60)

    def close(self):
        pass


@pytest.fixture(params=["few workers", "many"])
def start(monkeypatch, request):
    """Submits the jobs, and has the last one awaited without blocking the test."""
    monkeypatch.setattr(dispatch, "_ROLL_CALL_SECONDS", 0.01)
    if request.param == "many":
        monkeypatch.setattr(dispatch, "_LARGE_CLUSTER_SLOTS", 1)
    engines = []

    def begin(size, *jobs, patience=30, resources=None):
        workers = FakeWorkers(size, resources)
        present, workers.present = workers.present, []
        engines.append(engine := Dispatcher(workers, list, patience))
        for job in jobs:
            engine.submit(job)
        workers.engine, workers.outcome = engine, Future()

        def arrive():
            """The workers come when the dispatcher knows all the jobs, and which is awaited."""
            if present:
                engine._events.put(partial(workers.present.extend, present[:]))
                present.clear()

        def wait():
            try:
                workers.outcome.set_result(engine.wait(jobs[-1], arrive))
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


def test_early_cases_start_before_wide_and_long_ones(start, make_job):
    workers = start(2, wide := make_job(table_key="wide", workers=2, cost=99))
    first = workers.next()
    for cost in (2, 1):
        workers.engine.submit(make_job(table_key=f"early {cost}", cost=cost, is_early=True))
    workers.engine.submit(make_job(workers=2, cost=99))
    first.set_result(Reply("ok"))
    assert [workers.next().job, workers.next().job] == ["early 1", "early 2"]
    assert wide.finished.is_set()


def test_early_cases_leave_most_of_a_large_cluster_to_the_long_ones(start, make_job):
    kinds = ["early"] * 30 + ["long"] * 10
    jobs = (make_job(table_key=kind, is_early=kind == "early") for kind in kinds)
    workers = start(MOST_EARLY_JOBS + 10 + 1, *jobs)
    started = Counter(workers.next().job for _ in range(MOST_EARLY_JOBS + 10 + 1))
    assert started == {"early": MOST_EARLY_JOBS + 1, "long": 10}


@pytest.mark.parametrize("start", ["many"], indirect=True)
def test_steps_travel_together_and_a_batch_joins_the_one_that_has_begun(start, make_job):
    workers = start(1, job := make_job(steps=4))
    first = workers.next()
    first.answer.set_result(Report([Reply("ok")] * 3, is_busy=True, seconds=1000))
    second = workers.next()
    assert (len(first.steps), list(job.values)) == (4, [0, 1])
    assert (second.steps, second.batch.joins) == ([(2,), (3,)], True)
    second.answer.set_result(Report([Reply("ok")] * 2))
    workers.outcome.result(60)
    assert 1000 < job.seconds < 1100


def test_a_loss_is_put_down_to_the_step_that_causes_it(start, make_job):
    workers = start(1, job := make_job(steps=3, isolated_bytes=1))
    workers.next().set_result(None)
    for _ in range(1 + 4 + 1):
        call = workers.next()
        call.set_result(None if (1,) in call.steps else Reply("ok"))
    workers.outcome.result(60)
    assert (list(job.values), list(job.failures)) == ([0, 2], [1])


@pytest.mark.parametrize("declared", [None, {"host:1": {"GPU": 1}}], ids=["ours", "existing"])
@pytest.mark.parametrize("seed", range(3))
def test_jobs_take_turns_with_a_resource_and_hold_their_threads(start, make_job, declared, seed):
    chance, jobs = random.Random(seed), {}
    for name in map(str, range(12)):
        threads, resources = chance.choice([1, 1, 3]), chance.choice([{}, {"GPU": 1}])
        jobs[name] = make_job(
            steps=2, table_key=name, workers=threads, cores=threads, resources=resources
        )
    workers, running = start(4, *jobs.values(), resources=declared), []
    for _ in range(12 * 2):
        while not (running and workers.sent.empty()):
            running.append(workers.next())
        with_gpu = [call.slot.worker for call in running if call.batch.resources]
        assert len(with_gpu) <= 1
        assert set(with_gpu) <= set(declared or with_gpu)
        assert sum(jobs[call.job].cores for call in running) <= 4
        running.pop(chance.randrange(len(running))).set_result(Reply("ok"))
    assert all(job.finished.wait(60) and job.seconds is not None for job in jobs.values())


def test_a_job_waits_for_a_worker_with_its_resource_and_holds_up_no_other(start, make_job):
    jobs = make_job(table_key="plain"), make_job(resources={"GPU": 1})
    workers = start(1, *jobs, resources={"late:1": {"GPU": 2}})
    assert workers.next().job == "plain"
    workers.present.append(Slot("late:1", 0))
    assert workers.next().slot.worker == "late:1"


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
    assert lost.answer.cancelled()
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
    workers = start(1, make_job(), patience=0.5)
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
