"""One training table, and the work on it that several settings can share."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from hugiml.classifier.losses import LogLoss, Loss, Poisson, SquaredError
from hugiml.classifier.marginals import Marginal
from hugiml.classifier.model import Link, Removed, TermModel, WeightedSum
from hugiml.classifier.monotone import Constraints, Directions, read_directions
from hugiml.classifier.problem import ChosenTerms, Spread, SumProblem
from hugiml.classifier.proposals import PathSettings
from hugiml.classifier.published import MiningSettings, Published
from hugiml.classifier.stepwise import Stepwise
from hugiml.classifier.table import MAX_MAGNITUDE, InputColumn, learn_columns, read_values
from hugiml.classifier.terms import Term
from hugiml.classifier.weighing import weigh, weigh_alone, without
from hugiml.classifier.weights import ClassWeight, class_factors, read_row_numbers, read_weights
from hugiml.columns import as_frame, read_target
from hugiml.errors import InputError

LINKS: dict[str, Link] = {"log_loss": "logit", "squared_error": "identity", "poisson": "log"}


class FitSettings(NamedTuple):
    """The parameters that decide a model, given its `Training`."""

    search: PathSettings | MiningSettings
    penalty: float
    monotonic_cst: Constraints
    class_weight: ClassWeight


class Training:
    """A checked table with its target. Rows of weight 0 are left out from the start.

    A quantity is fitted in a unit of its own size, so that one set of ridges suits any.
    """

    def __init__(
        self,
        X: object,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        loss: str = "log_loss",
        counted: bool = False,
        columns: Sequence[InputColumn] | None = None,
    ) -> None:
        frame = as_frame(X)
        task = "classification" if loss == "log_loss" else "regression"
        target = read_target(y, task, len(frame))
        weight = read_weights(sample_weight, len(frame), counted)
        self.has_offset = offset is not None
        offsets = np.zeros(len(frame))
        if offset is not None:
            offsets = read_row_numbers(offset, "offset", len(frame))
        if not (kept := weight > 0).all():
            frame, weight, offsets = frame[kept], weight[kept], offsets[kept]
            labels = target.classes[target.y] if len(target.classes) else target.y
            target = read_target(labels[kept], task)
        self.link, self.classes, self.y, self.weight = LINKS[loss], target.classes, target.y, weight
        if columns is None:
            self.columns, self.values = learn_columns(
                frame, weight if counted else np.ones(len(weight))
            )
        else:
            self.columns = list(columns)
            self.values = read_values(frame, columns, range(len(columns)))
        if counted:
            offsets = self._merge_copies(offsets)
        self.unit, self.origin = 1.0, 0.0
        self.losses = self._losses(offsets, counted)
        self._marginals: dict[int, Marginal] = {}

    def fit(self, settings: Sequence[FitSettings], threads: int) -> list[TermModel]:
        """A model for each setting."""
        models = []
        with _threads(threads) as spread:
            stepwise = cache(lambda directions: Stepwise(self._problem(directions), spread))
            published = cache(
                lambda directions: list(spread(Published, self._problem(directions).apart()))
            )
            for setting in settings:
                search, directions = setting.search, self._directions(setting)
                if isinstance(search, PathSettings):
                    chosen = stepwise(directions).select(setting.penalty, search)
                    lesson = stepwise(directions).lesson(setting.penalty, search)
                else:
                    chosen = list(spread(Published.select, published(directions), repeat(search)))
                    lesson = None
                link = self.link
                if len(chosen) > 1:
                    link = "softmax" if isinstance(search, PathSettings) else "normalised"
                models.append(
                    self._model(link, setting, self._weigh(link, setting, chosen, lesson))
                )
        return models

    def refit(
        self, model: TermModel, unwanted: Collection[Term], setting: FitSettings
    ) -> TermModel:
        """The model without these terms, and with the others weighed anew, as `fit` would."""
        if not np.array_equal(self.classes, model.classes):
            raise InputError(f"y must have the classes of the first fit, {model.classes.tolist()}")
        chosen, lesson = [without(fitted, unwanted) for fitted in model.sums], None
        with _threads(1):
            if isinstance(setting.search, PathSettings) and model.link != "normalised":
                stepwise = Stepwise(self._problem(self._directions(setting)), map)
                lesson = stepwise.lesson(setting.penalty, setting.search)
            refitted = self._weigh(model.link, setting, chosen, lesson)
        sums = []
        for before, after in zip(model.sums, refitted, strict=True):
            dropped = [Removed(p.term, "dropped") for p in before.parts if p.term in unwanted]
            sums.append(replace(after, removed=(*before.removed, *dropped, *after.removed)))
        return self._model(model.link, setting, sums)

    def _merge_copies(self, offset: np.ndarray) -> np.ndarray:
        """Make one row of equal ones, in a fixed order, so that counts and copies give one model.

        Returns the offsets of the rows that are left.
        """
        rows = np.vstack([self.y, offset, np.nan_to_num(self.values, nan=np.inf)]).T
        _, first, copy_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        self.y, self.values = self.y[first], self.values.take(first, axis=1)
        self.weight = np.bincount(copy_of.ravel(), self.weight)
        return offset[first]

    def _losses(self, offset: np.ndarray, counted: bool) -> list[Loss]:
        """The loss of each sum. For a quantity, also sets `unit` and `origin`."""
        y, weight = self.y, self.weight
        if self.link == "logit":
            codes = [1] if len(self.classes) == 2 else range(len(self.classes))
            return [LogLoss(y == code, weight, offset, counted) for code in codes]
        if np.abs(y).max() > MAX_MAGNITUDE:
            raise InputError(f"the target y holds numbers beyond {MAX_MAGNITUDE:g}")
        if self.link == "identity":
            self.origin = float(np.average(y - offset, weights=weight))
            centred = y - offset - self.origin
            self.unit = float(np.sqrt(np.average(centred**2, weights=weight))) or 1.0
            return [SquaredError(centred / self.unit, weight, np.zeros(len(y)), counted)]
        if y.min() < 0 or y.max() == 0:
            raise InputError("the Poisson loss needs a target y that is not negative, nor all 0")
        self.origin = Poisson(y, weight, offset).constant()
        mean = np.average(y, weights=weight)
        return [Poisson(y / mean, weight, offset + self.origin - np.log(mean), counted)]

    def _directions(self, setting: FitSettings) -> Directions:
        return read_directions(setting.monotonic_cst, self.columns, len(self.classes))

    def _problem(self, directions: Directions) -> SumProblem:
        return SumProblem(self.values, self.columns, self.losses, dict(directions))

    def _weigh(
        self,
        link: Link,
        setting: FitSettings,
        chosen: Sequence[ChosenTerms],
        lesson: SumProblem | None,
    ) -> list[WeightedSum]:
        problem = self._problem(self._directions(setting))
        factors = class_factors(setting.class_weight, self.classes, self.y, self.weight)
        if link != "normalised":
            sums = weigh(problem, lesson, chosen, factors, self.unit)
            return [replace(fitted, intercept=fitted.intercept + self.origin) for fitted in sums]
        weight = self.weight if factors is None else self.weight * factors[self.y]
        return [
            weigh_alone(alone, terms, weight)
            for alone, terms in zip(problem.apart(), chosen, strict=True)
        ]

    def _model(self, link: Link, setting: FitSettings, sums: Sequence[WeightedSum]) -> TermModel:
        used = sorted(set().union(*(fitted.used_columns for fitted in sums)))
        for column in used:
            if column not in self._marginals:
                self._marginals[column] = Marginal.of(self.values[column], self.weight)
        marginals = {column: self._marginals[column] for column in used}
        columns = list(self.columns)
        for position in used if isinstance(setting.search, PathSettings) else []:
            # Otherwise a blank would score as the end of a ramp, which may be the best value.
            if not columns[position].is_categorical and not np.isnan(self.values[position]).any():
                columns[position] = columns[position]._replace(stand_in=marginals[position].median)
        shares = (
            np.bincount(self.y, self.weight) / self.weight.sum()
            if len(self.classes)
            else np.empty(0)
        )
        return TermModel(
            link,
            self.classes,
            tuple(shares.tolist()),
            columns,
            sums,
            marginals,
            self.has_offset,
        )


@contextmanager
def _threads(count: int) -> Iterator[Spread]:
    with ExitStack() as stack:
        # One BLAS thread: faster on matrices this small, and the same sums on any machine.
        stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield stack.enter_context(ThreadPoolExecutor(count)).map if count > 1 else map


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes longer than a small fit
