"""The regression gate: a run against a baseline, on identical folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import get_args

from hugiml.gate.changes import Change, main_change, secondary_changes
from hugiml.gate.findings import Finding, Kind
from hugiml.gate.scores import score_findings
from hugiml.gate.slowdown import time_findings
from hugiml.gate.thresholds import Thresholds, load_thresholds
from hugiml.protocol import Protocol, protocol_of
from hugiml.results.cases import (
    Key,
    by_key,
    failure_of,
    is_superseded,
    mismatch,
    score_of,
    scoring_mismatch,
)
from hugiml.results.labels import relabelled
from hugiml.results.records import CaseRecord, Run

__all__ = ["Finding", "Kind", "Thresholds", "Verdict", "compare", "load_thresholds"]


@dataclass(frozen=True)
class Counts:
    """Of the run's cases."""

    refitted: int = 0
    reused: int = 0
    timed: int = 0  # whose time was gated


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    changes: list[Change]  # of every case that was compared
    counts: Counts
    thresholds: Thresholds
    protocol: Protocol
    positive_classes: dict[str, str] = field(default_factory=dict)  # by dataset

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
            [Finding("broken", reason) for reason in reasons], [], Counts(), thresholds, protocol
        )
    baseline = relabelled(baseline, run.settings.budgets)  # its 60m may be the run's 1h
    old, new = _current_cases(baseline), _current_cases(run)
    findings = [*_unfit_runs(baseline, run), *_absent(sorted(old.keys() - new.keys()), run)]
    changes: list[Change] = []
    secondary: list[Change] = []
    for key, case in sorted(new.items()):
        if finding := _not_comparable(old.get(key), case, baseline, run):
            findings.append(finding)
            continue
        changes.append(main_change(old[key], case, run))
        # Format 1 did not record its positive class.
        before, after = (_positive_class(side, case) for side in (baseline, run))
        secondary += secondary_changes(changes[-1], same_positive_class=before == after)
    if not changes:
        findings.append(Finding("broken", "no case could be compared with the baseline"))

    findings += score_findings(changes, secondary, rule, thresholds)
    findings += rule.remarks(changes)
    findings += time_findings(changes, rule.untimed(changes), thresholds)
    ungated = {key for found in findings if found.kind == "time not gated" for key in found.cases}
    n_reused = sum(case.reused for case in new.values())
    counts = Counts(len(new) - n_reused, n_reused, timed=len(changes) - len(ungated))
    labels = {case.dataset: _positive_class(run, case) for case in new.values()}
    positive = {dataset: label for dataset, label in labels.items() if label is not None}
    return Verdict(_grouped(findings), changes, counts, thresholds, protocol, positive)


def _current_cases(run: Run) -> dict[Key, CaseRecord]:
    return {key: case for key, case in by_key(run).items() if not is_superseded(run, case)}


def _positive_class(run: Run, case: CaseRecord) -> str | None:
    return run.datasets[case.dataset].positive_class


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


def _not_comparable(
    old: CaseRecord | None, new: CaseRecord, baseline: Run, run: Run
) -> Finding | None:
    """Why the case's two scores cannot be set side by side, if they cannot."""
    cases = ((new.dataset, new.model),)
    if score_of(new) is None:
        failure = failure_of(new)
        return Finding("broken", f"failed ({failure.status}): {failure.cause}", cases)
    if old is None:
        return Finding("not compared", "not in the baseline", cases)
    if score_of(old) is None:
        return Finding("not compared", "failed in the baseline, and has a score now", cases)
    what = mismatch(old, new) or scoring_mismatch(baseline, run, new.dataset)
    if not what and run.lower_is_better(new.metric) != baseline.lower_is_better(new.metric):
        what = "metric's direction"
    return Finding("broken", f"the {what} changed since the baseline", cases) if what else None


def _grouped(findings: list[Finding]) -> list[Finding]:
    """One finding for each kind and reason, with the gravest kinds first."""
    cases: dict[tuple[Kind, str], list[Key]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: get_args(Kind).index(finding.kind)):
        cases[finding.kind, finding.reason] += finding.cases
    return [Finding(kind, reason, tuple(keys)) for (kind, reason), keys in cases.items()]
