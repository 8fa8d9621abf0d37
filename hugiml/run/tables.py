"""What is settled for a dataset before its first case: the audit, the metric, folds and workers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hugiml.data import Dataset
from hugiml.data.audit import audit
from hugiml.errors import InputError
from hugiml.execution.jobs import Capacity
from hugiml.metrics import Metric
from hugiml.metrics.probe import probe_scores
from hugiml.protocol import Plan, Protocol
from hugiml.results import checkpoints
from hugiml.results.predictions import classes_of
from hugiml.results.records import DatasetRecord, Settings
from hugiml.run.spill import Spill


@dataclass(frozen=True)
class PreparedTable:
    """It lasts as long as the run, so it does not hold the rows."""

    name: str
    record: DatasetRecord
    metric: Metric
    refusal: str = ""  # why there is no plan
    plan: Callable[[], Plan] | None = None
    n_folds: int = 0
    folds_hash: str = ""
    origin: str = ""  # the file that it was read from, and how

    @property
    def digest(self) -> str:
        """Of the table as its cases use it."""
        record = self.record
        return checkpoints.digest([record.fingerprint, record.positive_class, self.folds_hash])


class PreparedTables:
    """Prepares each dataset once. Its allocation of workers lasts through a resume."""

    def __init__(
        self, protocol: Protocol, settings: Settings, capacity: Capacity, folder: Path, spill: Spill
    ) -> None:
        self._protocol, self._settings, self._capacity = protocol, settings, capacity
        self._folder, self._allocations = folder, checkpoints.recall(folder, "allocations")
        self._spill = spill
        self._tables: dict[str, PreparedTable] = {}

    def get(self, dataset: Dataset, metric: Metric) -> PreparedTable:
        # These matter to the audit, the folds or the scores, and are no part of the fingerprint.
        roles = [dataset.keep, dataset.duplicates, str(dataset.positive_class), metric.name]
        roles.append(str(dict(dataset.given_kinds)))
        key = checkpoints.digest([dataset.name, dataset.fingerprint, *roles])
        if key not in self._tables:
            self._tables[key] = self._prepare(dataset, metric)
        return self._tables[key]

    def _prepare(self, dataset: Dataset, metric: Metric) -> PreparedTable:
        try:
            audit(dataset)
            plan = self._protocol.plan(dataset, self._settings)
        except InputError as error:
            return PreparedTable(
                dataset.name, _record(dataset, metric, None, 1), metric, str(error)
            )
        if dataset.fingerprint not in self._allocations:
            workers = self._protocol.allocation(plan, self._settings, self._capacity)
            self._allocations[dataset.fingerprint] = workers
            checkpoints.remember(self._folder, "allocations", self._allocations)
        return PreparedTable(
            dataset.name,
            _record(dataset, metric, plan, self._allocations[dataset.fingerprint]),
            metric,
            plan=self._spill.keep(plan, dataset),
            n_folds=plan.n_folds,
            folds_hash=plan.folds_hash,
            origin=repr(dataset.source),
        )


def _record(dataset: Dataset, metric: Metric, plan: Plan | None, workers: int) -> DatasetRecord:
    return DatasetRecord(
        dataset.task,
        rows=len(dataset.X),
        columns=dataset.X.shape[1],
        fingerprint=dataset.fingerprint,
        workers=workers,
        scope=dataset.scope,
        splits=plan.description if plan else "",
        notes=[*dataset.notes, *(plan.notes if plan else ())],
        positive_class=None if dataset.positive_class is None else str(dataset.positive_class),
        given_kinds=dict(dataset.given_kinds),
        metric_probe=probe_scores(metric, classes_of(dataset)) if plan else [],
        weighted=dataset.weights is not None,
        task_id=dataset.task_id,
        split_kind=plan.kind if plan else "",
        train_rows=plan.mean_train_rows if plan else None,
        test_rows=plan.mean_test_rows if plan else None,
        one_split=plan.one_split if plan else False,
    )
