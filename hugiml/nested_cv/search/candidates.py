"""A search's candidates, grouped into the families that share their work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sklearn.pipeline import Pipeline

from hugiml.estimators import Estimator, configured
from hugiml.nested_cv import pipelines, weights
from hugiml.nested_cv.early_stopping import stops_early
from hugiml.nested_cv.grids import Candidate
from hugiml.nested_cv.shortcuts import shortcuts_for
from hugiml.nested_cv.shortcuts.base import Shortcut


@dataclass(frozen=True)
class Family:
    shortcuts: list[type[Shortcut]]  # those that accept its parameters, best first
    stops_early: bool
    members: list[int]  # places among the candidates


class Candidates:
    """Unfitted estimators. Where only a pipeline's last step is tuned, they are that step alone."""

    def __init__(
        self, estimator: Estimator, settings: Sequence[Candidate], fit_params: Mapping[str, object]
    ) -> None:
        self.fit_params = fit_params
        self.common_steps: pipelines.NamedSteps = []
        self.estimators = [configured(estimator, setting) for setting in settings]
        if not fit_params and _tunes_last_step_only(estimator, settings):
            self.common_steps = pipelines.active(_steps(estimator)[:-1])
            self.estimators = [_steps(pipeline)[-1][1] for pipeline in self.estimators]

    def __len__(self) -> int:
        return len(self.estimators)

    @cached_property
    def families(self) -> list[Family]:
        return self.families_of(dict(enumerate(self.estimators)))

    def families_of(self, estimators: Mapping[int, Estimator]) -> list[Family]:
        families: dict[object, Family] = {}
        for place, estimator in estimators.items():
            keys = [(kind, kind.family(estimator)) for kind in shortcuts_for(estimator)]
            accepted = tuple((kind, key) for kind, key in keys if key is not None)
            if (shared := accepted or place) not in families:
                stops = stops_early(estimator, self.fit_params)
                families[shared] = Family([kind for kind, _ in accepted], stops, [])
            families[shared].members.append(place)
        return [_without_idle_shortcuts(family) for family in families.values()]


def _without_idle_shortcuts(family: Family) -> Family:
    """So that a search counts as shortened only where it was."""
    if len(family.members) > 1:
        return family
    return replace(family, shortcuts=[kind for kind in family.shortcuts if kind.helps_one])


def _steps(pipeline: Pipeline) -> pipelines.NamedSteps:
    return pipeline.steps


def _tunes_last_step_only(estimator: Estimator, settings: Sequence[Candidate]) -> bool:
    # A subclass may fit in any way, and under routing the earlier steps may ask for weights.
    if type(estimator) is not Pipeline or weights.is_routing():
        return False
    tuned = {name.partition("__")[0] for setting in settings for name in setting}
    return tuned <= {_steps(estimator)[-1][0]}
