"""Run short cases first, and report each case when it has finished, so that `-x` stops soon."""

from collections.abc import Generator
from contextlib import suppress
from itertools import groupby

import pytest

from hugiml.execution.jobs import EngineError
from hugiml.plugin import items
from hugiml.plugin.lookahead import Lookahead
from hugiml.run.session import Session

# These options choose an order themselves, or rely on that of the collection.
_OWN_ORDER = ("failedfirst", "newfirst", "stepwise")


def may_reorder(config: pytest.Config) -> bool:
    return not any(config.getoption(name, False) for name in _OWN_ORDER)


class Reordering:
    """Moves a test only among its neighbours that differ in nothing but their dataset and model.

    So no fixture is set up more often than in the order of the collection.
    """

    def __init__(self, tests: list[pytest.Item], session: Session, lookahead: Lookahead) -> None:
        """`tests` is pytest's own list, whose loop reads it one place at a time."""
        self._tests, self._session, self._lookahead = tests, session, lookahead
        self._row_ends: dict[pytest.Item, int] = {}
        ordered: list[pytest.Item] = []
        for _, neighbours in groupby(tests, _kind):
            row = sorted(neighbours, key=lambda test: session.effort(items.case_names(test)))
            ordered += row
            self._row_ends |= dict.fromkeys(row, len(ordered))
        tests[:] = ordered

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        outcome = yield
        goes_on = not (item.session.shouldfail or item.session.shouldstop)
        if goes_on and nextitem in self._row_ends and self._session.engine.overlaps:
            start = self._tests.index(nextitem)
            row = self._tests[start : self._row_ends[nextitem]]
            self._tests.insert(start, self._tests.pop(start + row.index(self._next_of(row))))
        return outcome

    def _next_of(self, row: list[pytest.Item]) -> pytest.Item:
        """A test whose case has finished, or else one whose case has yet to be started."""
        guesses = self._lookahead.guesses(row[0])
        started = {test: guesses[test] for test in row if test in guesses}
        if len(started) == len(row) and self._lookahead.guesses_well(row[0]):
            with suppress(EngineError, OSError):  # the next test meets it too, and reports it
                self._session.wait_for_any(started.values())
        finished = (test for test, case in started.items() if case.is_finished)
        unstarted = (test for test in row if test not in started)
        return next(finished, None) or next(unstarted, row[0])


def _kind(test: pytest.Item) -> object:
    protocol = items.protocol_used(test)
    if not (protocol and items.runs_cases(test) and items.case_names(test)):
        return test
    assert isinstance(test, pytest.Function)
    others = test.callspec.params.keys() - {"dataset", protocol.noun}
    return items.function_id(test), {name: id(test.callspec.params[name]) for name in others}
