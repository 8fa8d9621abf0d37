"""Make one call, and say how it ended and what it cost."""

import os
import platform
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import process_time
from types import TracebackType
from typing import Literal

from hugiml.execution.ambient import RaisedWarning

_SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")
_CPU_INFO = Path("/proc/cpuinfo")
_MACHINERY = ("hugiml.execution.", "hugiml.nested_cv.")


@dataclass(frozen=True)
class Reply:
    status: Literal["ok", "error", "timeout", "crash"]
    value: object = None
    error: str = ""  # the cause on the first line, then any traceback
    cpu_seconds: float = 0.0
    waiting_seconds: float | None = None
    machine: str = ""
    retried: bool = False
    warnings: tuple[RaisedWarning, ...] = ()  # of a call in another process


def measure(call: Callable[[], object]) -> Reply:
    cpu, waiting = _cpu_seconds(), _waiting_seconds()
    try:
        value = call()
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # noqa: BLE001 - whatever a model raises fails only its case
        return failure(error)
    waited = _waiting_seconds() - waiting if _SCHEDULER_STATISTICS.exists() else None
    return Reply("ok", value, "", _cpu_seconds() - cpu, waited, _machine())


def failure(error: BaseException) -> Reply:
    first_line = str(error).strip().partition("\n")[0]
    lines = traceback.format_exception(type(error), error, _from_our_last_call(error.__traceback__))
    text = f"{type(error).__name__}: {first_line}\n\n{''.join(lines)}"
    return Reply("crash" if isinstance(error, MemoryError) else "error", error=text)


def _from_our_last_call(frames: TracebackType | None) -> TracebackType | None:
    """Without the frames that only led to the model. A fault of our own keeps them all."""
    last = frames
    while last and last.tb_next:
        if not last.tb_next.tb_frame.f_globals.get("__name__", "").startswith(_MACHINERY):
            return last
        last = last.tb_next
    return frames


def _cpu_seconds() -> float:
    times = os.times()
    return process_time() + times.children_user + times.children_system


def _waiting_seconds() -> float:
    """How long this thread has been ready to run without a core. Only Linux tells."""
    if not _SCHEDULER_STATISTICS.exists():
        return 0.0
    return int(_SCHEDULER_STATISTICS.read_text().split()[1]) / 1e9


@cache
def _machine() -> str:
    lines = _CPU_INFO.read_text().splitlines() if _CPU_INFO.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, None) or platform.processor()
    return f"{platform.system()} {platform.machine()} {processor}".strip()
