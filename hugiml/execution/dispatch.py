"""The engine on a cluster: it starts jobs and takes their replies, in a thread of its own."""

import queue
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from time import monotonic, perf_counter
from types import ModuleType
from typing import NamedTuple, Protocol

from hugiml.execution.jobs import Capacity, EngineError, Job, Step
from hugiml.execution.measure import Reply, measure
from hugiml.execution.packing import Batch, Report, pack_call, pack_recipe, pack_table
from hugiml.execution.seating import Slot, Staff, urgency
from hugiml.resources import in_words

PATIENCE_SECONDS = 30.0  # with a cluster that has no workers, or none with a job's resources

_ROLL_CALL_SECONDS = 0.5
_MOST_LOSSES = 3
# On a smaller cluster each step is stored before the next begins. On a larger one that would keep
# the workers waiting for the client, so they go on, and hold finished steps back for a moment.
_LARGE_CLUSTER_SLOTS = 16
_REPORTS_A_SECOND = 40
_LONGEST_HOLD_SECONDS = 2.0


class WorkerPool(Protocol):
    def connect(self) -> Capacity: ...

    def staff(self) -> Staff: ...

    def ask_for(self, slots: int) -> None:
        """Say how many the jobs could use at once, for a cluster that adapts its size."""

    def send(self, slot: Slot, batch: Batch, table: Callable[[], bytes]) -> Future[Report | None]:
        """The result is None where the batch was lost and should be sent again."""

    def close(self) -> None: ...


class _Sent(NamedTuple):
    steps: list[Step | None]  # None for the warm-up
    answer: Future[Report | None]


@dataclass(eq=False)
class _Booking:
    """A job, and the slots that it holds from its start to its end."""

    job: Job
    recipe: bytes
    slots: list[Slot] = field(default_factory=list)
    lanes: list[Slot] = field(default_factory=list)  # that make its calls; the others lend cores
    sent: dict[Slot, _Sent] = field(default_factory=dict)
    losses: int = 0  # since its last finished step
    was_lost: bool = False


