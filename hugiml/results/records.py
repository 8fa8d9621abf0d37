"""What a run records. All of it is plain JSON data."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

FORMAT_VERSION = 1

Status = Literal["ok", "error", "timeout", "crash"]


def budget_label(system: str, budget: str) -> str:
    """A system's name in a run that compares several budgets."""
    return f"{system}@{budget}"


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
    parameters: dict[str, Any] = field(default_factory=dict)
    inner_score: float | None = None
    search: str = ""  # which search chose the parameters
    other_scores: dict[str, float] = field(default_factory=dict)  # such as f1 and brier
    terms: list[dict[str, Any]] = field(default_factory=list)  # HUGIML's: term, weight, support
    note: str = ""  # a rule that had to be applied, or candidates that failed
    load_seconds: float | None = None  # AutoML: reading, splitting and preparing the table
    pipeline: dict[str, Any] = field(default_factory=dict)  # AutoML: what the system built


@dataclass(frozen=True)
class CaseRecord:
    """One dataset × model. Its score, times and size are means over its folds."""

    dataset: str
    model: str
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
    recipe_hash: str = ""  # of the estimator, grid, preprocessing, code and library versions
    budget_seconds: float | None = None  # AutoML: for each run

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


@dataclass(frozen=True)
class ModelRecord:
    estimator: str
    grid: list[dict[str, list[Any]]]
    preprocessing: str  # empty for a model that gets the raw table


@dataclass
class Run:
    """A run as its folder holds it."""

    protocol: str = "nested_cv"  # or "automl"
    started: str = ""  # ISO 8601
    seconds: float | None = None  # wall time, summed over resumes
    complete: bool = False  # False where it stopped before its last selected case
    selection: str = ""  # in words, such as "quick panel"
    settings: dict[str, Any] = field(default_factory=dict)  # --bench-outer-folds is "outer_folds"
    rerun_options: list[str] = field(default_factory=list)  # to add to `pytest TEST_ID`
    engine: str = ""  # in words
    commit: str | None = None
    versions: dict[str, dict[str, str]] = field(default_factory=dict)  # "client" and "workers"
    datasets: dict[str, DatasetRecord] = field(default_factory=dict)
    models: dict[str, ModelRecord] = field(default_factory=dict)
    cases: list[CaseRecord] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)  # dataset, model, reason
    deselected: list[dict[str, str]] = field(default_factory=list)  # dataset, model
