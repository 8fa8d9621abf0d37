"""A finished run as Python sees it: its tables, statistics, predictions and models."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from hugiml.api.inputs import DEFAULT, metric_option
from hugiml.api.refitting import DATASET_AGAIN, refit
from hugiml.data import Dataset
from hugiml.errors import InputError, unknown_name
from hugiml.metrics import MetricChoice
from hugiml.options import Options
from hugiml.protocol import Contestant
from hugiml.results import store
from hugiml.results.predictions import predictions_table
from hugiml.results.records import CaseRecord, Run
from hugiml.results.rescoring import rescored
from hugiml.run.folder import check_folder
from hugiml.run.scratch import ScratchFolder
from hugiml.run.study import Study
from hugiml.words import encodable

if TYPE_CHECKING:
    from hugiml.gate.verdict import Verdict
    from hugiml.results.summary import Summary


class Sources(NamedTuple):
    """What `compare` had at hand, and a stored run lacks."""

    study: Study
    preprocessing: object
    scratch: ScratchFolder | None  # holds the predictions of a run that has no folder


def load_run(folder: str | os.PathLike[str]) -> "FinishedRun":
    """Open a run that pytest or `compare` has stored.

    Parameters
    ----------
    folder
        The run's folder. A baseline will do, though it holds no predictions.

    Examples
    --------
    >>> from hugiml import compare, load_run
    >>> _ = compare("logistic-regression", "SpectorGrade", dir="first")
    >>> load_run("first").results.model.tolist()
    ['logistic-regression']
    """
    return FinishedRun(store.read_run(Path(folder).expanduser()))


class FinishedRun:
    """What `compare` and `load_run` return. Print it, or let a notebook show it.

    Attributes
    ----------
    gate
        With `baseline=`, the gate's verdict, which has `passed` and `findings`.
    notes
        What was inferred about each table, and what was reused.

    Examples
    --------
    >>> from hugiml import compare, load_dataset
    >>> run = compare("logistic-regression", "SpectorGrade")
    >>> len(run.predictions("SpectorGrade", "logistic-regression"))
    32
    >>> run.rescore("accuracy").results.metric.tolist()
    ['accuracy']
    >>> model = run.refit("SpectorGrade", "logistic-regression")
    >>> model.predict_proba(load_dataset("SpectorGrade").X).shape
    (32, 2)
    """

    def __init__(
        self,
        record: Run,
        gate: "Verdict | None" = None,
        notes: Sequence[str] = (),
        sources: Sources | None = None,
        statistics: "Summary | None" = None,
    ) -> None:
        self._record, self._sources, self._summary = record, sources, statistics
        self.gate = gate  # the verdict, with `passed` and `findings`, if there was a baseline
        self.notes = list(notes)  # on the tables, and on what was reused

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each dataset × model, as in results.csv."""
        return store.results_table(self._record)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row for each outer fold or AutoML run, as in folds.csv."""
        return store.folds_table(self._record)

    @cached_property
    def summary(self) -> dict:
        """The statistics by metric, as in summary.json."""
        return json.loads(json.dumps(self._statistics.as_json()))

    def predictions(self, dataset: str, model: str) -> pd.DataFrame:
        """What the model said of each test row: `row`, `fold`, `y`, `prediction` and `p_LABEL`.

        `row` is the position in the table as you gave it. A model without probabilities has
        `decision_LABEL` instead, and a table with weights adds `weight`.
        """
        return predictions_table(self._record, self._case(dataset, model))

    def rescore(self, metric: object) -> "FinishedRun":
        """The run as another metric judges its stored predictions. Nothing is fitted or retuned.

        `metric` is a name, a `Metric`, or a dictionary of them by task.
        """
        record = rescored(self._record, MetricChoice.parse(*metric_option(metric)))
        return FinishedRun(record, None, self.notes, self._sources)

    def place(self, against: str | os.PathLike[str]) -> "FinishedRun":
        """The run with its models placed among published results, under `summary["placement"]`.

        `against` is "tabarena", "published", or a file of newer results from TabArena.
        """
        from hugiml.results.placement import place
        from hugiml.results.references import reference_named

        placement = place(self._record, reference_named(os.fspath(against)))
        return self._showing(replace(self._statistics, placement=placement))

    def retest(
        self, *, control: str | None = None, rope: float | str | None = None
    ) -> "FinishedRun":
        """The run with only the `control`'s pairs tested, or with another `rope`: 0.005 or "2%"."""
        from hugiml.results.summary import summarise, with_control
        from hugiml.stats.rope import Rope

        record = with_control(self._record, control)
        statistics = summarise(
            record, Rope.parse(str(rope)) if rope is not None else self._statistics.rope
        )
        return self._showing(replace(statistics, placement=self._statistics.placement), record)

    def refit(
        self,
        dataset: str | Dataset,
        model: str | Contestant,
        *,
        preprocessing: object = DEFAULT,
        metric: object = None,
    ) -> object:
        """The model tuned and fitted on all rows, with its preprocessing, ready for a raw table.

        A run holds no pickles. So after `load_run`, pass again whatever was an object of your own:
        the `Dataset`, with the name and roles that it had, the `Model`, the `preprocessing` and the
        `metric`. A table or a model that is not the run's is refused.
        """
        if not isinstance(dataset, str | Dataset):
            raise InputError(f"refit takes the dataset's name, or a Dataset: {DATASET_AGAIN}")
        case, sources = self._case(dataset, model), self._sources
        if sources and preprocessing is DEFAULT:
            preprocessing = sources.preprocessing
        study = sources.study if sources else None
        return refit(self._record, case, study, dataset, model, preprocessing, metric)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Keep the run, with report.html and the exports for a paper, in a new or empty folder."""
        from hugiml.report.export import export

        folder = Path(folder).expanduser()
        if (folder / "run.json").exists():
            raise InputError(f"{folder} holds a run already; choose a new folder")
        check_folder(folder, Options())
        folder.mkdir(parents=True, exist_ok=True)
        store.save_run(self._record, folder)
        self.write_reports(folder)
        export(self._record, self._statistics, folder / "export")

    def write_reports(self, folder: Path) -> None:
        from hugiml.report import write_reports

        write_reports(self._record, self._statistics, folder)

    def details(self) -> str:
        """All the statistics as text, as `pytest -v` prints them: `print(run.details())`."""
        return self._text(verbose=True)

    def __repr__(self) -> str:
        return self._text(verbose=False)

    def _text(self, verbose: bool) -> str:
        from hugiml.report.gate import gate_lines
        from hugiml.report.terminal import screen_lines, screen_width, wrap_each

        lines = screen_lines(self._record, self._statistics, verbose)
        lines += wrap_each(self.notes, width=screen_width())
        if self.gate:
            lines += ["", *gate_lines(self.gate, screen_width(), brief=not verbose)]
        return encodable("\n".join(lines), getattr(sys.stdout, "encoding", None))

    def _repr_html_(self) -> str:
        from hugiml.report.notebook import notebook_html

        return notebook_html(self._record, self._statistics, self.notes, self.gate)

    @cached_property
    def _statistics(self) -> "Summary":
        from hugiml.results.summary import summarise

        return self._summary or summarise(self._record)

    def _showing(self, statistics: "Summary", record: Run | None = None) -> "FinishedRun":
        return FinishedRun(record or self._record, self.gate, self.notes, self._sources, statistics)

    def _case(self, dataset: str | Dataset, model: str | Contestant) -> CaseRecord:
        name, label = (
            x if isinstance(x, str) else getattr(x, "name", None) for x in (dataset, model)
        )
        cases = self._record.cases
        datasets = dict.fromkeys(case.dataset for case in cases)
        if name not in datasets:
            raise unknown_name("dataset", str(name or type(dataset).__name__), datasets)
        there = {case.model: case for case in cases if case.dataset == name}
        if label not in there:
            raise unknown_name(f"model on {name}", str(label or type(model).__name__), there)
        return there[label]
