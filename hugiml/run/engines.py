"""Start the engine that the options ask for."""

import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

from hugiml.errors import InputError
from hugiml.execution.dispatch import PATIENCE_SECONDS, Dispatcher
from hugiml.execution.in_process import InProcessEngine
from hugiml.execution.jobs import Engine
from hugiml.execution.sandbox import Setup
from hugiml.options import Options, seconds_in
from hugiml.run.identity import user_modules


@dataclass(frozen=True)
class Venue:
    """Where the cases run, beyond what the options say."""

    dask: object = False  # True for a local cluster, or the user's Dask client
    test_modules: Collection[ModuleType] = ()  # which no worker could import
    # False in the user's script or notebook, whose `__main__` and garbage collector we leave alone.
    owns_process: bool = True


def start_engine(
    options: Options, venue: Venue, preload: str, libraries: dict[str, str]
) -> tuple[Engine, dict[str, str] | None]:
    """The engine, and the environment that its workers inherit, if they are ours.

    Returns at once, so that tables can load while the workers start.
    """
    has_client = not isinstance(venue.dask, bool)
    if has_client and (options.scheduler or options.workers):
        raise InputError("a Dask client has its cluster, so drop scheduler= and workers=")
    remote = options.scheduler is not None
    if has_client:
        from hugiml.execution.clients import is_on_this_machine

        remote = not is_on_this_machine(venue.dask)
    if sys.platform == "win32" and not remote and (venue.dask or options.timeout or options.budget):
        raise InputError(
            "a local Dask cluster, a time limit and a budget need Linux, macOS or WSL, since they "
            "stop models by POSIX signals. On Windows, run without them or on a remote scheduler"
        )
    # A local worker can import the user's other modules; a remote one has none of their files.
    setup = Setup(
        [preload], import_path=() if remote else tuple(str(Path(p).absolute()) for p in sys.path)
    )
    inherited = None if remote else {} if has_client else dict(os.environ)

    def by_value() -> list[ModuleType]:
        modules: list[ModuleType] = [*venue.test_modules, *(user_modules() if remote else [])]
        # Of several conftest.py files, only one may hold the name.
        return [module for module in modules if sys.modules.get(module.__name__) is module]

    if not (venue.dask or remote):
        return InProcessEngine(setup, by_value, libraries), inherited
    from hugiml.execution import clients
    from hugiml.execution.cluster import Cluster

    if has_client:
        open_client = partial(clients.borrow, venue.dask)
    elif options.scheduler is not None:
        open_client = partial(clients.join, options.scheduler)
    else:
        open_client = partial(clients.start_local, options.workers, venue.owns_process)
    patience = PATIENCE_SECONDS if options.wait is None else seconds_in("wait", options.wait)
    cluster = Cluster(open_client, setup, libraries, patience)
    return Dispatcher(cluster, by_value, patience), inherited
