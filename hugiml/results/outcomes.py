"""How each AutoML system's cases and runs ended."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

from hugiml.results.cases import failure_of, score_of
from hugiml.results.records import CaseRecord, FoldRecord

_STATUSES = ("ok", "error", "timeout", "crash")


@dataclass(frozen=True)
class Outcomes:
    """Counts by status. A case with a failed run has the status of its first."""

    cases: dict[str, int]
    runs: dict[str, int]


def outcomes(cases: Iterable[CaseRecord]) -> dict[str, Outcomes]:
    by_system = defaultdict(list)
    for case in cases:
        by_system[case.model].append(case)
    return {
        system: Outcomes(
            _counted("ok" if score_of(c) is not None else failure_of(c).status for c in own),
            _counted(_status(run) for case in own for run in case.folds),
        )
        for system, own in by_system.items()
    }


def _status(run: FoldRecord) -> str:
    scored = run.score is not None and isfinite(run.score)
    return "error" if run.status == "ok" and not scored else run.status


def _counted(statuses: Iterable[str]) -> dict[str, int]:
    return dict.fromkeys(_STATUSES, 0) | Counter(statuses)
