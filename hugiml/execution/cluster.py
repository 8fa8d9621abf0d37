"""The connection to a Dask cluster: which workers there are, and sending them calls."""

import logging
import os
import pickle
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic, sleep
from uuid import uuid4

import dask
from distributed import Client, Future, LocalCluster
from distributed.versions import VersionMismatchWarning

from hugiml.execution import versions, worker
from hugiml.execution.dispatch import Slot
from hugiml.execution.jobs import Capacity, EngineError
from hugiml.execution.measure import Reply
from hugiml.execution.packing import Call
from hugiml.execution.sandbox import Setup

_CONNECT_SECONDS = 5
_FIRST_WORKER_SECONDS = 10
_CONFIG = {
    # Tables are sent inside calls, once for each worker.
    "distributed.admin.large-graph-warning-threshold": "1TB",
    # These would reach the sandboxes, where MALLOC_TRIM_THRESHOLD_ slows every allocation.
    "distributed.nanny.pre-spawn-environ": {},
    # Nobody reads these monitors, and their CPU time would be taken from the models.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.memory.monitor-interval": "2s",
}


class Cluster:
    """A local cluster of `workers` processes, or the existing one at `scheduler`."""

    def __init__(
        self, scheduler: str | None, workers: int | None, setup: Setup, libraries: dict[str, str]
    ) -> None:
        self._scheduler, self._size = scheduler, workers or dask.system.CPU_COUNT
        self._setup, self._libraries = setup, libraries
        self._run = uuid4().hex
        self._workers: dict[str, worker.Introduction] = {}
        self._tables: set[tuple[str, str]] = set()  # worker and table
        self._futures: dict[Slot, Future] = {}
        self._resources = ExitStack()

    def connect(self) -> Capacity:
        self._resources.enter_context(dask.config.set(_CONFIG))
        self._client = self._join(self._scheduler) if self._scheduler else self._start()
        self._resources.callback(self._leave)
        deadline = monotonic() + _FIRST_WORKER_SECONDS
        while not (slots := self.slots()):
            if monotonic() > deadline:
                raise EngineError(f"the cluster at {self._scheduler} has no workers")
            sleep(0.1)
        kind = "an existing" if self._scheduler else "a local"
        return Capacity(
            workers=len(slots),
            memory_bytes=min(known.memory_bytes for known in self._workers.values()),
            versions=next(iter(self._workers.values())).versions,
            description=f"{kind} Dask cluster with {len(slots)} worker{'s' * (len(slots) > 1)}",
        )

    def slots(self) -> list[Slot]:
        """Every thread of every worker that is there now."""
        if self._client.status != "running":
            raise EngineError("the connection to the scheduler was lost")
        present = self._client.nthreads()
        self._workers = {name: known for name, known in self._workers.items() if name in present}
        if newcomers := [name for name in present if name not in self._workers]:
            self._welcome(newcomers)
        return [
            Slot(name, i) for name, known in self._workers.items() for i in range(known.threads)
        ]

    def send(
        self,
        slot: Slot,
        call: Call,
        table: Callable[[], bytes],
        done: Callable[[Reply | None], None],
    ) -> None:
        """`done` gets the reply, or None where the call was lost and should be made again."""

        def collect(future: Future) -> None:
            reply = future.result() if future.status == "finished" else None
            if reply is None:
                self._tables.discard(delivery)
            done(reply and replace(reply, value=reply.value and pickle.loads(reply.value)))

        delivery = slot.worker, call.table_key
        cargo = None if delivery in self._tables else table()
        self._tables.add(delivery)
        # The call is pinned, so that it can never queue behind another case's.
        self._futures[slot] = future = self._client.submit(
            worker.perform,
            *(self._run, self._setup, slot.thread, call, cargo),
            key=f"hugiml-{uuid4().hex}",
            workers=[slot.worker],
        )
        future.add_done_callback(collect)

    def abandon(self, slot: Slot) -> None:
        """Give up the call on a worker that has gone: pinned there, it would wait for ever."""
        self._futures.pop(slot).cancel()

    def close(self) -> None:
        self._resources.close()

    def _start(self) -> Client:
        environment = dict(os.environ)
        cluster = LocalCluster(
            n_workers=self._size,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        self._resources.enter_context(cluster)
        for name in os.environ.keys() - environment.keys() - {"PYTEST_CURRENT_TEST"}:
            del os.environ[name]  # Dask passes settings to its workers through our environment
        return self._resources.enter_context(Client(cluster, set_as_default=False))

    def _join(self, scheduler: str) -> Client:
        is_file = Path(scheduler).is_file()
        if not is_file and ":" not in scheduler:
            raise EngineError(f"{scheduler} is neither a scheduler's address nor a scheduler file")
        where = {"scheduler_file" if is_file else "address": scheduler}
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)  # checked in _welcome
        try:
            client = Client(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, KeyError) as error:
            raise EngineError(f"cannot reach the scheduler at {scheduler}: {error}") from error
        return self._resources.enter_context(client)

    def _welcome(self, names: list[str]) -> None:
        arguments = self._run, self._setup, list(self._libraries)
        answers = self._client.run(worker.arrive, *arguments, workers=names, on_error="return")
        for name, answer in answers.items():
            if isinstance(answer, OSError):
                continue  # it has gone again
            if isinstance(answer, Exception):
                raise EngineError(f"the worker {name} cannot run hugiml-bench: {answer!r}")
            if differences := versions.differences(self._libraries, answer.versions):
                raise EngineError(
                    f"the worker {name} has other library versions, which would change the "
                    f"scores: {', '.join(differences)}"
                )
            self._workers[name] = answer

    def _leave(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(list(self._futures.values()))
                self._client.run(worker.leave, self._run, on_error="ignore")
