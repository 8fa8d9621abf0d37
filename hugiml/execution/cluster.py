"""The workers of a Dask cluster: which there are, and sending them calls."""

import asyncio
import concurrent.futures
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from time import monotonic, sleep
from typing import TypeVar, cast
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker
from tornado.platform.asyncio import BaseAsyncIOLoop

from hugiml.execution import versions, worker
from hugiml.execution.clients import LOCAL_NAME
from hugiml.execution.dispatch import PATIENCE_SECONDS
from hugiml.execution.jobs import Capacity, EngineError
from hugiml.execution.packing import Batch, Report, unpack_reply
from hugiml.execution.sandbox import Setup
from hugiml.execution.seating import Slot, Staff, on_fullest_host
from hugiml.own_source import own_source
from hugiml.resources import Resources
from hugiml.words import count

_MOST_ASKED_SLOTS = 256
_SILENCE_SECONDS = 30
# A larger table gets a task of its own, or the scheduler would hold it as long as the fits take.
_SMALL_TABLE_BYTES = 2**20

T = TypeVar("T")


@dataclass(frozen=True)
class _Member:
    introduction: worker.Introduction
    lease: Future  # the worker keeps this run's tables and sandboxes while it is held
    tables: set[str] = field(default_factory=set)  # that it has
    deliveries: dict[str, asyncio.Task[None]] = field(default_factory=dict)  # of large tables


