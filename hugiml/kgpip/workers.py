"""Fits that run side by side, each on one core.

They run in threads. The learners spend their time in native code, and threads share the table and
the fitted models, which processes would have to copy.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from sklearn import config_context
from threadpoolctl import ThreadpoolController

# Imported for their thread pools, which must be loaded before they can be found.
import hugiml.kgpip.pipelines  # noqa: F401

Job = TypeVar("Job")
_THREAD_POOLS = ThreadpoolController()  # finding them is slow, so it is done once


@contextmanager
def lean() -> Iterator[None]:
    """One thread, no repeated checks, and no warnings about fits that are stopped on purpose."""
    # Recording also silences what slips through while another thread swaps the filters.
    with warnings.catch_warnings(record=True, action="ignore"), _lean_thread():
        yield


@contextmanager
def _lean_thread() -> Iterator[None]:
    """The part of `lean` that each thread must set for itself."""
    with (
        _THREAD_POOLS.limit(limits=1),
        config_context(
            assume_finite=True, skip_parameter_validation=True, enable_metadata_routing=False
        ),
        np.errstate(all="ignore"),
    ):
        yield


@dataclass(frozen=True)
class Workers:
    """Use them inside `lean`."""

    count: int = 1
    in_order: bool = False  # whether jobs are finished in the order taken, whichever ends first

    def drain(
        self,
        take: Callable[[], Job | None],
        work: Callable[[Job], object],
        finish: Callable[[Job], object] = lambda job: None,
    ) -> None:
        """Work until `take` has no job and none is running. Only `work` leaves this thread."""
        if self.count == 1:
            while (job := take()) is not None:
                work(job)
                finish(job)
            return

        def lean_work(job: Job) -> None:
            with _lean_thread():
                work(job)

        running: dict[Future[None], Job] = {}
        with ThreadPoolExecutor(self.count) as pool:
            while True:
                while len(running) < self.count and (job := take()) is not None:
                    running[pool.submit(lean_work, job)] = job
                if not running:
                    return
                awaited = list(running)[:1] if self.in_order else running
                ended = wait(awaited, return_when=FIRST_COMPLETED).done.pop()
                ended.result()
                finish(running.pop(ended))

    def each(self, work: Callable[[Job], object], jobs: Iterable[Job]) -> None:
        waiting = iter(jobs)
        self.drain(lambda: next(waiting, None), work)

    def lanes(self, jobs: Sequence[Job], seconds: Callable[[Job], float]) -> list[list[Job]]:
        """The jobs shared out evenly between the workers, each lane in the order given."""
        loads, lane_of = np.zeros(self.count), {}
        for index in sorted(range(len(jobs)), key=lambda index: -seconds(jobs[index])):
            lane_of[index] = int(loads.argmin())
            loads[lane_of[index]] += seconds(jobs[index])
        return [
            [job for index, job in enumerate(jobs) if lane_of[index] == lane]
            for lane in sorted(set(lane_of.values()))
        ]

    def span(self, seconds: Iterable[float]) -> float:
        """How long jobs of these lengths take, if the longest start first."""
        return max(map(sum, self.lanes(list(seconds), float)), default=0.0)
