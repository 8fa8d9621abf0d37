"""What the savings for XGBoost and LightGBM have in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hugiml.search.fitter import Split
from hugiml.search.metrics import Metric
from hugiml.search.savings.base import Saving, key_of, whole


class Boosted(NamedTuple):
    outputs: dict[int, np.ndarray]  # on the validation rows, by the number of rounds
    reach: int | None  # the largest tree, in the limit's unit; None if the limit may have bound


class Booster(Saving, ABC):
    """One run serves every number of rounds, and every size limit that its trees stayed within."""

    limit: ClassVar[str]  # the parameter that caps a tree's size
    least_limit: ClassVar[int]

    def __init__(self, split: Split, metric: Metric, classes: Any) -> None:
        super().__init__(split, metric, classes)
        self.binned: dict[Hashable, Any] = {}
        self._unbound: dict[Hashable, tuple[int, dict[int, np.ndarray]]] = {}

    @abstractmethod
    def boost(self, candidate: Any, sizes: list[int]) -> Boosted:
        """Train once, for the last and largest of these numbers of rounds."""

    def responses(self, family: Sequence[Any]) -> list[np.ndarray]:
        # XGBoost's default is None, which means 100.
        sizes = [member.n_estimators or 100 for member in family]
        parameters = family[0].get_params(deep=False)
        key = type(family[0]), key_of(parameters, without=("n_estimators", self.limit))
        limit = parameters[self.limit]
        reach, outputs = self._unbound.get(key, (0, {}))
        if not (set(sizes) <= set(outputs) and whole(max(reach, self.least_limit))(limit)):
            outputs, new_reach = self.boost(family[0], sorted(set(sizes)))
            if new_reach is not None:
                self._unbound[key] = new_reach, outputs
        return [self.as_response(outputs[size]) for size in sizes]
