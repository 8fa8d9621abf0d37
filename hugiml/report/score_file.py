"""Read anyone's table of dataset, model and score as a run."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hugiml.data import files, numerals, text
from hugiml.errors import InputError, unknown_name
from hugiml.results.records import CaseRecord, FoldRecord, MetricRecord, Run

_FAILURES = ("error", "timeout", "crash", "failed")
_LOSSES = {"loss", "logloss", "error", "mse", "rmse", "mae", "mape", "brier", "seconds", "time"}
_LARGEST_SCORE = 1e100  # beyond it, sums and rounding overflow
_MOST_MODELS = 500  # the pairs grow with their square


def read_scores(path: Path, score_column: str = "score", metric: str | None = None) -> Run:
    """A row with no score is a failed case. A missing row is a case that was not run."""
    files.split_name(path)  # its errors name the file already
    table = files.read(path, "dataset", files.AS_WRITTEN)
    with files.explained(path):
        frame = _one_metric(table.frame, metric)
        if frame.empty:
            raise InputError("the table has no rows")
        names = pd.DataFrame({role: _names(frame, role) for role in ("dataset", "model")})
        _check_cases(names)
        column = _column(frame, score_column)
        scores = _numbers(table.typed(frame[column], True), names)
        statuses = _statuses(frame)
    label = _optional(frame, "metric", "").iloc[0] or text.tidy(column)
    cases = [
        CaseRecord(dataset, model, label, status, [FoldRecord(0, score=score)])
        for dataset, model, status, score in zip(
            names["dataset"], names["model"], statuses, scores, strict=True
        )
    ]
    metrics = {label: MetricRecord("lower" if _is_loss(label) else "higher")}
    return Run(complete=True, selection=path.name, metrics=metrics, cases=cases)


def _is_loss(metric: str) -> bool:
    words = re.findall("[a-z]+", metric.lower())
    return "neg" not in words and not _LOSSES.isdisjoint(words)


def _column(frame: pd.DataFrame, name: str) -> str:
    column = text.find(name, frame.columns)
    if column is None:
        error = unknown_name("column", name, frame.columns)
        raise InputError(f"{error} (the table needs dataset, model and score, or see --score)")
    if list(frame.columns).count(column) > 1:
        raise InputError(f"two columns are named {column!r}")
    return column


def _texts(frame: pd.DataFrame, name: str) -> pd.Series:
    cells = frame[_column(frame, name)].astype(object).fillna("")
    return cells.map({cell: text.tidy(str(cell)) for cell in cells.unique()})


def _optional(frame: pd.DataFrame, name: str, default: str) -> pd.Series:
    present = text.find(name, frame.columns) is not None
    return _texts(frame, name) if present else pd.Series(default, frame.index)


def _names(frame: pd.DataFrame, role: str) -> pd.Series:
    names = _texts(frame, role)
    if (names == "").any():
        raise InputError(f"row {names.index[names == ''][0] + 1} under the header has no {role}")
    spellings: dict[str, str] = {}
    for name in names.unique():
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"the {role} {first!r} is also spelled {name!r}; use one spelling")
    return names


def _one_metric(frame: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    metrics = _optional(frame, "metric", "")
    known = sorted(set(metrics))
    if metric is None:
        if len(known) > 1:
            found = ", ".join(map(repr, known[:10]))
            raise InputError(f"the table mixes metrics ({found}); choose one with --metric")
        return frame
    if known == [""]:
        raise InputError("--metric needs a column named metric; --score chooses a column")
    if metric not in known:
        raise unknown_name("metric", metric, known)
    return frame[metrics == metric]


def _check_cases(names: pd.DataFrame) -> None:
    if (repeated := names.duplicated()).any():
        dataset, model = names[repeated].iloc[0]
        raise InputError(
            f"{model!r} has several rows for {dataset!r}. Give one score for each dataset and "
            "model: folds and repeats are not independent, so average them first"
        )
    if (models := names["model"].nunique()) > _MOST_MODELS:
        raise InputError(f"the table has {models:,} models; the limit is {_MOST_MODELS}")


def _numbers(typed: pd.Series, names: pd.DataFrame) -> list[float]:
    is_number = typed.dtype.kind in "iuf"
    numbers = typed if is_number else pd.to_numeric(typed.astype(str), errors="coerce")
    numbers = numbers.astype(float)
    unusable = typed.notna() & ~(numbers.abs() < _LARGEST_SCORE)
    if unusable.any():
        # With a decimal comma no cell converts here, so look for one that is no number at all.
        plain = typed[unusable].astype(str).map(numerals.is_number)
        row = plain.index[np.argmin(plain)]
        dataset, model = names.loc[row]
        raise InputError(
            f"the score of {model!r} on {dataset!r} is {str(typed[row])!r}; write a plain number "
            "such as 0.85, or leave the cell empty where the case failed"
        )
    return numbers.tolist()


def _statuses(frame: pd.DataFrame) -> list:
    statuses = _optional(frame, "status", "ok").str.lower()
    return statuses.where(statuses.isin(_FAILURES), "ok").replace("failed", "error").tolist()
