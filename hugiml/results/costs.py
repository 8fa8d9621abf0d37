"""Each model's mean times and size, over the datasets of one comparison."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from statistics import fmean

from hugiml.results.cases import Key
from hugiml.results.records import CaseRecord
from hugiml.stats.comparison import Comparison

_AVERAGED = ("load_seconds", "tune_seconds", "fit_seconds", "predict_seconds", "inspection_units")


@dataclass(frozen=True)
class Costs:
    """The fields are those of a case. Like a mean score, they are None for a model that failed."""

    load_seconds: float | None = None
    tune_seconds: float | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    inspection_units: float | None = None
    case_seconds: float | None = None
    candidates: float | None = None
    tuning_shortened: bool = False  # so `tune_seconds` and `case_seconds` compare with no others


def costs_of(
    cases: Mapping[Key, CaseRecord], comparison: Comparison
) -> tuple[dict[str, Costs], int]:
    """The costs by model, and the number of datasets on which the wall times compare."""
    scored = comparison.scored
    whole = [
        s.model for s in comparison.tested if s.failures == comparison.n_datasets - len(scored)
    ]
    timed = [name for name in scored if _times_compare(cases[name, model] for model in whole)]
    costs = {}
    for model in comparison.order:
        tried = [case for name in scored if (case := cases.get((name, model)))]
        own = tried if model in whole else []
        candidates = _mean([case for case in tried if case.candidates], "candidates")
        costs[model] = Costs(
            **{field: _mean(own, field) for field in _AVERAGED},
            case_seconds=_mean([cases[name, model] for name in timed if own], "case_seconds"),
            candidates=int(candidates) if candidates and candidates.is_integer() else candidates,
            tuning_shortened=any(case.tuning_shortened for case in own),
        )
    return costs, len(timed)


def _times_compare(cases: Iterable[CaseRecord]) -> bool:
    allocations = set()
    for case in cases:
        if case.case_seconds is None:
            return False
        allocations.add((case.workers, case.resources, case.machine))
    return len(allocations) == 1


def _mean(cases: Sequence[CaseRecord], field: str) -> float | None:
    values = []
    for case in cases:
        if (value := getattr(case, field)) is None or not isfinite(value):
            return None
        values.append(value)
    return fmean(values) if values else None
