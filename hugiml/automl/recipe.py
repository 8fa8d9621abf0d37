"""A system with everything else that decides its scores."""

from dataclasses import dataclass

from hugiml.automl import catalogue, features
from hugiml.automl.system import System
from hugiml.estimators import in_words
from hugiml.foreign.host import Foreign
from hugiml.metrics import Metric
from hugiml.protocol import Recipe
from hugiml.resources import Resources
from hugiml.results.records import Entrant, ModelRecord


@dataclass(frozen=True, eq=False)
class SystemRecipe(Recipe):
    own_parts = (
        *("automl", "classifier", "columns", "data", "estimators.py"),
        *("foreign", "kgpip", "metrics"),
    )

    system: System
    budget: float
    seed: int
    metric: Metric
    cores: int = 1
    memory_bytes: int | None = None  # no part of its identity, as it varies with the machine

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.system.name, self.budget)

    @property
    def libraries(self) -> tuple[str, ...]:
        return catalogue.libraries_behind(self.system.factory)

    @property
    def foreign(self) -> Foreign | None:
        return self.system.factory if isinstance(self.system.factory, Foreign) else None

    @property
    def resources(self) -> Resources:
        return self.system.resources

    def ingredients(self) -> dict[str, object]:
        return {
            "system": (self.system.factory, self.system.reads_text),
            "budget": (self.budget, self.cores),
            "metric": self.metric,
        }

    def describe(self) -> ModelRecord:
        weights = f"as TF-IDF weights of up to {features.WORDS} words"
        text = "as it is" if self.system.reads_text else weights
        return ModelRecord(
            in_words(self.system.factory), [], f"numbers, categories, and free text {text}"
        )
