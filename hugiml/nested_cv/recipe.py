"""A model with everything else that decides its scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import ParameterGrid

from hugiml.errors import InputError
from hugiml.estimators import estimators_in, in_words, is_estimator, plain, reproducible
from hugiml.foreign.host import Foreign
from hugiml.metrics import Metric, metric_named
from hugiml.nested_cv.model import Model
from hugiml.protocol import Recipe
from hugiml.results.records import Entrant, ModelRecord


@dataclass(frozen=True, eq=False)
class ModelRecipe(Recipe):
    """`estimator()`, `grid()` and `transformer()` give fresh copies, seeded and on one thread."""

    own_parts = ("classifier", "columns", "estimators.py", "foreign", "metrics", "nested_cv")

    model: Model
    preprocessing: Any
    seed: int
    metric: Metric = metric_named("roc_auc")  # noqa: RUF009
    trials: int = 25
    search: str = "exact"

    def __post_init__(self) -> None:
        given = self.preprocessing
        if given is not None and not (is_estimator(given) and hasattr(given, "transform")):
            raise InputError(
                f"the preprocessing must be a scikit-learn transformer or None, not {given!r}"
            )

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.model.name)

    @property
    def n_candidates(self) -> int:
        return len(ParameterGrid(self.model.grids))

    def ingredients(self) -> dict[str, object]:
        return {
            "estimator": (self.estimator(), self.model.native, self.seed),
            "grid": [sorted(grid.items()) for grid in self.grid()],
            "preprocessing": self.transformer(),
            "metric": self.metric,
        }

    def describe(self) -> ModelRecord:
        transformer = self.transformer()
        preprocessing = "" if transformer is None else in_words(transformer)
        return ModelRecord(in_words(self.estimator()), plain(self.grid()), preprocessing)

    @property
    def searches(self) -> bool:
        return len(ParameterGrid(self.model.grids)) > 1

    @property
    def foreign(self) -> Foreign | None:
        """Where the model runs, if not in our environment."""
        found = getattr(self.model.estimator, "foreign", None)
        return found if isinstance(found, Foreign) else None

    def estimator(self) -> Any:
        return reproducible(self.model.estimator, self.seed)

    def grid(self) -> list[dict[str, list[Any]]]:
        grids = [{key: list(values) for key, values in g.items()} for g in self.model.grids]
        return reproducible(grids, self.seed)

    def transformer(self) -> Any:
        return None if self.model.native else reproducible(self.preprocessing, self.seed)

    def parts(self) -> Iterator[Any]:
        """The estimator, and every estimator inside it or in its grid."""
        return estimators_in([self.model.estimator, self.model.grids])
