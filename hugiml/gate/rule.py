"""What each protocol tells the gate: which changes of score and time mean something."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from hugiml.gate.changes import Change, Finding
from hugiml.gate.thresholds import Thresholds
from hugiml.results.cases import Key
from hugiml.results.records import Run


class GateRule(ABC):
    def other_conditions(self, baseline: Run, run: Run) -> Iterable[str]:
        """Why no score of the two runs compares."""
        return ()

    @abstractmethod
    def score_findings(
        self, changes: list[Change], thresholds: Thresholds
    ) -> Iterable[Finding]: ...

    def untimed(self, changes: list[Change]) -> dict[Key, str]:
        """The cases whose time says nothing about the code, each with the reason."""
        return {}

    def allowance(self, thresholds: Thresholds) -> str:
        """What the limits on a drop leave room for, as a clause."""
        return ""
