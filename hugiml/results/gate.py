"""The regression gate: a run against a baseline, on identical folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from hugiml.results import significance
from hugiml.results.cases import Key, budget_of, by_key, failure_of, mismatch, score_of
from hugiml.results.records import CaseRecord, Run
from hugiml.results.significance import DECIMALS
from hugiml.results.slowdown import Timing, timing
from hugiml.results.thresholds import Thresholds, load_thresholds

__all__ = ["Finding", "Kind", "Thresholds", "Verdict", "compare", "load_thresholds"]

Kind = Literal["broken", "regression", "improvement", "time not gated", "not compared"]

NEGLIGIBLE = 1e-4  # a smaller change in a score counts as none
_FEWEST_UNANIMOUS = 3


@dataclass(frozen=True)
class Finding:
    kind: Kind
    reason: str
    cases: tuple[Key, ...] = ()


@dataclass(frozen=True)
class Change:
    """A case's score in the baseline and in the run."""

    case: Key
    metric: str
    before: float
    after: float

    @property
    def gain(self) -> float:
        return round(self.after - self.before, DECIMALS)


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    changes: list[Change]  # of every case that was compared
    n_timed: int  # the cases whose time was gated
    thresholds: Thresholds

    @property
    def passed(self) -> bool:
        return not any(finding.kind in ("broken", "regression") for finding in self.findings)


def compare(baseline: Run, run: Run, thresholds: Thresholds) -> Verdict:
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

    findings += _score_findings(changes, thresholds)
    timings = {change.case: timing(old[change.case], new[change.case]) for change in changes}
    findings += _time_findings(timings, thresholds)
    ungated = {key for found in findings if found.kind == "time not gated" for key in found.cases}
    return Verdict(_grouped(findings), changes, len(changes) - len(ungated), thresholds)


def _unfit_runs(baseline: Run, run: Run) -> Iterator[Finding]:
    if not run.complete:
        yield Finding("broken", "the run is incomplete")
    if not baseline.complete:
        yield Finding("broken", "the baseline is incomplete")
    if baseline.protocol != run.protocol:
        yield Finding("broken", f"the run is {run.protocol} but the baseline {baseline.protocol}")
    elif (before := budget_of(baseline)) != (after := budget_of(run)):
        yield Finding("broken", f"the time budget changed from {before} to {after}")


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
    return Change(key, new.metric, before, after)


def _score_findings(changes: list[Change], thresholds: Thresholds) -> Iterator[Finding]:
    by_model = defaultdict(list)
    for change in changes:
        by_model[change.case[1], change.metric].append(change)
        if abs(change.gain) > thresholds.case_drop:
            values = f"{change.before:.4f} -> {change.after:.4f}"
            yield _movement(change.gain, f"by {abs(change.gain):.4f} ({values})", [change])
    yield from _consistent_changes(list(by_model.values()), thresholds)


def _consistent_changes(groups: list[list[Change]], thresholds: Thresholds) -> Iterator[Finding]:
    """Small changes on which the datasets agree. A group is one model's cases of one metric."""
    groups = [group for group in groups if any(abs(change.gain) >= NEGLIGIBLE for change in group)]
    gains = [np.array([change.gain for change in group]) for group in groups]
    tests = [significance.wilcoxon(row[np.abs(row) >= NEGLIGIBLE][np.newaxis]) for row in gains]
    p_values = significance.holm(np.array([p[0] / 2 for _, p in tests]))
    for group, row, (total, _), p_value in zip(groups, gains, tests, p_values, strict=True):
        mean = round(row.mean(), DECIMALS)
        along = row * np.sign(mean)
        significant = p_value < thresholds.alpha and total[0] * mean > 0
        # The test cannot reject on fewer than five datasets, and a CI baseline is often smaller.
        unanimous = len(row) >= _FEWEST_UNANIMOUS and along.min() > thresholds.consistent_drop
        if abs(mean) > thresholds.consistent_drop and (significant or unanimous):
            moved = [change for change, by in zip(group, along, strict=True) if by >= NEGLIGIBLE]
            size = f"on {len(moved)} of {len(row)} datasets, by {abs(mean):.4f} on average"
            yield _movement(mean, f"{size} (p = {p_value:.2g})" if significant else size, moved)


def _movement(gain: float, size: str, changes: list[Change]) -> Finding:
    reason = f"{changes[0].metric} {'fell' if gain < 0 else 'rose'} {size}"
    cases = tuple(change.case for change in changes)
    return Finding("regression" if gain < 0 else "improvement", reason, cases)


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
