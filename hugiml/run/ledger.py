"""Enters finished cases into the run, under names that never mix two recipes or two tables."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from hugiml.results.records import CaseRecord, Entrant, MetricRecord, Run
from hugiml.run.cases import Case

T = TypeVar("T")


class Ledger:
    def __init__(self, run: Run, earlier: Run | None, standard_test: str) -> None:
        """`standard_test` is the function that asks for cases where there is no pytest."""
        self._run, self._standard_test = run, standard_test
        self.cases: dict[tuple[str, str], Case] = {}  # by dataset and label
        # For a label and a task: the function that may use it, and the recipes that it stands for.
        self._owners: dict[tuple[str, str], tuple[str, set[str]]] = {}
        for case in earlier.cases if earlier else ():
            assert earlier is not None
            key = case.model, earlier.datasets[case.dataset].task
            _, recipes = self._owners.setdefault(key, (self._function(case.test_id), set()))
            recipes.add(case.recipe_hash)

    def enter(self, case: Case, test_id: str) -> CaseRecord:
        run, record = self._run, replace(case.record(), test_id=test_id)
        known = run.datasets.get(record.dataset)
        table = case.table.record
        same = ("fingerprint", "positive_class", "splits")
        changed = known and any(getattr(known, name) != getattr(table, name) for name in same)
        dataset = f"{record.dataset}@{case.table.digest[:6]}" if changed else record.dataset
        for entrant in self._entrants(case, self._function(test_id)):
            label = entrant.label(run.settings.budgets)
            if self.cases.get((dataset, label), case) is case:
                break
        record = replace(record, dataset=dataset, model=label)
        if (dataset, label) not in self.cases:
            self.cases[dataset, label] = case
            run.cases.append(record)
            run.datasets[dataset], run.entrants[label] = table, entrant
            self._describe(case, label)
        return record

    def in_order(self, expected: Sequence[tuple[str, str]]) -> Run:
        """The run with its cases and models in the planned order, not that of finishing."""
        run = self._run
        places = _places(expected)
        functions = _places(self._function(case.test_id) for case in run.cases)

        def place_of(case: CaseRecord) -> tuple[int, float]:
            asked = self.cases[case.dataset, case.model].identity
            place = places.get((asked.dataset, asked.model), math.inf)
            return functions[self._function(case.test_id)], place

        cases = sorted(run.cases, key=place_of)
        labels = [*(label for _, label in expected), *(case.model for case in cases), *run.entrants]
        return replace(
            run,
            cases=cases,
            entrants={label: run.entrants[label] for label in labels if label in run.entrants},
            models={label: run.models[label] for label in labels if label in run.models},
        )

    def _describe(self, case: Case, label: str) -> None:
        run, metric, task = self._run, case.table.metric, case.table.record.task
        run.metrics[metric.name] = MetricRecord(metric.better, metric.best)
        forms = run.models.setdefault(label, {})
        if task not in forms:
            forms[task] = replace(case.recipe.describe(), libraries=case.recipe_identity.libraries)
            if foreign := case.recipe.foreign:
                run.versions[f"environment of {label}"] = foreign.versions

    def _entrants(self, case: Case, function: str) -> Iterator[Entrant]:
        """A model's name goes to the first function that uses it; another recipe is a variant."""
        entrant, key = case.recipe.entrant, (case.identity.model, case.table.record.task)
        owner, recipes = self._owners.setdefault(key, (function, set()))
        if function == owner or case.recipe_hash in recipes:
            recipes.add(case.recipe_hash)
            yield entrant
        yield replace(entrant, variant=function)
        yield from (replace(entrant, variant=f"{function}-{number}") for number in count(2))

    def _function(self, test_id: str) -> str:
        return test_id.partition("[")[0].rpartition("::")[2] or self._standard_test


def _places(items: Iterable[T]) -> dict[T, int]:
    return {item: place for place, item in enumerate(dict.fromkeys(items))}
