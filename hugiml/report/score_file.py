"""Read anyone's table of scores as a run."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hugiml.data import files, text
from hugiml.errors import InputError, unknown_name
from hugiml.metrics.metric import Better
from hugiml.report.score_layout import Headings, read_rows
from hugiml.results.cases import score_of
from hugiml.results.directions import direction_of
from hugiml.results.records import CaseRecord, FoldRecord, MetricRecord, Run, Settings, Status
from hugiml.results.summary import ALL
from hugiml.words import count

_MOST_MODELS = 500  # the pairs grow with their square
_STATUS_WORDS: dict[Status | None, str] = {
    "ok": "ok success succeeded successful done finished complete completed passed",
    "error": "error failed fail failure",
    "timeout": "timeout",
    "crash": "crash crashed oom killed",
    None: "skipped deselected pending running cancelled",  # as if the row were not there
}
_STATUSES = {"": "ok"} | {w: status for status, ws in _STATUS_WORDS.items() for w in ws.split()}


def read_scores(
    path: Path, named: Headings, metric: str | None, better: Better | None, folds: int | None
) -> tuple[Run, list[str]]:
    """The run, and notes on what was left out.

    A row with no score is a failed case. A missing row is a case that was not run.
    """
    files.split_name(path)  # its errors name the file already
    found = read_rows(path, named, metric)
    with files.explained(path):
        rows = _with_statuses(_of_metric(found.rows, metric, found.heading))
        _check_cases(rows)
        heading = found.heading if (found.rows.metric != "").any() else None
        metrics = {
            name: _metric(heading or name, scores, better)
            for name, scores in rows.groupby("metric").score
        }
        if better is None:
            for name, own in rows.groupby("metric"):
                _check_scale(own, metrics[str(name)], found.is_wide)
    if found.is_wide and better is None and list(metrics) == ["score"]:
        found.notes.append("No metric is named, so higher counts as better; see --metric.")
    run = Run(complete=True, selection=path.name, metrics=metrics, cases=_cases(rows))
    if folds is not None:
        sizes = {len(case.folds) for case in run.cases if score_of(case) is not None}
        if folds < 2 or any(size % folds for size in sizes):
            raise InputError(
                f"--folds {folds} does not fit {count(max(sizes, default=0), 'score')} for each "
                "model and dataset; number the folds in a column headed fold"
            )
        run.settings = Settings(outer_folds=folds)
    elif rows.dataset.nunique() == 1 and rows.fold.nunique() > 1:
        found.notes.append("If the rows are from K-fold cross-validation, --folds K tests them.")
    return run, found.notes


def _of_metric(rows: pd.DataFrame, metric: str | None, heading: str | None) -> pd.DataFrame:
    """The chosen rows, with what their scores measure in the column `metric`.

    A column such as `fit_seconds` measures that, whichever metric its row has.
    """
    known = sorted(set(rows.metric))
    if known == [""]:
        metric = None if metric == ALL else metric
        if metric and heading and metric.casefold() == heading.casefold():
            metric = None
        if metric and heading and heading.casefold() != "score" and direction_of(heading):
            raise InputError("--metric needs a column named metric; --score chooses a column")
        return rows.assign(metric=metric or heading or "score")
    if metric is None and len(known) > 1:
        raise InputError(
            f"the table mixes metrics ({', '.join(map(repr, known[:10]))}); choose one with "
            f"--metric, or rank across them with --metric {ALL}"
        )
    if metric not in (None, ALL):
        if (spelled := text.find(str(metric), known)) is None:
            raise unknown_name("metric", str(metric), known)
        rows = rows[rows.metric == spelled]
    if (rows.groupby("dataset").metric.nunique() > 1).any():
        raise InputError(f"--metric {ALL} needs one metric for each dataset; choose one of them")
    is_mixed = metric == ALL and len(known) > 1
    if heading is None:
        return rows
    return rows.assign(metric=rows.metric + f" ({heading})" if is_mixed else heading)


def _metric(name: str, scores: pd.Series, better: Better | None) -> MetricRecord:
    known = direction_of(name)
    if better:
        return known if known and known.better == better else MetricRecord(better)
    if known is None:
        raise InputError(
            f"it is not known whether a higher or a lower {name!r} is better; say which with "
            "--better higher or --better lower"
        )
    if known.best == 0 and (scores < 0 if known.better == "lower" else scores > 0).any():
        raise InputError(
            f"{name!r} has scores on the wrong side of 0, so they may be negated; say which are "
            "better with --better higher or --better lower"
        )
    return known


def _check_scale(rows: pd.DataFrame, metric: MetricRecord, is_wide: bool) -> None:
    """A few large numbers among fractions are counts, ranks or percentages, and would win."""
    is_fraction = metric.best == 1 or (is_wide and metric.better == "higher")
    scores = rows.score.dropna()
    large = scores.round(9) > 1
    if is_fraction and large.any() and large.mean() <= 0.5:
        row = rows.loc[large.idxmax()]
        raise InputError(
            f"{row.model!r} has {row.score:g} on {row.dataset!r}, where most scores are at most 1. "
            "Remove what is no score, and give all or none as percentages; or, if it is right, "
            "say so with --better higher or --better lower"
        )


def _with_statuses(rows: pd.DataFrame) -> pd.DataFrame:
    spelled = rows.status.str.casefold()
    if unknown := sorted(set(spelled) - set(_STATUSES)):
        raise InputError(
            f"the status {unknown[0]!r} is unknown; write ok, or error, timeout or crash for a "
            "case that failed, or skipped for one that did not run"
        )
    rows = rows.assign(status=spelled.map(_STATUSES)).dropna(subset="status")
    if rows.empty:
        raise InputError("no row has a result")
    return rows


def _check_cases(rows: pd.DataFrame) -> None:
    if (repeated := rows.duplicated(["dataset", "model", "fold"])).any():
        row = rows[repeated].iloc[0]
        raise InputError(
            f"{row.model!r} has several rows for {row.dataset!r}. Give one score for each dataset "
            "and model, or tell the rows apart in columns named fold and repeat"
        )
    if (models := rows.model.nunique()) > _MOST_MODELS:
        raise InputError(f"the table has {models:,} models; the limit is {_MOST_MODELS}")
    if not rows.duplicated(["dataset", "model"]).any():
        return
    is_scored = rows.score.notna() & (rows.status == "ok")
    cases = [rows.dataset, rows.model]
    counts = is_scored.groupby(cases).transform("size")
    expected = rows.groupby("dataset").fold.transform("nunique")
    if (lacking := is_scored.groupby(cases).transform("all") & (counts < expected)).any():
        row = rows[lacking].iloc[0]
        raise InputError(
            f"{row.model!r} lacks some of the folds of {row.dataset!r}, so its mean would not "
            "compare; give it a row for each, with an empty score where it failed"
        )


def _cases(rows: pd.DataFrame) -> list[CaseRecord]:
    numbers = {fold: number for number, fold in enumerate(sorted(set(rows.fold)))}
    folds = defaultdict(list)
    columns = (rows[name].tolist() for name in ("dataset", "model", "metric", "fold", "status"))
    for dataset, model, metric, fold, status, score in zip(*columns, rows.score, strict=True):
        folds[dataset, model, metric].append(FoldRecord(numbers[fold], status, score))
    cases = []
    for key, own in folds.items():
        case = CaseRecord(*key, "ok", own)
        failed = [fold.status for fold in own if fold.status != "ok"]
        cases.append(replace(case, status=failed[0]) if failed else case)
    return cases
