"""A run's folder: run.json, results.csv and folds.csv."""

import csv
import io
import json
import math
from collections import defaultdict
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hugiml.atomic import replacing
from hugiml.errors import InputError
from hugiml.results.records import (
    FORMAT_VERSION,
    CaseRecord,
    DatasetRecord,
    FoldRecord,
    ModelRecord,
    Run,
)

FILES = ("run.json", "results.csv", "folds.csv")

_TIMES = ["tune_seconds", "fit_seconds", "predict_seconds"]
_CASE_COLUMNS = [
    *("dataset", "model", "status", "metric", "score", *_TIMES, "case_seconds", "workers"),
    *("inspection_units", "cpu_seconds", "waiting_seconds", "machine", "data_hash", "folds_hash"),
    *("recipe_hash", "budget_seconds", "test_id", "error"),
]
_FOLD_COLUMNS = [
    *("dataset", "model", "fold", "status", "score", *_TIMES, "inspection_units", "parameters"),
    *("inner_score", "search", "note", "terms", "load_seconds", "pipeline"),
]
_JSON_COLUMNS = ("parameters", "terms", "pipeline")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


def save_run(run: Run, folder: Path) -> None:
    cases = [{name: getattr(case, name) for name in _CASE_COLUMNS} for case in run.cases]
    folds = [
        {"dataset": case.dataset, "model": case.model, **vars(fold), **fold.other_scores}
        for case in run.cases
        for fold in case.folds
    ]
    other_scores = sorted({name for row in folds for name in row["other_scores"]})
    head = {"format_version": FORMAT_VERSION, **asdict(replace(run, cases=[]))}
    del head["cases"]
    head |= {"n_cases": len(cases), "n_folds": len(folds)}
    write_atomically(folder / "folds.csv", _table(folds, [*_FOLD_COLUMNS, *other_scores]))
    write_atomically(folder / "results.csv", _table(cases, _CASE_COLUMNS))
    write_atomically(folder / "run.json", json.dumps(head, indent=1) + "\n")


def load_run(folder: Path) -> Run:
    if not (folder / "run.json").is_file():
        raise InputError(f"{folder} holds no run: there is no run.json in it")
    try:
        return _read(folder)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"the run in {folder} is damaged ({error}). Running it again with --bench-resume "
            "rebuilds its files from the stored folds."
        ) from error


def _read(folder: Path) -> Run:
    head = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    if (version := head.pop("format_version")) != FORMAT_VERSION:
        raise InputError(f"the run in {folder} has format {version}: upgrade hugiml-bench")
    folds = defaultdict(list)
    for row in _rows(folder / "folds.csv", head.pop("n_folds")):
        others = {name: float(row[name]) for name in row if name not in _FOLD_COLUMNS and row[name]}
        fold = FoldRecord(**_fields(FoldRecord, row), other_scores=others)
        folds[_text(row["dataset"]), _text(row["model"])].append(fold)
    cases = []
    for row in _rows(folder / "results.csv", head.pop("n_cases")):
        values = _fields(CaseRecord, row)
        case = CaseRecord(**values, folds=folds[values["dataset"], values["model"]])
        if case.score is not None and not math.isclose(
            case.score, float(row["score"] or "nan"), abs_tol=1e-9
        ):
            raise ValueError(f"results.csv and folds.csv disagree on {case.dataset} × {case.model}")
        cases.append(case)
    head["datasets"] = {name: DatasetRecord(**entry) for name, entry in head["datasets"].items()}
    head["models"] = {name: ModelRecord(**entry) for name, entry in head["models"].items()}
    return Run(**head, cases=cases)


def _table(rows: list[dict[str, Any]], columns: list[str]) -> str:
    text = io.StringIO()
    cells = ([_cell(row.get(column)) for column in columns] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([columns, *cells])
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _text(cell: str) -> str:
    return cell.removeprefix("'")


def _rows(path: Path, expected: int) -> list[dict[str, str]]:
    content = path.read_bytes()
    if content.endswith(b"\n"):
        table = pd.read_csv(io.BytesIO(content), dtype=object, na_filter=False)
        if len(table) == expected:
            return table.to_dict("records")
    raise ValueError(f"{path.name} should have {expected} whole rows")


def _fields(record: type, row: dict[str, str]) -> dict[str, Any]:
    """The cells that are fields of the record, as the field's type."""
    values: dict[str, Any] = {}
    for field in fields(record):
        if (cell := row.get(field.name)) is None:
            continue
        if field.type in (int, int | None, float | None):
            kind = float if field.type == float | None else int
            values[field.name] = kind(float(cell)) if cell else None
        else:
            values[field.name] = json.loads(cell) if field.name in _JSON_COLUMNS else _text(cell)
    return values
