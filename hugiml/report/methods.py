"""The methods section, written from what the run recorded."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any

from hugiml.report import wording
from hugiml.results.merge import RERUN_OPTIONS
from hugiml.results.records import ModelRecord, Run
from hugiml.results.significance import ALPHA, DECIMALS, RESAMPLES
from hugiml.results.summary import Summary

_PROTOCOLS = {
    "nested_cv": (
        "Each model was evaluated by nested cross-validation. In each outer fold, the candidate "
        "of its grid with the best mean score on the inner folds was refitted on the training "
        "part and scored once on the test part. Preprocessing was fitted on training rows only. "
        "A dataset's score is the mean over its outer folds."
    ),
    "automl": (
        "Each system chose and fitted a pipeline on a training part within the time budget, and "
        "was scored on the held-out part. A dataset's score is the mean over its runs."
    ),
}
_LONGEST_VALUE = 400


def methods(run: Run, summary: Summary) -> dict[str, list[str]]:
    """Paragraphs of plain text under their headings."""
    sections = {
        "Data": _data(run),
        "Protocol": _protocol(run, summary),
        "Models": (_model(run, name, record) for name, record in run.models.items()),
        "Statistics": _statistics(summary),
        "Software": _software(run),
    }
    return {heading: texts for heading, parts in sections.items() if (texts := list(parts))}


def assignments(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_clipped(str(value))}" for name, value in values.items())


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _data(run: Run) -> Iterator[str]:
    used = {case.dataset for case in run.cases}
    datasets = {name: record for name, record in run.datasets.items() if name in used}
    if not datasets:
        return
    records = datasets.values()
    kinds = Counter(f"{record.scope} {record.task}".strip() for record in records)
    yield (
        f"{wording.count(len(datasets), 'dataset')} "
        f"({wording.listing(f'{n} {kind}' for kind, n in kinds.items())}), with "
        f"{_span(record.rows for record in records)} rows and "
        f"{_span(record.columns for record in records)} features."
    )
    yield from _by_text((note, name) for name, record in datasets.items() for note in record.notes)


def _protocol(run: Run, summary: Summary) -> Iterator[str]:
    if not run.cases:
        return
    metrics = wording.listing(map(wording.metric_name, summary.metrics))
    yield f"{_PROTOCOLS.get(run.protocol, '')} Scores are {metrics}.".strip()
    splits = [(record.splits, name) for name, record in run.datasets.items() if record.splits]
    if len({text for text, _ in splits}) == 1:
        yield f"Splits: {splits[0][0]}."
    else:
        yield from (f"Splits of {text}" for text in _by_text(splits))
    notes = [(fold.note, f"{c.model} on {c.dataset}") for c in run.cases for fold in c.folds]
    yield from _by_text((_clipped(note), case) for note, case in notes if note)
    settings = {k: v for k, v in run.settings.items() if k != RERUN_OPTIONS and v is not None}
    if settings:
        yield f"Settings: {assignments(settings)}."


def _model(run: Run, name: str, record: ModelRecord) -> str:
    parts = [f"{name}: {_clipped(record.estimator)}."]
    if any(record.grid):
        size = sum(prod(map(len, grid.values())) for grid in record.grid)
        grids = "; or ".join(assignments(grid) or "the defaults" for grid in record.grid)
        parts.append(f"Grid of {wording.count(size, 'candidate')}: {grids}.")
    searches = {fold.search for case in run.cases if case.model == name for fold in case.folds}
    if searches := searches - {"", "none"}:
        parts.append(f"Search: {wording.listing(sorted(searches))}.")
    preprocessing = _clipped(record.preprocessing).rstrip(".")
    parts.append(f"Preprocessing: {preprocessing}." if preprocessing else "It gets the raw table.")
    return " ".join(parts)


def _statistics(summary: Summary) -> Iterator[str]:
    comparisons = [comparison for _, _, comparison in wording.views(summary) if comparison.pairs]
    if not comparisons:
        return
    controls = wording.listing(dict.fromkeys(comparison.control for comparison in comparisons))
    ranks = "Mean ranks were compared by the tie-corrected Friedman test. "
    yield (
        f"The observations are the datasets' scores, rounded to {DECIMALS} decimals; folds are "
        "never treated as independent. "
        + (ranks if any(comparison.friedman for comparison in comparisons) else "")
        + "Pairs of models were compared by the two-sided Wilcoxon signed-rank test with zeros "
        f"dropped, at the {ALPHA:.0%} level after Holm's step-down correction, over all pairs and "
        f"separately over those of the control model, {controls}. Intervals are 95% percentile "
        f"intervals from {RESAMPLES:,} bootstrap resamples of the datasets, without correction."
    )
    if summary.failures:
        yield (
            f"{wording.count(len(summary.failures), 'case')} failed. A failed case ranks last on "
            "its dataset and loses its pairings; means use the datasets on which every model has "
            "a score."
        )


def _software(run: Run) -> Iterator[str]:
    machines = dict.fromkeys(case.machine for case in run.cases if case.machine)
    facts = {
        "Started": run.started,
        "Engine": run.engine,
        "Machine": wording.listing(machines),
        "Workers for one case": _span(c.workers for c in run.cases if c.workers),
        "Commit": run.commit,
    }
    if text := " ".join(f"{name}: {fact}." for name, fact in facts.items() if fact):
        yield text
    client = run.versions.get("client", {})
    workers = {k: v for k, v in run.versions.get("workers", {}).items() if client.get(k) != v}
    for lead, versions in [("Versions", client), ("On the workers", workers)]:
        if versions:
            yield f"{lead}: {', '.join(f'{name} {number}' for name, number in versions.items())}."


def _span(numbers: Iterable[int]) -> str:
    ordered = sorted(numbers)
    return " to ".join(f"{number:,}" for number in dict.fromkeys(ordered[:1] + ordered[-1:]))


def _by_text(entries: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each text once, after the names that it applies to."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for text, name in entries:
        groups[text][name] = None
    for text, names in groups.items():
        yield f"{wording.listing(names, 3)}: {text.rstrip('.')}."
