"""Compare models on one metric over one set of datasets."""

from dataclasses import dataclass, replace
from itertools import groupby
from math import isfinite
from statistics import fmean

import numpy as np

from hugiml.results.cases import score_of
from hugiml.results.records import CaseRecord
from hugiml.stats import significance
from hugiml.stats.significance import ALPHA, DECIMALS

Interval = tuple[float, float]
Cases = dict[str, dict[str, CaseRecord]]  # by dataset, then by model

_COSTS = ("load_seconds", "tune_seconds", "fit_seconds", "predict_seconds", "inspection_units")


@dataclass(frozen=True)
class Standing:
    """A row of the leaderboard. Times and size are means over datasets."""

    model: str
    mean_rank: float
    mean_score: float | None
    interval: Interval | None
    wins: int  # datasets on which no model scored better
    failures: int
    tune_seconds: float | None
    fit_seconds: float | None
    predict_seconds: float | None
    inspection_units: float | None
    case_seconds: float | None
    load_seconds: float | None
    median_score: float | None
    candidates: int | None  # the most on any dataset


@dataclass(frozen=True)
class Pair:
    """Model `a` against `b`, which it precedes on the leaderboard."""

    a: str
    b: str
    wins: int
    ties: int
    losses: int
    mean_difference: float | None
    interval: Interval | None
    favours: str | None  # by signed ranks, which can disagree with the leaderboard
    p_value: float
    p_holm: float = 1.0  # corrected over all pairs
    p_holm_control: float | None = None  # corrected over the control model's pairs

    @property
    def differs(self) -> bool:
        return self.p_holm < ALPHA

    @property
    def differs_from_control(self) -> bool:
        return self.p_holm_control is not None and self.p_holm_control < ALPHA


@dataclass(frozen=True)
class Friedman:
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Comparison:
    n_datasets: int  # those on which every model has a case: they are ranked and tested
    n_scored: int  # those of them on which every model has a score: they are averaged
    n_timed: int  # those of these on which the wall times compare
    left_out: dict[str, list[str]]  # the other datasets, with the models that they lack
    lower_is_better: bool
    leaderboard: list[Standing]
    friedman: Friedman | None
    control: str
    pairs: list[Pair]
    datasets_needed: int  # for any rejection over all pairs
    datasets_needed_control: int
    groups: list[list[str]]  # the bars of the critical-difference diagram
    order_without_failures: list[str] | None  # on the scored datasets, where any case failed
    unranked: tuple[str, ...] = ()  # models that ran on too few of the datasets
    protocol: str = "nested_cv"

    @property
    def order(self) -> list[str]:
        return [standing.model for standing in self.leaderboard]

    @property
    def all_failed(self) -> bool:
        return all(standing.failures == self.n_datasets for standing in self.leaderboard)


def compare_models(cases: Cases, control: str, lower_is_better: bool = False) -> Comparison:
    models = sorted({model for row in cases.values() for model in row})
    # Sorted, so that the bootstrap does not depend on the order in which cases finished.
    rows = [cases[name] for name in sorted(cases) if len(cases[name]) == len(models)]
    left_out = {
        name: [model for model in models if model not in row]
        for name, row in sorted(cases.items())
        if len(row) < len(models)
    }
    if not rows:
        return Comparison(0, 0, 0, left_out, lower_is_better, [], None, control, [], 0, 0, [], None)

    scores = np.array([[score_of(row[model]) for row in rows] for model in models], dtype=float)
    table = _Table(models, scores, lower_is_better)
    table = table.reordered(table.order(np.ones(len(rows), dtype=bool)))
    scored = [row for row, keep in zip(rows, table.scored, strict=True) if keep]
    timed = [row for row in scored if _times_compare([row[model] for model in table.working])]
    leaderboard = _leaderboard(table, scored, timed)
    pairs = _corrected(_pairs(table), control)
    testable = len(models) > 2 and len(rows) > 1
    can_drop = table.failed.any() and scored
    return Comparison(
        n_datasets=len(rows),
        n_scored=len(scored),
        n_timed=len(timed),
        left_out=left_out,
        lower_is_better=lower_is_better,
        leaderboard=leaderboard,
        friedman=Friedman(*significance.friedman(table.ranks)) if testable else None,
        control=control,
        pairs=pairs,
        datasets_needed=significance.datasets_needed(len(pairs)),
        datasets_needed_control=significance.datasets_needed(len(models) - 1),
        groups=_groups(leaderboard, pairs),
        order_without_failures=table.order(table.scored) if can_drop else None,
    )


