"""What the page's script shows on demand: every case, with its folds, pipelines and terms."""

import shlex
from math import isfinite

from hugiml import words
from hugiml.json_data import Json
from hugiml.protocol import Protocol, protocol_of
from hugiml.report import tables
from hugiml.report.blocks import Table
from hugiml.report.terms import term_table
from hugiml.results import pipelines
from hugiml.results.cases import failure_of, score_of
from hugiml.results.records import CaseRecord, FoldRecord, Run
from hugiml.results.summary import ALL, Summary

# Shared among the cases, so that a large run's page stays small.
_FOLDS_IN_ALL = 30_000
_TERMS_IN_ALL = 10_000
_ERROR_CHARACTERS_IN_ALL = 1_000_000
_PIPELINE_CHARACTERS_IN_ALL = 3_000_000


def page_data(run: Run, summary: Summary) -> dict[str, Json]:
    protocol = protocol_of(run)
    with_terms = sum(any(fold.terms for fold in case.folds) for case in run.cases)
    most_terms = max(_TERMS_IN_ALL // max(with_terms, 1), 10)
    longest_error = max(_ERROR_CHARACTERS_IN_ALL // max(len(summary.failures), 1), 200)
    cases = [_case(run, case, most_terms, longest_error) for case in run.cases]
    n_folds = sum(len(case.folds) for case in run.cases)
    has_pipelines = pipelines.are_recorded(run)
    for entry, case in zip(cases, run.cases, strict=True):
        if has_pipelines:
            lines = pipelines.learners([fold.pipeline for fold in case.folds if fold.pipeline])
            entry["learners"] = "\n".join(lines) or words.UNKNOWN
        if n_folds <= _FOLDS_IN_ALL:
            entry["folds"] = vars(_folds(protocol, case))
            if has_pipelines:
                entry["pipelines"] = _pipelines(case, _PIPELINE_CHARACTERS_IN_ALL // n_folds)
    return {
        "measures": ["score", *(cost.heading for cost in protocol.costs)],
        "unranked": [cost.heading for cost in protocol.costs if not cost.ranked] + ["candidates"],
        "losses": [metric for metric in summary.metrics if run.lower_is_better(metric)],
        "metrics": [[metric, words.metric_name(metric)] for metric in summary.metrics],
        "noun": protocol.noun,
        "models": {
            view.metric: tables.model_order(
                view.comparison, (case for case in run.cases if view.metric in (ALL, case.metric))
            )
            for view in summary.views
            if view.scope == ALL
        },
        "datasets": [
            {"name": name, "scope": protocol.scope_of(d)}
            | {"task": d.task, "rows": d.rows, "columns": d.columns, "positive": d.positive_class}
            for name, d in run.datasets.items()
        ],
        "cases": cases,
    }


def _case(run: Run, case: CaseRecord, most_terms: int, longest_error: int) -> dict[str, Json]:
    score = score_of(case)
    costs = {cost: getattr(case, cost.field) for cost in protocol_of(run).costs}
    entry: dict[str, Json] = {
        "dataset": case.dataset,
        "model": case.model,
        "metric": case.metric,
        "values": [v if v is not None and isfinite(v) else None for v in [score, *costs.values()]],
        "texts": [
            words.score(score),
            *(
                tables.cost_cell(cost, value, case.tuning_shortened)
                for cost, value in costs.items()
            ),
        ],
    }
    if case.test_id:
        entry["command"] = shlex.join(run.rerun_command(case))
    if score is None:
        failure = failure_of(case)
        error = _shortened(case.error or failure.cause, longest_error)
        entry |= {"failure": failure.status, "error": error}
    if fold := next((fold for fold in case.folds if fold.terms), None):
        table, caption = term_table(fold, run.datasets.get(case.dataset), most_terms)
        entry["terms"] = {**vars(table), "caption": caption}
    return entry


def _shortened(text: str, most: int) -> str:
    """Without its middle: an error has its cause at the start, and its place at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}\n...\n{text[-most // 2 :]}"


def _pipelines(case: CaseRecord, longest: int) -> list[Json]:
    """A heading and a text for each run."""
    texts: list[Json] = []
    for run in case.folds:
        is_ok = run.status == "ok"
        parts = [pipelines.describe(run.pipeline)] if is_ok or run.pipeline else []
        text = _shortened("\n".join([*parts, run.note]).strip(), longest)
        texts.append([f"Run {run.fold}" if is_ok else f"Run {run.fold}: {run.status}", text])
    return texts


def _folds(protocol: Protocol, case: CaseRecord) -> Table:
    folds = case.folds
    others = dict.fromkeys(name for fold in folds for name in fold.other_scores)
    costs = [cost for cost in protocol.costs if hasattr(FoldRecord, cost.field)]
    columns = {
        protocol.part: [
            str(f.fold) if f.status == "ok" else f"{f.fold} ({f.status})" for f in folds
        ],
        **protocol.fold_columns(case),
        **{
            c.heading: [
                tables.cost_cell(c, getattr(f, c.field), case.tuning_shortened) for f in folds
            ]
            for c in costs
        },
        **{
            name.replace("_", " "): [words.score(f.other_scores.get(name)) for f in folds]
            for name in others
        },
    }
    return Table.from_columns(columns, names=2)
