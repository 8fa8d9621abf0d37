"""Questions about single cases that the summary, the gate and merging all ask."""

from dataclasses import dataclass
from math import isfinite

from hugiml.results.records import CaseRecord, Run

Key = tuple[str, str]  # dataset, model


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
    cause = case.error.strip().partition("\n")[0] or "no finite score"
    return Failure(case.dataset, case.model, "error" if case.status == "ok" else case.status, cause)


def mismatch(a: CaseRecord, b: CaseRecord) -> str:
    """What keeps two scores on one dataset from being compared, if anything."""
    for what, name in [("data", "data_hash"), ("folds", "folds_hash"), ("metric", "metric")]:
        if getattr(a, name) != getattr(b, name):
            return what
    return ""


def budget_of(run: Run) -> object:
    """The time budget that the run's scores depend on. Nested cross-validation has none."""
    return None if run.protocol == "nested_cv" else run.settings.get("budget")
