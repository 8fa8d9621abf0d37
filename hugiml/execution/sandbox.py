"""A child process that makes calls, so that a crash or a hang costs only that call."""

import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from pathlib import Path
from time import monotonic, thread_time
from uuid import uuid4

import psutil

from hugiml.execution import processes
from hugiml.execution.measure import Reply
from hugiml.execution.packing import Call, Limit
from hugiml.threads import ONE_THREAD

_POLL_SECONDS = 0.1
_TIME_IS_UP = "it was stopped at the time limit, which --bench-timeout sets"
_OUTPUT_BYTES = 16_000
_CENSUS_SHARE = 0.002  # of a core: finding a process's children reads every process there is


@dataclass(frozen=True)
class Setup:
    """How a sandbox starts."""

    preload: Sequence[str] = ()
    import_path: Sequence[str] = ()


class _Killed(Exception):
    """The process was killed from outside or for its memory, perhaps for an earlier job's."""


class Sandbox:
    """The process is kept between calls, since its imports take seconds."""

    def __init__(self, setup: Setup, memory_bytes: int) -> None:
        self._setup, self._memory_bytes = setup, memory_bytes
        self._process: subprocess.Popen[bytes] | None = None
        self._next_census = 0.0
        self._scratch = Path(tempfile.gettempdir(), f"hugiml-{uuid4().hex[:12]}")

    def start(self) -> subprocess.Popen[bytes]:
        if process := self._living():
            return process
        self.stop()
        environment = os.environ | ONE_THREAD
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask's; it slows every allocation
        if self._setup.import_path:
            environment["PYTHONPATH"] = os.pathsep.join(self._setup.import_path)
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - closed by stop()
        self._channel, theirs = Pipe()
        with theirs:
            program = [sys.executable, "-P", "-m", "hugiml.execution.child"]
            self._process = subprocess.Popen(
                [*program, str(theirs.fileno()), str(self._scratch), *self._setup.preload],
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )
        return self._process

    def stop(self) -> None:
        """Kill the process and all that it started."""
        process, self._process = self._process, None
        if process is None:
            return
        if process.poll() is None:
            processes.kill_descendants(process.pid)  # some may have left the process group
        with suppress(ProcessLookupError, PermissionError), process:
            os.killpg(process.pid, signal.SIGKILL)
        self._channel.close()
        self._output.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def call(self, call: Call, table: Path, abandoned: Callable[[], bool] = bool) -> Reply:
        """The reply, its value still packed. A process that is killed gets one successor."""
        if call.step is None or self._living():
            with suppress(_Killed):
                return self._ask(call, table, abandoned)
        try:
            reply = self._ask(replace(call, step=None, time_left=None), table, abandoned)
            if call.step is not None and reply.status == "ok":
                reply = self._ask(call, table, abandoned)
        except _Killed as killed:
            return Reply("crash", error=str(killed))
        return replace(reply, retried=True)

    def _living(self) -> subprocess.Popen[bytes] | None:
        return self._process if self._process and self._process.poll() is None else None

    def _ask(self, call: Call, table: Path, abandoned: Callable[[], bool]) -> Reply:
        process, reply = self.start(), None
        self._output.truncate(0)
        seconds = math.inf if call.time_left is None else call.time_left
        self._limit = Limit(process.pid, monotonic(), seconds, _TIME_IS_UP, None)
        try:
            self._channel.send((table, call))
            reply = self._await(process, call, abandoned)
        except (EOFError, ConnectionError):
            reply = Reply("crash", error=self._obituary(process))
            if process.returncode in (-signal.SIGKILL, -signal.SIGTERM):
                raise _Killed(reply.error) from None
        finally:
            if reply is None or reply.status in ("timeout", "crash"):
                self.stop()
        return reply if reply.status == "ok" else replace(reply, value=self._limit.so_far)

    def _await(
        self, process: subprocess.Popen[bytes], call: Call, abandoned: Callable[[], bool]
    ) -> Reply:
        memory = min(self._memory_bytes, call.isolated_bytes or self._memory_bytes)
        while not abandoned():
            deadline = self._limit.start + self._limit.seconds
            if self._channel.poll(min(_POLL_SECONDS, max(deadline - monotonic(), 0))):
                if isinstance(message := self._channel.recv(), Reply):
                    return message
                if message.start > deadline:  # by its own stamp, so our delays change nothing
                    break
                self._limit = message
            elif monotonic() >= deadline:
                break
            elif process.poll() is not None:  # a child of its own may keep the channel open
                raise EOFError
            elif self._used_bytes(process.pid, self._limit.pid) > memory:
                cause = f"it needed more than a worker's {memory / 1e9:.1f} GB of memory"
                if call.isolated_bytes:  # no earlier job can be to blame
                    return Reply("crash", error=cause)
                raise _Killed(cause)
        return Reply("timeout", error=self._limit.complaint)

    def _obituary(self, process: subprocess.Popen[bytes]) -> str:
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        code = process.returncode or 0
        cause = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
        output = re.sub("\nExtension modules: .*", "", self._output.read().decode(errors="replace"))
        return f"its process died ({cause})\n\n{output}".strip()

    def _used_bytes(self, root: int, working: int) -> int:
        used = 0
        with suppress(psutil.Error):  # it has just ended
            used = psutil.Process(working).memory_info().rss
        if monotonic() > self._next_census:
            started = thread_time()
            others = (p for p in processes.descendants(root) if p.pid != working)
            used += sum(map(processes.private_bytes, others))
            self._next_census = monotonic() + (thread_time() - started) / _CENSUS_SHARE
        return used
