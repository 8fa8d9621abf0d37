"""The engine on a cluster: it decides which job gets which workers, in a thread of its own."""

import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from types import ModuleType
from typing import NamedTuple, Protocol

from hugiml.execution.jobs import Capacity, EngineError, Job, Step
from hugiml.execution.measure import Reply, measure
from hugiml.execution.packing import Call, pack_call, pack_recipe, pack_table

PATIENCE_SECONDS = 30.0  # with a cluster that has no workers

_ROLL_CALL_SECONDS = 0.5
_MOST_LOSSES = 3


class Slot(NamedTuple):
    """Room for one call at a time."""

    worker: str
    thread: int

    @property
    def host(self) -> str:
        return self.worker.rpartition(":")[0]


def on_fullest_host(slots: list[Slot]) -> list[Slot]:
    """The most of these slots that share a machine, as the cores of one step must."""
    [(host, _)] = Counter(slot.host for slot in slots).most_common(1)
    return [slot for slot in slots if slot.host == host]


class WorkerPool(Protocol):
    def connect(self) -> Capacity: ...

    def slots(self) -> list[Slot]: ...

    def ask_for(self, slots: int) -> None:
        """Say how many the jobs could use at once, for a cluster that adapts its size."""

    def send(self, slot: Slot, call: Call, table: Callable[[], bytes]) -> Future[Reply | None]:
        """The result is None where the call was lost and should be made again."""

    def close(self) -> None: ...


class _Sent(NamedTuple):
    step: Step | None  # None for the warm-up
    answer: Future[Reply | None]


@dataclass(eq=False)
class _Booking:
    """A job, and the slots that it holds from its start to its end."""

    job: Job
    recipe: bytes
    slots: set[Slot] = field(default_factory=set)
    calls: dict[Slot, _Sent] = field(default_factory=dict)
    losses: int = 0  # since its last finished step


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
        self._waiting: list[_Booking] = []
        self._running: list[_Booking] = []
        self._slots: list[Slot] = []
        self._awaited: Job | None = None
        self._withdrawn: set[Job] = set()
        self._capacity: Future[Capacity] = Future()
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
            self._events.put(partial(self._waiting.append, _Booking(job, recipe.value)))

    def withdraw(self, job: Job) -> None:
        self._events.put(partial(self._withdrawn.add, job))

    def wait(self, job: Job, tick: Callable[[], None]) -> None:
        self._events.put(partial(setattr, self, "_awaited", job))
        while not job.finished.wait(0.2):
            if self._error:
                raise self._error
            tick()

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
                for sent in booking.calls.values():
                    sent.answer.cancel()
            self._workers.close()

    def _loop(self) -> None:
        next_roll_call, last_staffed = 0.0, monotonic()
        while not self._closing:
            if (now := monotonic()) >= next_roll_call:
                self._roll_call()
                next_roll_call = now + _ROLL_CALL_SECONDS
                last_staffed = now if self._slots else last_staffed
                if now - last_staffed > self._patience:
                    raise EngineError(
                        f"the cluster has had no workers for {self._patience:g} s; "
                        "--bench-wait allows it longer"
                    )
            try:
                self._events.get(timeout=_ROLL_CALL_SECONDS)()
                while not self._events.empty():
                    self._events.get()()
            except queue.Empty:
                pass
            for booking in list(self._running):
                self._advance(booking)
            if self._awaited:  # until then, a longer job may still be on its way
                self._start_jobs()

    def _roll_call(self) -> None:
        self._slots = self._workers.slots()
        wanted = (b for b in (*self._running, *self._waiting) if b.job not in self._withdrawn)
        self._workers.ask_for(sum(booking.job.workers for booking in wanted))
        for booking in self._running:
            for slot in booking.slots.difference(self._slots):
                booking.slots.remove(slot)
                booking.job.interrupt()
                if sent := booking.calls.pop(slot, None):
                    sent.answer.cancel()  # pinned to that worker, it would wait for ever
                    self._retry(booking, slot, sent.step)

    def _start_jobs(self) -> None:
        held = {slot for booking in self._running for slot in booking.slots}
        free = [slot for slot in self._slots if slot not in held]
        if not free:
            return
        self._waiting[:] = (b for b in self._waiting if b.job not in self._withdrawn)
        # Wide jobs go first, since they need several workers to be free at once. Then comes the
        # job that pytest is waiting for, so that results and failures show as the run goes.
        self._waiting.sort(key=lambda b: (-b.job.workers, b.job is not self._awaited, -b.job.cost))
        for booking in list(self._waiting):
            width = min(booking.job.workers, len(self._slots))
            usable = free if booking.job.cores == 1 else on_fullest_host(free)
            if width <= len(usable):
                self._start(booking, usable[-width:])
                free = [slot for slot in free if slot not in booking.slots]
            elif not any(len(other.slots) >= width for other in self._running):
                return  # narrower jobs would keep it waiting for ever
            if not free:
                return

    def _start(self, booking: _Booking, slots: list[Slot]) -> None:
        self._waiting.remove(booking)
        self._running.append(booking)
        booking.slots = set(slots)
        booking.job.interrupted |= len(slots) < booking.job.workers
        for slot in slots:
            self._send(booking, slot, None)

    def _advance(self, booking: _Booking) -> None:
        job = booking.job
        if any(sent.step is None for sent in booking.calls.values()):
            return  # the clock starts when every worker is warm
        if job not in self._withdrawn:
            for slot in booking.slots - booking.calls.keys():
                if job.cores > 1 and booking.calls:
                    break  # that step uses the cores of all the slots
                if step := job.take_step():
                    self._send(booking, slot, step)
        if booking.calls:
            return
        self._running.remove(booking)
        if job.steps:  # it lost all its workers, or was withdrawn
            self._waiting.append(booking)
        else:
            job.finish()

    def _send(self, booking: _Booking, slot: Slot, step: Step | None) -> None:
        call = pack_call(booking.job, booking.recipe, step)
        answer = self._workers.send(slot, call, partial(pack_table, booking.job))
        sent = booking.calls[slot] = _Sent(step, answer)
        receive = partial(self._receive, booking, slot, sent)
        answer.add_done_callback(lambda _: self._events.put(receive))

    def _receive(self, booking: _Booking, slot: Slot, sent: _Sent) -> None:
        if booking.calls.get(slot) is not sent:
            return  # it was given up already
        del booking.calls[slot]
        if sent.answer.cancelled() or (reply := sent.answer.result()) is None:
            return self._retry(booking, slot, sent.step)
        booking.job.record(sent.step, reply)
        if sent.step is not None:
            booking.losses = 0

    def _retry(self, booking: _Booking, slot: Slot, step: Step | None) -> None:
        job = booking.job
        job.interrupt()
        booking.losses += 1
        if booking.losses > _MOST_LOSSES * job.workers:
            job.record(step, Reply("crash", error=f"its worker was lost {booking.losses} times"))
        elif step is not None and job.failure is None:
            job.steps.insert(0, step)
        elif step is None and slot in booking.slots:
            self._send(booking, slot, None)
