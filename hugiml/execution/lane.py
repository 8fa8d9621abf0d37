"""A worker thread's sandbox, which goes from one call to the next without waiting for the client.

A Dask task costs more than a small fit, so a task carries a batch of calls. It returns early when
it has replies to report, and the call that has begun then runs on until the next task joins it.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from time import monotonic

from hugiml.execution.measure import Reply
from hugiml.execution.packing import Batch, Call, Report
from hugiml.execution.sandbox import Sandbox


class Lane:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._caller = sandbox, ThreadPoolExecutor(1, "hugiml-lane")
        self._running: Future[Reply] | None = None
        self._abandoned: Callable[[], bool] = bool
        self._lock = threading.Lock()  # a cancelled task may not have returned yet

    def perform(self, batch: Batch, table: Path, abandoned: Callable[[], bool]) -> Report | None:
        """None where the batch was abandoned, or the call that it was to join is gone."""
        with self._lock:
            if not batch.joins:
                self._give_up()
            elif self._running is None:
                return None
            self._abandoned = abandoned
            report = self._make_calls(batch, table)
            return None if abandoned() else report

    def close(self) -> None:
        self._give_up()
        self._caller.shutdown()
        self._sandbox.stop()

    def _make_calls(self, batch: Batch, table: Path) -> Report:
        replies: list[Reply] = []
        clock, has_news = monotonic(), False
        for call in batch.calls:
            running = self._running or self._begin(call, table, monotonic() - clock)
            self._running = running
            patience = max(clock + batch.report_seconds - monotonic(), 0) if has_news else None
            if not wait([running], patience).done:
                break
            self._running = None
            replies.append(reply := running.result())
            if call.step is None:
                clock = monotonic()
            else:
                has_news = True
            if reply.status != "ok" or reply.retried:  # the client decides what follows
                break
        return Report(replies, self._running is not None, monotonic() - clock)

    def _begin(self, call: Call, table: Path, spent: float) -> Future[Reply]:
        if call.time_left is not None:
            call = replace(call, time_left=call.time_left - spent)
        return self._caller.submit(self._sandbox.call, call, table, lambda: self._abandoned())

    def _give_up(self) -> None:
        self._abandoned = lambda: True
        running, self._running = self._running, None
        if running:
            wait([running])
