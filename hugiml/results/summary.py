"""The one computation that the terminal, JSON, HTML, LaTeX and Markdown all show."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

from hugiml.results.cases import Failure, failure_of, score_of
from hugiml.results.comparison import Cases, Comparison, compare_models
from hugiml.results.records import Run

SCOPES = ("real", "synthetic")


@dataclass(frozen=True)
class MetricSummary:
    overall: Comparison
    scopes: dict[str, Comparison]  # only those that are a part of the whole
    failures: list[Failure]

    def as_json(self) -> dict[str, Any]:
        return {
            **_comparison_json(self.overall),
            "failures": [vars(failure) for failure in self.failures],
            "scopes": {scope: _comparison_json(part) for scope, part in self.scopes.items()},
        }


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
    return Summary({name: _summarise_metric(run, by_metric[name]) for name in sorted(by_metric)})


def _summarise_metric(run: Run, cases: Cases) -> MetricSummary:
    def compare(part: Cases) -> Comparison:
        part, unranked = _without_sparse_models(part)
        lower_is_better = bool(run.settings.get("lower_is_better"))
        comparison = compare_models(part, _control(run, part), lower_is_better)
        return replace(comparison, unranked=unranked)

    scopes = {}
    for scope in SCOPES:
        names = [name for name, record in run.datasets.items() if record.scope == scope]
        part = {name: cases[name] for name in names if name in cases}
        if 0 < len(part) < len(cases):
            scopes[scope] = compare(part)
    failed = [
        case for name in sorted(cases) for case in cases[name].values() if score_of(case) is None
    ]
    return MetricSummary(compare(cases), scopes, [failure_of(case) for case in failed])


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
    preferred = [run.settings.get("control"), "hugiml", *run.models, *present]
    return next(model for model in preferred if model in present)


def _comparison_json(comparison: Comparison) -> dict[str, Any]:
    leaderboard = comparison.leaderboard
    return {
        **vars(comparison),
        "mean_ranks": {standing.model: standing.mean_rank for standing in leaderboard},
        "mean_scores": {standing.model: standing.mean_score for standing in leaderboard},
        "leaderboard": [vars(standing) for standing in leaderboard],
        "friedman": vars(comparison.friedman) if comparison.friedman else None,
        "pairs": [{**vars(pair), "differs": pair.differs} for pair in comparison.pairs],
    }
