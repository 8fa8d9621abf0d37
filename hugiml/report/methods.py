"""The methods section, written from what the run recorded."""

from collections import Counter
from collections.abc import Iterable, Iterator

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import wording
from hugiml.results.records import Run
from hugiml.results.summary import Summary
from hugiml.stats.significance import ALPHA, DECIMALS, RESAMPLES


def methods(run: Run, summary: Summary) -> dict[str, list[str]]:
    """Paragraphs of plain text under their headings."""
    protocol = protocol_of(run)
    sections = {
        "Data": _data(run),
        "Protocol": _protocol(run),
        f"{protocol.noun.capitalize()}s": protocol.contestant_paragraphs(run),
        "Statistics": _statistics(run, summary),
        "Software": _software(run),
    }
    return {heading: texts for heading, parts in sections.items() if (texts := list(parts))}


def _data(run: Run) -> Iterator[str]:
    used = {case.dataset for case in run.cases}
    datasets = {name: record for name, record in run.datasets.items() if name in used}
    if not datasets:
        return
    records = datasets.values()
    kinds = Counter(f"{record.scope} {record.task}".strip() for record in records)
    yield (
        f"{words.count(len(datasets), 'dataset')} "
        f"({words.listing(f'{n} {kind}' for kind, n in kinds.items())}), with "
        f"{_span(record.rows for record in records)} rows and "
        f"{_span(record.columns for record in records)} features."
    )
    yield from words.by_text(
        (note, name) for name, record in datasets.items() for note in record.notes
    )


def _protocol(run: Run) -> Iterator[str]:
    if not run.cases:
        return
    yield from protocol_of(run).method_paragraphs(run)
    metrics = sorted({case.metric for case in run.cases})
    apart = " They are never averaged together." if len(metrics) > 1 else ""
    yield f"Scores are {words.listing(map(words.metric_name, metrics))}.{apart}"
    splits = [(record.splits, name) for name, record in run.datasets.items() if record.splits]
    if len({text for text, _ in splits}) == 1:
        yield f"Splits: {splits[0][0]}."
    else:
        yield from (f"Splits of {text}" for text in words.by_text(splits))
    yield from words.by_text(
        (words.clipped(fold.note), f"{case.model} on {case.dataset}")
        for case in run.cases
        for fold in case.folds
        if fold.note and fold.status == "ok"  # a failure's cause is listed with the failures
    )


def _statistics(run: Run, summary: Summary) -> Iterator[str]:
    comparisons = [comparison for _, _, comparison in wording.views(summary) if comparison.pairs]
    if not comparisons:
        return
    controls = words.listing(dict.fromkeys(comparison.control for comparison in comparisons))
    protocol = protocol_of(run)
    model = protocol.noun
    ranks = "Mean ranks were compared by the tie-corrected Friedman test. "
    yield (
        f"The observations are the datasets' scores, rounded to {DECIMALS} decimals; "
        f"{protocol.part}s are never treated as independent. "
        + (ranks if any(comparison.friedman for comparison in comparisons) else "")
        + f"Pairs of {model}s were compared by the two-sided Wilcoxon signed-rank test with zeros "
        f"dropped, at the {ALPHA:.0%} level after Holm's step-down correction, over all pairs and "
        f"separately over those of the control {model}, {controls}. Intervals are 95% percentile "
        f"intervals from {RESAMPLES:,} bootstrap resamples of the datasets, without correction."
    )
    if summary.failures or protocol.folds_fail_alone:
        yield f"{words.count(len(summary.failures), 'case')} failed. {protocol.failure_rule}"


def _software(run: Run) -> Iterator[str]:
    machines = dict.fromkeys(case.machine for case in run.cases if case.machine)
    facts = {
        "Started": run.started,
        "Engine": run.engine,
        "Machine": words.listing(machines),
        "Workers for one case": _span(c.workers for c in run.cases if c.workers),
        "Commit": run.commit,
    }
    if text := " ".join(f"{name}: {fact}." for name, fact in facts.items() if fact):
        yield text
    client = run.versions.get("client", {})
    workers = {k: v for k, v in run.versions.get("workers", {}).items() if client.get(k) != v}
    for lead, versions in [("Versions", client), ("On the workers", workers)]:
        if versions:
            yield f"{lead}: {words.versions(versions)}."


def _span(numbers: Iterable[int]) -> str:
    ordered = sorted(numbers)
    return " to ".join(f"{number:,}" for number in dict.fromkeys(ordered[:1] + ordered[-1:]))
