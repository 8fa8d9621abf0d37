"""A grid's candidates, grouped into the families that share their work."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from hugiml.nested_cv.fitter import Split
from hugiml.nested_cv.search.choice import Grid
from hugiml.nested_cv.shortcuts import shortcuts_for
from hugiml.nested_cv.shortcuts.base import Shortcut


@dataclass(frozen=True)
class Family:
    shortcuts: list[type[Shortcut]]  # those that accept its parameters, best first
    members: list[int]  # places in the grid


class Candidates:
    """Where the grid touches only a pipeline's last step, the candidates are that step alone."""

    def __init__(self, estimator: Any, grid: Grid) -> None:
        settings = list(ParameterGrid(grid))
        self.estimators = [clone(estimator).set_params(**clone(s, safe=False)) for s in settings]
        self.common_steps: list[Any] = []
        if _tunes_last_step_only(estimator, settings):
            steps = [step for _, step in estimator.steps[:-1]]
            self.common_steps = [step for step in steps if step not in (None, "passthrough")]
            self.estimators = [pipeline.steps[-1][1] for pipeline in self.estimators]
        self.families = _families(self.estimators)

    def __len__(self) -> int:
        return len(self.estimators)

    def through_common_steps(self, split: Split) -> Split:
        """The split as the candidates see it."""
        if not self.common_steps:
            return split
        X_train, y_train, X_valid = deepcopy((split.X_train, split.y_train, split.X_valid))
        for step in map(clone, self.common_steps):
            if hasattr(step, "fit_transform"):
                X_train = step.fit_transform(X_train, y_train)
            else:
                X_train = step.fit(X_train, y_train).transform(X_train)
            X_valid = step.transform(X_valid)
        return Split(X_train, y_train, X_valid, split.y_valid)


def _tunes_last_step_only(estimator: Any, settings: list[dict[str, Any]]) -> bool:
    if type(estimator) is not Pipeline:
        return False
    tuned = {name.partition("__")[0] for setting in settings for name in setting}
    return tuned <= {estimator.steps[-1][0]}


def _families(estimators: list[Any]) -> list[Family]:
    families: dict[object, Family] = {}
    for place, estimator in enumerate(estimators):
        keys = [(shortcut, shortcut.family(estimator)) for shortcut in shortcuts_for(estimator)]
        accepted = tuple((shortcut, key) for shortcut, key in keys if key is not None)
        family = Family([shortcut for shortcut, _ in accepted], [])
        families.setdefault(accepted or place, family).members.append(place)
    return list(families.values())
