"""The methods section, written from what the run recorded."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any

from hugiml.report import wording
from hugiml.results import budgets
from hugiml.results.cases import values_of
from hugiml.results.labels import budgets_of, system_of
from hugiml.results.merge import RERUN_OPTIONS
from hugiml.results.records import ModelRecord, Run
from hugiml.results.summary import Summary
from hugiml.stats.significance import ALPHA, DECIMALS, RESAMPLES

_NESTED_CV = (
    "Each model was evaluated by nested cross-validation. In each outer fold, the candidate "
    "of its grid with the best mean score on the inner folds was refitted on the training "
    "part and scored once on the test part. Preprocessing was fitted on training rows only. "
    "A dataset's score is the mean over its outer folds."
)
_AUTOML_METRICS = {
    "macro_f1": (
        "Classification is scored by macro F1, the unweighted mean of the F1 of each label that "
        "occurs in the test part or in the predictions."
    ),
    "r2": "Regression is scored by R², which is not clipped.",
}
_LONGEST_VALUE = 400


def methods(run: Run, summary: Summary) -> dict[str, list[str]]:
    """Paragraphs of plain text under their headings."""
    automl = run.protocol == "automl"
    models = (_model(run, name, record) for name, record in run.models.items())
    sections = {
        "Data": _data(run),
        "Protocol": _protocol(run, summary),
        "Systems" if automl else "Models": _systems(run) if automl else models,
        "Statistics": _statistics(run, summary),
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
    if run.protocol == "automl":
        yield from _automl(run, summary)
    else:
        metrics = wording.listing(map(wording.metric_name, summary.metrics))
        yield f"{_NESTED_CV} Scores are {metrics}."
    splits = [(record.splits, name) for name, record in run.datasets.items() if record.splits]
    if len({text for text, _ in splits}) == 1:
        yield f"Splits: {splits[0][0]}."
    else:
        yield from (f"Splits of {text}" for text in _by_text(splits))
    yield from _by_text(
        (_clipped(fold.note), f"{case.model} on {case.dataset}")
        for case in run.cases
        for fold in case.folds
        if fold.note and fold.status == "ok"  # a failure's cause is listed with the failures
    )
    settings = {k: v for k, v in run.settings.items() if k != RERUN_OPTIONS and v is not None}
    if settings and run.protocol != "automl":
        yield f"Settings: {assignments(settings)}."


def _automl(run: Run, summary: Summary) -> Iterator[str]:
    seeds = " or ".join(f"{seed} + r" for seed in values_of(run, "seed"))
    yield (
        "Each system chose and fitted a pipeline on a training part within a time budget, and was "
        f"scored on the test part. {wording.conditions(run)} Run r, counted from 0, has the seed "
        f"{seeds}, for the system and for the split, which all systems share: scikit-learn's "
        "train_test_split with 25% of the rows for testing, not stratified, unless a dataset "
        "has groups or times to keep apart. A dataset's score is the mean over its runs."
    )
    limits = "; ".join(
        f"{seconds + budgets.grace_seconds(seconds):g} s and "
        f"{budgets.prediction_seconds(seconds) + budgets.grace_seconds(seconds):g} s under {label}"
        for label, seconds in budgets_of(run).items()
    )
    least = f"{budgets.LEAST_SECONDS:g} s"
    yield (
        "The clock ran from the start of loading the data to the fitted pipeline. A run was "
        f"killed, as a timeout, at the budget plus a grace of {budgets.GRACE_SHARE:.0%} or "
        f"{least}, whichever is longer. Prediction had its own limit of "
        f"{budgets.PREDICTION_SHARE:.0%} of the budget, at least {least}, plus the same grace. "
        f"With the grace, the two limits were {limits}."
    )
    scoring = [_AUTOML_METRICS[metric] for metric in summary.metrics]
    yield " ".join([*scoring, *["The two are never averaged together."] * (len(scoring) > 1)])


def _systems(run: Run) -> Iterator[str]:
    """Each once, unless it was not the same under every budget."""
    names = defaultdict(list)
    for name, record in run.models.items():
        names[system_of(run, name), record.estimator, record.preprocessing].append(name)
    variants = Counter(system for system, _, _ in names)
    for (system, *texts), labels in names.items():
        what, form = (_clipped(text).rstrip(".") for text in texts)
        lead = system if variants[system] == 1 else wording.listing(labels)
        yield f"{lead}: {what}. " + (f"Input: {form}." if form else "It gets the raw table.")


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


def _statistics(run: Run, summary: Summary) -> Iterator[str]:
    comparisons = [comparison for _, _, comparison in wording.views(summary) if comparison.pairs]
    if not comparisons:
        return
    controls = wording.listing(dict.fromkeys(comparison.control for comparison in comparisons))
    model = wording.noun(run)
    ranks = "Mean ranks were compared by the tie-corrected Friedman test. "
    yield (
        f"The observations are the datasets' scores, rounded to {DECIMALS} decimals; "
        f"{wording.part(run)}s are never treated as independent. "
        + (ranks if any(comparison.friedman for comparison in comparisons) else "")
        + f"Pairs of {model}s were compared by the two-sided Wilcoxon signed-rank test with zeros "
        f"dropped, at the {ALPHA:.0%} level after Holm's step-down correction, over all pairs and "
        f"separately over those of the control {model}, {controls}. Intervals are 95% percentile "
        f"intervals from {RESAMPLES:,} bootstrap resamples of the datasets, without correction."
    )
    if run.protocol == "automl":
        yield f"{wording.count(len(summary.failures), 'case')} failed. {wording.FAILURE_RULE}"
    elif summary.failures:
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
