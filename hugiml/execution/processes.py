"""Keep hold of a process's descendants, and keep them on their cores."""

import ctypes
import os
import sys
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path
from time import monotonic, sleep

import psutil
from threadpoolctl import threadpool_limits

from hugiml.threads import ONE_THREAD

_PR_SET_CHILD_SUBREAPER = 36
_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),  # cgroups version 1
)
_DYING_SECONDS = 10  # one that is stuck in the kernel may never end


def adopt_orphans() -> None:
    """A daemon that a model starts then stays this process's descendant. Only Linux can."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def usable_memory() -> int:
    """The machine's bytes, or a container's limit. Dask knows both, but is slow to import."""
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(text) for text in limits if text.isdecimal())])


def private_bytes(process: psutil.Process) -> int:
    """A fork shares the rest of its memory with its parent."""
    with suppress(psutil.Error):
        return process.memory_full_info().uss
    return 0


def kill_descendants(pid: int, spared: Collection[psutil.Process] = ()) -> None:
    """Again and again, since one may start another meanwhile."""
    deadline = monotonic() + _DYING_SECONDS
    while monotonic() < deadline and sum(_kill(p) for p in descendants(pid) if p not in spared):
        sleep(0.005)


def _kill(process: psutil.Process) -> bool:
    """Whether it was still running."""
    with suppress(psutil.Error):
        process.kill()
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def take_cores(count: int) -> None:
    """Confine this process and its children to cores that no other run on the machine holds."""
    if count > 1:  # the sandbox started its libraries on one thread
        os.environ.update(dict.fromkeys(ONE_THREAD, str(count)))
        threadpool_limits(count)
    if sys.platform != "linux":
        return
    from joblib import cpu_count

    allowed, current = os.sched_getaffinity(0), psutil.Process().cpu_num()
    # Under a CPU quota the cores are shared with other containers, whose choices we cannot see.
    if cpu_count() == len(allowed):
        by_preference = sorted(allowed, key=lambda core: core != current)
        if len(cores := set(islice(filter(_reserve, by_preference), count))) == count:
            os.sched_setaffinity(0, cores)
    os.environ["LOKY_MAX_CPU_COUNT"] = str(count)  # what n_jobs=-1 means to joblib and LightGBM


def _reserve(core: int) -> bool:
    """The lock lasts as long as the process, and leaves no file behind."""
    import fcntl  # which Windows lacks

    with suppress(OSError):
        folder = os.open(f"/sys/devices/system/cpu/cpu{core}", os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
