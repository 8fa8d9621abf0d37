"""The methods section, written from what the run recorded."""

from collections import Counter
from collections.abc import Iterable, Iterator

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import findings, wording
from hugiml.results.records import Run
from hugiml.results.summary import Summary
from hugiml.stats.intervals import FEWEST_DATASETS
from hugiml.stats.significance import ALPHA, DECIMALS

_CORE = {"python", "hugiml-bench", "numba", "numpy", "pandas", "scikit-learn", "scipy"}


def methods(run: Run, summary: Summary) -> dict[str, list[str]]:
    """Paragraphs of plain text under their headings."""
    protocol = protocol_of(run)
    sections = {
        "Data": _data(run),
        "Protocol": _protocol(run, summary),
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


def _protocol(run: Run, summary: Summary) -> Iterator[str]:
    if not run.cases:
        return
    yield from protocol_of(run).method_paragraphs(run)
    metrics = sorted({case.metric for case in run.cases})
    apart = " They are never averaged together." if len(metrics) > 1 else ""
    yield f"Scores are {words.listing(map(words.metric_name, metrics))}.{apart}"
    if len(metrics) > 1:
        yield from words.by_text(
            (f"scored by {words.metric_name(case.metric)}", case.dataset) for case in run.cases
        )
    if summary.deciding:
        yield from wording.how_scored(summary.deciding)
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
    if summary.deciding is None or not summary.deciding.overall.pairs:
        return
    protocol, view = protocol_of(run), summary.deciding.whole
    comparison, model, part = view.comparison, protocol.noun, protocol.part
    control = comparison.control
    family = f"the pairs of the control {model}, {control}" if control else "all pairs"
    level = f"at the {ALPHA:.0%} level after Holm's step-down correction over {family}"
    tests = {other.comparison.test for other in summary.views}
    if "wilcoxon" in tests:
        ranks = "Mean ranks were compared by the tie-corrected Friedman test. "
        yield (
            f"Over datasets, the observations are the datasets' scores, rounded to {DECIMALS} "
            f"decimals; {part}s are never treated as independent. "
            + (ranks if comparison.friedman else "")
            + f"Pairs of {model}s were compared by the two-sided Wilcoxon signed-rank test with "
            f"zeros dropped, {level}, and by the Bayesian signed-rank test (Benavoli et al., 2014)."
            f" Intervals are symmetric 95% bootstrap-t intervals over at least {FEWEST_DATASETS} "
            "datasets, without correction. Elo, win rate, improvability and normalised score are "
            "as TabArena defines them."
        )
    if summary.across:
        yield (
            "The verdict comes from one ranking over all datasets, each by its own metric. There, "
            f"the difference between two {model}s is taken as a share of the larger error."
        )
    if "corrected_t" in tests:
        yield (
            f"On one dataset, pairs of {model}s were compared over the {part}s by the two-sided "
            f"corrected resampled t-test (Nadeau and Bengio, 2003), {level}. Its distribution also "
            "gives the 95% intervals and the probabilities (Corani and Benavoli, 2015)."
        )
    if comparison.test:
        yield f"Differences within {findings.rope(view)} count as practically equivalent."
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
    client = _used(run, run.versions.get("client", {}))
    workers = _used(run, run.versions.get("workers", {}))
    workers = {name: version for name, version in workers.items() if client.get(name) != version}
    for lead, versions in [("Versions", client), ("On the workers", workers)]:
        if versions:
            yield f"{lead}: {words.versions(versions)}."


def _used(run: Run, versions: dict[str, str]) -> dict[str, str]:
    """The core and what the models used. Format 1 did not record that, so it keeps them all."""
    records = (record for by_task in run.models.values() for record in by_task.values())
    used = {name.lower() for record in records for name in record.libraries}
    return {n: v for n, v in versions.items() if not used or n.lower() in used | _CORE}


def _span(numbers: Iterable[int]) -> str:
    ordered = sorted(numbers)
    return " to ".join(f"{number:,}" for number in dict.fromkeys(ordered[:1] + ordered[-1:]))
