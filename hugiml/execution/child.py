"""A sandbox's program: `python -m hugiml.execution.child CHANNEL_FD SCRATCH MODULE...`."""

import faulthandler
import gc
import os
import pickle
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from time import monotonic
from types import FunctionType
from typing import Any, NoReturn

import cloudpickle
import psutil

from hugiml.execution import processes
from hugiml.execution.measure import Reply, measure
from hugiml.execution.packing import Limit

_REPLIED = 113  # a fork's exit status; a model that ends the process would most likely give 0 or 1


class _Loaded:
    """The current table and recipe, kept from one call to the next."""

    def __init__(self) -> None:
        self.table_path = self.recipe_bytes = self.table = self.recipe = None

    def prepare(self, table_path: Any, recipe_bytes: Any) -> None:
        if table_path != self.table_path:
            self.table_path = self.recipe_bytes = self.table = None
            with Path(table_path).open("rb") as file:
                self.table = pickle.load(file)
            self.table_path = table_path
        if recipe_bytes != self.recipe_bytes:
            self.recipe_bytes = None
            self.recipe, warm_up = pickle.loads(recipe_bytes)
            warm_up(self.table, self.recipe)
            self.recipe_bytes = recipe_bytes

    def perform(self, step: bytes, *more: Any) -> bytes:
        function, arguments = pickle.loads(step)
        return pickle.dumps(function(self.table, self.recipe, *arguments, *more))


def serve(channel: Connection, scratch: Path) -> None:
    loaded = _Loaded()
    while True:
        table_path, call = channel.recv()
        reply: Reply = measure(partial(loaded.prepare, table_path, call.recipe))
        if reply.status != "ok" or call.step is None:
            channel.send(reply)
        elif call.isolated_bytes:
            _in_fork(partial(loaded.perform, call.step), channel, scratch)
        else:
            channel.send(measure(partial(loaded.perform, call.step)))


def _in_fork(perform: Callable[..., bytes], channel: Connection, scratch: Path) -> None:
    """A fork has our imports, and leaves the next step no state, threads, children or files."""
    earlier = processes.descendants(os.getpid())
    scratch.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        if (pid := os.fork()) == 0:
            _be_fork(perform, channel, folder)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        processes.kill_descendants(os.getpid(), earlier if status == _REPLIED else ())
    if status != _REPLIED:
        _die_likewise(status)
    with suppress(ChildProcessError):  # the orphans that we adopted
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _be_fork(perform: Callable[..., bytes], channel: Connection, folder: str) -> NoReturn:
    def limit(seconds: float, complaint: str, so_far: Any) -> None:
        channel.send(Limit(os.getpid(), monotonic(), seconds, complaint, pickle.dumps(so_far)))

    status = 1
    try:
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        processes.take_one_core()
        channel.send(measure(partial(perform, limit)))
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


def _reduce_by_value(_: Any, obj: Any) -> Any:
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
    ForkingPickler.reducer_override = _reduce_by_value  # type: ignore[method-assign]
    gc.disable()  # imports leave little garbage
    for module in preload:
        import_module(module)
    gc.freeze()  # full collections would otherwise walk every imported object, inside timings
    gc.enable()
    serve(channel, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
