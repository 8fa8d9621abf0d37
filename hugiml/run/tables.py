"""What is settled for a dataset before its first case: the audit, the folds and its workers."""

from dataclasses import dataclass

from hugiml.data import Dataset
from hugiml.data.audit import audit
from hugiml.errors import InputError
from hugiml.results.records import DatasetRecord
from hugiml.run.rules import Plan, Rules


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    plan: Plan | None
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


def prepare(dataset: Dataset, rules: Rules, workers: int | None) -> Table:
    """`workers` is the allocation that an earlier session recorded, if any."""
    try:
        audit(dataset)
        plan = rules.plan(dataset)
    except InputError as error:
        return Table(dataset, None, str(error), 1)
    return Table(dataset, plan, "", workers or rules.allocation(plan))
