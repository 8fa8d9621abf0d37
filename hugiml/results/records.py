"""What a run records. All of it is plain JSON data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal

from hugiml.json_data import Json
from hugiml.options import OptionValue, as_arguments

FORMAT_VERSION = 2

Status = Literal["ok", "error", "timeout", "crash"]

_PLAIN_SEARCHES = ("", "none", "general")


@dataclass(frozen=True)
class FoldRecord:
    """One outer fold, or one AutoML run. A number that is not known is None, never 0."""

    fold: int
    status: Status = "ok"
    score: float | None = None
    tune_seconds: float | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    inspection_units: float | None = None
    parameters: dict[str, Json] = field(default_factory=dict)
    inner_score: float | None = None
    search: str = ""  # which search chose the parameters
    other_scores: dict[str, float] = field(default_factory=dict)  # such as f1 and brier
    terms: list[dict[str, Json]] = field(default_factory=list)  # HUGIML's: term, weight, support
    note: str = ""  # a rule that had to be applied, or candidates that failed
    load_seconds: float | None = None  # AutoML: reading, splitting and preparing the table
    pipeline: dict = field(default_factory=dict)  # AutoML: what the system built
    candidate: int | None = None  # the winner's place among the candidates
    predictions: str = ""  # their digest, which names their file


@dataclass(frozen=True)
class CaseRecord:
    """One dataset × model. Its score, times and size are means over its folds."""

    dataset: str
    model: str  # its label, which `Run.entrant` explains
    metric: str
    status: Status
    folds: list[FoldRecord] = field(default_factory=list)
    case_seconds: float | None = None
    workers: int | None = None
    machine: str = ""  # the kind of machine it ran on; times compare only within one kind
    error: str = ""  # the cause on the first line, then any traceback
    data_hash: str = ""
    folds_hash: str = ""
    test_id: str = ""  # pytest's node id
    cpu_seconds: float | None = None  # summed over its tasks
    waiting_seconds: float | None = None  # how long its tasks were ready to run but had no core
    recipe_hash: str = ""  # of the estimator, grid, preprocessing, metric, code and libraries
    code_hash: str = ""  # of the user's code alone
    libraries_hash: str = ""  # of the libraries alone, this one among them
    budget_seconds: float | None = None  # AutoML: for each run
    candidates: int | None = None  # that the search chose from
    tuned_by: str = ""  # where the score is of another metric than the one that was tuned
    resources: str = ""  # that it asked for and held beside its workers, such as "GPU=1 threads=4"
    reused: bool = False  # all its folds, and its times, come from an earlier session

    @property
    def score(self) -> float | None:
        return self._mean("score")

    @property
    def load_seconds(self) -> float | None:
        return self._mean("load_seconds")

    @property
    def tune_seconds(self) -> float | None:
        return self._mean("tune_seconds")

    @property
    def fit_seconds(self) -> float | None:
        return self._mean("fit_seconds")

    @property
    def predict_seconds(self) -> float | None:
        return self._mean("predict_seconds")

    @property
    def inspection_units(self) -> float | None:
        return self._mean("inspection_units")

    @property
    def tuning_shortened(self) -> bool:
        """Whether a shortcut made `tune_seconds` and `case_seconds` less than plain fits take."""
        return any(fold.search not in _PLAIN_SEARCHES for fold in self.folds)

    def _mean(self, name: str) -> float | None:
        # A mean over only the folds that finished would flatter a model that failed.
        values = [getattr(fold, name) for fold in self.folds]
        return fmean(values) if self.status == "ok" and values and None not in values else None


@dataclass(frozen=True)
class DatasetRecord:
    task: str
    rows: int
    columns: int
    fingerprint: str
    workers: int  # the allocation of every model on this dataset
    scope: str = ""  # "real" or "synthetic" for the panel's tasks
    splits: str = ""  # in words, for the report's methods section
    notes: list[str] = field(default_factory=list)
    positive_class: str | None = None  # of a binary task; not recorded in format 1
    weighted: bool = False
    task_id: int | None = None  # OpenML's
    split_kind: str = ""  # "random", "grouped", "time" or "given"
    train_rows: float | None = None  # means over the outer folds
    test_rows: float | None = None
    one_split: bool = False  # all its folds, if it has several, are the same split
    given_kinds: dict[str, str] = field(default_factory=dict)  # which the fingerprint leaves out
    metric_probe: list[float | None] = field(default_factory=list)  # see `probe_scores`
    earlier_name: str = ""  # where a resumed run keeps cases of a table that has since changed


@dataclass(frozen=True)
class ModelRecord:
    """What ran under a model's name on one kind of task."""

    estimator: str
    grid: list[dict[str, Json]]  # for each parameter a list, or a distribution in words
    preprocessing: str  # empty for a model that gets the raw table
    fitting: str = ""  # sentences on random search, early stopping and the like
    libraries: dict[str, str] = field(default_factory=dict)  # versions of those that it used


