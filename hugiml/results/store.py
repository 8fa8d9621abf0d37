"""A run's folder: run.json, results.csv and folds.csv."""

import io
import json
import math
from collections import defaultdict
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile, ZipFile

import pandas as pd

from hugiml.atomic import replacing
from hugiml.errors import InputError
from hugiml.protocol import protocol_named
from hugiml.results import format_1, predictions
from hugiml.results.records import (
    FORMAT_VERSION,
    CaseRecord,
    DatasetRecord,
    Entrant,
    FoldRecord,
    MetricRecord,
    ModelRecord,
    Run,
    Settings,
)

FILES = ("run.json", "results.csv", "folds.csv")

_SAVING = ".saving.tmp"
_TIMES = ["tune_seconds", "fit_seconds", "predict_seconds"]
_CASE_COLUMNS = [
    *("dataset", "model", "status", "metric", "score", *_TIMES, "case_seconds", "workers"),
    *("inspection_units", "candidates", "tuning_shortened", "tuned_by", "positive_class"),
    *("budget_seconds", "variant", "reused", "cpu_seconds", "waiting_seconds", "machine"),
    *("data_hash", "folds_hash", "recipe_hash", "code_hash", "libraries_hash", "test_id", "error"),
    "resources",
]
_FOLD_COLUMNS = [
    *("dataset", "model", "fold", "status", "score", *_TIMES, "inspection_units", "parameters"),
    *("inner_score", "search", "note", "terms", "load_seconds", "pipeline", "candidate"),
    "predictions",
]
_JSON_COLUMNS = ("parameters", "terms", "pipeline")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

Record = TypeVar("Record", CaseRecord, FoldRecord)


class DamagedRun(InputError):
    """The folder's files cannot be read, though they claim a format that we know."""


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(_encoded(text))


def results_table(run: Run) -> pd.DataFrame:
    """A row for each case, as in results.csv."""
    return pd.DataFrame(_case_rows(run), columns=_CASE_COLUMNS)


def folds_table(run: Run) -> pd.DataFrame:
    """A row for each fold, as in folds.csv."""
    rows = _fold_rows(run)
    return pd.DataFrame(rows, columns=_fold_columns(rows))


def save_run(run: Run, folder: Path) -> None:
    """Write the run's files, and copy in the predictions that only its other folders hold."""
    predictions.copy_into(folder, run)
    cases, folds = _case_rows(run), _fold_rows(run)
    head = {"format_version": FORMAT_VERSION, **asdict(replace(run, cases=[]))}
    del head["cases"], head["folders"]
    head |= {"n_cases": len(cases), "n_folds": len(folds)}
    texts = {
        "run.json": json.dumps(head, indent=1) + "\n",
        "results.csv": _csv(cases, _CASE_COLUMNS),
        "folds.csv": _csv(folds, _fold_columns(folds)),
    }
    # Three files cannot be replaced in one step. Until they all are, readers get this one copy.
    with replacing(folder / _SAVING) as file, ZipFile(file, "w") as archive:
        for name, text in texts.items():
            archive.writestr(name, _encoded(text))
    for name in reversed(FILES):
        write_atomically(folder / name, texts[name])
    (folder / _SAVING).unlink()


def read_run(folder: Path) -> Run:
    if not (folder / "run.json").is_file():
        raise InputError(f"{folder} holds no run: there is no run.json in it")
    try:
        return _read(folder)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, BadZipFile) as error:
        can_rebuild = any(folder.glob("checkpoints/*-*.json"))
        advice = " --bench-resume rebuilds its files from the stored folds." if can_rebuild else ""
        raise DamagedRun(f"the run in {folder} is damaged ({error}).{advice}") from error


def _case_rows(run: Run) -> list[dict[str, object]]:
    rows = []
    for case in run.cases:
        dataset = run.datasets.get(case.dataset)
        derived = {
            "variant": run.entrant(case.model).variant,
            "positive_class": dataset.positive_class if dataset else None,
        }
        own = {name: getattr(case, name) for name in _CASE_COLUMNS if name not in derived}
        rows.append(own | derived)
    return rows


