"""What a protocol is: the one object that knows how its cases are run, judged and described.

To everything else an AutoML system is a model and a run is a fold. Each protocol lives in a
package of its name, whose `protocol.py` holds it and imports nothing heavy until it is used.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar
from typing import Protocol as Structural

from hugiml.errors import unknown_name

if TYPE_CHECKING:
    from hugiml.data import Dataset
    from hugiml.execution.jobs import Capacity, Step, Work
    from hugiml.foreign.host import Foreign
    from hugiml.gate.rule import GateRule
    from hugiml.metrics import Metric
    from hugiml.options import Options
    from hugiml.resources import Resources
    from hugiml.results.records import (
        CaseRecord,
        DatasetRecord,
        Entrant,
        FoldRecord,
        ModelRecord,
        Run,
        Settings,
    )

# The last one whose `is_asked_for` says so is a run's protocol.
NAMES = ("nested_cv", "automl")


def protocol_named(name: str) -> Protocol:
    if name not in NAMES:
        raise unknown_name("protocol", name, NAMES)
    return import_module(f"hugiml.{name}.protocol").PROTOCOL


def protocol_of(run: Run) -> Protocol:
    return protocol_named(run.protocol)


def all_protocols() -> list[Protocol]:
    return [protocol_named(name) for name in NAMES]


def protocol_for(options: Options) -> Protocol:
    """A run has one, since they do not score alike."""
    return next(p for p in reversed(all_protocols()) if p.is_asked_for(options))


class Contestant(Structural):
    """What the user compares: a `Model` or a `System`."""

    @property
    def name(self) -> str: ...


class Plan(Structural):
    """A dataset's splits, which every model shares."""

    @property
    def n_folds(self) -> int: ...
    @property
    def folds_hash(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    @property
    def kind(self) -> str: ...
    @property
    def mean_train_rows(self) -> float: ...
    @property
    def mean_test_rows(self) -> float: ...
    @property
    def one_split(self) -> bool: ...


ContestantT = TypeVar("ContestantT", bound=Contestant)
PlanT = TypeVar("PlanT", bound=Plan)


class Recipe(ABC, Generic[PlanT]):
    """A contestant with everything else that decides its scores. The workers get it."""

    # The parts of this package whose code can move its scores.
    own_parts: ClassVar[tuple[str, ...]]

    @property
    def libraries(self) -> tuple[str, ...]:
        """Those that our own code loads for it, which its ingredients do not show."""
        return ()

    @property
    @abstractmethod
    def entrant(self) -> Entrant: ...

    @property
    @abstractmethod
    def foreign(self) -> Foreign | None:
        """Where it runs, if not in our environment."""

    @property
    def n_candidates(self) -> int | None:
        return None

    @property
    @abstractmethod
    def resources(self) -> Resources:
        """What it asks of its worker. With any, a case makes one fit at a time."""

    @abstractmethod
    def ingredients(self) -> dict[str, object]:
        """All that identifies it, under the names by which a change is reported."""

    @abstractmethod
    def describe(self) -> ModelRecord: ...


class Unsuited(NamedTuple):
    """What a step gives where it finds that the contestant cannot do the task as it is set."""

    reason: str


class Cost(NamedTuple):
    """A column of times or sizes."""

    heading: str
    field: str  # of a `CaseRecord`
    ranked: bool = True  # False where shortcuts make it unfair to set models side by side


@dataclass(frozen=True)
class Catalogue(Generic[ContestantT]):
    """A protocol's built-in contestants, which are listed without importing their libraries."""

    ids: tuple[str, ...]
    default_ids: tuple[str, ...]
    build: Callable[[str, str], ContestantT]  # from an id and a task
    missing_library: Callable[[str], str | None]
    extra: str  # that brings the missing libraries
    foreign: Mapping[str, Callable[[str], ContestantT]]  # each built from the path of its Python


RecipeT = TypeVar("RecipeT", bound=Recipe)


class Protocol(ABC, Generic[ContestantT, PlanT, RecipeT]):
    name: ClassVar[str]  # of its package, of its fixture, and in run.json
    title: ClassVar[str]
    noun: ClassVar[str]  # what it compares: also a fixture, an option and a hook
    part: ClassVar[str]  # what a case consists of
    own_options: ClassVar[tuple[str, ...]]  # that no other protocol takes
    how_to_ask: ClassVar[str]  # said to those whose options asked for another protocol
    contestant_type: type[ContestantT]

    costs: ClassVar[tuple[Cost, ...]]
    cost_legend: ClassVar[str]
    plotted_time: ClassVar[tuple[str, tuple[str, ...]]]  # in words, and the fields that add up
    # Whether a fold that fails leaves the others to be made, so that failures are counted by fold.
    folds_fail_alone: ClassVar[bool]
    failure_rule: ClassVar[str]

    # Choosing what runs

    @abstractmethod
    def is_asked_for(self, options: Options) -> bool: ...

    @abstractmethod
    def settings(self, options: Options) -> Settings:
        """The options with their defaults. Raises InputError where one is out of range."""

    @property
    @abstractmethod
    def panels(self) -> Mapping[str, tuple[str, ...]]: ...

    @property
    @abstractmethod
    def catalogue(self) -> Catalogue[ContestantT]: ...

    @abstractmethod
    def default_metric(self, task: str) -> str: ...

    @abstractmethod
    def as_entrant(
        self, contestant: ContestantT, entrant: Entrant, settings: Settings
    ) -> ContestantT:
        """The contestant as a test gets it, which must tell under which budget it runs."""

    @abstractmethod
    def skip_reason(self, contestant: ContestantT, dataset: Dataset, metric: Metric) -> str | None:
        """Why it cannot do this task as it is set, or None where it can."""

    # Running it

    worker_module: ClassVar[str]  # which a worker imports ahead

    def given(self, settings: Settings, capacity: Capacity) -> Settings:
        """The settings with what these workers add to them."""
        return settings

    def default_preprocessing(self) -> object:
        return None

    @abstractmethod
    def plan(self, dataset: Dataset, settings: Settings) -> PlanT:
        """Raises InputError where the dataset cannot be split."""

    @abstractmethod
    def allocation(self, plan: PlanT, settings: Settings, capacity: Capacity) -> int:
        """The workers of each case on this dataset."""

    @abstractmethod
    def effort(self, dataset: Dataset, entrant: Entrant) -> float:
        """A rough relative cost of one case, by which the longest start first."""

    @abstractmethod
    def recipe(
        self,
        contestant: ContestantT,
        preprocessing: object,
        dataset: Dataset,
        metric: Metric,
        settings: Settings,
    ) -> RecipeT: ...

    @abstractmethod
    def work(self, plan: PlanT, recipe: RecipeT, settings: Settings, capacity: Capacity) -> Work:
        """What all the steps of a case share. Raises InputError where the case cannot be run."""

    def shipped(self, plan: PlanT) -> object:
        """The table as it travels to the workers, whose steps get it as their first argument."""
        return plan

    @abstractmethod
    def steps(self, plan: PlanT, recipe: RecipeT, fold: int, workers: int) -> list[Step]:
        """Those that compute a fold. A key starts with the fold; the last gives a `FoldResult`."""

    @abstractmethod
    def repeat(self, recipe: RecipeT, stored: Sequence[FoldRecord]) -> Step | None:
        """A step that repeats one stored fit, under the key (its fold,), if any can repeat."""

    @abstractmethod
    def refit(self, dataset: Dataset, recipe: RecipeT, settings: Settings) -> object:
        """The contestant, tuned and fitted on all rows in this process, ready for a raw table."""

    # Judging and describing it

    @property
    @abstractmethod
    def gate_rule(self) -> GateRule: ...

    @abstractmethod
    def scope_of(self, dataset: DatasetRecord) -> str:
        """The part of the datasets within which the comparison is repeated."""

    def conditions(self, run: Run) -> str:
        """What a reader must know before any score."""
        return ""

    @abstractmethod
    def method_paragraphs(self, run: Run) -> Iterable[str]:
        """The Methods text on the protocol itself."""

    @abstractmethod
    def contestant_paragraphs(self, run: Run) -> Iterable[str]:
        """The Methods text on what ran under each name."""

    @abstractmethod
    def fold_columns(self, case: CaseRecord) -> dict[str, list[str]]:
        """What a table of the case's folds has between their numbers and their costs."""
