"""What a longer budget changes for each system."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from hugiml.results.labels import budget_of, system_of
from hugiml.results.records import Run
from hugiml.stats.intervals import Interval, as_interval
from hugiml.stats.pairs import as_number, score_intervals
from hugiml.stats.scores import DatasetScores, ScoreTable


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


def budget_steps(run: Run, results: Mapping[str, DatasetScores]) -> list[BudgetStep]:
    labels = {seconds: label for label, seconds in run.settings.budgets.items()}
    models = {model for dataset in results.values() for model in dataset.folds}
    datasets = [results[name] for name in sorted(results)]
    steps = []
    for old, new in budget_pairs(run, models):
        if both := [d for d in datasets if old in d.folds and new in d.folds]:
            shorter, longer = (labels[budget_of(run, model)] for model in (old, new))
            steps.append(_step(system_of(run, old), shorter, longer, ScoreTable([old, new], both)))
    return steps


def budget_pairs(run: Run, models: Iterable[str]) -> list[tuple[str, str]]:
    """Each of these models with the one that is the same system under the next longer budget."""
    entrants = sorted((system_of(run, model), budget_of(run, model), model) for model in models)
    return [
        (old, new)
        for (system, short, old), (other, long, new) in pairwise(entrants)
        if system == other and short != long and not _was_changed(run, old, new)
    ]


def _was_changed(run: Run, old: str, new: str) -> bool:
    """Whether merged runs gave one name to two systems, each under a budget of its own."""
    before, after = (run.models.get(model, {}) for model in (old, new))
    if any(before[task].estimator != after[task].estimator for task in before.keys() & after):
        return True
    old_code, new_code = (
        {case.code_hash for case in run.cases if case.model == model and case.code_hash}
        for model in (old, new)
    )
    return bool(old_code and new_code and old_code.isdisjoint(new_code))


def _step(system: str, shorter: str, longer: str, table: ScoreTable) -> BudgetStep:
    old, new = table.ranks
    tally = int((new < old).sum()), int((new == old).sum()), int((new > old).sum())
    scored = [d for d in table.datasets if all(d.folds[model] for model in table.models)]
    if not scored:
        return BudgetStep(system, shorter, longer, 0, None, None, None, *tally)
    table = ScoreTable(table.models, scored)
    before, after = map(as_number, table.means)
    interval = as_interval(score_intervals(table, table.scores[1:] - table.scores[:1])[0])
    return BudgetStep(system, shorter, longer, len(scored), before, after, interval, *tally)
