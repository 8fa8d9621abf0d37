"""What a run was and what went wrong in it, as plain text that each format then escapes."""

from collections import defaultdict
from collections.abc import Mapping

from hugiml.protocol import protocol_of
from hugiml.results.cases import Failure, candidates_failure
from hugiml.results.labels import system_of
from hugiml.results.records import Run
from hugiml.results.summary import ALL, MetricSummary, Summary, View
from hugiml.words import amount, count, listing, metric_name, without_numbers

INCOMPLETE = "INCOMPLETE: the run stopped early, and only its finished cases are shown."


def title(view: View) -> str:
    comparison, kind = view.comparison, "" if view.scope == ALL else f"{view.scope} "
    datasets = count(comparison.n_datasets, f"{kind}dataset")
    if view.metric == ALL:
        return f"All {datasets}, each by its own metric"
    direction = "lower" if comparison.lower_is_better else "higher"
    return f"{metric_name(view.metric)} on {datasets} ({direction} is better)"


def overview(run: Run, summary: Summary) -> str:
    datasets = count(len({case.dataset for case in run.cases}), "dataset")
    models = count(
        len({system_of(run, name) for name in {c.model for c in run.cases}}), protocol_of(run).noun
    )
    parts = [count(len(run.cases), "case"), datasets, models]
    if summary.failures:
        parts.append(f"{len(summary.failures):,} failed")
    if run.seconds is not None:
        parts.append(f"{amount(run.seconds)} s")
    return (f"{run.selection}: " if run.selection else "") + ", ".join(parts)


def how_scored(entry: MetricSummary) -> list[str]:
    """What the scores mean, beyond the name of their metric."""
    classes = entry.positive_classes
    sentences = [positive_classes(classes, entry.overall.n_datasets)] if classes else []
    if entry.weighted:
        sentences.append(f"Fits and scores are weighted on {listing(entry.weighted)}.")
    if entry.tuned_by:
        metrics = listing(map(metric_name, entry.tuned_by))
        sentences.append(f"Scored anew from the stored predictions; tuned by {metrics}.")
    return sentences


def synthetic_share(run: Run, view: View) -> str:
    """A ranking that rests on made-up tables says less about real ones."""
    names, scope_of = view.comparison.datasets, protocol_of(run).scope_of
    n = sum(scope_of(run.datasets[name]) == "synthetic" for name in names if name in run.datasets)
    return f"Synthetic datasets: {n:,} of {len(names):,}." if n else ""


def positive_classes(by_dataset: Mapping[str, str], n_datasets: int = 0) -> str:
    datasets = defaultdict(list)
    for dataset, label in by_dataset.items():
        datasets[label].append(dataset)
    if len(datasets) == 1 and sum(map(len, datasets.values())) >= n_datasets:
        return f"Positive class: {next(iter(datasets))}."
    named = (
        f"{label} ({listing(names) if len(names) < 3 else count(len(names), 'dataset')})"
        for label, names in datasets.items()
    )
    return f"Positive {'classes' if len(datasets) > 1 else 'class'}: {listing(named, 12)}."


def failures(failed: list[Failure], most: int, most_names: int = 20) -> list[str]:
    """A line for each cause, up to so many."""
    groups = defaultdict(list)
    for failure in failed:
        groups[failure.status, without_numbers(failure.cause[:300])].append(failure)
    lines = [
        f"{failed_cases(group, most_names)} ({group[0].status}): {_cause(group)}"
        for group in list(groups.values())[:most]
    ]
    if rest := sum(map(len, list(groups.values())[most:])):
        lines.append(f"and {count(rest, 'more case')}, named in the JSON summary")
    return lines


def failed_cases(failed: list[Failure], most_names: int) -> str:
    """Such as `a and b on iris; c on wine`."""
    datasets, models = defaultdict(list), defaultdict(list)
    for failure in failed:
        datasets[failure.model].append(failure.dataset)
    for model, names in datasets.items():
        models[tuple(names)].append(model)
    parts = [
        f"{listing(alike, most_names)} on "
        + (listing(names, most_names) if len(names) <= most_names else count(len(names), "dataset"))
        for names, alike in models.items()
    ]
    return "; ".join(parts) if len(parts) <= most_names else count(len(failed), "case")


def failed_candidates(run: Run, most_names: int) -> str:
    """Such a case has a score, but from a smaller search than its grid describes."""
    found = [
        Failure(case.dataset, case.model, case.status, cause)
        for case in run.cases
        if case.status == "ok" and (cause := candidates_failure(case))
    ]
    if not found:
        return ""
    return (
        f"Some candidates failed and were passed over, in {failed_cases(found, most_names)}. "
        f"The first: {found[0].cause[:200].rstrip('.')}."
    )


def _cause(alike: list[Failure]) -> str:
    causes = list(dict.fromkeys(failure.cause[:300] for failure in alike))
    return f"{causes[0]} (in the first; the numbers vary)" if causes[1:] else causes[0]


def skips(run: Run) -> list[str]:
    """A line for each reason."""
    by_reason = defaultdict(list)
    for skip in run.skipped:
        by_reason[skip["reason"]].append(skip)
    return [f"{_skipped_cases(run, group)}: {reason}" for reason, group in by_reason.items()]


def _skipped_cases(run: Run, group: list[dict[str, str]]) -> str:
    models = dict.fromkeys(system_of(run, skip["model"]) for skip in group)
    datasets = list(dict.fromkeys(skip["dataset"] for skip in group))
    if datasets in ([""], ["*"]):
        return listing(models)
    ran = {case.dataset for case in run.cases}
    if len(models) > 1 and ran.isdisjoint(datasets):
        return listing(datasets)  # it is these that are missing, whatever the system
    where = listing(datasets) if len(datasets) <= 3 else count(len(datasets), "dataset")
    return f"{listing(models)} on {where}"
