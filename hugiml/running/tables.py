"""What is settled for a dataset before its first case: the audit, the folds and its workers."""

from dataclasses import dataclass

from hugiml.data import Dataset
from hugiml.data.audit import audit
from hugiml.errors import InputError
from hugiml.execution.jobs import Capacity
from hugiml.protocols import nested_cv
from hugiml.protocols.splits import Folds
from hugiml.results.records import DatasetRecord

# Below these sizes an inner fold is over so soon that spreading the folds gains nothing.
_LARGE_ROWS = 10_000
_LARGE_CELLS = 250_000


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    plan: nested_cv.Plan | None
    refusal: str  # why there is no plan
    workers: int

    def record(self) -> DatasetRecord:
        dataset, plan = self.dataset, self.plan
        return DatasetRecord(
            dataset.task,
            rows=len(dataset.X),
            columns=dataset.X.shape[1],
            fingerprint=dataset.fingerprint,
            workers=self.workers,
            scope=dataset.scope,
            splits=plan.description if plan else "",
            notes=[*dataset.notes, *(plan.notes if plan else ())],
        )


def prepare(dataset: Dataset, folds: Folds, capacity: Capacity, workers: int | None) -> Table:
    """`workers` is the allocation that an earlier session recorded, if any."""
    try:
        if not dataset.scope:
            audit(dataset)
        plan = nested_cv.plan(dataset, folds)
    except InputError as error:
        return Table(dataset, None, str(error), 1)
    return Table(dataset, plan, "", workers or allocation(plan, capacity))


def allocation(plan: nested_cv.Plan, capacity: Capacity) -> int:
    """One worker for a small table; for a large one, as many inner folds as memory holds."""
    table = plan.dataset.X
    if len(table) < _LARGE_ROWS and table.size < _LARGE_CELLS:
        return 1
    affordable = capacity.workers * capacity.memory_bytes // nested_cv.peak_bytes(plan)
    return max(min(plan.n_inner, capacity.workers, affordable), 1)
