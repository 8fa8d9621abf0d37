"""A job, the calls that it is made of, and the engines that run them."""

import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple, Protocol

from hugiml.execution.ambient import Ambient
from hugiml.execution.measure import Reply
from hugiml.resources import Resources


class EngineError(RuntimeError):
    """No more jobs can run; the message names the cause."""


@dataclass(frozen=True)
class Step:
    """`function(table, recipe, *args, *results of the steps that it needs)`.

    An isolated step also gets `limit(seconds, complaint, so_far)` as its last argument. It is
    killed unless it ends or sets another limit in time. If it fails, its value is `so_far`.
    """

    key: Hashable
    function: Callable[..., object]
    args: tuple[object, ...] = ()
    needs: tuple[Hashable, ...] = ()


class Work(NamedTuple):
    """The fields of a `Job` that say what its steps share."""

    recipe: object
    warm_up: Callable[..., None]
    timeout: float | None = None
    isolated_bytes: int | None = None
    cores: int = 1


@dataclass(eq=False)
class Job:
    """Steps over one table, on a fixed number of workers, and how far they have come."""

    table_key: str  # jobs with the same key share the table, which reaches a worker once
    table: Callable[[], object]  # gives it only when it is needed, so that waiting jobs hold none
    recipe: object
    warm_up: Callable[..., None]  # runs on each worker before the clock starts
    steps: list[Step]  # those not yet started
    on_result: Callable[[Hashable, Reply], None]
    on_finish: Callable[["Job"], None]
    workers: int = 1
    cost: float = 1.0
    timeout: float | None = None
    # Each step gets a process and a core of its own and this much memory, and fails by itself.
    isolated_bytes: int | None = None
    cores: int = 1  # of a step; with several, the steps take turns on the job's workers
    resources: Resources = field(default_factory=dict)  # Dask's, which each step holds
    is_early: bool = False  # it goes before the long jobs, so that a fault shows soon

    ambient: Ambient = field(default_factory=Ambient)  # for steps in another process

    failure: Reply | None = None  # that ended the job
    interrupted: bool = False
    seconds: float | None = None
    replies: list[Reply] = field(default_factory=list)
    finished: threading.Event = field(default_factory=threading.Event)
    _results: dict[Hashable, object] = field(default_factory=dict)
    _started: float | None = None

    def take_step(self) -> Step | None:
        """The first step whose needs are met. The first one taken starts the clock."""
        ready = (step for step in self.steps if all(key in self._results for key in step.needs))
        if step := next(ready, None):
            self.steps.remove(step)
            self._started = self._started or perf_counter()
        return step

    @property
    def is_running(self) -> bool:
        return self._started is not None and not self.finished.is_set()

    def arguments(self, step: Step) -> tuple[object, ...]:
        return (*step.args, *(self._results[key] for key in step.needs))

    def time_left(self) -> float | None:
        if self.timeout is None or self._started is None:
            return None
        return self.timeout - (perf_counter() - self._started)

    def record(self, step: Step | None, reply: Reply) -> None:
        """Take a step's reply, or with None the warm-up's."""
        if reply.status != "ok" and not (step and self.isolated_bytes):
            if self.failure:
                return
            self.steps.clear()
            self.failure = reply
        if step is not None:
            if reply.retried:
                self.interrupt()
            self.replies.append(reply)
            self._results[step.key] = reply.value
            self.on_result(step.key, reply)

    def set_clock(self, started: float) -> None:
        """For steps that were taken along with the warm-up, which must not count."""
        self._started = started

    def interrupt(self) -> None:
        """Time was lost through no fault of the job, so its time limit starts again."""
        self.interrupted, self._started = True, None

    def start_over(self, steps: list[Step]) -> None:
        """Go on with these steps, as if none had been made. Call it from `on_result`."""
        self.steps += steps
        self.replies.clear()
        self._started = None

    def finish(self) -> None:
        if self._started is not None and not self.interrupted and self.failure is None:
            self.seconds = perf_counter() - self._started
        self.on_finish(self)
        self._results.clear()
        self.finished.set()


@dataclass(frozen=True)
class Capacity:
    workers: int
    memory_bytes: int  # of the smallest worker
    versions: dict[str, str]  # of the libraries that the workers use
    description: str
    cores: int = 1  # the most that one machine offers


class Engine(Protocol):
    overlaps: bool  # whether a job can run before anyone waits for it

    def capacity(self) -> Capacity:
        """Waits until the workers are there."""

    def submit(self, job: Job) -> None: ...

    def withdraw(self, job: Job) -> None:
        """Start no more of its steps."""

    def wait(self, job: Job, tick: Callable[[], None]) -> None:
        """Return when the job has finished, calling `tick` now and then."""

    def wait_for_any(self, jobs: Collection[Job], tick: Callable[[], None]) -> None:
        """Likewise, when one of them has."""

    def close(self) -> None: ...
