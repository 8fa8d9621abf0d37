"""What runs on a Dask worker: it keeps the tables on disk, and a sandbox for each thread."""

import shutil
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from time import sleep

from distributed import Status, Worker, get_worker
from distributed.system import MEMORY_LIMIT

from hugiml.execution import versions
from hugiml.execution.lane import Lane
from hugiml.execution.packing import Batch, Report
from hugiml.execution.sandbox import Sandbox, Setup
from hugiml.own_source import own_source
from hugiml.resources import Resources

_lanes: dict[Path, list[Lane]] = {}  # by the folder of the run that they serve


@dataclass(frozen=True)
class Introduction:
    threads: int
    memory_bytes: int  # for each thread
    versions: dict[str, str]
    source: str
    resources: Resources


def introduce(libraries: Iterable[str], dask_worker: Worker) -> Introduction:
    return Introduction(
        dask_worker.state.nthreads,
        _memory_bytes(dask_worker),
        versions.installed(libraries),
        own_source(),
        dict(dask_worker.state.total_resources),
    )


def arrive(setup: Setup, starts_ahead: bool) -> Path:
    """Make a run's folder and sandboxes, which last as long as this task's result.

    The scheduler drops the result when the client goes, even if the client was killed.
    """
    worker = get_worker()
    lease = worker.get_current_task()
    folder = Path(tempfile.mkdtemp(prefix="hugiml-", dir=worker.local_directory))
    threads = range(worker.state.nthreads)
    sandboxes = [Sandbox(setup, _memory_bytes(worker)) for _ in threads]
    _lanes[folder] = list(map(Lane, sandboxes))

    def clear_up() -> None:
        while lease in worker.state.tasks and worker.status is not Status.closed:
            sleep(0.5)
        for lane in _lanes.pop(folder):
            lane.close()
        shutil.rmtree(folder, ignore_errors=True)

    threading.Thread(target=clear_up, daemon=True).start()
    if starts_ahead:
        sandboxes[0].start()
    return folder


def keep_table(folder: Path, key: str, table: bytes) -> None:
    draft = folder / f"{key}.{threading.get_ident()}"
    draft.write_bytes(table)
    draft.replace(folder / key)


def perform(folder: Path, thread: int, batch: Batch, table: bytes | None) -> Report | None:
    """None where the batch should be sent again: the worker is closing, or has restarted."""
    worker = get_worker()
    task, key = worker.state.tasks[worker.get_current_task()], batch.calls[0].table_key

    def abandoned() -> bool:
        return task.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    if table is not None:
        keep_table(folder, key, table)
    if not (folder / key).exists():
        return None
    return _lanes[folder][thread].perform(batch, folder / key, abandoned)


def _memory_bytes(worker: Worker) -> int:
    return (worker.memory_manager.memory_limit or MEMORY_LIMIT) // worker.state.nthreads
