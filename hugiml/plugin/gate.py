"""The gate as the session's last test, so that it counts in the exit status and in JUnit XML."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from hugiml.gate.thresholds import load_thresholds
from hugiml.results.records import Run
from hugiml.results.store import load_run, write_atomically


class Gate:
    def __init__(self, baseline: Path, root: Path) -> None:
        """Reads the baseline now, so that a missing one stops the run before any fit."""
        self._baseline, self._thresholds = load_run(baseline), load_thresholds(root)

    def cases_of(self, test_ids: set[str]) -> list[tuple[str, str]]:
        return [(c.dataset, c.model) for c in self._baseline.cases if c.test_id in test_ids]

    def as_test(self, session: pytest.Session, run: Callable[[], Run]) -> pytest.Item:
        def check() -> None:
            passed, lines, _ = self._judge(run())
            if not passed:
                pytest.fail("\n".join(lines), pytrace=False)

        return _GateTest.from_parent(session, name="gate", nodeid="hugiml::gate", check=check)

    def conclude(self, run: Run, folder: Path) -> list[str]:
        """Write the summary for a pull request, and return the one for the terminal."""
        _, lines, markdown = self._judge(run)
        write_atomically(folder / "gate.md", markdown)
        return [*lines, ""]

    def _judge(self, run: Run) -> tuple[bool, list[str], str]:
        # These bring in scipy, which collecting tests can do without.
        from hugiml.gate.verdict import compare
        from hugiml.report.gate import gate_lines, gate_markdown

        verdict = compare(self._baseline, run, self._thresholds)
        return verdict.passed, gate_lines(verdict), gate_markdown(verdict)


class _GateTest(pytest.Item):
    def __init__(self, *, check: Callable[[], None], **node: Any) -> None:
        super().__init__(**node)
        self._check = check

    def runtest(self) -> None:
        self._check()

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, "regression gate"
