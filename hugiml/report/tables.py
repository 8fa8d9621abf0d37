"""The report's tables as plain text cells, which each format lays out and escapes."""

from collections.abc import Iterable
from dataclasses import dataclass

from hugiml import words
from hugiml.protocol import protocol_named
from hugiml.report import wording
from hugiml.results.cases import score_of
from hugiml.results.labels import budget_of, system_of
from hugiml.results.outcomes import outcomes
from hugiml.results.records import CaseRecord, Run
from hugiml.results.summary import BudgetStep
from hugiml.stats.comparison import Comparison, Pair
from hugiml.stats.significance import DECIMALS

HOLM_CAPTION = "Wilcoxon signed-rank p-values after Holm's correction"
OUTCOMES_CAPTION = "Failed cases, with failed runs in brackets"
BUDGET_CAPTION = "What a longer budget changes"
BUDGET_LEGEND = (
    "Means use the datasets on which the system has a score under both budgets. "
    "W/T/L: the datasets that the longer budget wins, ties and loses; a failure loses."
)


class Strong(str):
    """A cell that stands out: a best score, or a significant p-value."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    names: int = 1  # the leading columns that hold names; the rest hold numbers

    @classmethod
    def from_columns(cls, columns: dict[str, list[str]], names: int = 1) -> "Table":
        return cls(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], names)

    def without(self, heading: str) -> "Table":
        i = self.header.index(heading)
        header, *rows = ([*row[:i], *row[i + 1 :]] for row in [self.header, *self.rows])
        return Table(header, rows, self.names)


def leaderboard(metric: str, comparison: Comparison) -> Table:
    standings = comparison.leaderboard
    columns = {
        wording.noun(comparison): comparison.order,
        f"mean {words.metric_name(metric)}": [words.score(s.mean_score) for s in standings],
        "95% interval": [wording.interval(s.interval) for s in standings],
    }
    if metric == "r2":  # one dataset can own the mean
        columns["median"] = [words.score(s.median_score) for s in standings]
    columns["mean rank"] = [f"{s.mean_rank:.2f}" for s in standings]
    columns["wins"] = [str(s.wins) for s in standings]
    if any(s.failures for s in standings):
        columns["failed"] = [str(s.failures) for s in standings]
    for cost in protocol_named(comparison.protocol).costs:
        values = [getattr(s, cost.field) for s in standings]
        if cost.ranked and any(value is not None for value in values):
            columns[cost.heading] = [words.amount(value) for value in values]
    return Table.from_columns(columns)


def failure_counts(run: Run) -> Table:
    """Every system's errors, timeouts and crashes, over both metrics."""
    headings = {"error": "errors", "timeout": "timeouts", "crash": "crashes"}
    counted = sorted(
        outcomes(run.cases).items(),
        key=lambda item: (system_of(run, item[0]), budget_of(run, item[0])),
    )
    rows = [
        [
            system,
            f"{sum(counts.cases.values()):,} ({sum(counts.runs.values()):,})",
            *(f"{counts.cases[status]:,} ({counts.runs[status]:,})" for status in headings),
        ]
        for system, counts in counted
    ]
    return Table(["system", "cases (runs)", *headings.values()], rows)


def budget_steps(steps: list[BudgetStep]) -> Table:
    header = ["system", "budget", "datasets", "before", "after", "change", "95% interval", "W/T/L"]
    rows = [
        [
            s.system,
            f"{s.shorter} to {s.longer}",
            str(s.n_scored),
            words.score(s.before),
            words.score(s.after),
            words.score(None if s.before is None or s.after is None else s.after - s.before, "+"),
            wording.interval(s.interval, "+"),
            f"{s.wins}/{s.ties}/{s.losses}",
        ]
        for s in steps
    ]
    return Table(header, rows, names=2)


def pairs(comparison: Comparison, only_control: bool = False) -> Table:
    header = ["a", "b", "W/T/L", "a - b", "95% interval", "p", "Holm", "control"]
    rows = [
        [
            pair.a,
            pair.b,
            f"{pair.wins}/{pair.ties}/{pair.losses}",
            words.score(pair.mean_difference, "+"),
            wording.interval(pair.interval, "+"),
            wording.p_value(pair.p_value),
            _p_cell(pair.p_holm, pair.differs),
            _p_cell(pair.p_holm_control, pair.differs_from_control),
        ]
        for pair in comparison.pairs
        if pair.p_holm_control is not None or not only_control
    ]
    return Table(header, rows, names=2)


def pairs_legend(comparison: Comparison) -> str:
    return (
        "W/T/L: the datasets that a wins, ties and loses. Holm: corrected over all pairs. "
        f"Control: corrected over the pairs of {comparison.control} only."
    )


def pair_lookup(comparison: Comparison) -> dict[tuple[str, str], Pair]:
    return {key: pair for pair in comparison.pairs for key in [(pair.a, pair.b), (pair.b, pair.a)]}


def holm_matrix(comparison: Comparison) -> Table:
    """The lower triangle of corrected p-values. Columns are numbered like the rows."""
    order, lookup = comparison.order, pair_lookup(comparison)
    rows = []
    for i, model in enumerate(order):
        above = [lookup[other, model] for other in order[:i]]
        cells = [_p_cell(pair.p_holm, pair.differs) for pair in above]
        rows.append([str(i + 1), model, *cells, *[""] * (len(order) - 1 - i)])
    return Table(["", wording.noun(comparison), *map(str, range(1, len(order)))], rows, names=2)


def model_order(comparison: Comparison, cases: Iterable[CaseRecord]) -> list[str]:
    """The leaderboard's order, also where there is no leaderboard."""
    return list(dict.fromkeys([*comparison.order, *(case.model for case in cases)]))


def scores(run: Run, metric: str, comparison: Comparison) -> Table:
    """Every case's score, with each dataset's best standing out."""
    cases = [case for case in run.cases if case.metric == metric]
    models = model_order(comparison, cases)
    by_dataset: dict[str, dict[str, float | None]] = {}
    for case in cases:
        by_dataset.setdefault(case.dataset, {})[case.model] = score_of(case)
    rows = []
    for dataset, row in sorted(by_dataset.items()):
        known = {model: round(value, DECIMALS) for model, value in row.items() if value is not None}
        best = (min if comparison.lower_is_better else max)(known.values(), default=None)
        cells = dict.fromkeys(models, words.UNKNOWN) | dict.fromkeys(row, "failed")
        for model, value in known.items():
            cells[model] = (Strong if value == best else str)(words.score(row[model]))
        rows.append([dataset, *cells.values()])
    return Table(["dataset", *models], rows)


def _p_cell(value: float | None, significant: bool) -> str:
    return (Strong if significant else str)(wording.p_value(value))
