"""One dataset × model: the job that computes what is not stored yet, and its record."""

from collections.abc import Hashable
from dataclasses import replace

from hugiml import resources
from hugiml.errors import InputError
from hugiml.execution.ambient import Ambient, RaisedWarning
from hugiml.execution.jobs import Capacity, Job, Step
from hugiml.execution.measure import Reply
from hugiml.protocol import Protocol, Recipe, Unsuited
from hugiml.results.checkpoints import CaseIdentity, digest
from hugiml.results.predictions import FoldResult
from hugiml.results.records import CaseRecord, FoldRecord, Settings
from hugiml.run.identity import Identity
from hugiml.run.reuse import Archive, Content
from hugiml.run.tables import PreparedTable


class Case:
    def __init__(
        self,
        protocol: Protocol,
        settings: Settings,
        table: PreparedTable,
        recipe: Recipe,
        recipe_identity: Identity,
    ) -> None:
        self._protocol, self._settings, self.table, self.recipe = protocol, settings, table, recipe
        self.recipe_identity = recipe_identity
        self.recipe_hash = digest(recipe_identity.parts)
        parts = recipe_identity.parts | {
            "data": table.record.fingerprint,
            "column types": digest(table.record.given_kinds),
            "positive class": table.record.positive_class or "",
            "folds": table.folds_hash,
            "definition of the metric": digest(table.record.metric_probe),
        }
        label = recipe.entrant.label(settings.budgets)
        self.identity = CaseIdentity(table.name, label, parts)
        self.job: Job | None = None
        self.folds: dict[int, FoldRecord] = {}
        self.n_reused = 0  # folds
        self.why_again = ""
        self.did_not_repeat = False
        self.is_unproven = False  # it needed a repeated fit, and none could be made
        self.skip_reason = ""  # where only running it showed that it cannot do the task
        self.warnings: dict[RaisedWarning, None] = {}  # from another process, not yet shown
        self._refusal = table.refusal
        self._errors: dict[int, str] = {}  # of the folds that failed, with their tracebacks
        self._awaiting_proof: dict[int, FoldRecord] = {}  # stored folds, until a fit is repeated
        self._timing: dict = {}
        self._n_steps = 1
        self._workers = table.record.workers

    @property
    def is_finished(self) -> bool:
        return self.job is None or self.job.finished.is_set()

    @property
    def share_done(self) -> float:
        """Of the work that was left for this session."""
        if self.job is None or self.is_finished:
            return 1.0
        return len(self.job.replies) / self._n_steps

    def make_job(
        self, archive: Archive, capacity: Capacity, ambient: Ambient, effort: float, is_early: bool
    ) -> Job | None:
        """None where the case is refused, or all its folds are stored and need no proof."""
        table, plan = self.table, self.table.plan
        if plan is None:
            return None
        try:
            work = self._protocol.work(plan(), self.recipe, self._settings, capacity)
        except InputError as error:
            self._refusal = str(error)
            return None
        if self.recipe.resources:
            self._workers = min(work.cores, capacity.workers)
        self._archive = archive
        content = Content.of(table.record, self.record())
        self._stored = stored = archive.find(self.identity, content)
        self.why_again = stored.why_again
        proof = None
        if stored.folds and not self.recipe_identity.is_stock:
            # No digest sees the environment variables and the files that the user's code reads.
            proof = self._protocol.repeat(
                self.recipe, [stored.folds[n] for n in sorted(stored.folds)]
            )
        if proof:
            self._awaiting_proof = stored.folds
        elif self.recipe_identity.is_stock or not stored.is_borrowed:
            # A resume that could keep none of a clocked system's runs might never end.
            self.is_unproven = bool(stored.folds) and not self.recipe_identity.is_stock
            self._accept_stored()
        elif stored.folds:
            self.why_again = "the clock ends its search, so no stored run can be checked"
        if not (steps := [proof] if proof else self._missing_steps()):
            return None
        self.job = Job(
            digest([table.digest, table.origin]),
            lambda: self._protocol.shipped(plan()),
            **work._asdict(),
            steps=steps,
            on_result=self._take_reply,
            on_finish=self._store_timing,
            workers=self._workers,
            cost=effort,
            resources=resources.without_threads(self.recipe.resources),
            is_early=is_early,
            ambient=ambient,
            interrupted=bool(self.folds),
        )
        return self.job

    def record(self) -> CaseRecord:
        table, folds = self.table, [self.folds[number] for number in sorted(self.folds)]
        record = CaseRecord(
            self.identity.dataset,
            self.identity.model,
            table.metric.name,
            "error" if self._refusal else "ok",
            folds=folds,
            workers=self._workers,
            resources=resources.in_words(self.recipe.resources),
            error=self._refusal,
            data_hash=table.record.fingerprint,
            folds_hash=table.folds_hash,
            recipe_hash=self.recipe_hash,
            code_hash=self.recipe_identity.parts["code"],
            libraries_hash=self.recipe_identity.parts["libraries"],
            budget_seconds=self.recipe.entrant.budget_seconds,
            candidates=self.recipe.n_candidates,
            reused=0 < self.n_reused == table.n_folds,
        )
        if self.job and (failure := self.job.failure):
            return replace(record, status=failure.status, error=failure.error)
        if failed := next((fold for fold in folds if fold.status != "ok"), None):
            error = self._errors.get(failed.fold, failed.note)
            return replace(record, status=failed.status, error=error)
        return replace(record, **self._timing)

    def _missing_steps(self) -> list[Step]:
        plan, protocol = self.table.plan, self._protocol
        assert plan is not None
        missing = (fold for fold in range(self.table.n_folds) if fold not in self.folds)
        at_once = 1 if self.recipe.resources else self._workers
        steps = [s for n in missing for s in protocol.steps(plan(), self.recipe, n, at_once)]
        self._n_steps = len(steps) or 1
        return steps

    def _accept_stored(self) -> None:
        stored = self._stored
        self.folds, self.n_reused = dict(stored.folds), len(stored.folds)
        if self.n_reused == self.table.n_folds:
            self._timing = stored.timing
        elif not stored.checkpointed:  # or the folds that follow would be found without them
            for fold in stored.folds.values():
                self._archive.add(self.identity, fold)

    def _take_reply(self, key: Hashable, reply: Reply) -> None:
        assert self.job is not None
        assert isinstance(key, tuple)
        self.warnings |= dict.fromkeys(reply.warnings)
        if self._awaiting_proof:
            self._judge_repeat(self.job, self._awaiting_proof[key[0]], reply)
        elif isinstance(reply.value, Unsuited):
            self.skip_reason = reply.value.reason
            self.job.steps.clear()
        elif reply.status != "ok":
            cause = reply.error.partition("\n")[0]
            so_far = reply.value if isinstance(reply.value, FoldRecord) else FoldRecord(key[0])
            fold = replace(so_far, status=reply.status, note=cause)
            self._errors[fold.fold], self.folds[fold.fold] = reply.error, fold
            self._archive.add(self.identity, fold)
        elif isinstance(reply.value, FoldResult):
            self._archive.add(self.identity, reply.value)
            self.folds[reply.value.record.fold] = reply.value.record

    def _judge_repeat(self, job: Job, stored: FoldRecord, reply: Reply) -> None:
        self._awaiting_proof = {}
        again = reply.value.record if isinstance(reply.value, FoldResult) else None
        # The score too, since a metric of the user's may read a file as well.
        if again and (again.predictions, again.score) == (stored.predictions, stored.score):
            self._accept_stored()
            job.interrupted = True  # part of its time was spent in another session
        elif reply.status in ("ok", "error") or job.failure is None:  # else it proved nothing
            self._archive.mark_stale(self.identity)
            self.did_not_repeat = True
            self.why_again = "a repeated fit did not give the stored predictions"
        if job.failure is None:
            job.start_over(self._missing_steps())

    def _store_timing(self, job: Job) -> None:
        if job.failure or self._errors or self._timing or self.skip_reason:
            return
        self._timing = {"machine": "; ".join(sorted({reply.machine for reply in job.replies}))}
        if job.seconds is not None:
            self._timing["case_seconds"] = job.seconds
        if job.seconds is not None and not self.recipe.foreign:  # whose process is not measured
            waits = [r.waiting_seconds for r in job.replies if r.waiting_seconds is not None]
            self._timing |= {
                "cpu_seconds": sum(reply.cpu_seconds for reply in job.replies),
                "waiting_seconds": sum(waits) if waits else None,
            }
        self._archive.add_timing(self.identity, self._timing)
