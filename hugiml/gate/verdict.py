"""The regression gate: a run against a baseline, on identical folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from hugiml.gate.changes import Change, Finding, Kind
from hugiml.gate.slowdown import Timing, timing
from hugiml.gate.thresholds import Thresholds, load_thresholds
from hugiml.protocol import Protocol, protocol_of
from hugiml.results.cases import Key, by_key, failure_of, mismatch, score_of
from hugiml.results.labels import relabelled
from hugiml.results.records import CaseRecord, Run

__all__ = ["Finding", "Kind", "Thresholds", "Verdict", "compare", "load_thresholds"]


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    changes: list[Change]  # of every case that was compared
    n_timed: int  # the cases whose time was gated
    thresholds: Thresholds
    protocol: Protocol

    @property
    def passed(self) -> bool:
        return not any(finding.kind in ("broken", "regression") for finding in self.findings)


def compare(baseline: Run, run: Run, thresholds: Thresholds) -> Verdict:
    protocol = protocol_of(run)
    rule = protocol.gate_rule
    if baseline.protocol != run.protocol:
        reasons = [f"the run is {run.protocol} but the baseline {baseline.protocol}"]
    else:
        reasons = list(rule.other_conditions(baseline, run))
    if reasons:
        return Verdict(
            [Finding("broken", reason) for reason in reasons], [], 0, thresholds, protocol
        )
    baseline = relabelled(baseline, run.settings.budgets)  # its 60m may be the run's 1h
    old, new = by_key(baseline), by_key(run)
    findings = [*_unfit_runs(baseline, run), *_absent(sorted(old.keys() - new.keys()), run)]
    changes = []
    for key, case in sorted(new.items()):
        outcome = _change(old.get(key), case)
        if isinstance(outcome, Change):
            changes.append(outcome)
        else:
            findings.append(outcome)
    if not changes:
        findings.append(Finding("broken", "no case could be compared with the baseline"))

    findings += rule.score_findings(changes, thresholds)
    untimed = rule.untimed(changes)
    timings = {c.case: untimed.get(c.case) or timing(*c.records) for c in changes}
    findings += _time_findings(timings, thresholds)
    ungated = {key for found in findings if found.kind == "time not gated" for key in found.cases}
    n_timed = len(changes) - len(ungated)
    return Verdict(_grouped(findings), changes, n_timed, thresholds, protocol)


def _unfit_runs(baseline: Run, run: Run) -> Iterator[Finding]:
    if not run.complete:
        yield Finding("broken", "the run is incomplete")
    if not baseline.complete:
        yield Finding("broken", "the baseline is incomplete")


def _absent(keys: list[Key], run: Run) -> Iterator[Finding]:
    skipped = {(entry["dataset"], entry["model"]): entry["reason"] for entry in run.skipped}
    deselected = {(entry["dataset"], entry["model"]) for entry in run.deselected}
    for key in keys:
        patterns = [(dataset, model) for dataset in (key[0], "*") for model in (key[1], "*")]
        reasons = [skipped[pattern] for pattern in patterns if pattern in skipped]
        # Skipping a model everywhere loses only the cases that the user asked for.
        if key not in skipped and not deselected.isdisjoint(patterns):
            yield Finding("not compared", "deselected", (key,))
        else:
            why = f" (skipped: {reasons[0]})" if reasons else ""
            yield Finding("broken", f"in the baseline, but vanished from the run{why}", (key,))


def _change(old: CaseRecord | None, new: CaseRecord) -> Change | Finding:
    """How the case's score changed, or why that cannot be said."""
    key = (new.dataset, new.model)
    after = score_of(new)
    if after is None:
        failure = failure_of(new)
        return Finding("broken", f"failed ({failure.status}): {failure.cause}", (key,))
    if old is None:
        return Finding("not compared", "not in the baseline", (key,))
    before = score_of(old)
    if before is None:
        return Finding("not compared", "failed in the baseline, and has a score now", (key,))
    if what := mismatch(old, new):
        return Finding("broken", f"the {what} changed since the baseline", (key,))
    return Change(key, new.metric, before, after, (old, new))


def _time_findings(timings: dict[Key, Timing | str], thresholds: Thresholds) -> Iterator[Finding]:
    # Cases that are each below the floor can be above it together, so a model's cases that raise
    # nothing alone are also judged by their total.
    quiet: dict[str, dict[Key, Timing]] = defaultdict(dict)
    for key, times in timings.items():
        if isinstance(times, str):
            yield Finding("time not gated", times, (key,))
        elif finding := _pace_finding({key: times}, thresholds):
            yield finding
        else:
            quiet[key[1]][key] = times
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


def _grouped(findings: list[Finding]) -> list[Finding]:
    """One finding for each kind and reason, with the gravest kinds first."""
    cases: dict[tuple[Kind, str], list[Key]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: get_args(Kind).index(finding.kind)):
        cases[finding.kind, finding.reason] += finding.cases
    return [Finding(kind, reason, tuple(keys)) for (kind, reason), keys in cases.items()]
