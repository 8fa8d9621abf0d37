"""An OpenML task: its dataset, its target and its official splits."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hugiml.data import openml_folds, remote
from hugiml.data.download import DownloadError, cached
from hugiml.data.partition import MAX_FOLDS
from hugiml.errors import InputError

_KINDS = {"1": "classification", "2": "regression"}
_PROCEDURES = ("crossvalidation", "holdout", "holdout_ordered", "customholdout")
_METRICS = {
    "predictive_accuracy": "accuracy",
    "area_under_roc_curve": "roc_auc",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
}
_SPLIT_COLUMNS = {
    "type": pa.string(),
    "rowid": pa.int64(),
    "repeat": pa.int64(),
    "fold": pa.int64(),
}
_TRAIN, _TEST = 1, 2


class OpenMLTask(NamedTuple):
    number: str
    kind: str  # "classification" or "regression"
    dataset: str  # its number
    target: str
    metric: str | None
    procedure: str
    repeats: int
    folds: int
    stratified: bool
    splits_url: str


def describe(number: str, anew: bool = False) -> OpenMLTask:
    """The task with this number, unless it is of a kind that cannot be run."""
    url = remote.openml_api(f"task/{number}")
    task = _parse(number, cached(f"openml/task-{number}.json", url, partial(_parse, number), anew))
    if task.procedure not in _PROCEDURES:
        raise InputError(f"its procedure is {task.procedure}, not cross-validation or a holdout")
    if task.repeats * task.folds > MAX_FOLDS:
        raise InputError(f"it has more than {MAX_FOLDS:,} splits, which is the limit")
    return task


def tested_rows(task: OpenMLTask, labels: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Which of the file's rows each split tests, shape (repeats, folds, rows), and notes.

    A split trains on all the other rows. `labels` is the file's target column.
    """
    try:
        return _downloaded(task, len(labels)), ()
    except DownloadError as error:
        # Only for this kind of task is the server's method known to be reproduced exactly.
        known = task.procedure == "crossvalidation" and task.kind == "classification"
        if not (known and task.stratified and isinstance(labels.dtype, pd.CategoricalDtype)):
            raise DownloadError(
                f"{error}. Only the folds of stratified cross-validation can be computed instead"
            ) from None
        if labels.hasnans:
            raise
        folds = openml_folds.folds_of(labels.cat.codes.to_numpy(), task.repeats, task.folds)
        note = (
            f"The official folds are computed by OpenML's method, for want of its file ({error})."
        )
        return folds[:, None, :] == np.arange(task.folds)[:, None], (note,)


def _parse(number: str, path: Path) -> OpenMLTask:
    try:
        task = json.loads(path.read_bytes())["task"]
        if str(task["task_type_id"]) not in _KINDS:
            raise DownloadError(
                f"the task is {task['task_type']}, not classification or regression"
            )
        inputs = {given["name"]: given for given in task["input"]}
        source = inputs["source_data"]["data_set"]
        procedure = inputs["estimation_procedure"]["estimation_procedure"]
        settings = {setting["name"]: setting.get("value") for setting in procedure["parameter"]}
        measures = inputs.get("evaluation_measures", {}).get("evaluation_measures") or {}
        named = measures.get("evaluation_measure")  # one name, or a list of them
        measure = named[0] if isinstance(named, list) and named else named
        return OpenMLTask(
            number,
            _KINDS[str(task["task_type_id"])],
            str(int(source["data_set_id"])),
            source["target_feature"],
            _METRICS.get(str(measure)),
            procedure["type"],
            int(settings.get("number_repeats") or 1),
            int(settings.get("number_folds") or 1) if procedure["type"] == _PROCEDURES[0] else 1,
            settings.get("stratified_sampling") == "true",
            procedure["data_splits_url"],
        )
    except (KeyError, TypeError, AttributeError):
        raise ValueError("the answer does not describe a task") from None


def _downloaded(task: OpenMLTask, rows: int) -> np.ndarray:
    name, pack = f"openml/task-{task.number}.splits.npy", partial(_pack, task, rows)
    try:
        path = cached(name, remote.openml_address(task.splits_url), pack)
    except DownloadError:
        if (url := describe(task.number, anew=True).splits_url) == task.splits_url:
            raise
        path = cached(name, remote.openml_address(url), pack)
    return np.unpackbits(np.load(path), axis=-1, count=rows).astype(bool)


def _pack(task: OpenMLTask, rows: int, path: Path) -> None:
    """Check a file of splits, which has no checksum, and rewrite it as one bit for each line."""
    parts = np.zeros((task.repeats, task.folds, rows), np.int8)
    lines = 0
    for batch in _batches(path):
        places = [np.asarray(batch[name].fill_null(-1)) for name in ("repeat", "fold", "rowid")]
        if any(((p < 0) | (p >= size)).any() for p, size in zip(places, parts.shape, strict=True)):
            raise ValueError(
                "the splits name a repeat, a fold or a row that the task does not have"
            )
        for part, word in ((_TRAIN, "TRAIN"), (_TEST, "TEST")):
            chosen = np.asarray(pc.equal(batch["type"], word))
            parts[tuple(place[chosen] for place in places)] = part
        lines += len(batch)
    if lines != parts.size or not parts.all():
        raise ValueError(
            f"the splits are not whole: {np.count_nonzero(parts):,} of {parts.size:,} places are"
            f" filled, by {lines:,} lines"
        )
    tested = parts == _TEST
    if task.folds > 1 and not (tested.sum(axis=1, dtype=np.int16) == 1).all():
        raise ValueError("the splits do not test each row once in each repeat")
    with path.open("wb") as file:
        np.save(file, np.packbits(tested, axis=-1))


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    """The file is an ARFF of plain rows. It is streamed, since it can be larger than any table."""
    with path.open("rb") as file:
        names = []
        for line in islice(file, 1000):
            words = line.decode().lower().split()
            if words[:1] == ["@data"]:
                break
            if len(words) > 1 and words[0] == "@attribute":
                names.append(words[1])
        if not _SPLIT_COLUMNS.keys() <= set(names):
            raise ValueError("the answer is not a file of splits")
        types = csv.ConvertOptions(column_types=_SPLIT_COLUMNS)
        start = file.tell()
    with pa.OSFile(str(path)) as rest:
        rest.seek(start)
        with csv.open_csv(rest, csv.ReadOptions(column_names=names), convert_options=types) as rows:
            yield from rows
