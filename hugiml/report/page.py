"""report.html: one file that needs nothing else."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from math import isfinite

from jinja2 import Environment, PackageLoader, StrictUndefined

from hugiml import words
from hugiml.json_data import Json
from hugiml.protocol import Protocol, protocol_of
from hugiml.report import outline, tables, wording
from hugiml.report.blocks import Section, Table
from hugiml.report.methods import methods
from hugiml.results import pipelines
from hugiml.results.cases import failure_of, score_of
from hugiml.results.records import CaseRecord, FoldRecord, Run
from hugiml.results.summary import ALL, Summary

# Shared among the cases, so that a large run's page stays small.
_FOLDS_IN_ALL = 30_000
_TERMS_IN_ALL = 10_000
_ERROR_CHARACTERS_IN_ALL = 1_000_000
_PIPELINE_CHARACTERS_IN_ALL = 3_000_000
_INTERCEPT = "(intercept)"
_LONG_DECIMAL = re.compile(r"\b\d{1,5}\.\d{9,}(e-\d+)?\b")  # a mean or a scale inside a term


def page(run: Run, summary: Summary, curves: Sequence[Section] = ()) -> str:
    environment = Environment(
        loader=PackageLoader("hugiml.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("page.html").render(
        run=run,
        protocol=protocol_of(run),
        has_pipelines=_has_pipelines(run),
        words=words,
        noun=protocol_of(run).noun,
        summary=summary,
        opening=outline.opening(run, summary),
        placement=outline.placement_sections(summary),
        views=[(v, outline.view_section(run, summary, v, outline.PAGE)) for v in summary.views],
        curves=curves,
        methods=methods(run, summary),
        data=_data(run, summary),
        wording=wording,
        tables=tables,
    )


def _has_pipelines(run: Run) -> bool:
    return any(fold.pipeline or fold.load_seconds for case in run.cases for fold in case.folds)


def _data(run: Run, summary: Summary) -> dict[str, Json]:
    """What the page's script shows on demand."""
    protocol, has_pipelines = protocol_of(run), _has_pipelines(run)
    with_terms = sum(any(fold.terms for fold in case.folds) for case in run.cases)
    most_terms = max(_TERMS_IN_ALL // max(with_terms, 1), 10)
    longest_error = max(_ERROR_CHARACTERS_IN_ALL // max(len(summary.failures), 1), 200)
    cases = [_case(run, case, most_terms, longest_error) for case in run.cases]
    if (n_folds := sum(len(case.folds) for case in run.cases)) <= _FOLDS_IN_ALL:
        longest_pipeline = _PIPELINE_CHARACTERS_IN_ALL // max(n_folds, 1)
        for entry, case in zip(cases, run.cases, strict=True):
            entry["folds"] = vars(_folds(protocol, case))
            if has_pipelines:
                entry |= _pipelines(case, longest_pipeline)
    return {
        "measures": ["score", *(cost.heading for cost in protocol.costs)],
        "unranked": [cost.heading for cost in protocol.costs if not cost.ranked] + ["candidates"],
        "losses": [metric for metric in summary.metrics if run.lower_is_better(metric)],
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
        intercepts = [term for term in fold.terms if term["term"] == _INTERCEPT]
        terms = [term for term in fold.terms if term["term"] != _INTERCEPT]
        is_cut = len(terms) > most_terms
        shown = terms[:most_terms] + intercepts if is_cut else fold.terms
        cut = f", of which the first {most_terms} are shown" if is_cut else ""
        caption = f"The model of fold {fold.fold} has {words.count(len(terms), 'term')}{cut}."
        entry["terms"] = {**vars(_terms(shown)), "caption": caption}
    return entry


def _shortened(text: str, most: int) -> str:
    """Without its middle: an error has its cause at the start, and its place at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}\n...\n{text[-most // 2 :]}"


def _pipelines(case: CaseRecord, longest: int) -> dict[str, Json]:
    texts = []
    for run in case.folds:
        parts = [pipelines.describe(run.pipeline)] if run.status == "ok" or run.pipeline else []
        text = _shortened("\n".join([*parts, run.note]).strip(), longest)
        texts.append([f"Run {run.fold}" + f": {run.status}" * (run.status != "ok"), text])
    learners = Counter(pipelines.learner(run.pipeline) for run in case.folds if run.pipeline)
    chosen = "\n".join(name + f" ×{n}" * (n > 1) for name, n in learners.items())
    return {"pipelines": texts, "learners": chosen or words.UNKNOWN}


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


def _terms(terms: list[dict[str, Json]]) -> Table:
    def cell(value: Json) -> str:
        if value is None:
            return words.UNKNOWN
        if isinstance(value, float):
            return f"{value:.4g}"
        return _LONG_DECIMAL.sub(lambda number: f"{float(number[0]):.6g}", str(value))

    keys = list(terms[0])
    columns = {key.replace("_", " "): [cell(term.get(key)) for term in terms] for key in keys}
    return Table.from_columns(columns, names=keys.index("term") + 1)
