"""The program inside a sandbox: `python -m hugiml.execution.child CHANNEL_FD MODULE...`."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from hugiml.execution.measure import Reply, measure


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

    def perform(self, step: bytes) -> bytes:
        function, arguments = pickle.loads(step)
        return pickle.dumps(function(self.table, self.recipe, *arguments))


def serve(channel: Connection) -> None:
    loaded = _Loaded()
    while True:
        table_path, call = channel.recv()
        reply: Reply = measure(partial(loaded.prepare, table_path, call.recipe))
        if reply.status == "ok" and call.step is not None:
            reply = measure(partial(loaded.perform, call.step))
        channel.send(reply)


def _die_with_parent(channel: Connection) -> None:
    """Kill this process group when stdin closes. A thread could not, with the GIL held."""
    if os.fork() == 0:
        channel.close()
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _reduce_by_value(_: Any, obj: Any) -> Any:
    """Let a model's own process pool take functions that came here without their module."""
    if isinstance(obj, FunctionType | type) and obj.__module__ not in sys.modules:
        return pickle.loads, (cloudpickle.dumps(obj),)
    return NotImplemented


def main(descriptor: str, *preload: str) -> None:
    channel = Connection(int(descriptor))
    _die_with_parent(channel)
    faulthandler.enable()
    with suppress(OSError):  # if memory runs out, Linux should kill this before pytest or Dask
        Path("/proc/self/oom_score_adj").write_text("1000")
    ForkingPickler.reducer_override = _reduce_by_value  # type: ignore[method-assign]
    gc.disable()  # imports leave little garbage
    for module in preload:
        import_module(module)
    gc.freeze()  # full collections would otherwise walk every imported object, inside timings
    gc.enable()
    serve(channel)


if __name__ == "__main__":
    main(*sys.argv[1:])