class Cluster:
    """All that waits on a worker is a coroutine in Dask's thread, so it holds up no other."""

    def __init__(
        self,
        open_client: Callable[[ExitStack], Client],
        setup: Setup,
        libraries: dict[str, str],
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self._open_client, self._setup, self._libraries = open_client, setup, libraries
        self._patience = patience
        self._placeholders: list[Future] = []
        self._arrivals: dict[str, concurrent.futures.Future[_Member | None]] = {}
        self._members: dict[str, _Member] = {}
        self._resources = ExitStack()

    def connect(self) -> Capacity:
        self._client = self._open_client(self._resources)
        self._address = self._client.scheduler.address
        self._is_ours = getattr(self._client.cluster, "name", None) == LOCAL_NAME
        self.ask_for(1)
        started = monotonic()
        while not self._slots() or not all(one.done() for one in self._arrivals.values()):
            if monotonic() - started > max(
                self._patience, _SILENCE_SECONDS if self._arrivals else 0
            ):
                break
            if self._arrivals:
                self.ask_for(0)
            sleep(0.03)
        if not (slots := self._slots()):
            raise EngineError(
                f"the cluster at {self._address} has no workers: start some, or allow them more "
                f"than {self._patience:g} s to come with --bench-wait"
            )
        known = [member.introduction for member in self._members.values()]
        kind = "a local" if self._is_ours else "an existing"
        return Capacity(
            workers=len(slots),
            memory_bytes=min(one.memory_bytes for one in known),
            versions=known[0].versions,
            description=f"{kind} Dask cluster with {count(len(slots), 'worker')}",
            cores=len(on_fullest_host(slots)),
        )

    def staff(self) -> Staff:
        slots = self._slots()
        declared = {name: member.introduction.resources for name, member in self._members.items()}
        return Staff(slots, None if self._is_ours else declared)

    def _slots(self) -> list[Slot]:
        """Every thread of every worker that is there now."""
        present = self._roll_call()
        for name in self._arrivals.keys() - present:
            self._arrivals.pop(name).cancel()
        for name in present - self._arrivals.keys():
            # The client needs a core for its own imports, before which no fit can start.
            starts_ahead = not self._is_ours or len(self._arrivals) < max(CPU_COUNT - 1, 1)
            self._arrivals[name] = self._spawn(self._welcome(name, starts_ahead))
        self._members = {
            name: member
            for name, arrival in self._arrivals.items()
            if arrival.done() and (member := arrival.result())
        }
        return [
            Slot(name, thread)
            for name, member in self._members.items()
            for thread in range(member.introduction.threads)
        ]

    def ask_for(self, slots: int) -> None:
        """An adaptive cluster sizes itself by the tasks that wait, and ours wait on this side.

        So tasks that no worker may run stand in for them, as many as Dask reckons a slot's work.
        """
        if self._is_ours:
            return
        target, each = (
            parse_timedelta(dask.config.get(f"distributed.{key}"))
            for key in ("adaptive.target-duration", "scheduler.unknown-task-duration")
        )
        wanted = min(slots, _MOST_ASKED_SLOTS) * max(int(target / each), 1)
        del self._placeholders[wanted:]  # a future that is dropped withdraws its task
        if (more := wanted - len(self._placeholders)) > 0:
            keys = [f"hugiml-waiting-{uuid4().hex}" for _ in range(more)]
            self._placeholders += self._client.map(len, keys, key=keys, workers=["nobody"])

    def send(
        self, slot: Slot, batch: Batch, table: Callable[[], bytes]
    ) -> concurrent.futures.Future[Report | None]:
        return self._spawn(self._perform(self._members[slot.worker], slot, batch, table))

    def close(self) -> None:
        self._placeholders.clear()
        self._resources.close()

    def _roll_call(self) -> set[str]:
        if self._client.status != "running":
            raise self._lost()
        try:
            patience = None if self._is_ours else _SILENCE_SECONDS
            return set(self._client.nthreads(callback_timeout=patience))
        except (OSError, RuntimeError) as error:
            raise self._lost() from error

    def _lost(self) -> EngineError:
        return EngineError(f"the connection to the scheduler at {self._address} was lost")

    def _spawn(self, coroutine: Coroutine[object, object, T]) -> concurrent.futures.Future[T]:
        loop = cast(BaseAsyncIOLoop, self._client.loop)
        return asyncio.run_coroutine_threadsafe(coroutine, loop.asyncio_loop)

    async def _welcome(self, name: str, starts_ahead: bool) -> _Member | None:
        """None where the worker has gone again."""
        try:
            answers = await self._client.run(worker.introduce, [*self._libraries], workers=[name])
        except OSError:
            return None
        except Exception as error:
            raise EngineError(f"the worker {name} cannot run hugiml-bench: {error!r}") from error
        introduction = answers[name]
        differences = versions.differences(self._libraries, introduction.versions)
        if not (differences or self._is_ours) and introduction.source != own_source():
            differences = ["its copy of hugiml-bench has other code"]
        if differences:
            raise EngineError(
                f"the worker {name} has other library versions, which would change the scores: "
                f"{', '.join(differences)}"
            )
        return _Member(introduction, self._submit(name, worker.arrive, self._setup, starts_ahead))

    async def _perform(
        self, member: _Member, slot: Slot, batch: Batch, table: Callable[[], bytes]
    ) -> Report | None:
        name, key = slot.worker, batch.calls[0].table_key
        packed = None if key in member.tables or key in member.deliveries else table()
        if packed is not None and len(packed) > _SMALL_TABLE_BYTES:
            member.deliveries[key] = asyncio.create_task(
                self._result(name, worker.keep_table, member.lease, key, packed)
            )
            packed = None
        if key in member.deliveries:
            await member.deliveries[key]
        arguments = member.lease, slot.thread, batch, packed
        resources = None if self._is_ours else batch.resources
        report = await self._result(name, worker.perform, *arguments, resources=resources)
        if report is None:
            member.tables.discard(key)
            member.deliveries.pop(key, None)
            return None
        member.tables.add(key)
        return replace(report, replies=list(map(unpack_reply, report.replies)))

    async def _result(
        self,
        name: str,
        function: Callable[..., T],
        *args: object,
        resources: Resources | None = None,
    ) -> T | None:
        """None where the worker was lost."""
        try:
            future = self._submit(name, function, *args, resources=resources)
            try:
                return await future
            finally:
                future.release()  # also stops the task, if this coroutine is cancelled
        except KilledWorker:
            return None
        except Exception as error:
            if self._client.status != "running":
                raise self._lost() from error
            raise EngineError(f"the worker {name} failed: {error!r}") from error

    def _submit(
        self,
        name: str,
        function: Callable[..., object],
        *args: object,
        resources: Resources | None = None,
    ) -> Future:
        # Pinned, so that a call can never queue behind another case's.
        key = f"hugiml-{function.__name__}-{uuid4().hex}"
        return self._client.submit(function, *args, key=key, workers=[name], resources=resources)
