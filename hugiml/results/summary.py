"""The one computation that the terminal, JSON, HTML, LaTeX and Markdown all show."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from hugiml.protocol import protocol_of
from hugiml.results.cases import Failure, failure_of, score_of
from hugiml.results.labels import budget_of, system_of
from hugiml.results.outcomes import Outcomes, outcomes
from hugiml.results.records import Run
from hugiml.stats.comparison import Cases, Comparison, Interval, compare_models

SCOPES = ("real", "synthetic", "binary", "multiclass")


@dataclass(frozen=True)
class BudgetStep:
    """A system under one budget and under the next, on the datasets that it ran under both."""

    system: str
    shorter: str
    longer: str
    n_scored: int  # the datasets behind the means: those with a score under both
    before: float | None
    after: float | None
    interval: Interval | None  # of the mean change
    wins: int  # of the longer budget; a failure loses
    ties: int
    losses: int


@dataclass(frozen=True)
class MetricSummary:
    overall: Comparison
    scopes: dict[str, Comparison]  # only those that are a part of the whole
    failures: list[Failure]
    outcomes: dict[str, Outcomes]  # AutoML only, like the steps
    budget_steps: list[BudgetStep]

    def as_json(self) -> dict[str, Any]:
        entry = {
            **_comparison_json(self.overall),
            "failures": [vars(failure) for failure in self.failures],
            "scopes": {scope: _comparison_json(part) for scope, part in self.scopes.items()},
        }
        if self.outcomes:
            entry["outcomes"] = {system: vars(counts) for system, counts in self.outcomes.items()}
            entry["budget_steps"] = [vars(step) for step in self.budget_steps]
        return entry


@dataclass(frozen=True)
class Summary:
    metrics: dict[str, MetricSummary]

    @property
    def failures(self) -> list[Failure]:
        return [failure for metric in self.metrics.values() for failure in metric.failures]

    def as_json(self) -> dict[str, Any]:
        """The content of summary.json."""
        return {name: metric.as_json() for name, metric in self.metrics.items()}


def summarise(run: Run) -> Summary:
    """Compare the run's models on each metric, over all datasets and within each scope."""
    by_metric: dict[str, Cases] = defaultdict(lambda: defaultdict(dict))
    for case in run.cases:
        by_metric[case.metric][case.dataset][case.model] = case
    return Summary(
        {name: _summarise_metric(run, name, by_metric[name]) for name in sorted(by_metric)}
    )


def control_names(run: Run) -> list[str]:
    """What the control may be: any model of the run, or a system without its budget."""
    models = dict.fromkeys(case.model for case in run.cases)
    return list(dict.fromkeys([*models, *(system_of(run, model) for model in models)]))


def _summarise_metric(run: Run, metric: str, cases: Cases) -> MetricSummary:
    protocol, lower_is_better = protocol_of(run), run.lower_is_better(metric)

    def compare(part: Cases) -> Comparison:
        part, unranked = _without_sparse_models(part)
        comparison = compare_models(part, _control(run, part), lower_is_better)
        return replace(comparison, unranked=unranked, protocol=run.protocol)

    scopes = {}
    for scope in SCOPES:
        names = [
            name for name, record in run.datasets.items() if protocol.scope_of(record) == scope
        ]
        part = {name: cases[name] for name in names if name in cases}
        if 0 < len(part) < len(cases):
            scopes[scope] = compare(part)
    every = [case for name in sorted(cases) for case in cases[name].values()]
    failures = [failure_of(case) for case in every if score_of(case) is None]
    counts = outcomes(every) if protocol.folds_fail_alone else {}
    return MetricSummary(
        compare(cases), scopes, failures, counts, _budget_steps(run, cases, lower_is_better)
    )


def _budget_steps(run: Run, cases: Cases, lower_is_better: bool) -> list[BudgetStep]:
    labels = {seconds: label for label, seconds in run.settings.budgets.items()}
    models = {model for row in cases.values() for model in row}
    names = sorted((system_of(run, model), budget_of(run, model), model) for model in models)
    steps = []
    for (system, short, old), (other, long, new) in pairwise(names):
        if system != other or short == long:
            continue
        both = {n: {m: r[m] for m in (old, new)} for n, r in cases.items() if old in r and new in r}
        if both:
            steps.append(
                _step(
                    system, labels[short], labels[long], compare_models(both, new, lower_is_better)
                )
            )
    return steps


def _step(system: str, shorter: str, longer: str, comparison: Comparison) -> BudgetStep:
    """The comparison's control is the system under the longer budget."""
    [pair] = comparison.pairs
    before, after = (standing.mean_score for standing in comparison.leaderboard)
    interval, tally = pair.interval, (pair.losses, pair.ties, pair.wins)
    if pair.a == comparison.control:
        before, after, tally = after, before, tally[::-1]
    elif interval:
        interval = (-interval[1], -interval[0])
    if pair.mean_difference is None:
        return BudgetStep(system, shorter, longer, 0, None, None, None, *tally)
    return BudgetStep(system, shorter, longer, comparison.n_scored, before, after, interval, *tally)


def _without_sparse_models(cases: Cases) -> tuple[Cases, tuple[str, ...]]:
    """Ranks need every model, so one that ran on few datasets would cost the others the rest."""
    coverage = Counter(model for row in cases.values() for model in row)
    most = max(coverage.values())
    sparse = tuple(sorted(model for model, n in coverage.items() if 2 * n <= most))
    kept = {name: {m: c for m, c in row.items() if m not in sparse} for name, row in cases.items()}
    return {name: row for name, row in kept.items() if row}, sparse


def _control(run: Run, cases: Cases) -> str:
    """Never chosen by its scores: testing the winner against the rest would bias the test."""
    present = dict.fromkeys(model for row in cases.values() for model in row)
    # A system named without a budget stands for its longest.
    by_budget = sorted(present, key=lambda model: budget_of(run, model))
    meaning = {system_of(run, model): model for model in by_budget} | {m: m for m in present}
    systems = (system_of(run, model) for model in [*run.models, *present])
    preferred = [run.settings.control, *systems]
    return next(meaning[name] for name in preferred if name in meaning)


def _comparison_json(comparison: Comparison) -> dict[str, Any]:
    leaderboard = comparison.leaderboard

    def shown(record: object) -> dict[str, Any]:
        return {name: value for name, value in vars(record).items() if name != "protocol"}

    return {
        **shown(comparison),
        "mean_ranks": {standing.model: standing.mean_rank for standing in leaderboard},
        "mean_scores": {standing.model: standing.mean_score for standing in leaderboard},
        "leaderboard": [shown(standing) for standing in leaderboard],
        "friedman": vars(comparison.friedman) if comparison.friedman else None,
        "pairs": [{**vars(pair), "differs": pair.differs} for pair in comparison.pairs],
    }
