"""What each protocol tells the gate: which changes of score and time mean something."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from hugiml.gate.changes import Change
from hugiml.gate.findings import Finding
from hugiml.gate.thresholds import Thresholds
from hugiml.results.cases import Key
from hugiml.results.records import Run


class GateRule(ABC):
    noise_in_words: str  # what a drop must go beyond

    @abstractmethod
    def noise(self, changes: list[Change], thresholds: Thresholds) -> dict[Change, float]:
        """For each change, the largest that chance could explain, as a gain."""

    @abstractmethod
    def alpha(self, thresholds: Thresholds) -> float:
        """The level of the test across datasets."""

    def other_conditions(self, baseline: Run, run: Run) -> Iterable[str]:
        """Why no score of the two runs compares."""
        return ()

    def remarks(self, changes: list[Change]) -> Iterable[Finding]:
        """Findings that only this protocol can make."""
        return ()

    def untimed(self, changes: list[Change]) -> dict[Key, str]:
        """The cases whose time says nothing about the code, each with the reason."""
        return {}
