"""A child process that makes calls, so that a crash or a hang costs only that call."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from pathlib import Path
from time import monotonic

import psutil

from hugiml.execution.measure import Reply
from hugiml.execution.packing import Call

_POLL_SECONDS = 0.1
_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "BLIS")
_OUTPUT_BYTES = 4000


@dataclass(frozen=True)
class Setup:
    """How a sandbox starts."""

    preload: Sequence[str] = ()
    import_path: Sequence[str] = ()


class Sandbox:
    """The process is kept between calls, since its imports take seconds."""

    def __init__(self, setup: Setup, memory_bytes: int) -> None:
        self._setup, self._memory_bytes = setup, memory_bytes
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        if self._process is not None and self._process.poll() is None:
            return self._process
        self.stop()
        environment = os.environ | {f"{name}_NUM_THREADS": "1" for name in _THREAD_LIMITS}
        if self._setup.import_path:
            environment["PYTHONPATH"] = os.pathsep.join(self._setup.import_path)
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - closed by stop()
        self._channel, theirs = Pipe()
        with theirs:
            program = [sys.executable, "-P", "-m", "hugiml.execution.child"]
            self._process = subprocess.Popen(
                [*program, str(theirs.fileno()), *self._setup.preload],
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
        with suppress(psutil.Error):  # those that left the process group
            for descendant in psutil.Process(process.pid).children(recursive=True):
                descendant.kill()
        with suppress(ProcessLookupError, PermissionError), process:
            os.killpg(process.pid, signal.SIGKILL)
        self._channel.close()
        self._output.close()

    def call(self, call: Call, table: Path, abandoned: Callable[[], bool] = bool) -> Reply:
        """The reply, its value still packed. A process killed from outside gets a second try."""
        deadline = None if call.time_left is None else monotonic() + call.time_left
        for attempt in range(2):
            process = self.start()
            self._output.truncate(0)
            try:
                self._channel.send((table, call))
                reply = self._await(process, deadline, abandoned)
                if reply.status in ("timeout", "crash"):
                    self.stop()
                return replace(reply, retried=attempt > 0)
            except (EOFError, ConnectionError):
                reply = self._obituary(process)
                self.stop()
                if process.returncode not in (-signal.SIGKILL, -signal.SIGTERM):
                    break
        return reply

    def _await(
        self,
        process: subprocess.Popen[bytes],
        deadline: float | None,
        abandoned: Callable[[], bool],
    ) -> Reply:
        watched = psutil.Process(process.pid)
        while deadline is None or monotonic() < deadline:
            if self._channel.poll(_POLL_SECONDS):
                return self._channel.recv()
            if process.poll() is not None:  # a child of its own may keep the channel open
                raise EOFError
            if abandoned():
                break
            with suppress(psutil.ZombieProcess):
                if watched.memory_info().rss > self._memory_bytes:
                    limit = f"{self._memory_bytes / 1e9:.1f} GB"
                    return Reply("crash", error=f"it needed more than a worker's {limit} of memory")
        return Reply("timeout", error="it was stopped at the time limit")

    def _obituary(self, process: subprocess.Popen[bytes]) -> Reply:
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        code = process.returncode or 0
        cause = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
        output = self._output.read().decode(errors="replace")
        return Reply("crash", error=f"its process died ({cause})\n\n{output}".strip())
