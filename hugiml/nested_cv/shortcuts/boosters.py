"""What the shortcuts for XGBoost and LightGBM have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np

from hugiml.estimators import Estimator
from hugiml.nested_cv.shortcuts.base import Shortcut, is_number, key_of


class Booster(Estimator, Protocol):
    @property
    def n_estimators(self) -> int | None: ...


B = TypeVar("B", bound=Booster)
T = TypeVar("T")
Leeway = dict[str, tuple[float, float]]

_KEPT_MATRICES = 8


class Boosted(NamedTuple):
    """What one training gave."""

    parameters: dict[str, object]
    outputs: dict[int, np.ndarray]  # on the test rows, by `n_estimators`
    leeway: Leeway  # for a limit, the lowest and highest value that gives the same trees

    def covers(self, name: str, value: object) -> bool:
        low, high = self.leeway.get(name, (np.inf, -np.inf))
        return value == self.parameters[name] or (is_number(value) and low <= value <= high)


class SharedRounds(Shortcut[B], ABC):
    """One training serves every number of rounds, and every limit that its trees stayed within."""

    limits: ClassVar[tuple[str, ...]]  # the parameters that only forbid some splits

    @abstractmethod
    def boost(self, candidate: B, sizes: list[int]) -> tuple[dict[int, np.ndarray], Leeway]:
        """Train once, for the last and largest of these numbers of rounds."""

    def outputs(self, family: Sequence[B]) -> list[np.ndarray]:
        sizes = [member.n_estimators or 100 for member in family]  # XGBoost's None means 100
        parameters = family[0].get_params(deep=False)
        key = type(family[0]), key_of(parameters, ("n_estimators", *self.limits))
        trainings: list[Boosted] = self.remembered(key, list)
        for done in trainings:
            is_long_enough = set(sizes) <= set(done.outputs)
            if is_long_enough and all(done.covers(name, parameters[name]) for name in self.limits):
                break
        else:
            done = Boosted(parameters, *self.boost(family[0], sorted(set(sizes))))
            trainings.append(done)
        return [done.outputs[size] for size in sizes]

    def binned(self, key: object, build: Callable[[], T]) -> T:
        """The training rows in the library's own form. Only the last few are kept."""
        kept: dict[object, T] = self.remembered("binned", dict)
        kept[key] = kept.pop(key) if key in kept else build()
        if len(kept) > _KEPT_MATRICES:
            del kept[next(iter(kept))]
        return kept[key]


def endings(
    advance: Callable[[int], float], sizes: list[int], patience: int | None
) -> Iterator[tuple[int, int]]:
    """Boost, and give each size with the rounds that count, just when its own fit would end.

    `advance(round)` adds a round. With `patience`, it returns the loss on the validation rows.
    """
    waiting, best, lowest = list(sizes), 0, np.inf
    for done in range(1, sizes[-1] + 1):
        loss = advance(done - 1)
        if not patience or done == 1 or loss < lowest:
            best, lowest = done, loss
        has_stopped = patience and done - best >= patience
        while waiting and (has_stopped or waiting[0] == done):
            yield waiting.pop(0), best
        if has_stopped:
            return


def size_leeway(largest: int, limit: int) -> tuple[float, float]:
    """A cap on size may come down to the largest tree, and may rise if no tree reached it."""
    return largest, (np.inf if largest < limit else limit)
