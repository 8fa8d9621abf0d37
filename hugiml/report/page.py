"""report.html: one file that needs nothing else."""

import re
import shlex
from math import isfinite
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hugiml.report import tables, wording
from hugiml.report.drawing import svg
from hugiml.report.figures import figures
from hugiml.report.methods import assignments, methods
from hugiml.report.tables import Strong, Table
from hugiml.results.cases import failure_of, score_of
from hugiml.results.merge import rerun_options
from hugiml.results.records import CaseRecord, Run
from hugiml.results.summary import Summary

# Shared among the cases, so that a large run's page stays small.
_FOLDS_IN_ALL = 30_000
_TERMS_IN_ALL = 10_000
_ERROR_CHARACTERS_IN_ALL = 1_000_000
_LONG_DECIMAL = re.compile(r"\b\d{1,5}\.\d{9,}(e-\d+)?\b")  # a mean or a scale inside a term


def page(run: Run, summary: Summary) -> str:
    environment = Environment(
        loader=PackageLoader("hugiml.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.tests["strong"] = lambda cell: isinstance(cell, Strong)
    return environment.get_template("page.html").render(
        run=run,
        summary=summary,
        views=list(wording.views(summary)),
        methods=methods(run, summary),
        data=_data(run, summary),
        wording=wording,
        tables=tables,
        figures=figures,
        svg=svg,
    )


def _data(run: Run, summary: Summary) -> dict[str, Any]:
    """What the page's script shows on demand."""
    with_terms = sum(any(fold.terms for fold in case.folds) for case in run.cases)
    most_terms = max(_TERMS_IN_ALL // max(with_terms, 1), 10)
    longest_error = max(_ERROR_CHARACTERS_IN_ALL // max(len(summary.failures), 1), 200)
    cases = [_case(run, case, most_terms, longest_error) for case in run.cases]
    if sum(len(case.folds) for case in run.cases) <= _FOLDS_IN_ALL:
        for entry, case in zip(cases, run.cases, strict=True):
            entry["folds"] = vars(_folds(case))
    return {
        "measures": ["score", *tables.COSTS],
        "models": {
            metric: tables.model_order(entry.overall, (c for c in run.cases if c.metric == metric))
            for metric, entry in summary.metrics.items()
        },
        "datasets": [
            {"name": name, "scope": d.scope, "task": d.task, "rows": d.rows, "columns": d.columns}
            for name, d in run.datasets.items()
        ],
        "cases": cases,
    }


def _case(run: Run, case: CaseRecord, most_terms: int, longest_error: int) -> dict[str, Any]:
    score = score_of(case)
    costs = [getattr(case, cost) for cost in tables.COSTS.values()]
    entry: dict[str, Any] = {
        "dataset": case.dataset,
        "model": case.model,
        "metric": case.metric,
        "values": [v if v is not None and isfinite(v) else None for v in [score, *costs]],
        "texts": [wording.score(score), *map(wording.amount, costs)],
    }
    if case.test_id:
        entry["command"] = shlex.join(["pytest", case.test_id, *rerun_options(run, case)])
    if score is None:
        failure = failure_of(case)
        error = case.error or failure.cause
        if len(error) > longest_error:  # the cause is at its start, and the place at its end
            error = f"{error[: longest_error // 2]}\n...\n{error[-longest_error // 2 :]}"
        entry |= {"failure": failure.status, "error": error}
    if fold := next((fold for fold in case.folds if fold.terms), None):
        shown = fold.terms[:most_terms]
        cut = f", of which the first {len(shown)} are shown" if shown != fold.terms else ""
        caption = (
            f"The model of fold {fold.fold} has {wording.count(len(fold.terms), 'term')}{cut}."
        )
        entry["terms"] = {**vars(_terms(shown)), "caption": caption}
    return entry


def _folds(case: CaseRecord) -> Table:
    folds = case.folds
    others = dict.fromkeys(name for fold in folds for name in fold.other_scores)
    costs = {name: cost for name, cost in tables.COSTS.items() if cost != "case_seconds"}
    columns = {
        "fold": [str(f.fold) if f.status == "ok" else f"{f.fold} ({f.status})" for f in folds],
        "chosen parameters": [assignments(f.parameters) for f in folds],
        "score": [wording.score(f.score) for f in folds],
        "inner score": [wording.score(f.inner_score) for f in folds],
        **{name: [wording.amount(getattr(f, cost)) for f in folds] for name, cost in costs.items()},
        **{
            name.replace("_", " "): [wording.score(f.other_scores.get(name)) for f in folds]
            for name in others
        },
    }
    return Table.from_columns(columns, names=2)


def _terms(terms: list[dict[str, Any]]) -> Table:
    def cell(value: Any) -> str:
        if value is None:
            return wording.UNKNOWN
        if isinstance(value, float):
            return f"{value:.4g}"
        return _LONG_DECIMAL.sub(lambda number: f"{float(number[0]):.6g}", str(value))

    keys = list(terms[0])
    columns = {key.replace("_", " "): [cell(term.get(key)) for term in terms] for key in keys}
    return Table.from_columns(columns, names=keys.index("term") + 1)