def _fold_rows(run: Run) -> list[dict[str, object]]:
    rows = []
    for case in run.cases:
        for fold in case.folds:
            row = {"dataset": case.dataset, "model": case.model, **vars(fold), **fold.other_scores}
            del row["other_scores"]
            rows.append(row | {n: json.dumps(row[n], ensure_ascii=False) for n in _JSON_COLUMNS})
    return rows


def _fold_columns(rows: list[dict[str, object]]) -> list[str]:
    return [*_FOLD_COLUMNS, *sorted({name for row in rows for name in row} - {*_FOLD_COLUMNS})]


def _csv(rows: list[dict[str, object]], columns: list[str]) -> str:
    lines = [columns, *([_cell(row.get(column)) for column in columns] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def _cell(value: object) -> str:
    """Not by the csv module, which leaves a lone carriage return unquoted before Python 3.13."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    text = text.replace("\0", "\\x00")  # which ends a cell for many readers
    return '"{}"'.format(text.replace('"', '""')) if any(c in text for c in ',"\r\n') else text


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _content(folder: Path, name: str) -> bytes:
    if not (folder / _SAVING).exists():
        return (folder / name).read_bytes()
    with ZipFile(folder / _SAVING) as archive:
        return archive.read(name)


def _read(folder: Path) -> Run:
    head = json.loads(_content(folder, "run.json"))
    if (version := head.pop("format_version")) not in (1, FORMAT_VERSION):
        raise InputError(f"the run in {folder} has format {version}: upgrade hugiml-bench")
    folds = defaultdict(list)
    for row in _rows(folder, "folds.csv", head.pop("n_folds")):
        others = {name: float(row[name]) for name in row if name not in _FOLD_COLUMNS and row[name]}
        fold = _record(FoldRecord, row, other_scores=others)
        folds[_text(row["dataset"]), _text(row["model"])].append(fold)
    rows = _rows(folder, "results.csv", head.pop("n_cases"))
    cases = [_case(row, folds[_text(row["dataset"]), _text(row["model"])]) for row in rows]
    if version == 1:
        head = format_1.upgraded(head, rows)
    protocol_named(head["protocol"])
    for name, kind in (
        ("datasets", DatasetRecord),
        ("entrants", Entrant),
        ("metrics", MetricRecord),
    ):
        head[name] = {key: kind(**entry) for key, entry in head[name].items()}
    head["models"] = {
        label: {task: ModelRecord(**entry) for task, entry in forms.items()}
        for label, forms in head["models"].items()
    }
    head["settings"] = Settings(**head["settings"])
    return Run(**head, cases=cases, folders=(folder.absolute(),))


def _case(row: dict[str, str], folds: list[FoldRecord]) -> CaseRecord:
    case = _record(CaseRecord, row, folds=folds)
    stated = float(row["score"] or "nan")
    if case.score is not None and not math.isclose(case.score, stated, abs_tol=1e-9):
        raise ValueError(f"results.csv and folds.csv disagree on {case.dataset} × {case.model}")
    return case


def _text(cell: str) -> str:
    return cell.removeprefix("'")


def _rows(folder: Path, name: str, expected: int) -> list[dict[str, str]]:
    content = _content(folder, name)
    if content.endswith(b"\n"):
        # Format 1 left a lone carriage return unquoted, so it must not end a row.
        ending = None if content.partition(b"\n")[0].endswith(b"\r") else "\n"
        table = pd.read_csv(
            io.BytesIO(content), dtype=object, na_filter=False, lineterminator=ending
        )
        if len(table) == expected:
            return table.to_dict("records")
    raise ValueError(f"{name} should have {expected} whole rows")


def _record(kind: type[Record], row: dict[str, str], **given: object) -> Record:
    """From the cells that are fields of the record, each as the field's type."""
    values: dict = dict(given)
    for field in fields(kind):
        if (cell := row.get(field.name)) is None:
            continue
        if field.type is bool:
            values[field.name] = cell.lower() == "true"
        elif field.type in (int, int | None):
            values[field.name] = int(float(cell)) if cell else None
        elif field.type == float | None:
            values[field.name] = float(cell) if cell else None
        else:
            values[field.name] = json.loads(cell) if field.name in _JSON_COLUMNS else _text(cell)
    return kind(**values)
