"""Prints an error once, however many benchmark tests it failed. JUnit XML has it for each."""

from collections import defaultdict
from collections.abc import Generator
from copy import copy
from dataclasses import dataclass
from typing import Protocol

import pytest

from hugiml import words
from hugiml.plugin import scope

_MOST_NAMED = 3
_KEY = "hugiml_error"  # an attribute of the report, so that xdist sends it along


class _Writer(Protocol):
    def line(self, text: str) -> None: ...


@dataclass(frozen=True)
class _Text:
    """A failure's text. Unlike pytest's own kinds, it is not repeated in the short test summary."""

    lines: list[str]
    after: pytest.TestReport | None  # whose own text comes first

    def __str__(self) -> str:
        return self.after.longreprtext if self.after else "\n".join(self.lines)

    def toterminal(self, writer: _Writer) -> None:
        if self.after:
            self.after.toterminal(writer)  # type: ignore[arg-type]
        for line in self.lines:
            writer.line(line)


def shown_as(
    report: pytest.TestReport, lines: list[str], after: pytest.TestReport | None = None
) -> pytest.TestReport:
    shown = copy(report)
    shown.longrepr = _Text(lines, after)  # type: ignore[assignment]
    return shown


def shows_errors(config: pytest.Config) -> bool:
    """Whether pytest prints each failure's text."""
    is_silent = config.getoption("no_summary", True) or config.getoption("tbstyle") == "no"
    return not is_silent


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    error = call.excinfo
    # An assertion of the user's is about its own case, and pytest shows its values.
    if report.failed and error and not error.errisinstance(AssertionError) and scope.is_ours(item):
        place = error.traceback[-1]
        message = words.without_numbers(error.exconly())
        setattr(report, _KEY, f"{place.path}:{place.lineno}: {message}")
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> Generator[None]:
    stats, config = terminalreporter.stats, terminalreporter.config
    kinds = [k for k in ("failed", "error") if any(hasattr(r, _KEY) for r in stats.get(k, ()))]
    # Where pytest prints no errors, its list of the tests is all that the user gets.
    whole = {kind: stats[kind] for kind in kinds} if kinds and shows_errors(config) else {}
    stats.update({kind: _first_of_each(reports) for kind, reports in whole.items()})
    try:
        return (yield)
    finally:
        stats.update(whole)  # for the closing count


def _first_of_each(reports: list[pytest.TestReport]) -> list[pytest.TestReport]:
    groups = defaultdict(list)
    for position, report in enumerate(reports):
        groups[getattr(report, _KEY, position)].append(report)
    return [_for_all(*group) if hasattr(group[0], _KEY) else group[0] for group in groups.values()]


def _for_all(first: pytest.TestReport, *others: pytest.TestReport) -> pytest.TestReport:
    lines = []
    if others:
        lines += ["", f"{words.count(len(others), 'more test')} failed in the same way:"]
        lines += [f"  {report.head_line}" for report in others[:_MOST_NAMED]]
    if others[_MOST_NAMED:]:
        lines.append("  ...")
    return shown_as(first, lines, after=first)
