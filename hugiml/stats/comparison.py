"""Compare models over one set of datasets: their standings, and what differs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from hugiml.stats import significance
from hugiml.stats.intervals import Interval, as_interval
from hugiml.stats.measures import measures
from hugiml.stats.pairs import Pair, PairTest, as_number, pair_test, score_intervals, tested_pairs
from hugiml.stats.rope import DEFAULT_ROPE, Rope, rope_for
from hugiml.stats.scores import DatasetScores, Scale, ScoreTable, ranks_of
from hugiml.stats.significance import DECIMALS


@dataclass(frozen=True)
class Standing:
    """A row of the leaderboard. None means not given."""

    model: str
    mean_rank: float
    wins: int  # datasets on which no model scored better
    failures: int
    mean_score: float | None = None
    median_score: float | None = None
    interval: Interval | None = None
    common_mean: float | None = None  # on the datasets on which no model failed
    spread: float | None = None  # on one dataset: the standard deviation over its folds
    fold_range: Interval | None = None
    elo: float | None = None
    win_rate: float | None = None
    improvability: float | None = None
    normalised_score: float | None = None


@dataclass(frozen=True)
class Friedman:
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Comparison:
    left_out: dict[str, list[str]]  # datasets, with the models that did not run on them
    unranked: list[str]  # models that ran on too few of the datasets
    set_aside: list[str]  # models that mostly failed: last on the leaderboard, and in no test
    datasets: list[str] = field(default_factory=list)  # those that are ranked and tested
    scored: list[str] = field(default_factory=list)  # those of them with any score: are averaged
    n_common: int = 0  # those of them on which no model failed
    scale: Scale | None = None  # None for several metrics
    leaderboard: list[Standing] = field(default_factory=list)
    friedman: Friedman | None = None
    friedman_without_failures: Friedman | None = None  # of the models that have none, if any has
    test: PairTest | None = None
    control: str | None = None
    unusable_control: str | None = None  # one that was named, but is in no test
    rope: Rope = DEFAULT_ROPE
    pairs: list[Pair] = field(default_factory=list)
    groups: list[list[str]] = field(default_factory=list)  # the critical-difference diagram's bars
    order_without_failures: list[str] | None = None  # on the common datasets, where any case failed

    @property
    def n_datasets(self) -> int:
        return len(self.datasets)

    @property
    def order(self) -> list[str]:
        return [standing.model for standing in self.leaderboard]

    @property
    def tested(self) -> list[Standing]:
        return [standing for standing in self.leaderboard if standing.model not in self.set_aside]

    @property
    def family(self) -> list[Pair]:
        """The pairs whose tests decide the verdict."""
        return [pair for pair in self.pairs if self.control in (None, pair.a, pair.b)]

    @property
    def lower_is_better(self) -> bool:
        return self.scale is not None and self.scale.lower_is_better

    @property
    def all_failed(self) -> bool:
        return bool(self.datasets) and not self.scored


def compare_models(
    results: Mapping[str, DatasetScores], control: str | None = None, rope: Rope | None = None
) -> Comparison:
    """Rank and test the models, from their scores by dataset."""
    unranked, set_aside, models = eligible_models(results)
    # Sorted, so that resampling does not depend on the order in which cases finished.
    lacking = {
        name: [model for model in models if model not in results[name].folds]
        for name in sorted(results)
    }
    names = [name for name, absent in lacking.items() if not absent]
    left_out = {name: absent for name, absent in lacking.items() if 0 < len(absent) < len(models)}
    if not names or not models:
        return Comparison(left_out, unranked, set_aside)

    datasets = [results[name] for name in names]
    table = ScoreTable(_order(ScoreTable(models, datasets), slice(None)), datasets)
    common = ~table.failed.any(axis=0)
    control, unusable_control = (control, None) if control in models else (None, control)
    rope = rope_for(table.scale, rope)
    standings = _standings(table, common)
    pairs = tested_pairs(table, rope, control) if table.scored.any() else []
    whole = ~table.failed[:, table.scored].any(axis=1)
    return Comparison(
        left_out=left_out,
        unranked=unranked,
        set_aside=set_aside,
        datasets=names,
        scored=[name for name, scored in zip(names, table.scored, strict=True) if scored],
        n_common=int(common.sum()),
        scale=table.scale,
        leaderboard=standings + _last_places(results, set_aside, len(models)),
        friedman=_friedman(table.errors),
        friedman_without_failures=None if whole.all() else _friedman(table.errors[whole]),
        test=pair_test(table),
        control=control,
        unusable_control=unusable_control,
        rope=rope,
        pairs=pairs,
        groups=_groups(standings, pairs, control),
        order_without_failures=_order(table, common) if 0 < common.sum() < len(names) else None,
    )


def eligible_models(results: Mapping[str, DatasetScores]) -> tuple[list[str], ...]:
    """The models that ran on too few datasets, those that failed on too many, and the rest.

    Either kind would change what is said of the rest: ranks need every model on every dataset,
    and a model that is always last makes any ranking significant.
    """
    ran = Counter(model for dataset in results.values() for model in dataset.folds)
    scored = Counter(m for d in results.values() for m, scores in d.folds.items() if len(scores))
    most_scored = max(scored.values(), default=0)
    failing = {m for m in ran if 2 * scored[m] < min(ran[m], most_scored)}
    most_ran = max((n for model, n in ran.items() if model not in failing), default=0)
    sparse = {model for model, n in ran.items() if 2 * n <= most_ran}
    return sorted(sparse), sorted(failing - sparse), sorted(ran.keys() - sparse - failing)


def _friedman(errors: np.ndarray) -> Friedman | None:
    models, datasets = errors.shape
    if models < 3 or datasets < 2:
        return None
    return Friedman(*significance.friedman(ranks_of(errors)))


def _order(table: ScoreTable, columns: np.ndarray | slice) -> list[str]:
    """The models by mean rank on those datasets, then by mean score."""
    merits = np.round(np.nan_to_num(table.signs[0] * table.means, nan=-1e200), DECIMALS)
    keys = zip(table.ranks[:, columns].sum(axis=1), -merits, table.models, strict=True)
    return [model for _, _, model in sorted(keys)]


def _standings(table: ScoreTable, common: np.ndarray) -> list[Standing]:
    numbers = {"mean_score": table.means, **measures(table)}
    if table.scale and table.scored.any():
        numbers["median_score"] = np.median(table.scores[:, table.scored], axis=1)
    if table.scale and common.any():
        numbers["common_mean"] = table.scores[:, common].mean(axis=1)
    ranges = np.full((len(table.models), 2), np.nan)
    if len(table.datasets) == 1 and (folds := table.fold_scores(0)).shape[1] > 1:
        numbers["spread"] = folds.std(axis=1, ddof=1)
        ranges = np.column_stack([folds.min(axis=1), folds.max(axis=1)])
    intervals = score_intervals(table, table.scores)
    if table.scale and table.scale.best is not None:  # no mean lies beyond it
        within = np.maximum if table.scale.lower_is_better else np.minimum
        intervals = within(intervals, table.scale.best)
    best = (table.ranks == table.ranks.min(axis=0)) & ~table.failed
    return [
        Standing(
            model=model,
            mean_rank=float(table.ranks[i].mean()),
            wins=int(best[i].sum()),
            failures=int(table.failed[i].sum()),
            interval=as_interval(intervals[i]),
            fold_range=as_interval(ranges[i]),
            **{name: as_number(values[i]) for name, values in numbers.items()},
        )
        for i, model in enumerate(table.models)
    ]


def _last_places(
    results: Mapping[str, DatasetScores], models: list[str], ahead: int
) -> list[Standing]:
    failures = Counter(m for d in results.values() for m in models if not len(d.folds.get(m, [0])))
    rank = ahead + (len(models) + 1) / 2
    return [Standing(m, rank, 0, failures[m]) for m in sorted(models, key=failures.__getitem__)]


def _groups(standings: list[Standing], pairs: list[Pair], control: str | None) -> list[list[str]]:
    """The longest stretches of the rank axis that hold no two models that differ.

    With a control only its own pairs are decided, so only the stretch that holds it says anything.
    """
    differing = {(pair.a, pair.b) for pair in pairs if pair.differs}
    groups: list[list[str]] = []
    stretch: list[list[str]] = []
    # Models of one mean rank share a point, so a bar covers all of them or none.
    for _, tied in groupby(standings, key=lambda standing: standing.mean_rank):
        point = [standing.model for standing in tied]
        stretch.append(point)
        while any((a, b) in differing for other in stretch for a in other for b in point):
            stretch.pop(0)
        group = [model for other in stretch for model in other]
        if groups and groups[-1][0] in group:
            groups.pop()
        if len(group) > 1:
            groups.append(group)
    return [group for group in groups if control is None or control in group]
