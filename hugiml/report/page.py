"""report.html: one file that needs nothing else."""

import re
import shlex
from collections import Counter
from math import isfinite
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hugiml.report import pipelines, tables, wording
from hugiml.report.drawing import svg
from hugiml.report.figures import figures
from hugiml.report.methods import assignments, methods
from hugiml.report.tables import Strong, Table
from hugiml.results.cases import failure_of, score_of
from hugiml.results.merge import rerun_options
from hugiml.results.records import CaseRecord, Run
from hugiml.results.summary import Summary, scope_of

# Shared among the cases, so that a large run's page stays small.
_FOLDS_IN_ALL = 30_000
_TERMS_IN_ALL = 10_000
_ERROR_CHARACTERS_IN_ALL = 1_000_000
_PIPELINE_CHARACTERS_IN_ALL = 3_000_000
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
        automl=run.protocol == "automl",
        noun=wording.noun(run),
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
    if (n_folds := sum(len(case.folds) for case in run.cases)) <= _FOLDS_IN_ALL:
        longest_pipeline = _PIPELINE_CHARACTERS_IN_ALL // max(n_folds, 1)
        for entry, case in zip(cases, run.cases, strict=True):
            if run.protocol == "automl":
                entry |= {"folds": vars(_runs(case)), **_pipelines(case, longest_pipeline)}
            else:
                entry["folds"] = vars(_folds(case))
    return {
        "measures": ["score", *tables.COSTS[run.protocol]],
        "models": {
            metric: tables.model_order(entry.overall, (c for c in run.cases if c.metric == metric))
            for metric, entry in summary.metrics.items()
        },
        "datasets": [
            {"name": name, "scope": scope_of(run, d)}
            | {"task": d.task, "rows": d.rows, "columns": d.columns}
            for name, d in run.datasets.items()
        ],
        "cases": cases,
    }


def _case(run: Run, case: CaseRecord, most_terms: int, longest_error: int) -> dict[str, Any]:
    score = score_of(case)
    costs = [getattr(case, cost) for cost in tables.COSTS[run.protocol].values()]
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
        error = _shortened(case.error or failure.cause, longest_error)
        entry |= {"failure": failure.status, "error": error}
    if fold := next((fold for fold in case.folds if fold.terms), None):
        shown = fold.terms[:most_terms]
        cut = f", of which the first {len(shown)} are shown" if shown != fold.terms else ""
        caption = (
            f"The model of fold {fold.fold} has {wording.count(len(fold.terms), 'term')}{cut}."
        )
        entry["terms"] = {**vars(_terms(shown)), "caption": caption}
    return entry


def _shortened(text: str, most: int) -> str:
    """Without its middle: an error has its cause at the start, and its place at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}\n...\n{text[-most // 2 :]}"


def _runs(case: CaseRecord) -> Table:
    runs, costs = case.folds, tables.COSTS["automl"]
    columns = {
        "run": [str(r.fold) if r.status == "ok" else f"{r.fold} ({r.status})" for r in runs],
        "learner": [pipelines.learner(r.pipeline) for r in runs],
        "score": [wording.score(r.score) for r in runs],
        **{name: [wording.amount(getattr(r, cost)) for r in runs] for name, cost in costs.items()},
    }
    return Table.from_columns(columns, names=2)


def _pipelines(case: CaseRecord, longest: int) -> dict[str, Any]:
    texts = []
    for run in case.folds:
        parts = [pipelines.describe(run.pipeline)] if run.status == "ok" or run.pipeline else []
        text = _shortened("\n".join([*parts, run.note]).strip(), longest)
        texts.append([f"Run {run.fold}" + f": {run.status}" * (run.status != "ok"), text])
    learners = Counter(pipelines.learner(run.pipeline) for run in case.folds if run.pipeline)
    chosen = "\n".join(name + f" ×{n}" * (n > 1) for name, n in learners.items())
    return {"pipelines": texts, "learners": chosen or wording.UNKNOWN}


def _folds(case: CaseRecord) -> Table:
    folds = case.folds
    others = dict.fromkeys(name for fold in folds for name in fold.other_scores)
    costs = {name: cost for name, cost in tables.COSTS["nested_cv"].items() if name != "wall s"}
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
