"""A run from start to end. The pytest plugin and `compare` both drive it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from hugiml.data import Dataset
from hugiml.errors import InputError
from hugiml.execution import versions
from hugiml.execution.ambient import Ambient, shared_settings
from hugiml.execution.jobs import Capacity
from hugiml.imports import lasting_imports
from hugiml.protocol import Contestant
from hugiml.results.cases import values_of
from hugiml.results.records import CaseRecord, Entrant, Run
from hugiml.results.store import save_run, write_atomically
from hugiml.run import history
from hugiml.run.earlier_cases import with_earlier_cases
from hugiml.run.early_cases import Names, early_cases, starting_order
from hugiml.run.engines import Venue, start_engine
from hugiml.run.folder import claim_folder, current_commit, set_damaged_files_aside
from hugiml.run.identity import identity_of
from hugiml.run.progress import Meter, Status, status_of
from hugiml.run.signals import interruptible
from hugiml.run.study import Study
from hugiml.words import listing

if TYPE_CHECKING:
    from hugiml.gate.verdict import Verdict
    from hugiml.run.cases import Case

_SHARE_FOR_SAVING = 0.02  # of a run's time, since each save writes all its cases


class Ending(NamedTuple):
    run: Run  # as it was saved
    verdict: "Verdict | None"
    notes: list[str]  # on what was reused


class Session:
    """A case may start before it is asked for, but only one that was asked for is recorded.

    Call `open`; for each case `start`, `wait` and `record`; then `finish`; and always `close`.
    """

    def __init__(self, study: Study, meter: Meter, is_kept: bool = True) -> None:
        """The folder of a run that is not kept gets only what its result needs: the predictions."""
        self.study, self.meter, self._is_kept = study, meter, is_kept
        self.notes: list[str] = []  # on the tables
        self._started = monotonic()
        self._n_saved, self._saving_seconds = 0, 0.0
        self._resources, self._engine_resources = ExitStack(), ExitStack()
        self._cases: dict[str, Case] = {}
        self._efforts: dict[Names, float] = {}  # of the cases that are expected

    def open(self, expected: list[Names], venue: Venue) -> None:
        """Load the tables of the expected cases and wait for the workers. Nothing is fitted."""
        study, folder = self.study, self.study.folder
        self._resources.enter_context(interruptible())
        self._resources.callback(self.meter.clear)
        self._resources.callback(claim_folder(folder, study.options).release)
        self._earlier = earlier = history.earlier_run(folder)
        libraries = self._libraries()
        with lasting_imports() if venue.owns_process else nullcontext():
            self.engine, self._inherited = start_engine(
                study.options, venue, study.protocol.worker_module, libraries
            )
            self._resources.enter_context(self._engine_resources).callback(self.engine.close)
            # It brings in scikit-learn, which takes a second that the workers can use to start.
            import_module(study.protocol.worker_module)
        from hugiml.data.audit import twins
        from hugiml.run.ledger import Ledger
        from hugiml.run.reuse import Archive
        from hugiml.run.tables import PreparedTables

        names = self._load(expected)
        self._expected, self._early = expected, early_cases(self._efforts)
        self._turns = {case: turn for turn, case in enumerate(starting_order(self._efforts))}
        if earlier:
            tables = map(study.selection.dataset, names)
            history.check_tables(folder, earlier, study.options, tables)
        self._capacity = self._as_before(self.engine.capacity())
        self.run = self._new_run(libraries)
        if earlier is None and (folder / "results.csv").exists():
            self.notes.append(f"The damaged files are kept in {set_damaged_files_aside(folder)}.")
        history.remember(folder, with_earlier_cases(self.run, earlier)[0], study.options.reuse)
        self._archive = Archive(folder, earlier, study.reused, study.protocol.folds_fail_alone)
        self._ledger = Ledger(self.run, earlier, f"test_{study.protocol.name}")
        self._tables = PreparedTables(
            study.protocol, self.run.settings, self._capacity, folder, study.selection.spill
        )
        for name in names:
            dataset = study.selection.dataset(name)
            self.run.datasets[name] = self._tables.get(dataset, study.metric_for(dataset)).record
            self.notes += [f"{name}: {note}" for note in self.run.datasets[name].notes]
        if len(names) > 1:
            self.notes += twins(map(study.selection.dataset, names))
        self.meter.clear()
        self.meter.restart()
        # A run that is killed must keep its earlier cases, and not claim to be complete.
        self._save(with_earlier_cases(self.run, earlier)[0])

    def start(self, dataset: Dataset, contestant: Contestant, preprocessing: object) -> "Case":
        """The same request, however its objects were made, gives the same case."""
        from hugiml.run.cases import Case

        protocol, settings = self.study.protocol, self.run.settings
        table = self._tables.get(dataset, self.study.metric_for(dataset))
        recipe = protocol.recipe(contestant, preprocessing, dataset, table.metric, settings)
        ingredients = recipe.ingredients() | {"global settings": shared_settings()}
        ingredients["resources"] = recipe.resources
        identity = identity_of(ingredients, recipe.own_parts, recipe.libraries)
        case = Case(protocol, settings, table, recipe, identity)
        if case.identity.key not in self._cases:
            self._cases[case.identity.key] = case
            ambient, effort = (
                Ambient.here(self._inherited),
                protocol.effort(dataset, recipe.entrant),
            )
            is_early = (case.identity.dataset, case.identity.model) in self._early
            if job := case.make_job(self._archive, self._capacity, ambient, effort, is_early):
                self.engine.submit(job)
        return self._cases[case.identity.key]

    def effort(self, names: Names | None) -> float:
        """The rough relative cost of an expected case, and 0 for any other."""
        return self._efforts.get(names, 0.0) if names else 0.0

    def turn(self, names: Names | None) -> int:
        """Where cases overlap, start them in the order of this key."""
        return self._turns.get(names, -1) if names else -1

    def withdraw(self, case: "Case") -> None:
        if case.job and not case.job.finished.is_set():
            self.engine.withdraw(case.job)
            del self._cases[case.identity.key]

    def wait(self, case: "Case") -> None:
        """Also shows the warnings that the model raised on a worker."""
        self.meter.update(partial(self._status, case), is_news=case.share_done < 1)
        if case.job and not case.job.finished.is_set():
            self._save_progress()
            self.engine.wait(case.job, self._tick)
        while case.warnings:
            self.meter.clear()
            warning = next(iter(case.warnings))
            del case.warnings[warning]
            warning.show()

    def wait_for_any(self, cases: Collection["Case"]) -> None:
        if not any(case.is_finished for case in cases):
            self.engine.wait_for_any([case.job for case in cases if case.job], self._tick)

    def record(self, case: "Case", test_id: str = "") -> CaseRecord:
        """Add a finished case to the run."""
        return self._ledger.enter(case, test_id)

    def skip(self, dataset: str, label: str, reason: str) -> None:
        self.run.skipped.append({"dataset": dataset, "model": label, "reason": reason})
        if entrant := self.study.selection.entrants.get(label):
            self.run.entrants.setdefault(label, entrant)

    def deselect(self, pairs: Iterable[Names]) -> None:
        """What the user chose not to run, so that the gate does not take it to have vanished."""
        selection = self.study.selection
        for dataset, label in dict.fromkeys([*selection.left_out(), *pairs]):
            self.run.deselected.append({"dataset": dataset, "model": label})
            if (entrant := selection.entrants.get(label)) and entrant.budget_seconds:
                self.run.entrants.setdefault(label, entrant)

    def whole_run(self, complete: bool) -> tuple[Run, list[str]]:
        """The run with the cases that earlier sessions add to it, and notes on those."""
        recorded = self._ledger.cases
        changed = {label for (_, label), case in recorded.items() if case.did_not_repeat}
        run = replace(self._ledger.in_order(self._expected), complete=complete)
        return with_earlier_cases(run, self._earlier, changed)

    def finish(self, complete: bool) -> Ending:
        """Stop the workers, write the whole run, and gate it."""
        self._engine_resources.close()
        self.run.seconds = monotonic() - self._started
        run, notes = self.whole_run(complete)
        self._save(run)
        if verdict := self.study.verdict(run):
            from hugiml.report.gate import gate_markdown

            write_atomically(self.study.folder / "gate.md", gate_markdown(verdict))
        return Ending(run, verdict, [*self._reuse_lines(), *notes])

    def close(self) -> None:
        self._resources.close()

    def _tick(self) -> None:
        self._save_progress()
        self.meter.update(self._status)

    def _status(self, awaited: "Case | None" = None) -> Status:
        asked = Counter(self._expected)  # several tests may vary one dataset × model
        efforts = {names: [effort] * asked[names] for names, effort in self._efforts.items()}
        return status_of(efforts, self._cases.values(), awaited)

    def _save(self, run: Run) -> None:
        if self._is_kept:
            save_run(run, self.study.folder)

    def _save_progress(self) -> None:
        """So that a run that is killed can report and gate the cases that it had finished."""
        now, n_cases = monotonic(), len(self.run.cases)
        has_time = self._saving_seconds <= _SHARE_FOR_SAVING * (now - self._started)
        if n_cases > self._n_saved and has_time:
            self._save(self.whole_run(complete=False)[0])
            self._n_saved = n_cases
            self._saving_seconds += monotonic() - now

    def _libraries(self) -> dict[str, str]:
        """The versions of ours, and of those behind the user's own models."""
        own = self.study.selection.own_contestants()
        return versions.installed(sorted(identity_of({"own": own}, ()).libraries) if own else ())

    def _load(self, expected: list[Names]) -> list[str]:
        """The names of the datasets that can be had. Also weighs the cases that will run."""
        study, labels, names = self.study, defaultdict(list), []
        tasks = set()
        for name, label in expected:
            labels[name].append(label)
        for done, name in enumerate(labels):
            status = partial(Status, done, len(labels), [f"loading {name}"], "table")
            self.meter.update(status, is_news=True)
            if (dataset := study.selection.available(name)) is None:
                continue
            names.append(name)
            tasks.add(dataset.task)
            for label in labels[name]:
                if not study.skip_reason(label, dataset):
                    entrant = study.selection.entrants.get(label) or Entrant(label)
                    self._efforts[name, label] = study.protocol.effort(dataset, entrant)
        if study.options.roles.positive is not None and tasks and "binary" not in tasks:
            raise InputError("--bench-positive names one of two classes, and no table has just two")
        return names

    def _as_before(self, capacity: Capacity) -> Capacity:
        """Systems that come after a resume get no more memory than those before it had."""
        before = values_of(self._earlier, "memory_bytes") if self._earlier else []
        return replace(capacity, memory_bytes=min([*before, capacity.memory_bytes]))

    def _new_run(self, libraries: dict[str, str]) -> Run:
        study = self.study
        return Run(
            protocol=study.protocol.name,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            selection=study.selection.description,
            settings=study.protocol.given(study.settings, self._capacity),
            options=study.options.defining(),
            selected=study.selection.names(),
            baseline=study.options.baseline,
            engine=self._capacity.description,
            commit=current_commit(study.root),
            versions={"client": libraries, "workers": self._capacity.versions},
            folders=(study.folder, *(study.reused.folders if study.reused else ())),
        )

    def _reuse_lines(self) -> list[str]:
        """What the run took from its own folder or another, and why a stored case ran again."""
        options, recorded = self.study.options, self._ledger.cases
        if not (options.resume or options.reuse):
            return []
        n_reused = sum(case.n_reused for case in recorded.values())
        lead = (
            "Resumed with" if options.resume and (self._earlier or not options.reuse) else "Reused"
        )
        lines = [f"{lead} {n_reused} stored {self.study.protocol.part}s."]
        if unproven := sorted({label for (_, label), case in recorded.items() if case.is_unproven}):
            lines.append(
                f"The clock ends the search of {', '.join(unproven)}, so no fit could be repeated: "
                "a change in an environment variable, or in a file that it reads, goes unseen."
            )
        again = defaultdict(list)
        for (dataset, label), case in recorded.items():
            if case.why_again:
                again[label, case.why_again].append(dataset)
        for (label, why), datasets in again.items():
            lines.append(f"{listing(datasets, 3)} × {label} ran again: {why}.")
        return lines
