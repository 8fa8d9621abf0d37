"""The gate's verdict, for the terminal and for a pull request."""

from collections import defaultdict
from itertools import groupby

from hugiml import words
from hugiml.gate.changes import Change
from hugiml.gate.verdict import Finding, Verdict
from hugiml.report.escaping import markdown, markdown_table
from hugiml.report.tables import Table
from hugiml.report.terminal import WIDTH, wrap, wrap_each
from hugiml.report.wording import positive_classes
from hugiml.stats.significance import NEGLIGIBLE

# With these, a comment stays within the 65,536 characters that GitHub accepts.
_MOST_OF_A_KIND = 25
_MOST_CHANGES = 50
_LONGEST_FINDING = 600

_FEW_OF_A_KIND = 4  # on the short screen


def gate_lines(verdict: Verdict, width: int = WIDTH, brief: bool = False) -> list[str]:
    lines = wrap(f"{_headline(verdict)}. {_coverage(verdict)}", width=width)
    for kind, texts in _findings(verdict, _FEW_OF_A_KIND if brief else _MOST_OF_A_KIND).items():
        lines += wrap_each((f"{kind}: {text}" for text in texts), "  ", width)
    return lines if brief else lines + wrap(_small_print(verdict), width=width)


def gate_markdown(verdict: Verdict) -> str:
    blocks = [f"### {_headline(verdict)}", _coverage(verdict)]
    for kind, texts in _findings(verdict).items():
        blocks += [f"**{kind.capitalize()}**", "\n".join(f"- {markdown(text)}" for text in texts)]
    moved = [change for change in verdict.changes if abs(change.gain) >= NEGLIGIBLE]
    if moved:
        worst = sorted(moved, key=lambda change: change.gain)[:_MOST_CHANGES]
        rows = [_change_row(change) for change in worst]
        header = ["dataset", verdict.protocol.noun, "metric", "baseline", "run", "change"]
        table = Table(header, rows, names=3)
        cut = f" (the worst {len(rows)} are shown)" if len(rows) < len(moved) else ""
        heading = f"<details><summary>{words.count(len(moved), 'score')} moved{cut}</summary>"
        blocks += [heading, markdown_table(table), "</details>"]
    return "\n\n".join([*blocks, f"<sub>{markdown(_small_print(verdict))}</sub>"]) + "\n"


def is_gate_markdown(text: str) -> bool:
    return text.startswith("### Gate ")


def _headline(verdict: Verdict) -> str:
    kinds = {finding.kind for finding in verdict.findings}
    names = {"broken": "broken comparison", "regression": "regression"}
    causes = " and ".join(name for kind, name in names.items() if kind in kinds)
    return "Gate passed" if verdict.passed else f"Gate FAILED: {causes}"


def _coverage(verdict: Verdict) -> str:
    counts, scores = verdict.counts, words.count(len(verdict.changes), "case")
    return (
        f"Scores were gated on {scores} and time on {counts.timed or 'none'}. "
        f"Cases: {counts.refitted:,} refitted, {counts.reused:,} reused."
    )


def _small_print(verdict: Verdict) -> str:
    if not verdict.positive_classes:
        return _thresholds(verdict)
    return f"{positive_classes(verdict.positive_classes)} {_thresholds(verdict)}"


def _thresholds(verdict: Verdict) -> str:
    limits, noise = verdict.thresholds, verdict.protocol.gate_rule.noise_in_words
    relative = any(change.has_units for change in verdict.changes)
    shares = " (shares of the baseline's score where it has units)" if relative else ""
    return (
        f"Limits: a drop of {limits.case_drop:g} in a case, beyond {noise}; of "
        f"{limits.consistent_drop:g} across datasets; of {limits.secondary_drop:g} in a secondary "
        f"score{shares}; {limits.time_ratio:g} times as long and "
        f"{limits.time_floor_seconds:g} s longer."
    )


def _change_row(change: Change) -> list[str]:
    moved = change.after - change.before
    if change.has_units:
        scores = [f"{change.before:.5g}", f"{change.after:.5g}", f"{moved / change.scale:+.1%}"]
    else:
        scores = [words.score(change.before), words.score(change.after), words.score(moved, "+")]
    return [*change.case, change.metric, *scores]


def _findings(verdict: Verdict, most: int = _MOST_OF_A_KIND) -> dict[str, list[str]]:
    texts = {}
    for kind, group in groupby(verdict.findings, key=lambda finding: finding.kind):
        findings = list(group)
        texts[kind] = [_finding(finding) for finding in findings[:most]]
        if rest := findings[most:]:
            cases = tuple(dict.fromkeys(case for finding in rest for case in finding.cases))
            texts[kind].append(_finding(Finding(kind, f"{len(rest):,} more findings", cases)))
    return texts


def _finding(finding: Finding) -> str:
    by_model = defaultdict(list)
    for dataset, model in finding.cases:
        by_model[model].append(dataset)
    cases = "; ".join(f"{m} on {words.listing(names, 12)}" for m, names in by_model.items())
    routine = finding.kind in ("time not gated", "not compared") and len(finding.cases) > 5
    if routine or len(cases) > _LONGEST_FINDING:
        cases = f"{words.count(len(finding.cases), 'case')} of {words.listing(by_model, 11)}"
    return ": ".join(filter(None, [cases, finding.reason[:300]]))
