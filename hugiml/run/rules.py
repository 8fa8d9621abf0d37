"""What a run needs to know of its protocol. All else in a run is the same for both."""

from dataclasses import dataclass
from typing import Any, Protocol

from hugiml.data import Dataset
from hugiml.foreign.host import Foreign
from hugiml.results.records import ModelRecord


class Plan(Protocol):
    """A dataset's splits, which every model shares."""

    @property
    def n_folds(self) -> int: ...
    @property
    def folds_hash(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def notes(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Entry:
    """A model or system as it enters one case."""

    name: str
    recipe: Any  # what the workers get
    identity: dict[str, str]
    foreign: Foreign | None  # where it runs, if not in our environment
    budget_seconds: float | None = None


class Rules(Protocol):
    settings: dict[str, Any]  # for the run's record

    def metric(self, task: str) -> str: ...

    def plan(self, dataset: Dataset) -> Plan:
        """Raises InputError where the dataset cannot be split."""

    def allocation(self, plan: Any) -> int:
        """The workers of each case on this dataset."""

    def entry(self, model: Any, preprocessing: Any) -> Entry: ...

    def describe(self, recipe: Any) -> ModelRecord: ...

    def cost(self, dataset: Dataset, name: str) -> float:
        """A rough relative cost of one case."""

    def work(self, plan: Any, recipe: Any, folds: list[int], workers: int) -> dict[str, Any]:
        """The fields of the `Job` that computes these folds. A step's key starts with its fold.

        Raises InputError where the case cannot be run.
        """
