"""A sandbox's program: `python -m hugiml.execution.child CHANNEL_FD SCRATCH MODULE...`."""

import faulthandler
import os
import pickle
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from time import monotonic
from types import FunctionType
from typing import NoReturn

import cloudpickle
import psutil
from threadpoolctl import threadpool_limits

from hugiml.execution import processes
from hugiml.execution.ambient import Ambient, RaisedWarning
from hugiml.execution.measure import Reply, measure
from hugiml.execution.packing import Limit
from hugiml.imports import lasting_imports

_REPLIED = 113  # a fork's exit status; a model that ends the process would most likely give 0 or 1


class _Loaded:
    """The current table and recipe, kept from one call to the next."""

    def __init__(self) -> None:
        self._table_path: Path | None = None
        self._recipe_bytes: bytes | None = None
        self._table: object = None
        self._recipe: object = None
        self._ambient = Ambient()

    def prepare(self, table_path: Path, recipe_bytes: bytes) -> None:
        if table_path != self._table_path:
            self._table_path = self._recipe_bytes = self._table = None
            with table_path.open("rb") as file:
                self._table = pickle.load(file)
            self._table_path = table_path
        if recipe_bytes != self._recipe_bytes:
            self._recipe_bytes = None
            self._recipe, warm_up, self._ambient = pickle.loads(recipe_bytes)
            warm_up(self._table, self._recipe)
            self._recipe_bytes = recipe_bytes

    def perform(self, step: bytes, *more: object) -> Reply:
        raised: dict[RaisedWarning, None] = {}

        def call() -> bytes:
            function, arguments = pickle.loads(step)
            with self._ambient.applied(raised):
                return pickle.dumps(function(self._table, self._recipe, *arguments, *more))

        return replace(measure(call), warnings=tuple(raised))


def serve(channel: Connection, scratch: Path) -> None:
    loaded = _Loaded()
    while True:
        table_path, call = channel.recv()
        reply: Reply = measure(partial(loaded.prepare, table_path, call.recipe))
        if reply.status != "ok" or call.step is None:
            channel.send(reply)
        elif call.isolated_bytes:
            _in_fork(partial(loaded.perform, call.step), call.cores, channel, scratch)
        elif call.cores > 1:
            with threadpool_limits(call.cores):
                channel.send(loaded.perform(call.step))
        else:
            channel.send(loaded.perform(call.step))


def _in_fork(perform: Callable[..., Reply], cores: int, channel: Connection, scratch: Path) -> None:
    """A fork has our imports, and leaves the next step no state, threads, children or files."""
    earlier = processes.descendants(os.getpid())
    scratch.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        if (pid := os.fork()) == 0:
            _be_fork(perform, cores, channel, folder)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        processes.kill_descendants(os.getpid(), earlier if status == _REPLIED else ())
    if status != _REPLIED:
        _die_likewise(status)
    with suppress(ChildProcessError):  # the orphans that we adopted
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _be_fork(
    perform: Callable[..., Reply], cores: int, channel: Connection, folder: str
) -> NoReturn:
    def limit(seconds: float, complaint: str, so_far: object) -> None:
        channel.send(Limit(os.getpid(), monotonic(), seconds, complaint, pickle.dumps(so_far)))

    status = 1
    try:
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        processes.take_cores(cores)
        channel.send(perform(limit))
        status = _REPLIED
    finally:
        os._exit(status)


def _die_likewise(status: int) -> NoReturn:
    """End as the fork did, which tells the sandbox the cause."""
    if status < 0:
        faulthandler.disable()
        with suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _die_with_parent(channel: Connection, scratch: Path) -> None:
    """Kill this process group when stdin closes. A thread could not, with the GIL held."""
    if os.fork() == 0:
        channel.close()
        os.read(0, 1)
        with suppress(OSError):  # or it could start more
            os.kill(os.getpgrp(), signal.SIGSTOP)
        processes.kill_descendants(os.getpgrp(), [psutil.Process()])
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _reduce_by_value(_: object, obj: object) -> object:
    """Let a model's own process pool take functions that came here without their module."""
    if isinstance(obj, FunctionType | type) and obj.__module__ not in sys.modules:
        return pickle.loads, (cloudpickle.dumps(obj),)
    return NotImplemented


def main(descriptor: str, scratch: str, *preload: str) -> None:
    channel = Connection(int(descriptor))
    _die_with_parent(channel, Path(scratch))
    processes.adopt_orphans()
    faulthandler.enable()
    with suppress(OSError):  # if memory runs out, Linux should kill this before pytest or Dask
        Path("/proc/self/oom_score_adj").write_text("1000")
    ForkingPickler.reducer_override = _reduce_by_value  # type: ignore[method-assign, assignment]
    with lasting_imports():
        for module in preload:
            import_module(module)
    serve(channel, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
