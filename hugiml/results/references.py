"""Published scores to place a run among, and the datasets and splits that they come from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import pandas as pd

from hugiml.data import files
from hugiml.errors import InputError, unknown_name
from hugiml.results.records import DatasetRecord, Settings

_FOLDER = Path(__file__).parent / "published"
_COLUMNS = ("dataset", "method", "metric", "metric_error")
_FACTS = ("task_id", "rows", "columns")


@dataclass(frozen=True)
class Reference:
    name: str
    title: str
    credit: str
    caveat: str
    anchor: str  # the entry that has an Elo of 1000
    # A row for each dataset, fold and method: its metric, metric_error, and whether it is imputed.
    scores: pd.DataFrame
    datasets: pd.DataFrame  # by name: task_id, rows and columns
    # From a dataset of ours, its number of folds and the published rows: why its splits differ.
    split_mismatch: Callable[[DatasetRecord, int, int, Settings], str]
    # Where a score is a mean over all folds: its decimals. Otherwise it is one fold's, in full.
    mean_decimals: int | None = None


def reference_named(name: str) -> Reference:
    """`tabarena`, `published`, or a file or a folder of files with newer TabArena results."""
    if name in _SHIPPED:
        return _SHIPPED[name]()
    path = Path(name).expanduser()
    if path.exists():
        return _from_files(path)
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"--against: {path} does not exist")
    raise unknown_name("set of published results", name, _SHIPPED)


def _tabarena() -> Reference:
    return Reference(
        name="tabarena",
        title="TabArena-Lite",
        credit="TabArena-Lite's results of June 2026, by TabArena's authors (autogluon/tabarena at "
        "29bdbf9c, Apache-2.0).",
        caveat="The published entries are bags of 8 models, made on 8 cores or a GPU, so times "
        "do not compare.",
        anchor="RF (default)",
        scores=_tidied(_shipped("tabarena-scores.csv.gz")),
        datasets=_shipped("tabarena-datasets.csv").set_index("dataset"),
        split_mismatch=_not_tabarenas_split,
    )


def _hugiml_benchmark() -> Reference:
    return Reference(
        name="published",
        title="the HUGIML benchmark",
        credit="The HUGIML benchmark's results, by S. Krishnamoorthy (hugiml-core 1.1.22, "
        "September 2026).",
        caveat="The published entries were made with other releases of their libraries.",
        anchor="random-forest (published)",
        scores=_tidied(_shipped("hugiml-scores.csv.gz")),
        datasets=_shipped("hugiml-datasets.csv").set_index("dataset").assign(task_id=None),
        split_mismatch=_not_the_panels_folds,
        mean_decimals=10,
    )


_SHIPPED = {"tabarena": _tabarena, "published": _hugiml_benchmark}


def _not_tabarenas_split(record: DatasetRecord, n_folds: int, rows: int, _: Settings) -> str:
    test, train = record.test_rows or 0, record.train_rows or 0
    first = ceil(rows / 3)
    is_sized = test == first if record.one_split else n_folds % 3 == 0 and abs(test - rows / 3) < 1
    if record.split_kind == "given" and is_sized and round(test + train) == rows:
        return ""
    return (
        f"it was not split as published, into {rows - first:,} training and {first:,} test rows "
        "that the suite or a split column gives"
    )


def _not_the_panels_folds(record: DatasetRecord, n_folds: int, _: int, settings: Settings) -> str:
    is_random = record.split_kind in ("random", "")
    if is_random and (n_folds, settings.outer_folds, settings.seed) == (5, 5, 42):
        return ""
    return "it was not split as published, into 5 outer folds with seed 42"


def _shipped(name: str) -> pd.DataFrame:
    return pd.read_csv(_FOLDER / name, engine="pyarrow")


def _tidied(scores: pd.DataFrame) -> pd.DataFrame:
    """With the optional columns, and without TabArena's reruns, which are mostly imputed."""
    scores = scores[~scores.method.str.contains("[Rerun]", regex=False)]
    return scores.assign(fold=scores.get("fold", 0), imputed=scores.get("imputed", False))


def _from_files(path: Path) -> Reference:
    paths = sorted([*path.glob("*.parquet"), *path.glob("*.csv*")]) if path.is_dir() else [path]
    if not paths:
        raise InputError(f"--against: {path} holds no Parquet or CSV file")
    scores = _tidied(pd.concat(map(_read, paths), ignore_index=True))
    if (repeated := scores.duplicated(["dataset", "fold", "method"])).any():
        row = scores[repeated].iloc[0]
        raise InputError(
            f"{path.name}: {row.method} has several rows for one fold of {row.dataset}"
        )
    shipped = _tabarena()
    own = scores.groupby("dataset").first().reindex(columns=_FACTS)
    return replace(
        shipped,
        name=path.name,
        title=path.name,
        credit=f"The results in {path.name}, read as TabArena's.",
        scores=scores,
        datasets=own.fillna(shipped.datasets.reindex(own.index)),
    )


def _read(path: Path) -> pd.DataFrame:
    frame = files.read_frame(path, "metric_error")
    if missing := [column for column in _COLUMNS if column not in frame]:
        raise InputError(
            f"{path.name} lacks the column {missing[0]!r}; published results need "
            f"{', '.join(_COLUMNS)}, and may have fold, imputed, {', '.join(_FACTS)}"
        )
    for column in ("metric_error", "fold", *_FACTS):
        if column in frame and frame[column].dtype.kind not in "iuf":
            raise InputError(f"{path.name}: the column {column!r} must hold numbers")
    if (frame.metric_error < 0).any():
        raise InputError(
            f"{path.name}: metric_error is 1 - AUC or a loss, so it cannot be negative"
        )
    return frame.astype(dict.fromkeys(("dataset", "method", "metric"), str))
