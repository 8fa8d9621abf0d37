"""What runs on a Dask worker: it keeps the tables on disk, and a sandbox for each thread."""

import shutil
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from uuid import uuid4

from distributed import Worker, get_worker
from distributed.system import MEMORY_LIMIT

from hugiml.execution import versions
from hugiml.execution.measure import Reply
from hugiml.execution.packing import Call
from hugiml.execution.sandbox import Sandbox, Setup

# A shared cluster outlives a client that is killed, so what a run left there expires.
_EXPIRY_SECONDS = 60


@dataclass(frozen=True)
class Introduction:
    threads: int
    memory_bytes: int  # for each thread
    versions: dict[str, str]


class _Guest:
    """One run's belongings on one worker."""

    def __init__(self, run: str, setup: Setup, worker: Worker) -> None:
        threads = worker.state.nthreads
        self.memory_bytes = (worker.memory_manager.memory_limit or MEMORY_LIMIT) // threads
        self.sandboxes = [Sandbox(setup, self.memory_bytes) for _ in range(threads)]
        self.folder = Path(worker.local_directory, f"hugiml-{run}")
        self.folder.mkdir(exist_ok=True)
        self.last_used, self.calls = monotonic(), set[str]()
        self.sandboxes[0].start()


_guests: dict[tuple[str, str], _Guest] = {}


def arrive(run: str, setup: Setup, libraries: Iterable[str], dask_worker: Worker) -> Introduction:
    guest = _guest(run, setup, dask_worker)
    return Introduction(len(guest.sandboxes), guest.memory_bytes, versions.installed(libraries))


def leave(run: str, dask_worker: Worker) -> None:
    if guest := _guests.pop((run, dask_worker.id), None):
        for sandbox in guest.sandboxes:
            sandbox.stop()
        shutil.rmtree(guest.folder, ignore_errors=True)


def perform(run: str, setup: Setup, thread: int, call: Call, table: bytes | None) -> Reply | None:
    """None asks for the table: this worker is not the one that it was sent to."""
    worker = get_worker()
    guest, key = _guest(run, setup, worker), worker.get_current_task()

    def abandoned() -> bool:
        return worker.state.tasks[key].state == "cancelled"

    path = guest.folder / call.table_key
    if table is not None:
        draft = guest.folder / uuid4().hex
        draft.write_bytes(table)
        draft.replace(path)
    elif not path.exists():
        return None
    guest.calls.add(str(key))
    try:
        return guest.sandboxes[thread].call(call, path, abandoned)
    finally:
        guest.last_used = monotonic()
        guest.calls.discard(str(key))


def _guest(run: str, setup: Setup, worker: Worker) -> _Guest:
    if (run, worker.id) not in _guests:
        guest = _guests[run, worker.id] = _Guest(run, setup, worker)
        threading.Thread(target=_expire, args=(run, guest, worker), daemon=True).start()
    return _guests[run, worker.id]


def _expire(run: str, guest: _Guest, worker: Worker) -> None:
    while guest.calls or monotonic() - guest.last_used < _EXPIRY_SECONDS:
        sleep(1)
    leave(run, worker)
