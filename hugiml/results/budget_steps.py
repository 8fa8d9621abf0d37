"""What a longer budget changes for each system."""

from collections.abc import Mapping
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
    entrants = sorted((system_of(run, model), budget_of(run, model), model) for model in models)
    datasets = [results[name] for name in sorted(results)]
    steps = []
    for (system, short, old), (other, long, new) in pairwise(entrants):
        both = [dataset for dataset in datasets if old in dataset.folds and new in dataset.folds]
        if system == other and short != long and both:
            steps.append(_step(system, labels[short], labels[long], ScoreTable([old, new], both)))
    return steps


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