@dataclass(frozen=True)
class MetricRecord:
    better: Literal["higher", "lower"] = "higher"
    best: float | None = None  # the value that no model can beat, if there is one


@dataclass(frozen=True)
class Entrant:
    """Who a row of the leaderboard is: a model or system, under a budget, in a variant."""

    name: str
    budget_seconds: float | None = None
    variant: str = ""  # where the name is in use for another recipe: the test that made this one
    superseded: int = 0  # from 1, for the cases that a resumed run keeps of a model that changed

    def label(self, budgets: Mapping[str, float]) -> str:
        """Its name in a run with these budgets, which is never parsed back."""
        named = [label for label, seconds in budgets.items() if seconds == self.budget_seconds]
        budget = named[0] if named and len(budgets) > 1 else ""
        age = {0: "", 1: "earlier"}.get(self.superseded, f"earlier-{self.superseded}")
        return "@".join(filter(None, [self.name, budget, self.variant, age]))


@dataclass(frozen=True)
class Settings:
    """What every case of a run was given. A protocol leaves the other's settings at None.

    A merged run has a list where its parts differed harmlessly, and None where no one value holds.
    """

    seed: int | list[int] | None = None
    control: str | None = None
    outer_folds: int | None = None
    inner_folds: int | None = None
    repeats: int | None = None
    trials: int | None = None
    search: str | None = None
    timeout: str | None = None
    budgets: dict[str, float] = field(default_factory=dict)  # seconds by label, shortest first
    runs: int | list[int] | None = None
    cores: int | None = None
    memory_bytes: int | list[int] | None = None


@dataclass
class Run:
    """A run as its folder holds it."""

    protocol: str = "nested_cv"  # `protocol_of` gives the object
    started: str = ""  # ISO 8601
    seconds: float | None = None  # wall time, summed over resumes
    complete: bool = False  # False where it stopped before its last selected case
    selection: str = ""  # in words, such as "quick panel"
    settings: Settings = field(default_factory=Settings)
    options: dict[str, OptionValue] = field(default_factory=dict)  # that decide what is computed
    # The names that the options selected, under "datasets" and "contestants". Not in format 1.
    selected: dict[str, list[str]] = field(default_factory=dict)
    baseline: str | None = None  # the folder that it is gated against
    engine: str = ""  # in words
    commit: str | None = None
    versions: dict[str, dict[str, str]] = field(default_factory=dict)  # "client" and "workers"
    metrics: dict[str, MetricRecord] = field(default_factory=dict)
    datasets: dict[str, DatasetRecord] = field(default_factory=dict)
    entrants: dict[str, Entrant] = field(default_factory=dict)  # by label
    # By label, then by task. Format 1 did not record the task, so there it is "".
    models: dict[str, dict[str, ModelRecord]] = field(default_factory=dict)
    cases: list[CaseRecord] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)  # dataset, model, reason
    deselected: list[dict[str, str]] = field(default_factory=list)  # dataset, model
    # Of a merged run: the options of the part that each test came from.
    options_by_test: dict[str, dict[str, OptionValue]] = field(default_factory=dict)
    # The runs' folders that hold its predictions. Not stored.
    folders: tuple[Path, ...] = field(default=(), compare=False)

    def entrant(self, label: str) -> Entrant:
        return self.entrants.get(label) or Entrant(label)

    def lower_is_better(self, metric: str) -> bool:
        return self.metrics.get(metric, MetricRecord()).better == "lower"

    def options_of(self, case: CaseRecord) -> dict[str, OptionValue]:
        return self.options_by_test.get(case.test_id, self.options)

    def rerun_command(self, case: CaseRecord) -> list[str]:
        return ["pytest", case.test_id, *as_arguments(self.options_of(case))]
