"""The gate as the session's last test, so that it counts in the exit status and in JUnit XML."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hugiml.gate.verdict import Verdict

GATE_ID = "hugiml::gate"


class GateTest(pytest.Item):
    judge: Callable[[], "Verdict | None"]

    @classmethod
    def of(cls, session: pytest.Session, judge: Callable[[], "Verdict | None"]) -> "GateTest":
        test = cls.from_parent(session, name="gate", nodeid=GATE_ID)
        test.judge = judge
        return test

    def runtest(self) -> None:
        from hugiml.report.gate import gate_lines

        if (verdict := self.judge()) and not verdict.passed:
            pytest.fail("\n".join(gate_lines(verdict)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, "regression gate"
