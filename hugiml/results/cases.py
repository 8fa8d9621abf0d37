"""Questions about single cases that the summary, the gate and merging all ask."""

from dataclasses import dataclass
from math import isfinite

from hugiml.metrics.probe import probes_differ
from hugiml.results.records import CaseRecord, Run

Key = tuple[str, str]  # dataset, model

CANDIDATES_FAILED = "Some candidates failed: "  # in a fold's note, before the causes


@dataclass(frozen=True)
class Failure:
    dataset: str
    model: str
    status: str
    cause: str


def by_key(run: Run) -> dict[Key, CaseRecord]:
    return {(case.dataset, case.model): case for case in run.cases}


def score_of(case: CaseRecord) -> float | None:
    """The case's score, or None if it failed in any way."""
    score = case.score
    return score if score is not None and isfinite(score) else None


def failure_of(case: CaseRecord) -> Failure:
    """Why a case has no score."""
    notes = (fold.note for fold in case.folds if fold.status != "ok")
    cause = (case.error.strip() or next(notes, "")).partition("\n")[0] or "no finite score"
    return Failure(case.dataset, case.model, "error" if case.status == "ok" else case.status, cause)


def candidates_failure(case: CaseRecord) -> str:
    """Why candidates failed, in the first fold where any did."""
    causes = (fold.note.partition(CANDIDATES_FAILED)[2] for fold in case.folds)
    return next(filter(None, causes), "")


def is_superseded(run: Run, case: CaseRecord) -> bool:
    """Whether a resumed run keeps the case only as the result of an earlier model or table."""
    dataset = run.datasets.get(case.dataset)
    return bool(run.entrant(case.model).superseded or (dataset and dataset.earlier_name))


def scoring_mismatch(a: Run, b: Run, dataset: str) -> str:
    """What two runs are known to differ in as they score a dataset. Format 1 does not say."""
    if dataset not in a.datasets or dataset not in b.datasets:
        return ""
    first, second = a.datasets[dataset], b.datasets[dataset]
    if len({first.positive_class, second.positive_class} - {None}) > 1:
        return "positive class"
    is_redefined = probes_differ(first.metric_probe, second.metric_probe)
    return "definition of the metric" if is_redefined else ""


def mismatch(a: CaseRecord, b: CaseRecord) -> str:
    """What keeps two scores of one case from being compared, if anything."""
    if a.budget_seconds != b.budget_seconds:
        return "budget"
    if len(a.folds) != len(b.folds):
        return "folds" if a.budget_seconds is None else "number of runs"
    return task_mismatch(a, b)


def task_mismatch(a: CaseRecord, b: CaseRecord) -> str:
    """What keeps two models on one dataset from being compared, if anything."""
    for what, name in [("data", "data_hash"), ("folds", "folds_hash"), ("metric", "metric")]:
        if getattr(a, name) != getattr(b, name):
            return "splits" if what == "folds" and a.budget_seconds else what
    return ""


def values_of(run: Run, setting: str) -> list[int]:
    """A setting's value. A merged run has several where its parts differed."""
    value = getattr(run.settings, setting)
    return value if isinstance(value, list) else [] if value is None else [value]
