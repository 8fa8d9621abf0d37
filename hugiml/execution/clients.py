"""Dask clients: of a local cluster that we start, or of an existing one."""

import asyncio
import json
import logging
import os
import signal
import sys
import warnings
from contextlib import ExitStack, suppress
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from pathlib import Path

import dask
from distributed import Client, LocalCluster, Security, rpc
from distributed.versions import VersionMismatchWarning

from hugiml.errors import InputError
from hugiml.execution.jobs import EngineError

LOCAL_NAME = "hugiml-bench"  # of a cluster that we start

_CONNECT_SECONDS = 5
_CLOSE_SECONDS = 2
_LOCAL_CLUSTER = {
    # Dask would set these in pytest's own environment.
    "distributed.nanny.pre-spawn-environ": {},
    # Nobody reads these monitors, and their CPU time would be taken from the models.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.memory.monitor-interval": "2s",
    # A worker keeps nothing in memory, and one that is a thread would be blamed for the tables.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
}


def start_local(workers: int | None, spawn: bool, resources: ExitStack) -> Client:
    """Call it in a thread of its own, which stops receiving Ctrl-C.

    Without `spawn` the workers are threads, since spawning would run the user's script again.
    Either way the models run in the workers' sandboxes, which are processes.
    """
    _silence(resources)
    resources.enter_context(dask.config.set(_LOCAL_CLUSTER))
    if "PYTHONHASHSEED" not in os.environ:  # Dask sets it here for its workers to inherit
        resources.callback(os.environ.pop, "PYTHONHASHSEED", None)
    if spawn:  # under this name it is not run again, which saves each worker importing pytest
        main = sys.modules["__main__"]
        resources.callback(setattr, main, "__spec__", main.__spec__)
        main.__spec__ = ModuleSpec("__main__", None)
    # A terminal sends Ctrl-C to the workers too, and each would print a traceback. They inherit
    # this mask, which the resource tracker would clear if it started later.
    resource_tracker.ensure_running()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    cluster = LocalCluster(
        name=LOCAL_NAME,
        n_workers=workers or dask.system.CPU_COUNT,
        threads_per_worker=1,
        processes=spawn,
        protocol="tls://" if Security().require_encryption else "tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    resources.enter_context(cluster)
    return resources.enter_context(Client(cluster, set_as_default=False))


def join(scheduler: str, resources: ExitStack) -> Client:
    """`scheduler` is an address or a scheduler file."""
    address = _address(scheduler)
    _silence(resources)
    try:
        asyncio.run(_knock(address))
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        cause = "" if isinstance(error, OSError) else f" ({error})"
        raise EngineError(f"cannot reach the scheduler at {address}{cause}") from error
    resources.callback(_leave, client)
    return client


def borrow(client: object, resources: ExitStack) -> Client:
    """The user's own client, which stays open."""
    assert isinstance(client, Client)
    _silence(resources)
    return client


def is_on_this_machine(client: object) -> bool:
    """Raises InputError unless it is a client that we can use."""
    if not isinstance(client, Client) or client.status != "running" or client.asynchronous:
        raise InputError(f"dask= takes True or a running, blocking Dask Client, not {client!r}")
    return isinstance(client.cluster, LocalCluster)


def _silence(resources: ExitStack) -> None:
    """We report lost workers, lost connections and other versions in our own words."""
    warnings.filterwarnings("ignore", category=VersionMismatchWarning)
    for logger in map(logging.getLogger, ("distributed", "distributed.client")):
        resources.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    # A table is sent inside a task, once for each worker.
    unlimited = {"distributed.admin.large-graph-warning-threshold": "1TB"}
    resources.enter_context(dask.config.set(unlimited))


def _address(scheduler: str) -> str:
    if Path(scheduler).is_file():
        try:
            return json.loads(Path(scheduler).read_bytes())["address"]
        except (ValueError, KeyError, TypeError):
            raise EngineError(f"{scheduler} is not a scheduler file: it has no address") from None
    if ":" not in scheduler:
        raise EngineError(f"{scheduler} is neither a scheduler's address nor a scheduler file")
    return scheduler


async def _knock(address: str) -> None:
    """A client would wait for ever on a port that is open but silent."""
    arguments = Security().get_connection_args("client")
    async with asyncio.timeout(_CONNECT_SECONDS), rpc(address, connection_args=arguments) as remote:
        await remote.ping()


def _leave(client: Client) -> None:
    with suppress(OSError):  # the scheduler may be gone
        client.close(timeout=_CLOSE_SECONDS)
