"""A model with everything else that decides its scores."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property

from hugiml import resources
from hugiml.data import Dataset
from hugiml.errors import InputError, unknown_name
from hugiml.estimators import (
    Estimator,
    as_json_object,
    estimators_in,
    in_words,
    is_estimator,
    reproducible,
    with_threads,
)
from hugiml.foreign.host import Foreign
from hugiml.metrics import Metric, metric_named
from hugiml.nested_cv import dtypes, grids, pipelines
from hugiml.nested_cv.early_stopping import VALIDATION_SHARE, stops_early
from hugiml.nested_cv.model import SEARCHES, Model
from hugiml.nested_cv.preprocessing import ImputeAndEncode
from hugiml.nested_cv.search.racing import FINALISTS, RACE_IN_WORDS
from hugiml.protocol import Recipe
from hugiml.resources import Resources, threads_in
from hugiml.results.records import Entrant, ModelRecord


@dataclass(frozen=True, eq=False)
class ModelRecipe(Recipe):
    """Its methods give fresh copies of the model's parts, seeded and on one thread.

    Of a model with a classifier and a regressor, it keeps the one that the metric is for.
    """

    own_parts = (
        "classifier",
        "columns",
        "data",
        "estimators.py",
        "foreign",
        "metrics",
        "nested_cv",
    )

    model: Model
    preprocessing: object
    seed: int
    metric: Metric = field(default_factory=lambda: metric_named("roc_auc"))
    trials: int = 25
    search: str = "exact"

    def __post_init__(self) -> None:
        given = self.preprocessing
        transforms = hasattr(given, "transform") or pipelines.resamples(given)
        if given is not None and not (is_estimator(given) and transforms):
            raise InputError(
                f"the preprocessing must be a scikit-learn transformer or None, not {given!r}"
            )
        if self.search not in SEARCHES:
            raise unknown_name("search", self.search, SEARCHES)
        object.__setattr__(self, "model", self.model.for_task(next(iter(self.metric.tasks))))

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.model.name)

    @property
    def n_candidates(self) -> int:
        return grids.count(self.model.grids, self.trials)

    @property
    def searches(self) -> bool:
        return self.n_candidates > 1

    @property
    def races(self) -> bool:
        return self.search == "race" and self.n_candidates > FINALISTS

    @property
    def foreign(self) -> Foreign | None:
        """Where the model runs, if not in our environment."""
        found = getattr(self.model.estimator, "foreign", None)
        return found if isinstance(found, Foreign) else None

    @property
    def resources(self) -> Resources:
        return self.model.resources

    @cached_property
    def parts(self) -> list[Estimator]:
        """The estimator, and every estimator inside it or in its grid. These are not copies."""
        return list(estimators_in([self.model.estimator, self.model.grids]))

    @property
    def fit_params(self) -> Mapping[str, object]:
        return deepcopy(self.model.fit_params or {})

    def estimator(self) -> Estimator:
        estimator = self.model.estimator
        if (threads := threads_in(self.resources)) > 1:
            estimator = with_threads(estimator, threads)
        return reproducible(estimator, self.seed)

    def candidates(self) -> list[grids.Candidate]:
        drawn = grids.candidates_of(self.model.grids, self.trials, self.seed)
        return reproducible(drawn, self.seed)

    def transformer(self) -> Estimator | None:
        given = self.preprocessing
        return (
            reproducible(given, self.seed)
            if is_estimator(given) and not self.model.native
            else None
        )

    def wanted_dtypes(self, dataset: Dataset) -> dict[str, str]:
        """The columns that go in with another dtype than the dataset's."""
        given = None if self.model.native else self.preprocessing
        if type(given) is ImputeAndEncode:
            return {}
        parts = [*estimators_in(given), *self.parts]
        return dtypes.wanted_dtypes(parts, dataset.X, dataset.given_kinds)

    def ingredients(self) -> dict[str, object]:
        # Not the distributions themselves: each holds a generator, which moves on.
        is_random = grids.is_random(self.model.grids)
        listed = self.candidates() if is_random else self._grids()
        return {
            "estimator": (self.estimator(), self.model.native, self.seed, self.fit_params),
            "grid": ([sorted(entry.items()) for entry in listed], self.races),
            "preprocessing": self.transformer(),
            "metric": self.metric,
        }

    def describe(self) -> ModelRecord:
        transformer = self.transformer()
        preprocessing = "" if transformer is None else in_words(transformer)
        fitting = " ".join(self._fitting_sentences())
        grids = [as_json_object(grid) for grid in self._grids()]
        return ModelRecord(in_words(self.estimator()), grids, preprocessing, fitting)

    def _grids(self) -> list[dict[str, object]]:
        """With a list for whatever sequence was given."""
        return [
            {key: list(v) if isinstance(v, Iterable) else v for key, v in grid.items()}
            for grid in reproducible(self.model.grids, self.seed)
        ]

    def _fitting_sentences(self) -> Iterator[str]:
        if grids.is_random(self.model.grids):
            yield f"The candidates were drawn at random with seed {self.seed}."
        if self.races:
            yield RACE_IN_WORDS
        forms = grids.variants(self.estimator(), self.model.grids)
        if any(stops_early(form, self.fit_params) for form in forms):
            yield (
                f"Boosting stopped early by the loss on {VALIDATION_SHARE:.0%} of each training "
                "part, which it was not fitted on: the latest rows or whole groups, where the "
                "table has times or groups."
            )
        if self.model.fit_params:
            yield f"Each fit got the arguments {', '.join(self.model.fit_params)}."
        if self.resources:
            yield f"It made one fit at a time, with {resources.in_words(self.resources)}."
