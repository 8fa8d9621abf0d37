"""One training table, and the work on it that several settings can share."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from hugiml.classifier.labels import class_factors, encode_classes, read_labels, read_weights
from hugiml.classifier.model import Problem, Selection, WeightedSum, fit_sum
from hugiml.classifier.proposals import Limits
from hugiml.classifier.published import Published
from hugiml.classifier.stepwise import Stepwise
from hugiml.classifier.table import Column, as_table, learn_columns, read_values


class Settings(NamedTuple):
    """The parameters that decide a model."""

    method: str
    penalty: float
    ridge: float
    max_length: int
    max_units: int
    patterns_only: bool
    counting: bool
    top_k: int
    min_gain: float
    class_weight: Any


class Training:
    """A checked table with its classes. Rows of weight 0 are left out from the start."""

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, columns: Sequence[Column] | None = None
    ) -> None:
        table = as_table(X)
        labels, self.weight = read_labels(y, len(table)), read_weights(sample_weight, len(table))
        if not (counted := self.weight > 0).all():
            table, labels, self.weight = table[counted], labels[counted], self.weight[counted]
        self.names = table.columns.tolist() if isinstance(table, pd.DataFrame) else None
        self.classes, self.codes = encode_classes(labels)
        if columns is None:
            self.columns, self.values = learn_columns(table, self.weight)
        else:
            self.columns = list(columns)
            self.values = read_values(table, columns, range(len(columns)))

    @property
    def targets(self) -> range:
        """The classes that get a weighted sum: the second of two, or else all."""
        return range(1, 2) if len(self.classes) == 2 else range(len(self.classes))

    def problem(self, target: int) -> Problem:
        sign = np.where(self.codes == target, 1.0, -1.0)
        return Problem(self.values, self.columns, sign, self.weight)

    def weigh(self, problem: Problem, selection: Selection, class_weight: Any) -> WeightedSum:
        factors = class_factors(class_weight, self.classes, self.codes, self.weight)
        return fit_sum(problem, selection, factors)

    def fit(self, settings: Sequence[Settings], threads: int) -> list[tuple[WeightedSum, ...]]:
        """For each setting, the weighted sum of each target."""
        with ExitStack() as stack:
            # One BLAS thread: faster on matrices this small, and the same sums on any machine.
            stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            spread = stack.enter_context(ThreadPoolExecutor(threads)).map if threads > 1 else map
            if len(self.targets) == 1:
                by_target = [self._fit_target(1, settings, spread)]
            else:
                by_target = list(spread(lambda t: self._fit_target(t, settings, map), self.targets))
        return list(zip(*by_target, strict=True))

    def _fit_target(
        self, target: int, settings: Sequence[Settings], spread: Callable[..., Any]
    ) -> list[WeightedSum]:
        problem = self.problem(target)
        published = cache(lambda: Published(problem))
        stepwise = cache(lambda: Stepwise(problem, spread))
        weighed: dict[tuple[Selection, str], WeightedSum] = {}
        sums = []
        for s in settings:
            if s.method == "published":
                selection = published().select(s.max_length, s.top_k, s.min_gain, s.patterns_only)
            else:
                limits = Limits(*(getattr(s, name) for name in Limits._fields))
                selection = stepwise().select(s.penalty, limits)
            key = selection, repr(s.class_weight)
            if key not in weighed:
                weighed[key] = self.weigh(problem, selection, s.class_weight)
            sums.append(weighed[key])
        return sums


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes longer than a small fit
