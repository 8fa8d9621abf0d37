"""The one computation that the terminal, JSON, HTML, LaTeX and Markdown all show."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from hugiml.errors import unknown_name
from hugiml.json_data import Json
from hugiml.protocol import protocol_of
from hugiml.results.budget_steps import BudgetStep, budget_steps
from hugiml.results.cases import Failure, Key, by_key, failure_of
from hugiml.results.costs import Costs, costs_of
from hugiml.results.labels import budget_of, system_of
from hugiml.results.outcomes import Outcomes, outcomes
from hugiml.results.records import CaseRecord, Run
from hugiml.results.scores import scores_by_metric
from hugiml.stats.comparison import Comparison, Friedman, compare_models
from hugiml.stats.measures import MEASURES
from hugiml.stats.rope import Rope
from hugiml.stats.scores import DatasetScores
from hugiml.stats.significance import datasets_needed

if TYPE_CHECKING:
    from hugiml.results.placement import Placement

ALL = "all"  # metrics, or datasets
SCOPES = ("real", "synthetic", "binary", "multiclass")


@dataclass(frozen=True)
class View:
    """The models on one metric or on all, over all of its datasets or over one scope of them."""

    metric: str
    scope: str
    comparison: Comparison
    costs: dict[str, Costs]
    n_timed: int  # the datasets on which the wall times compare
    budget_steps: list[BudgetStep]

    def as_json(self) -> dict[str, Json]:
        comparison, leaderboard = self.comparison, self.comparison.leaderboard
        by_model = {"mean_ranks": "mean_rank", "mean_scores": "mean_score"}
        by_model |= {name: name for name in MEASURES}
        plain = ("n_datasets", "n_common", "lower_is_better", "test", "control", "groups")
        plain_too = ("left_out", "unranked", "set_aside", "order_without_failures")
        return {
            **{key: getattr(comparison, key) for key in (*plain, *plain_too)},
            "n_scored": len(comparison.scored),
            "n_timed": self.n_timed,
            "datasets_needed": datasets_needed(len(comparison.pairs)),
            "datasets_needed_control": datasets_needed(len(comparison.tested) - 1),
            "rope": vars(comparison.rope),
            **{k: {s.model: getattr(s, name) for s in leaderboard} for k, name in by_model.items()},
            "leaderboard": [vars(s) | vars(self.costs[s.model]) for s in leaderboard],
            "friedman": _fields(comparison.friedman),
            "friedman_without_failures": _fields(comparison.friedman_without_failures),
            "pairs": [vars(pair) for pair in comparison.pairs],
        }


@dataclass(frozen=True)
class MetricSummary:
    whole: View
    parts: list[View]  # the scopes that are less than the whole
    failures: list[Failure]
    positive_classes: dict[str, str]  # by dataset
    weighted: list[str]  # the datasets whose rows have weights
    tuned_by: list[str]  # other metrics, where the run was rescored
    outcomes: dict[str, Outcomes]  # where folds fail alone

    @property
    def overall(self) -> Comparison:
        return self.whole.comparison

    def as_json(self) -> dict[str, Json]:
        entry: dict[str, Json] = {
            **self.whole.as_json(),
            "failures": [vars(failure) for failure in self.failures],
            "positive_classes": self.positive_classes,
            "weighted": self.weighted,
            "tuned_by": self.tuned_by,
            "scopes": {part.scope: part.as_json() for part in self.parts},
        }
        if self.outcomes:
            entry["outcomes"] = {system: vars(counts) for system, counts in self.outcomes.items()}
            entry["budget_steps"] = [vars(step) for step in self.whole.budget_steps]
        return entry


@dataclass(frozen=True)
class Summary:
    metrics: dict[str, MetricSummary] = field(default_factory=dict)
    across: MetricSummary | None = None  # where there are several
    placement: "Placement | None" = None
    rope: Rope | None = None  # the user's own

    @property
    def deciding(self) -> MetricSummary | None:
        """The one whose tests decide the verdict."""
        return self.across or next(iter(self.metrics.values()), None)

    @property
    def views(self) -> list[View]:
        """In the order in which they are shown, the deciding one first."""
        entries = filter(None, [self.across, *self.metrics.values()])
        return [view for entry in entries for view in (entry.whole, *entry.parts)]

    @property
    def failures(self) -> list[Failure]:
        return self.deciding.failures if self.deciding else []

    def as_json(self) -> dict[str, Json]:
        """The content of summary.json."""
        entries = [*self.metrics.items(), (ALL, self.across), ("placement", self.placement)]
        return {name: entry.as_json() for name, entry in entries if entry}


def summarise(run: Run, rope: Rope | None = None) -> Summary:
    """Compare the run's models on each metric, within each scope, and across its metrics."""
    by_metric = scores_by_metric(run)
    summariser = _Summariser(run, by_key(run), rope)
    metrics = {name: summariser.entry(name, results) for name, results in by_metric.items()}
    if len(metrics) < 2:
        return Summary(metrics, rope=rope)
    every = {name: scores for results in by_metric.values() for name, scores in results.items()}
    return Summary(metrics, summariser.entry(ALL, every), rope=rope)


def control_names(run: Run) -> list[str]:
    """What the control may be: any model of the run, or a system without its budget."""
    return list(_meanings(run, (case.model for case in run.cases)))


def with_control(run: Run, control: str | None) -> Run:
    """The run with this control, if one is named."""
    if control is None:
        return run
    if control not in (names := control_names(run)):
        raise unknown_name("model", control, names)
    return replace(run, settings=replace(run.settings, control=control))


@dataclass(frozen=True)
class _Summariser:
    run: Run
    cases: Mapping[Key, CaseRecord]
    rope: Rope | None

    def entry(self, metric: str, results: Mapping[str, DatasetScores]) -> MetricSummary:
        run, protocol = self.run, protocol_of(self.run)
        records = {name: run.datasets[name] for name in sorted(results) if name in run.datasets}
        parts = []
        for scope in SCOPES:
            part = {n: results[n] for n, r in records.items() if protocol.scope_of(r) == scope}
            if 0 < len(part) < len(results) and metric != ALL:
                parts.append(self._view(metric, scope, part))
        scores = {(n, m): own for n in sorted(results) for m, own in results[n].folds.items()}
        cases = [self.cases[key] for key in scores]
        return MetricSummary(
            whole=self._view(metric, ALL, results),
            parts=parts,
            failures=[failure_of(self.cases[key]) for key, own in scores.items() if not own],
            positive_classes={n: r.positive_class for n, r in records.items() if r.positive_class},
            weighted=[name for name, record in records.items() if record.weighted],
            tuned_by=sorted({case.tuned_by for case in cases} - {""}),
            outcomes=outcomes(cases) if protocol.folds_fail_alone else {},
        )

    def _view(self, metric: str, scope: str, results: Mapping[str, DatasetScores]) -> View:
        named = self.run.settings.control
        models = (model for dataset in results.values() for model in dataset.folds)
        control = _meanings(self.run, models).get(named) if named else None
        comparison = compare_models(results, control, self.rope)
        steps = budget_steps(self.run, results) if scope == ALL != metric else []
        return View(metric, scope, comparison, *costs_of(self.cases, comparison), steps)


def _fields(test: Friedman | None) -> dict[str, float] | None:
    return vars(test) if test else None


def _meanings(run: Run, models: Iterable[str]) -> dict[str, str]:
    """The model that each name stands for. A system without a budget stands for its longest."""
    by_budget = sorted(dict.fromkeys(models), key=lambda model: budget_of(run, model))
    return {system_of(run, model): model for model in by_budget} | {m: m for m in by_budget}
