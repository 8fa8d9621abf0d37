"""A model with everything else that decides its scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import ParameterGrid

from hugiml.errors import InputError
from hugiml.estimators import estimators_in, is_estimator, reproducible
from hugiml.foreign.host import Foreign
from hugiml.nested_cv.model import Model


@dataclass(frozen=True, eq=False)
class ModelRecipe:
    """`estimator()`, `grid()` and `transformer()` give fresh copies, seeded and on one thread."""

    model: Model
    preprocessing: Any
    seed: int

    def __post_init__(self) -> None:
        given = self.preprocessing
        if given is not None and not (is_estimator(given) and hasattr(given, "transform")):
            raise InputError(
                f"the preprocessing must be a scikit-learn transformer or None, not {given!r}"
            )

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