class _Table:
    """Scores of shape (models, datasets), NaN where a case failed, and what follows from them."""

    def __init__(self, models: list[str], scores: np.ndarray, lower_is_better: bool) -> None:
        self.models, self.scores, self.lower_is_better = models, scores, lower_is_better
        self.failed = np.isnan(scores)
        self.merit = np.where(self.failed, -np.inf, -scores if lower_is_better else scores)
        self.ranks = significance.ranked(-np.round(self.merit, DECIMALS), axis=0)
        # A model that failed everywhere has no mean, and does not cost the others theirs.
        works = ~self.failed.all(axis=1)
        self.working = [model for model, keep in zip(models, works, strict=True) if keep]
        self.scored = ~self.failed[works].any(axis=0) & works.any()
        common = scores[:, self.scored]
        self.means = common.mean(axis=1) if common.size else np.full(len(models), np.nan)
        self.resampled = (
            significance.resampled_means(common)
            if common.shape[1] > 1
            else np.full((len(models), 1), np.nan)
        )

    def order(self, datasets: np.ndarray) -> list[str]:
        """The models by mean rank on those datasets, then by mean score."""
        totals = np.round(self.merit[:, self.scored].sum(axis=1), DECIMALS)
        keys = zip(self.ranks[:, datasets].sum(axis=1), -totals, self.models, strict=True)
        return [model for _, _, model in sorted(keys)]

    def reordered(self, models: list[str]) -> "_Table":
        rows = [self.models.index(model) for model in models]
        return _Table(models, self.scores[rows], self.lower_is_better)


def _times_compare(cases: list[CaseRecord]) -> bool:
    allocations = {(case.workers, case.machine) for case in cases}
    return len(allocations) == 1 and all(case.case_seconds is not None for case in cases)


def _leaderboard(
    table: _Table, scored: list[dict[str, CaseRecord]], timed: list[dict[str, CaseRecord]]
) -> list[Standing]:
    intervals = significance.percentile_intervals(table.resampled)
    best = (table.ranks == table.ranks.min(axis=0)) & ~table.failed
    return [
        Standing(
            model=model,
            mean_rank=float(table.ranks[i].mean()),
            mean_score=_number(table.means[i]),
            median_score=_number(np.median(table.scores[i, table.scored])) if scored else None,
            interval=_interval(intervals[i]),
            wins=int(best[i].sum()),
            failures=int(table.failed[i].sum()),
            case_seconds=_mean_cost(timed if model in table.working else [], model, "case_seconds"),
            candidates=max(filter(None, (row[model].candidates for row in scored)), default=None),
            **{cost: _mean_cost(scored, model, cost) for cost in _COSTS},
        )
        for i, model in enumerate(table.models)
    ]


def _mean_cost(rows: list[dict[str, CaseRecord]], model: str, cost: str) -> float | None:
    values = []
    for row in rows:
        if (value := getattr(row[model], cost)) is None:
            return None
        values.append(value)
    return _number(fmean(values)) if values else None


def _pairs(table: _Table) -> list[Pair]:
    pairs = []
    for i, a in enumerate(table.models[:-1]):
        rest = slice(i + 1, None)
        # A failure loses by more than any score does, and two failures tie.
        with np.errstate(invalid="ignore"):
            leads = np.round(table.merit[i] - table.merit[rest], DECIMALS)
        leads[np.isnan(leads)] = 0
        totals, p_values = significance.wilcoxon(leads)
        wins, losses = (leads > 0).sum(axis=1), (leads < 0).sum(axis=1)
        intervals = significance.percentile_intervals(table.resampled[i] - table.resampled[rest])
        pairs += [
            Pair(
                a=a,
                b=b,
                wins=int(wins[j]),
                ties=int(leads.shape[1] - wins[j] - losses[j]),
                losses=int(losses[j]),
                mean_difference=_number(table.means[i] - table.means[i + 1 + j]),
                interval=_interval(intervals[j]),
                favours=None if totals[j] == 0 else a if totals[j] > 0 else b,
                p_value=float(p_values[j]),
            )
            for j, b in enumerate(table.models[rest])
        ]
    return pairs


def _corrected(pairs: list[Pair], control: str) -> list[Pair]:
    p_values = np.array([pair.p_value for pair in pairs])
    family = [i for i, pair in enumerate(pairs) if control in (pair.a, pair.b)]
    against_control = dict(zip(family, significance.holm(p_values[family]).tolist(), strict=True))
    return [
        replace(pairs[i], p_holm=p_holm, p_holm_control=against_control.get(i))
        for i, p_holm in enumerate(significance.holm(p_values).tolist())
    ]


def _groups(leaderboard: list[Standing], pairs: list[Pair]) -> list[list[str]]:
    """The longest stretches of the rank axis that hold no two models that differ."""
    differing = {(pair.a, pair.b) for pair in pairs if pair.differs}
    groups: list[list[str]] = []
    stretch: list[list[str]] = []
    # Models of one mean rank share a point, so a bar covers all of them or none.
    for _, tied in groupby(leaderboard, key=lambda standing: standing.mean_rank):
        point = [standing.model for standing in tied]
        stretch.append(point)
        while any((a, b) in differing for other in stretch for a in other for b in point):
            stretch.pop(0)
        group = [model for other in stretch for model in other]
        if groups and groups[-1][0] in group:
            groups.pop()
        if len(group) > 1:
            groups.append(group)
    return groups


def _number(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def _interval(bounds: np.ndarray) -> Interval | None:
    return (float(bounds[0]), float(bounds[1])) if np.isfinite(bounds).all() else None
