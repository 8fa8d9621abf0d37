"""A fold's predictions, from which any score can be computed, and their Parquet files.

A file is named by the digest of its content, which folds.csv gives. So runs share files by
copying them, and a fit has repeated itself exactly if its digest is the stored one.
"""

import json
import math
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from hugiml.atomic import private_folder, replacing
from hugiml.data.form import given_labels
from hugiml.errors import InputError
from hugiml.metrics import Classes, Method, Metric, Outputs, secondary_scores
from hugiml.results.records import CaseRecord, FoldRecord, Run

if TYPE_CHECKING:
    from hugiml.data import Dataset

FOLDER = "predictions"

_PREFIXES: dict[Method, str] = {"predict_proba": "p_", "decision_function": "decision_"}


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model said of one fold's test rows, and the truth."""

    rows: np.ndarray  # positions in the table as the user gave it
    y: np.ndarray
    outputs: Outputs
    classes: Classes | None
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: "Dataset", test: np.ndarray, outputs: Outputs) -> Self:
        """For the rows of the dataset at the places `test`."""
        weights = None if dataset.weights is None else dataset.weights.to_numpy(float)[test]
        y, classes = dataset.labels[test], classes_of(dataset)
        if classes and classes.given is not None:
            if "predict" in outputs:
                outputs = {**outputs, "predict": classes.as_given(outputs["predict"])}
            y, classes = classes.as_given(y), Classes(classes.given, classes.positive)
        return cls(dataset.positions[test], y, outputs, classes, weights)

    def score(self, metric: Metric) -> float | None:
        """None where the model lacks the output that the metric needs."""
        output = metric.output_in(self.outputs, self.classes)
        return None if output is None else metric.score(self.y, output, self.classes, self.weights)

    def columns(self) -> dict[str, np.ndarray]:
        columns = {"row": self.rows.astype(np.int64), "y": self.y}
        if "predict" in self.outputs:
            columns["prediction"] = self.outputs["predict"]
        for method, prefix in _PREFIXES.items():
            if self.classes and method in self.outputs:
                names = (f"{prefix}{label}" for label in self.classes.labels.tolist())
                columns |= dict(zip(names, self.outputs[method].T, strict=True))
        return columns if self.weights is None else columns | {"weight": self.weights}

    @cached_property
    def digest(self) -> str:
        digest = sha256(self._about().encode())
        for name, values in self.columns().items():
            if self.classes and name in ("y", "prediction"):
                values = self.classes.codes(values)
            digest.update(name.encode("utf-8", "backslashreplace"))
            digest.update(values.astype("<f8").tobytes())
        return digest.hexdigest()[:24]

    def save(self, run_folder: Path) -> None:
        import pyarrow.parquet as parquet

        table = pa.table(self.columns(), metadata={"hugiml": self._about()})
        path = private_folder(run_folder / FOLDER) / f"{self.digest}.parquet"
        with replacing(path, synced=False) as file:
            parquet.write_table(table, file, use_dictionary=["y"], write_statistics=False)

    @classmethod
    def load(cls, run_folders: Iterable[Path], digest: str) -> Self | None:
        """None where no folder holds the file whole."""
        for path in _paths(run_folders, digest):
            try:
                found = cls._read(path)
            except (OSError, ValueError, LookupError, TypeError):
                continue  # cut short or edited
            if found.digest == digest:
                return found
        return None

    @classmethod
    def _read(cls, path: Path) -> Self:
        import pyarrow.parquet as parquet

        with parquet.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        about = json.loads(table.schema.metadata[b"hugiml"])
        columns = {name: table[name].to_numpy() for name in table.column_names}
        classes = about and Classes(
            np.array(about["labels"], columns["y"].dtype), about["positive"]
        )
        outputs: dict[Method, np.ndarray] = {}
        if "prediction" in columns:
            outputs["predict"] = columns["prediction"]
        for method, prefix in _PREFIXES.items():
            if parts := [values for name, values in columns.items() if name.startswith(prefix)]:
                outputs[method] = np.column_stack(parts)
        return cls(columns["row"], columns["y"], outputs, classes, columns.get("weight"))

    def _about(self) -> str:
        classes = self.classes
        return json.dumps(
            classes and {"labels": classes.labels.tolist(), "positive": classes.positive}
        )


class FoldResult(NamedTuple):
    """What a protocol's step gives for a finished fold."""

    record: FoldRecord
    predictions: Predictions


def scored(record: FoldRecord, predictions: Predictions, metric: Metric) -> FoldResult:
    """The fold with its scores. Raises ValueError where the metric's is not a finite number."""
    score = predictions.score(metric)
    if score is None or not math.isfinite(score):
        raise ValueError(f"its {metric.name} on fold {record.fold} is {score}")
    p = predictions
    others = secondary_scores(p.y, p.outputs, p.classes, p.weights)
    if metric.name in others:
        others[metric.name] = score
    return FoldResult(replace(record, score=score, other_scores=others, predictions=p.digest), p)


def classes_of(dataset: "Dataset") -> Classes | None:
    """The dataset's classes as a metric takes them; None for regression."""
    if dataset.classes is None:
        return None
    classes, given = Classes.of(dataset.classes, dataset.positive_class), given_labels(dataset)
    return classes if given is dataset.classes else replace(classes, given=given)


def predictions_of(run: Run, case: CaseRecord) -> dict[int, Predictions]:
    """By fold, for those of the case's folds that have a score."""
    found = {}
    for fold in case.folds:
        if fold.status != "ok":
            continue
        if (stored := Predictions.load(run.folders, fold.predictions)) is None:
            why = (
                f"{FOLDER}/{fold.predictions}.parquet is missing or damaged. A committed baseline "
                "has no predictions, nor has a case that was reused from one"
                if fold.predictions
                else "it comes from a run of format 1, which kept none"
            )
            raise InputError(f"{case.dataset} × {case.model} has no stored predictions: {why}")
        found[fold.fold] = stored
    return found


def predictions_table(run: Run, case: CaseRecord) -> pd.DataFrame:
    """A row for each test row of each fold. Decision values only stand in for probabilities."""
    tables = []
    for fold, stored in predictions_of(run, case).items():
        outputs = dict(stored.outputs)
        if "predict_proba" in outputs:
            outputs.pop("decision_function", None)
        table = pd.DataFrame(replace(stored, outputs=outputs).columns())
        table.insert(1, "fold", fold)
        tables.append(table)
    if not tables:
        cause = case.error.partition("\n")[0]
        raise InputError(f"{case.dataset} × {case.model} has no predictions, as it failed: {cause}")
    return pd.concat(tables, ignore_index=True)


def copy_into(run_folder: Path, run: Run) -> None:
    """Give the folder those of the run's predictions that it lacks and that its others hold."""
    for digest in {fold.predictions for case in run.cases for fold in case.folds}:
        target, *sources = _paths([run_folder, *run.folders], digest)
        source = None if target.exists() else next(filter(Path.exists, sources), None)
        if source:
            private_folder(target.parent)
            with source.open("rb") as original, replacing(target) as copy:
                shutil.copyfileobj(original, copy)


def _paths(run_folders: Iterable[Path], digest: str) -> list[Path]:
    # Only the last part of a name, since a run's files may come from anyone.
    return [folder / FOLDER / Path(f"{digest}.parquet").name for folder in run_folders]
