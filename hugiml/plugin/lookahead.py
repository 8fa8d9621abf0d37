"""Start cases before their tests ask for them, since pytest runs one test at a time."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import pytest

from hugiml.plugin import items
from hugiml.run.session import Session

if TYPE_CHECKING:
    from hugiml.run.cases import Case


class Lookahead:
    """Guesses that a function's other tests will use their parameters, with this preprocessing.

    A wrong guess is never recorded. After one, it guesses only within the current dataset, and
    after a second it stops guessing for that function.
    """

    def __init__(self, session: Session, tests: list[pytest.Item]) -> None:
        self._session, self._selection = session, session.study.selection
        self._upcoming: dict[str, dict[pytest.Item, items.Names]] = defaultdict(dict)
        self._guesses: dict[str, dict[pytest.Item, Case]] = defaultdict(dict)
        self._misses: Counter[str] = Counter()
        self._was_right: dict[str, bool] = {}
        for test in sorted(tests, key=lambda test: session.turn(items.case_names(test))):
            if (names := items.case_names(test)) and not items.may_be_skipped(test):
                self._upcoming[items.function_id(test)][test] = names

    def guesses(self, test: pytest.Item) -> Mapping[pytest.Item, "Case"]:
        """The cases that were started for the tests of this test's function."""
        return self._guesses[items.function_id(test)]

    def guesses_well(self, test: pytest.Item) -> bool:
        """Whether the last guess for this test's function proved right."""
        return self._was_right.get(items.function_id(test), False)

    def learn(self, test: pytest.Item, case: "Case", preprocessing: object) -> None:
        """`test` has asked for `case`."""
        function = items.function_id(test)
        upcoming, guesses = self._upcoming[function], self._guesses[function]
        names = upcoming.pop(test, None)
        if names is None or not self._session.engine.overlaps:
            return
        self._was_right[function] = guesses.get(test) is case
        if guesses.setdefault(test, case) is not case:
            self._misses[function] += 1
            for guess in set(guesses.values()) - {case}:
                self._session.withdraw(guess)
            guesses.clear()
        guesses.pop(test, None)
        if self._misses[function] > 1 or names != (case.identity.dataset, case.identity.model):
            return
        for other, (dataset_name, model_name) in upcoming.items():
            if other not in guesses and not (self._misses[function] and dataset_name != names[0]):
                dataset = self._selection.available(dataset_name)
                if dataset and not self._session.study.skip_reason(model_name, dataset):
                    model = self._selection.shared_contestant(model_name, dataset.task)
                    guesses[other] = self._session.start(dataset, model, preprocessing)
