"""One dataset × recipe: the job that computes what is not stored yet, and its record."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from hugiml.errors import InputError
from hugiml.execution.jobs import Job, Step
from hugiml.protocols import nested_cv
from hugiml.protocols.identity import recipe_identity
from hugiml.results.checkpoints import CaseIdentity, Checkpoints, digest
from hugiml.results.records import CaseRecord, FoldRecord
from hugiml.running.progress import cost
from hugiml.running.tables import Table
from hugiml.search.metrics import metric_for


class Case:
    def __init__(self, table: Table, recipe: nested_cv.Recipe, checkpoints: Checkpoints) -> None:
        self.table, self.recipe, self._checkpoints = table, recipe, checkpoints
        parts = recipe_identity(recipe)
        self.recipe_hash = digest(parts)
        parts |= {
            "data": table.dataset.fingerprint,
            "folds": table.plan.folds_hash if table.plan else "",
        }
        self.identity = CaseIdentity(table.dataset.name, recipe.model.name, parts)
        self.folds = checkpoints.folds(self.identity)
        self.reused_folds = len(self.folds)
        self.why_again = checkpoints.why_again(self.identity)
        self.job: Job | None = None
        self._refusal = table.refusal
        self._timing = checkpoints.timing(self.identity)

    @property
    def share_done(self) -> float:
        """Of the work that was left for this session."""
        if self.job is None or self.job.finished.is_set():
            return 1.0
        return len(self.job.replies) / self._n_steps

    def make_job(self, memory_bytes: int, timeout: float | None) -> Job | None:
        """None where the case is refused, or all its folds are stored."""
        plan = self.table.plan
        if plan is None or not (steps := self._steps(plan)):
            return None
        try:
            nested_cv.check(plan, self.recipe, memory_bytes)
        except InputError as error:
            self._refusal = str(error)
            return None
        self._n_steps = len(steps)
        self.job = Job(
            digest([plan.dataset.fingerprint, plan.folds_hash]),
            plan,
            self.recipe,
            nested_cv.warm_up,
            steps,
            on_result=self._store_fold,
            on_finish=self._store_timing,
            workers=self.table.workers,
            cost=cost(plan.dataset, self.recipe.model.name),
            timeout=timeout,
            interrupted=bool(self.folds),
        )
        return self.job

    def record(self) -> CaseRecord:
        identity = self.identity
        record = CaseRecord(
            identity.dataset,
            identity.model,
            metric_for(self.table.dataset.task).name,
            "error" if self._refusal else "ok",
            folds=[self.folds[number] for number in sorted(self.folds)],
            workers=self.table.workers,
            error=self._refusal,
            data_hash=identity.parts["data"],
            folds_hash=identity.parts["folds"],
            recipe_hash=self.recipe_hash,
        )
        if self.job is None or self.job.failure is None:
            return replace(record, **self._timing)
        failure, step = self.job.failure, self.job.failed_step
        failed = [FoldRecord(step[0], failure.status)] if isinstance(step, tuple) else []
        folds = sorted([*record.folds, *failed], key=lambda fold: fold.fold)
        return replace(record, status=failure.status, error=failure.error, folds=folds)

    def _steps(self, plan: nested_cv.Plan) -> list[Step]:
        """A step's key is its outer fold, followed by its inner fold if it has one."""
        missing = [fold for fold in range(plan.n_folds) if fold not in self.folds]
        if self.table.workers == 1 or not self.recipe.searches:
            return [Step((fold,), nested_cv.run_fold, (fold,)) for fold in missing]
        steps = []
        for fold in missing:
            keys = tuple((fold, inner) for inner in range(plan.n_inner))
            steps += [Step(key, nested_cv.search_inner_fold, key) for key in keys]
            steps.append(Step((fold,), nested_cv.finish_fold, (fold,), needs=keys))
        return steps

    def _store_fold(self, _: Hashable, result: Any) -> None:
        if isinstance(result, FoldRecord):
            self._checkpoints.add_fold(self.identity, result)
            self.folds[result.fold] = result

    def _store_timing(self, job: Job) -> None:
        if job.failure:
            return
        self._timing = {"machine": "; ".join(sorted({reply.machine for reply in job.replies}))}
        if job.seconds is not None:
            waits = [r.waiting_seconds for r in job.replies if r.waiting_seconds is not None]
            self._timing |= {
                "case_seconds": job.seconds,
                "cpu_seconds": sum(reply.cpu_seconds for reply in job.replies),
                "waiting_seconds": sum(waits) if waits else None,
            }
        self._checkpoints.add_timing(self.identity, self._timing)
