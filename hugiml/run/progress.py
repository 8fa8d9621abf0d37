"""How far a run has come, and how long the rest may take."""

from time import monotonic

_FIRST_REPORT_SECONDS = 5


class Progress:
    def __init__(self) -> None:
        self._started = monotonic()
        self._next_report = self._started + _FIRST_REPORT_SECONDS

    def is_due(self) -> bool:
        return monotonic() >= self._next_report

    def report(
        self,
        finished: int,
        total: int,
        cost_done: float,
        cost_left: float,
        what: str = "cases done",
    ) -> str:
        """Reports grow rarer as the run goes on, so a long log stays short."""
        elapsed = monotonic() - self._started
        self._next_report = monotonic() + min(max(elapsed / 4, 10), 120)
        line = f"{finished} of {total} {what} after {duration(elapsed)}"
        if not cost_done or (elapsed < 30 and cost_done < cost_left / 20):
            return line  # an estimate would only reflect the workers' start
        return f"{line}, about {duration(elapsed * cost_left / cost_done)} left"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
