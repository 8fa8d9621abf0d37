"""The report's tables as plain text cells, which each format lays out and escapes."""

from collections.abc import Iterable

from hugiml import words
from hugiml.protocol import Cost, Protocol
from hugiml.report import findings
from hugiml.report.blocks import Better, Strong, Table, Worse
from hugiml.results.budget_steps import BudgetStep
from hugiml.results.cases import score_of
from hugiml.results.labels import budget_of, system_of
from hugiml.results.outcomes import Outcomes, outcomes
from hugiml.results.records import CaseRecord, Run
from hugiml.results.summary import ALL, View
from hugiml.stats.comparison import Comparison
from hugiml.stats.pairs import Pair
from hugiml.stats.significance import DECIMALS

_LONGEST_HEADING = 10  # a longer name of a metric is left to the title

BUDGET_CAPTION = "What a longer budget changes"
BUDGET_LEGEND = (
    "Means use the datasets on which the system has a score under both budgets. "
    "W/T/L: the datasets that the longer budget wins, ties and loses; a failure loses."
)
SHORTENED = "†"
SHORTENED_LEGEND = (
    f"{SHORTENED} marks a search that our shortcuts made quicker than plain fits are, so these "
    "times are never ranked."
)


def leaderboard(view: View, protocol: Protocol) -> Table:
    comparison, standings = view.comparison, view.comparison.leaderboard
    name, is_one = words.metric_name(view.metric), comparison.n_datasets == 1
    columns = {
        protocol.noun: comparison.order,
        f"mean {name}" if len(name) <= _LONGEST_HEADING and view.metric != ALL else "mean": [
            words.score(s.mean_score) for s in standings
        ],
        "95% interval": [words.interval(s.interval) for s in standings],
        f"sd over {protocol.part}s": [words.score(s.spread) for s in standings],
        "range": [words.interval(s.fold_range) for s in standings],
    }
    has_units = comparison.scale is not None and comparison.scale.has_units
    if not is_one and (view.metric == "r2" or has_units):  # one dataset can own the mean
        columns["median"] = [words.score(s.median_score) for s in standings]
    if findings.has_partial_means(comparison):
        columns[f"mean on {comparison.n_common}"] = [words.score(s.common_mean) for s in standings]
    if not is_one:
        columns["mean rank"] = [f"{s.mean_rank:.2f}" for s in standings]
        columns["wins"] = [str(s.wins) for s in standings]
    if any(s.failures for s in standings):
        columns["failed"] = [str(s.failures) for s in standings]
    columns |= _cost_columns(view, (cost for cost in protocol.costs if cost.ranked))
    return _without_empty_columns(columns)


def unranked_costs(view: View, protocol: Protocol) -> Table | None:
    """The times that shortcuts can shorten, if the run has any."""
    columns = _cost_columns(view, (cost for cost in protocol.costs if not cost.ranked))
    table = _without_empty_columns({protocol.noun: view.comparison.order} | columns)
    return table if table.header[1:] else None


def cost_cell(cost: Cost, value: float | None, shortened: bool) -> str:
    is_marked = shortened and not cost.ranked and value is not None
    return (SHORTENED if is_marked else "") + words.amount(value)


def _cost_columns(view: View, costs: Iterable[Cost]) -> dict[str, list[str]]:
    rows = [view.costs[model] for model in view.comparison.order]
    return {
        cost.heading: [cost_cell(cost, getattr(r, cost.field), r.tuning_shortened) for r in rows]
        for cost in costs
    }


def measures(comparison: Comparison, noun: str) -> Table:
    standings = comparison.tested
    columns = {
        noun: [s.model for s in standings],
        "Elo": [words.UNKNOWN if s.elo is None else f"{s.elo:.0f}" for s in standings],
        "win rate": [words.share(s.win_rate) for s in standings],
        "improvability": [words.share(s.improvability) for s in standings],
        "normalised score": [f"{s.normalised_score:.3f}" for s in standings],
    }
    return _without_empty_columns(columns)


def measures_legend(comparison: Comparison) -> str:
    best = comparison.scale.best if comparison.scale else None
    error = "the best possible score" if best is None else f"{best:g}"
    return (
        "Elo and win rate come from the duels on every split; the mean Elo is 1000. Improvability: "
        f"the share of its error (the distance from {error}) that would go if it were always the "
        "best. Normalised score: 1 for a dataset's best, and 0 for its median and below."
    )


def failure_counts(run: Run) -> Table:
    """Every system's errors, timeouts and crashes, over all metrics."""
    headings = {"error": "errors", "timeout": "timeouts", "crash": "crashes"}
    counted = sorted(
        outcomes(run.cases).items(),
        key=lambda item: (system_of(run, item[0]), budget_of(run, item[0])),
    )
    rows = [
        [
            system,
            _failed_share(counts.cases),
            _failed_share(counts.runs),
            *(_cases_and_runs(counts, status) for status in headings),
        ]
        for system, counts in counted
    ]
    return Table(["system", "failed cases", "failed runs", *headings.values()], rows)