class Dispatcher:
    """Other threads only post events, so the bookings need no lock."""

    overlaps = True

    def __init__(
        self,
        workers: WorkerPool,
        by_value: Callable[[], Iterable[ModuleType]],
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self._workers, self._by_value, self._patience = workers, by_value, patience
        self._events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._waiting: dict[Job, _Booking] = {}
        self._running: list[_Booking] = []
        self._is_sorted = True
        self._staff = Staff()
        self._awaited: Job | None = None
        self._withdrawn: set[Job] = set()
        self._unserved_since: dict[str, float] = {}  # by what is asked for
        self._capacity: Future[Capacity] = Future()
        self._news = threading.Event()  # that a job has finished
        self._error: Exception | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="hugiml-dispatcher", daemon=True)
        self._thread.start()

    def capacity(self) -> Capacity:
        return self._capacity.result()

    def submit(self, job: Job) -> None:
        recipe = measure(partial(pack_recipe, job, self._by_value()))
        job.record(None, recipe)
        if not isinstance(recipe.value, bytes):
            job.finish()
        else:
            self._events.put(partial(self._enqueue, _Booking(job, recipe.value)))

    def withdraw(self, job: Job) -> None:
        self._events.put(partial(self._withdraw, job))

    def wait(self, job: Job, tick: Callable[[], None]) -> None:
        self.wait_for_any([job], tick)

    def wait_for_any(self, jobs: Collection[Job], tick: Callable[[], None]) -> None:
        self._events.put(partial(self._note_wait, next(iter(jobs)) if len(jobs) == 1 else None))
        while not any(job.finished.is_set() for job in jobs):
            if self._error:
                raise self._error
            tick()
            self._news.wait(0.2)
            self._news.clear()

    def close(self) -> None:
        self._closing = True
        self._events.put(bool)
        self._thread.join()

    def _serve(self) -> None:
        try:
            self._capacity.set_result(self._workers.connect())
            self._loop()
        except Exception as error:  # noqa: BLE001 - raised again in the thread that waits
            self._error = error
            if not self._capacity.done():
                self._capacity.set_exception(error)
        finally:
            for booking in self._running:
                for sent in booking.sent.values():
                    sent.answer.cancel()
            self._workers.close()

    def _loop(self) -> None:
        next_roll_call, last_staffed = 0.0, monotonic()
        while not self._closing:
            if (now := monotonic()) >= next_roll_call:
                self._roll_call()
                next_roll_call = now + _ROLL_CALL_SECONDS
                last_staffed = now if self._staff.slots else last_staffed
                if now - last_staffed > self._patience:
                    raise EngineError(
                        f"the cluster has had no workers for {self._patience:g} s; "
                        "--bench-wait allows it longer"
                    )
            self._start_jobs()
            try:
                self._events.get(timeout=_ROLL_CALL_SECONDS)()
            except queue.Empty:
                continue

    def _enqueue(self, booking: _Booking) -> None:
        if booking.job not in self._withdrawn:
            self._waiting[booking.job], self._is_sorted = booking, False

    def _withdraw(self, job: Job) -> None:
        self._withdrawn.add(job)
        self._waiting.pop(job, None)

    def _note_wait(self, awaited: Job | None) -> None:
        self._is_sorted &= awaited is self._awaited
        self._awaited = awaited

    def _roll_call(self) -> None:
        self._staff = self._workers.staff()
        wanted = (*(booking.job for booking in self._running), *self._waiting)
        self._workers.ask_for(sum(job.workers for job in wanted))
        present = set(self._staff.slots)
        for booking in [b for b in self._running if not present.issuperset(b.slots)]:
            booking.job.interrupt()
            booking.lanes = [slot for slot in booking.lanes if slot in present]
            booking.slots = [slot for slot in booking.slots if slot in present]
            for slot in booking.sent.keys() - present:
                sent = booking.sent.pop(slot)
                sent.answer.cancel()  # pinned to that worker, it would wait for ever
                self._retry(booking, slot, sent.steps)
            self._advance(booking)
        if present:
            self._fail_unserved()

    def _fail_unserved(self) -> None:
        """A worker with the resources may still be queued, so a job has as long as a run has."""
        asking: dict[str, list[Job]] = {}
        for job in filter(lambda job: job.resources, self._waiting):
            cores = f" on a machine with {job.workers} workers" if job.workers > 1 else ""
            asking.setdefault(in_words(job.resources) + cores, []).append(job)
        for asked, jobs in asking.items():
            if self._staff.could_serve(jobs[0]):
                self._unserved_since.pop(asked, None)
            elif monotonic() - self._unserved_since.setdefault(asked, monotonic()) > self._patience:
                cause = (
                    f"no worker has had {asked} for {self._patience:g} s: start one with "
                    "`dask worker --resources`, or allow it longer to come with --bench-wait"
                )
                for job in jobs:
                    del self._waiting[job]
                    job.record(None, Reply("error", error=cause))
                    self._finish(job)

    def _start_jobs(self) -> None:
        seated = {booking.job: booking.slots for booking in self._running}
        if sum(map(len, seated.values())) >= len(self._staff.slots):
            return
        if not self._is_sorted:
            order = sorted(self._waiting, key=lambda job: urgency(job, job is self._awaited))
            self._waiting, self._is_sorted = {job: self._waiting[job] for job in order}, True
        for job, slots in list(self._staff.seat(self._waiting, seated)):
            self._start(self._waiting.pop(job), slots)

    def _start(self, booking: _Booking, slots: list[Slot]) -> None:
        job = booking.job
        self._running.append(booking)
        booking.slots, booking.lanes = slots, slots[:1] if job.cores > 1 else slots
        job.interrupted |= len(slots) < job.workers
        # Where no other lane must be warm first, the first steps follow the warm-up at once.
        is_alone = len(booking.lanes) == 1 and not booking.was_lost
        for slot in booking.lanes:
            self._send(booking, slot, [None, *(self._take(booking) if is_alone else ())])

    def _advance(self, booking: _Booking) -> None:
        if any(sent.steps[0] is None for sent in booking.sent.values()):
            return  # the clock starts when every worker is warm
        for slot in booking.lanes:
            if slot not in booking.sent and (steps := self._take(booking)):
                self._send(booking, slot, [*steps])
        if booking.sent:
            return
        self._running.remove(booking)
        if booking.job.steps:  # it lost all its workers, or was withdrawn
            self._enqueue(booking)
        else:
            self._finish(booking.job)

    def _take(self, booking: _Booking) -> list[Step]:
        if booking.job in self._withdrawn:
            return []
        if self._is_batched(booking):
            return list(iter(booking.job.take_step, None))
        return [step] if (step := booking.job.take_step()) else []

    def _is_batched(self, booking: _Booking) -> bool:
        """Whether its steps travel together.

        Not after a loss, which must be put down to the right step. Nor with resources, which Dask
        would take to be free while a step runs on between two tasks.
        """
        if booking.was_lost or booking.job.resources:
            return False
        return len(booking.lanes) == 1 and len(self._staff.slots) >= _LARGE_CLUSTER_SLOTS

    def _finish(self, job: Job) -> None:
        job.finish()
        self._news.set()

    def _send(
        self, booking: _Booking, slot: Slot, steps: list[Step | None], joins: bool = False
    ) -> None:
        job = booking.job
        hold = min(len(self._staff.slots) / _REPORTS_A_SECOND, _LONGEST_HOLD_SECONDS)
        calls = [pack_call(job, booking.recipe, step) for step in steps]
        batch = Batch(calls, hold, joins, job.resources)
        answer = self._workers.send(slot, batch, partial(pack_table, job))
        sent = booking.sent[slot] = _Sent(steps, answer)
        receive = partial(self._receive, booking, slot, sent)
        answer.add_done_callback(lambda _: self._events.put(partial(receive, perf_counter())))

    def _receive(self, booking: _Booking, slot: Slot, sent: _Sent, arrival: float) -> None:
        if booking.sent.get(slot) is not sent:
            return  # it was given up already
        del booking.sent[slot]
        if sent.answer.cancelled() or (report := sent.answer.result()) is None:
            self._retry(booking, slot, sent.steps)
        else:
            if sent.steps[0] is None and len(sent.steps) > 1:
                booking.job.set_clock(arrival - report.seconds)
            self._record(booking, slot, sent.steps, report)
        self._advance(booking)

    def _record(
        self, booking: _Booking, slot: Slot, steps: list[Step | None], report: Report
    ) -> None:
        job, left = booking.job, list(filter(None, steps[len(report.replies) :]))
        begun = left.pop(0) if report.is_busy else None
        job.steps[:0] = left  # first, since a reply may call them off
        for step, reply in zip(steps, report.replies, strict=False):
            job.record(step, reply)
            if step is not None:
                booking.losses = 0
        if begun:
            self._send(booking, slot, [begun, *self._take(booking)], joins=True)

    def _retry(self, booking: _Booking, slot: Slot, steps: list[Step | None]) -> None:
        job = booking.job
        job.interrupt()
        booking.losses, booking.was_lost = booking.losses + 1, True
        if booking.losses > _MOST_LOSSES * job.workers:
            cause = f"its worker was lost {booking.losses} times"
            job.record(steps[0], Reply("crash", error=cause))
        elif job.failure is None:
            job.steps[:0] = filter(None, steps)
            if steps[0] is None and slot in booking.lanes:
                self._send(booking, slot, [None])
