"""The engine without Dask: a job runs when it is waited for."""

import tempfile
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from hugiml.execution.jobs import Capacity, Job, Step
from hugiml.execution.measure import Reply, measure
from hugiml.execution.packing import pack_call, pack_recipe, pack_table, unpack_reply
from hugiml.execution.processes import usable_memory
from hugiml.execution.sandbox import Sandbox, Setup


class InProcessEngine:
    """Only a job with a time limit leaves this process, because nothing else could stop it."""

    overlaps = False

    def __init__(
        self, setup: Setup, by_value: Callable[[], Iterable[ModuleType]], versions: dict[str, str]
    ) -> None:
        self._capacity = Capacity(1, usable_memory(), versions, "in-process", cpu_count())
        self._by_value = by_value
        self._sandbox = Sandbox(setup, self._capacity.memory_bytes)

    def capacity(self) -> Capacity:
        return self._capacity

    def submit(self, job: Job) -> None:
        pass

    def withdraw(self, job: Job) -> None:
        pass

    def wait(self, job: Job, tick: Callable[[], None]) -> None:
        job.interrupted |= job.workers > 1  # a resumed run's allocation: its time would not compare
        if job.timeout is None and not job.isolated_bytes:
            table = job.table()
            job.record(None, measure(partial(job.warm_up, table, job.recipe)))
            with threadpool_limits(job.cores):  # after the warm-up, which loads the libraries
                _run_steps(job, partial(_call_here, job, table), tick)
        else:
            self._run_in_sandbox(job, tick)
        job.finish()

    def wait_for_any(self, jobs: Collection[Job], tick: Callable[[], None]) -> None:
        self.wait(next(iter(jobs)), tick)

    def close(self) -> None:
        self._sandbox.stop()

    def _run_in_sandbox(self, job: Job, tick: Callable[[], None]) -> None:
        recipe = measure(partial(pack_recipe, job, self._by_value()))
        job.record(None, recipe)
        if not isinstance(packed := recipe.value, bytes):
            return
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "table")
            table.write_bytes(pack_table(job))

            def call(step: Step | None) -> Reply:
                return unpack_reply(self._sandbox.call(pack_call(job, packed, step), table))

            job.record(None, call(None))
            _run_steps(job, call, tick)


def _run_steps(job: Job, call: Callable[[Step], Reply], tick: Callable[[], None]) -> None:
    while step := job.take_step():
        job.record(step, call(step))
        tick()


def _call_here(job: Job, table: object, step: Step) -> Reply:
    return measure(partial(step.function, table, job.recipe, *job.arguments(step)))
