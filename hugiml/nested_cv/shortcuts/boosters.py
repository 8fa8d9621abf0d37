"""What the shortcuts for XGBoost and LightGBM have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hugiml.nested_cv.shortcuts.base import Shortcut, is_number, key_of

Leeway = dict[str, tuple[float, float]]


class Run(NamedTuple):
    parameters: dict[str, Any]
    outputs: dict[int, np.ndarray]  # on the validation rows, by the number of rounds
    leeway: Leeway  # for a limit, the lowest and highest value that gives the same trees

    def covers(self, name: str, value: Any) -> bool:
        low, high = self.leeway.get(name, (np.inf, -np.inf))
        return value == self.parameters[name] or (is_number(value) and low <= value <= high)


class Booster(Shortcut, ABC):
    """One run serves every number of rounds, and every limit that its trees stayed within."""

    limits: ClassVar[tuple[str, ...]]  # the parameters that only forbid some splits

    @abstractmethod
    def boost(self, candidate: Any, sizes: list[int]) -> tuple[dict[int, np.ndarray], Leeway]:
        """Train once, for the last and largest of these numbers of rounds."""

    def responses(self, family: Sequence[Any]) -> list[np.ndarray]:
        sizes = [member.n_estimators or 100 for member in family]  # XGBoost's None means 100
        parameters = family[0].get_params(deep=False)
        key = type(family[0]), key_of(parameters, ("n_estimators", *self.limits))
        runs = self.memo.setdefault(key, [])
        for run in runs:
            is_long_enough = set(sizes) <= set(run.outputs)
            if is_long_enough and all(run.covers(name, parameters[name]) for name in self.limits):
                break
        else:
            run = Run(parameters, *self.boost(family[0], sorted(set(sizes))))
            runs.append(run)
        return [self.as_response(run.outputs[size]) for size in sizes]


def size_leeway(largest: int, limit: int) -> tuple[float, float]:
    """A cap on size may come down to the largest tree, and may rise if no tree reached it."""
    return largest, (np.inf if largest < limit else limit)
