"""Which scores moved between runs, such as one for each version of scikit-learn."""

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report.blocks import Table
from hugiml.report.terminal import table_lines, wrap
from hugiml.results.cases import by_key, mismatch, score_of
from hugiml.results.labels import all_budgets, relabelled
from hugiml.results.records import CaseRecord, Run
from hugiml.stats.significance import DECIMALS


def diff_lines(runs: dict[str, Run]) -> list[str]:
    lines = []
    for number, (name, run) in enumerate(runs.items(), 1):
        version = run.versions.get("client", {}).get("scikit-learn", "unknown")
        state = "" if run.complete else ", incomplete"
        lines += wrap(f"({number}) {name}: scikit-learn {version}{state}")
        lines += wrap(protocol_of(run).conditions(run), "    ")
    indexed = [by_key(run) for run in _named_alike(list(runs.values()))]
    keys = sorted({key for cases in indexed for key in cases})
    rows = [[*key, *cells] for key in keys if (cells := _moved([c.get(key) for c in indexed]))]
    if not rows:
        return [*lines, f"No score moved in {words.count(len(keys), 'case')}."]
    noun = protocol_of(next(iter(runs.values()))).noun
    header = ["dataset", noun, *(f"({i + 1})" for i in range(len(runs))), "range"]
    table = table_lines(Table(header, rows, names=2))
    present = ([cases[key] for cases in indexed if key in cases] for key in keys)
    moved = sum(bool(_moved([*cases])) for cases in present)
    rest = f"; {len(rows) - moved:,} did not, but not every run has them" * (moved < len(rows))
    return [*lines, "", *table, "", f"{moved:,} of {words.count(len(keys), 'case')} moved{rest}."]


def _named_alike(runs: list[Run]) -> list[Run]:
    """Where a run has several budgets, the `flaml` of another is its `flaml@30m`."""
    if all(len(run.settings.budgets) < 2 for run in runs):
        return runs
    return [relabelled(run, all_budgets(runs)) for run in runs]


def _moved(cases: list[CaseRecord | None]) -> list[str]:
    """A cell for each run and one for the range of scores, or none if the runs agree."""
    scored = {i: (c, s) for i, c in enumerate(cases) if c and (s := score_of(c)) is not None}
    cells = [
        words.score(scored[i][1]) if i in scored else "failed" if case else "absent"
        for i, case in enumerate(cases)
    ]
    records, scores = [c for c, _ in scored.values()], [s for _, s in scored.values()]
    if what := next(filter(None, (mismatch(records[0], record) for record in records)), ""):
        return [*cells, f"other {what}"]
    if spread := round(max(scores, default=0) - min(scores, default=0), DECIMALS):
        return [*cells, f"{spread:.2g}"]
    return [*cells, words.UNKNOWN] if len(set(cells)) > 1 else []