def _failed_share(by_status: dict[str, int]) -> str:
    total = sum(by_status.values())
    return f"{total - by_status['ok']:,} of {total:,}"


def _cases_and_runs(counts: Outcomes, status: str) -> str:
    numbers = {"case": counts.cases[status], "run": counts.runs[status]}
    return ", ".join(words.count(n, noun) for noun, n in numbers.items() if n) or "0"


def budget_steps(steps: list[BudgetStep]) -> Table:
    changes = [None if s.before is None or s.after is None else s.after - s.before for s in steps]
    columns = {
        "system": [s.system for s in steps],
        "budget": [f"{s.shorter} to {s.longer}" for s in steps],
        "datasets": [str(s.n_scored) for s in steps],
        "before": [words.score(s.before) for s in steps],
        "after": [words.score(s.after) for s in steps],
        "change": [words.score(change, "+") for change in changes],
        "95% interval": [words.interval(s.interval, "+") for s in steps],
        "W/T/L": [f"{s.wins}/{s.ties}/{s.losses}" for s in steps],
    }
    return _without_empty_columns(columns, names=2)


def pairs(comparison: Comparison, shown: list[Pair], short: bool) -> Table:
    columns = {
        "a": [p.a for p in shown],
        "b": [p.b for p in shown],
        "W/T/L": [f"{p.wins}/{p.ties}/{p.losses}" for p in shown],
        "a - b": [words.score(p.mean_difference, "+") for p in shown],
        "95% interval": [words.interval(p.interval, "+") for p in shown],
        "p": [words.p_value(p.p_value) for p in shown],
        "Holm": [_holm_cell(p, Strong) for p in shown],
        "better": [words.probability(p.p_better) for p in shown],
        "same": [words.probability(p.p_equivalent) for p in shown],
        "worse": [words.probability(p.p_worse) for p in shown],
    }
    table = _without_empty_columns(columns, names=2)
    table = table.without("better", "worse") if short else table
    return table.without("W/T/L") if comparison.n_datasets == 1 else table


def pairs_legend(view: View, short: bool) -> str:
    comparison = view.comparison
    tally = "W/T/L: the datasets that a wins, ties and loses. " if comparison.n_datasets > 1 else ""
    family = (
        f"the pairs of the control, {comparison.control}" if comparison.control else "all pairs"
    )
    rope = findings.rope(view)
    chances = (
        f"Same: the probability that they are within {rope}."
        if short
        else f"Better, same, worse: the probabilities for a, where same is within {rope}."
    )
    return f"{tally}Holm: p corrected over {family}. {chances}"


def holm_matrix(comparison: Comparison, noun: str) -> Table:
    """The lower triangle of corrected p-values. Columns are numbered like the rows."""
    order = [standing.model for standing in comparison.tested]
    lookup = {(pair.a, pair.b): pair for pair in comparison.pairs}
    rows = []
    for i, model in enumerate(order):
        above = [lookup[other, model] for other in order[:i]]
        cells = [_holm_cell(pair, Better if pair.favours == model else Worse) for pair in above]
        rows.append([str(i + 1), model, *cells, *[""] * (len(order) - 1 - i)])
    return Table(["", noun, *map(str, range(1, len(order)))], rows, names=2)


def matrix_legend(noun: str) -> str:
    return f"Columns are numbered like the rows. A marked p-value shows that two {noun}s differ."


def model_order(comparison: Comparison, cases: Iterable[CaseRecord]) -> list[str]:
    """The leaderboard's order, also where there is no leaderboard."""
    return list(dict.fromkeys([*comparison.order, *(case.model for case in cases)]))


def scores(run: Run, view: View) -> Table:
    """Every case's score on one metric, with each dataset's best standing out."""
    cases = [case for case in run.cases if case.metric == view.metric]
    models = model_order(view.comparison, cases)
    by_dataset: dict[str, dict[str, float | None]] = {}
    for case in cases:
        by_dataset.setdefault(case.dataset, {})[case.model] = score_of(case)
    rows = []
    for dataset, row in sorted(by_dataset.items()):
        known = {model: round(value, DECIMALS) for model, value in row.items() if value is not None}
        best = (min if run.lower_is_better(view.metric) else max)(known.values(), default=None)
        cells = dict.fromkeys(models, words.UNKNOWN) | dict.fromkeys(row, "failed")
        for model, value in known.items():
            cells[model] = (Strong if value == best else str)(words.score(row[model]))
        rows.append([dataset, *cells.values()])
    return Table(["dataset", *models], rows)


def _holm_cell(pair: Pair, if_differs: type[Strong]) -> str:
    value = pair.p_holm if pair.p_holm_control is None else pair.p_holm_control
    return (if_differs if pair.differs else str)(words.p_value(value))


def _without_empty_columns(columns: dict[str, list[str]], names: int = 1) -> Table:
    table = Table.from_columns(columns, names)
    return table.without(*(h for h in table.header[names:] if set(columns[h]) <= {words.UNKNOWN}))
