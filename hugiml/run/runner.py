"""Computes the cases that tests ask for, and keeps the run's record."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from hugiml.data import Dataset
from hugiml.execution.jobs import Engine
from hugiml.results import checkpoints
from hugiml.results.records import CaseRecord, Run
from hugiml.run import tables
from hugiml.run.cases import Case
from hugiml.run.lineups import Contestant
from hugiml.run.progress import Progress
from hugiml.run.rules import Rules

Names = tuple[str, str]  # a dataset and a model


class Runner:
    """A case may start before a test asks for it, but only one that was asked for is recorded."""

    def __init__(self, run: Run, folder: Path, engine: Engine, rules: Rules) -> None:
        self.run = run
        self.engine = engine
        self._folder, self._rules = folder, rules
        self._checkpoints = checkpoints.Checkpoints(folder)
        self._allocations = checkpoints.recall(folder, "allocations")
        self._tables: dict[tuple[str, str], tables.Table] = {}
        self._cases: dict[str, Case] = {}
        self._recorded: dict[Names, Case] = {}
        self._owners: dict[tuple[str, str], tuple[str, set[str]]] = {}
        self._expected: dict[Names, float] = {}
        self._progress = Progress()

    def table(self, dataset: Dataset) -> tables.Table:
        # The audit's answer depends on `keep`, which is no part of the fingerprint.
        key = dataset.name, checkpoints.digest([dataset.fingerprint, dataset.keep])
        if key not in self._tables:
            recorded = self._allocations.get(dataset.fingerprint)
            table = tables.prepare(dataset, self._rules, recorded)
            if table.plan and not recorded:
                self._allocations[dataset.fingerprint] = table.workers
                checkpoints.remember(self._folder, "allocations", self._allocations)
            self._tables[key] = table
        return self._tables[key]

    def expect(self, dataset: Dataset, model: str) -> None:
        """Count a case toward the estimate of the time left."""
        self._expected[dataset.name, model] = self._rules.cost(dataset, model)

    def start(self, dataset: Dataset, model: Contestant, preprocessing: Any) -> Case:
        """The same request, however its objects were made, gives the same case."""
        entry = self._rules.entry(model, preprocessing)
        case = Case(self._rules, self.table(dataset), entry, self._checkpoints)
        if case.identity.key not in self._cases:
            self._cases[case.identity.key] = case
            if job := case.make_job():
                self.engine.submit(job)
        return self._cases[case.identity.key]

    def withdraw(self, case: Case) -> None:
        if case.job and not case.job.finished.is_set():
            self.engine.withdraw(case.job)
            del self._cases[case.identity.key]

    def wait(self, case: Case, show: Callable[[str], None]) -> None:
        def tick() -> None:
            if self._progress.is_due():
                show(self._progress_line())

        if case.job and not case.job.finished.is_set():
            self.engine.wait(case.job, tick)

    def record(self, case: Case, test_id: str, function: str) -> CaseRecord:
        """Add the case that a test function asked for to the run."""
        record = replace(case.record(), test_id=test_id)
        known = self.run.datasets.get(record.dataset)
        changed = known is not None and known.fingerprint != record.data_hash
        dataset = f"{record.dataset}@{record.data_hash[:6]}" if changed else record.dataset
        labels = self._labels(case, function)
        model = next(
            label for label in labels if self._recorded.get((dataset, label), case) is case
        )
        record = replace(record, dataset=dataset, model=model)
        if (dataset, model) not in self._recorded:
            self._recorded[dataset, model] = case
            self.run.cases.append(record)
            self.run.datasets[dataset] = case.table.record()
            if model not in self.run.models:
                self.run.models[model] = self._rules.describe(case.entry.recipe)
                if foreign := case.entry.foreign:
                    self.run.versions[f"environment of {model}"] = foreign.versions
        return record

    def reuse_lines(self) -> list[str]:
        """What a resumed run took from its folder, and why a stored case ran again."""
        reused = sum(case.reused_folds for case in self._recorded.values())
        unit = "runs" if self.run.protocol == "automl" else "folds"
        lines = [f"Resumed with {reused} stored {unit}."]
        for (dataset, model), case in self._recorded.items():
            if case.why_again:
                lines.append(f"{dataset} × {model} ran again: {case.why_again}.")
        return lines

    def _labels(self, case: Case, function: str) -> Iterator[str]:
        """A model's name goes to the first function that uses it; another recipe is a variant."""
        name, task = case.identity.model, case.table.dataset.task
        owner, recipes = self._owners.setdefault((name, task), (function, set()))
        if function == owner or case.recipe_hash in recipes:
            recipes.add(case.recipe_hash)
            yield name
        yield f"{name}@{function}"
        yield from (f"{name}@{function}-{number}" for number in count(2))

    def _progress_line(self) -> str:
        cases = {(c.identity.dataset, c.identity.model): c for c in self._cases.values()}
        finished, done, left = 0, 0.0, 0.0
        for names, weight in self._expected.items():
            share = cases[names].share_done if names in cases else 0.0
            finished += share == 1
            done += weight * share if names in cases and cases[names].job else 0
            left += weight * (1 - share)
        return self._progress.report(finished, len(self._expected), done, left)
