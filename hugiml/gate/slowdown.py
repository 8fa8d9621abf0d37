"""Tell code that became slower from a machine that was busy."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hugiml.gate.changes import Change
from hugiml.gate.findings import Finding
from hugiml.gate.thresholds import Thresholds
from hugiml.results.cases import Key
from hugiml.results.records import CaseRecord

Pace = Literal["slower", "unsure", "same", "faster"]


@dataclass(frozen=True)
class Timing:
    """A case's seconds in the baseline and in the run, by three measures."""

    before: float  # wall time, less each worker's share of the wait for a core
    after: float
    at_least: float  # `after`, with load blamed for all that it could have caused
    cpu_before: float = 0.0  # for each worker
    cpu_after: float = 0.0

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(*(value + getattr(other, name) for name, value in vars(self).items()))

    def pace(self, thresholds: Thresholds) -> Pace:
        def exceeds(long: float, short: float) -> bool:
            floor = thresholds.time_floor_seconds
            return long > short * thresholds.time_ratio and long - short > floor

        if not exceeds(self.after, self.before):
            return "faster" if exceeds(self.before, self.after) else "same"
        # Load adds little CPU time, so more work shows there. Sleeping shows only in wall time.
        more_work = exceeds(self.cpu_after, self.cpu_before)
        return "slower" if more_work or exceeds(self.at_least, self.before) else "unsure"


def time_findings(
    changes: list[Change], untimed: dict[Key, str], thresholds: Thresholds
) -> Iterator[Finding]:
    """`untimed` gives the reason for each case whose time the protocol exempts."""
    quiet: dict[str, dict[Key, Timing]] = defaultdict(dict)
    for change in changes:
        key, (old, new) = change.case, change.records
        times = untimed.get(key) or _timing(old, new)
        if new.reused:
            yield Finding("time not gated", "reused, so not timed again", (key,))
            # Yet a resume must not turn a failed gate into a pass, so an earlier session's time
            # can still fail.
            if new.case_seconds == old.case_seconds or isinstance(times, str):
                continue
        if isinstance(times, str):
            yield Finding("time not gated", times, (key,))
        elif finding := _pace_finding({key: times}, thresholds):
            yield finding
        else:
            quiet[key[1]][key] = times
    # Cases that are each below the floor can be above it together.
    yield from filter(None, (_pace_finding(cases, thresholds) for cases in quiet.values()))


def _pace_finding(cases: dict[Key, Timing], thresholds: Thresholds) -> Finding | None:
    total = sum(cases.values(), Timing(0, 0, 0))
    seconds = f"{total.before:.2f} s -> {total.after:.2f} s{' in all' if len(cases) > 1 else ''}"
    match total.pace(thresholds):
        case "slower":
            return Finding("regression", f"slower ({seconds})", tuple(cases))
        case "faster":
            return Finding("improvement", f"faster ({seconds})", tuple(cases))
        case "unsure":
            reason = "took longer, but load on the machine could explain it"
            return Finding("time not gated", reason, tuple(cases))
    return None


def _timing(old: CaseRecord, new: CaseRecord) -> Timing | str:
    """The timing of a case in two runs, or the reason why its times do not compare."""
    if old.case_seconds is None or new.case_seconds is None:
        return "interrupted, retried or resumed, so there is no wall time"
    if old.machine != new.machine:
        return f"another kind of machine ({new.machine}; the baseline's is {old.machine})"
    if old.workers != new.workers:
        return f"another allocation (workers: {new.workers}; the baseline's: {old.workers})"
    if old.resources != new.resources:
        return f"other resources ({new.resources or 'none'}; before: {old.resources or 'none'})"
    workers = new.workers or 1
    before = max(old.case_seconds - (old.waiting_seconds or 0) / workers, 0)
    after = max(new.case_seconds - (new.waiting_seconds or 0) / workers, 0)
    if old.cpu_seconds is None or new.cpu_seconds is None:
        return Timing(before, after, at_least=after)
    cpu_before, cpu_after = old.cpu_seconds / workers, new.cpu_seconds / workers
    if new.waiting_seconds is None:
        return Timing(before, after, 0.0, cpu_before, cpu_after)
    # At worst no two workers waited at once; the time between tasks (scheduling and transfer,
    # whose waits are not recorded) was stretched as much as the tasks were; and sharing a core's
    # caches caused all the extra CPU time.
    stretch = new.waiting_seconds / max(new.cpu_seconds, 0.01)
    unrecorded = max(before - cpu_before, 0) * stretch
    contention = max(cpu_after - cpu_before, 0) * min(stretch, 1)
    at_least = max(new.case_seconds - new.waiting_seconds - unrecorded - contention, 0)
    return Timing(before, after, at_least, cpu_before, cpu_after)
