"""Numbers and findings in words, as plain text that each format then escapes."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from hugiml.protocol import protocol_named
from hugiml.results.cases import Failure
from hugiml.results.labels import system_of
from hugiml.results.records import Run
from hugiml.results.summary import Summary
from hugiml.stats.comparison import Comparison, Interval, Pair
from hugiml.stats.significance import ALPHA
from hugiml.words import UNKNOWN, amount, count, listing, metric_name, score

INCOMPLETE = "INCOMPLETE: the run stopped early, and only its finished cases are shown."

_MOST_CLAUSES = 10


def noun(subject: Run | Comparison) -> str:
    """What the subject's protocol compares."""
    return protocol_named(subject.protocol).noun


def interval(bounds: Interval | None, sign: str = "") -> str:
    return f"[{score(bounds[0], sign)}, {score(bounds[1], sign)}]" if bounds else UNKNOWN


def p_value(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return "<.0001" if value < 0.0001 else f"{value:.4f}"


def views(summary: Summary) -> Iterator[tuple[str, str, Comparison]]:
    """Each metric, scope and comparison, in the order in which they are shown."""
    for metric, entry in summary.metrics.items():
        for scope, comparison in {"all": entry.overall, **entry.scopes}.items():
            yield metric, scope, comparison


def title(metric: str, scope: str, comparison: Comparison) -> str:
    datasets = count(comparison.n_datasets, "dataset" if scope == "all" else f"{scope} dataset")
    direction = "lower" if comparison.lower_is_better else "higher"
    return f"{metric_name(metric)} on {datasets} ({direction} is better)"


def overview(run: Run, summary: Summary) -> str:
    datasets = count(len({case.dataset for case in run.cases}), "dataset")
    models = count(len({system_of(run, name) for name in {c.model for c in run.cases}}), noun(run))
    parts = [count(len(run.cases), "case"), datasets, models]
    if summary.failures:
        parts.append(f"{len(summary.failures):,} failed")
    if run.seconds is not None:
        parts.append(f"{amount(run.seconds)} s")
    return (f"{run.selection}: " if run.selection else "") + ", ".join(parts)


def friedman(comparison: Comparison) -> str:
    test = comparison.friedman
    if test is None:
        return f"No Friedman test: it needs three {noun(comparison)}s and two datasets."
    p = f"p = {test.p_value:.3g}" if test.p_value > 1e-300 else "p < 1e-300"
    outcome = "the mean ranks differ" if test.p_value < ALPHA else "no difference shown"
    freedom = len(comparison.leaderboard) - 1
    return f"Friedman: chi-squared({freedom}) = {test.statistic:.2f}, {p}: {outcome}."


def conclusions(comparison: Comparison) -> str:
    """What differs, in a plain sentence or two."""
    return f"{_over_all_pairs(comparison)} {_against_control(comparison)}".strip()


def _over_all_pairs(comparison: Comparison) -> str:
    pairs, n = comparison.pairs, comparison.n_datasets
    model = noun(comparison)
    if not n:
        return f"Nothing to compare: no dataset has a case of every {model}."
    if comparison.all_failed:
        return "Nothing to compare: every case failed."
    if not pairs:
        return f"Nothing to compare: there is only one {model}."
    if all(pair.ties == n for pair in pairs):
        return f"No difference: the {model}s tie on every dataset."
    if differing := [pair for pair in pairs if pair.differs]:
        rest = " No other pair is shown to differ." if len(differing) < len(pairs) else ""
        return f"At the {ALPHA:.0%} level after Holm's correction, {_beats(differing)}.{rest}"
    if n < comparison.datasets_needed:
        return (
            f"Too few datasets for any pair to differ: with {len(comparison.leaderboard)} "
            f"{model}s, Holm's correction needs at least {comparison.datasets_needed}."
        )
    return (
        f"No pair is shown to differ at the {ALPHA:.0%} level after Holm's correction, "
        f"which does not show that the {model}s are equal."
    )


def _against_control(comparison: Comparison) -> str:
    """What the smaller family of the control model's pairs adds. Often nothing."""
    further = [pair for pair in comparison.pairs if pair.differs_from_control and not pair.differs]
    if not further:
        return ""
    return f"Corrected only for the pairs of the control, {comparison.control}: {_beats(further)}."


def _beats(pairs: list[Pair]) -> str:
    beaten = defaultdict(list)
    for pair in pairs:
        winner, loser = (pair.a, pair.b) if pair.favours == pair.a else (pair.b, pair.a)
        beaten[winner].append(loser)
    alike = defaultdict(list)
    for winner, losers in beaten.items():
        alike[tuple(losers)].append(winner)
    groups = list(alike.items())
    clauses = [
        f"{listing(winners, 10)} {'each beat' if winners[1:] else 'beats'} {listing(losers, 10)}"
        for losers, winners in groups[:_MOST_CLAUSES]
    ]
    if unnamed := sum(len(losers) * len(winners) for losers, winners in groups[_MOST_CLAUSES:]):
        clauses.append(f"and so on for {count(unnamed, 'more pair')}")
    return "; ".join(clauses)


def caveats(comparison: Comparison) -> list[str]:
    """Every way in which the figures rest on fewer datasets than the title says."""
    notes = []
    if comparison.unranked:
        notes.append(
            "Not ranked, as they ran on at most half as many datasets as another "
            f"{noun(comparison)}: {listing(comparison.unranked)}."
        )
    if comparison.left_out:
        lacking = Counter(model for models in comparison.left_out.values() for model in models)
        notes.append(
            f"Left out, as not every {noun(comparison)} ran on them: "
            f"{listing(comparison.left_out)} "
            f"(absent: {listing(f'{model} on {n}' for model, n in lacking.items())})."
        )
    if any(standing.failures for standing in comparison.leaderboard):
        notes.append(f"A failed case ranks last and loses its pairings. {_dropping(comparison)}")
    return notes


def cost_notes(comparison: Comparison, legend: bool = True) -> list[str]:
    """What the leaderboard's times and size mean, if it has any."""
    if not legend or all(standing.fit_seconds is None for standing in comparison.leaderboard):
        return []
    return [protocol_named(comparison.protocol).cost_legend]


def _dropping(comparison: Comparison) -> str:
    order, scored = comparison.order_without_failures, comparison.n_scored
    model = noun(comparison)
    if order is None:
        return f"No dataset has a score from every {model}, so there are no means."
    if scored == comparison.n_datasets:
        return f"A {model} that failed everywhere has no mean."
    effect = (
        "does not change the order"
        if order == comparison.order
        else f"changes the order to {listing(order, 12)}"
    )
    return (
        f"Means use the {count(scored, 'dataset')} on which every {model} has a score; "
        f"dropping the other {comparison.n_datasets - scored:,} {effect}."
    )


def failures(failed: list[Failure], most: int) -> list[str]:
    """A line for each model and cause, up to so many."""
    groups = defaultdict(list)
    for failure in failed:
        groups[failure.model, failure.status, failure.cause[:300]].append(failure.dataset)
    lines = [
        f"{model} on {listing(datasets, 20)} ({status}): {cause}"
        for (model, status, cause), datasets in list(groups.items())[:most]
    ]
    if rest := sum(map(len, list(groups.values())[most:])):
        lines.append(f"and {count(rest, 'more case')}, named in the JSON summary")
    return lines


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
