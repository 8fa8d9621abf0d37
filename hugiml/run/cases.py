"""One dataset × model: the job that computes what is not stored yet, and its record."""

from dataclasses import replace
from typing import Any

from hugiml.errors import InputError
from hugiml.execution.jobs import Job
from hugiml.execution.measure import Reply
from hugiml.results.checkpoints import CaseIdentity, Checkpoints, digest
from hugiml.results.records import CaseRecord, FoldRecord
from hugiml.run.rules import Entry, Rules
from hugiml.run.tables import Table


class Case:
    def __init__(self, rules: Rules, table: Table, entry: Entry, checkpoints: Checkpoints) -> None:
        self._rules, self.table, self.entry, self._checkpoints = rules, table, entry, checkpoints
        self.recipe_hash = digest(entry.identity)
        parts = entry.identity | {
            "data": table.dataset.fingerprint,
            "folds": table.plan.folds_hash if table.plan else "",
        }
        self.identity = CaseIdentity(table.dataset.name, entry.name, parts)
        self.folds = checkpoints.folds(self.identity)
        self.reused_folds = len(self.folds)
        self.why_again = checkpoints.why_again(self.identity)
        self.job: Job | None = None
        self._refusal = table.refusal
        self._errors: dict[int, str] = {}  # of the folds that failed, with their tracebacks
        self._timing = checkpoints.timing(self.identity)

    @property
    def share_done(self) -> float:
        """Of the work that was left for this session."""
        if self.job is None or self.job.finished.is_set():
            return 1.0
        return len(self.job.replies) / self._n_steps

    def make_job(self) -> Job | None:
        """None where the case is refused, or all its folds are stored."""
        table, plan = self.table, self.table.plan
        if plan is None or not (missing := [n for n in range(plan.n_folds) if n not in self.folds]):
            return None
        try:
            work = self._rules.work(plan, self.entry.recipe, missing, table.workers)
        except InputError as error:
            self._refusal = str(error)
            return None
        self.job = Job(
            digest([table.dataset.fingerprint, plan.folds_hash, repr(table.dataset.source)]),
            recipe=self.entry.recipe,
            on_result=self._store_fold,
            on_finish=self._store_timing,
            workers=table.workers,
            cost=self._rules.cost(table.dataset, self.entry.name),
            interrupted=bool(self.folds),
            **work,
        )
        self._n_steps = len(self.job.steps)
        return self.job

    def record(self) -> CaseRecord:
        identity, folds = self.identity, [self.folds[number] for number in sorted(self.folds)]
        record = CaseRecord(
            identity.dataset,
            identity.model,
            self._rules.metric(self.table.dataset.task),
            "error" if self._refusal else "ok",
            folds=folds,
            workers=self.table.workers,
            error=self._refusal,
            data_hash=identity.parts["data"],
            folds_hash=identity.parts["folds"],
            recipe_hash=self.recipe_hash,
            budget_seconds=self.entry.budget_seconds,
        )
        if self.job and (failure := self.job.failure):
            return replace(record, status=failure.status, error=failure.error)
        if failed := next((fold for fold in folds if fold.status != "ok"), None):
            error = self._errors.get(failed.fold, failed.note)
            return replace(record, status=failed.status, error=error)
        return replace(record, **self._timing)

    def _store_fold(self, key: Any, reply: Reply) -> None:
        fold = reply.value
        if reply.status != "ok":
            cause = reply.error.partition("\n")[0]
            fold = replace(fold or FoldRecord(key[0]), status=reply.status, note=cause)
            self._errors[fold.fold] = reply.error
        if isinstance(fold, FoldRecord):
            # An overrun budget is a result: trying it again would give the system a second chance.
            if reply.status == "ok" or (reply.status == "timeout" and self.entry.budget_seconds):
                self._checkpoints.add_fold(self.identity, fold)
            self.folds[fold.fold] = fold

    def _store_timing(self, job: Job) -> None:
        if job.failure or self._errors:
            return
        self._timing = {"machine": "; ".join(sorted({reply.machine for reply in job.replies}))}
        if job.seconds is not None:
            self._timing["case_seconds"] = job.seconds
        if job.seconds is not None and not self.entry.foreign:  # whose process is not measured
            waits = [r.waiting_seconds for r in job.replies if r.waiting_seconds is not None]
            self._timing |= {
                "cpu_seconds": sum(reply.cpu_seconds for reply in job.replies),
                "waiting_seconds": sum(waits) if waits else None,
            }
        self._checkpoints.add_timing(self.identity, self._timing)
