"""What a method is given, and what it answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hugiml.classifier.losses import LogLoss, Loss
from hugiml.classifier.table import InputColumn
from hugiml.classifier.terms import Term

Spread = Callable[..., Iterator]  # `map`, or that of a pool of threads


class SumProblem(NamedTuple):
    """A table, and a loss for each sum. Several losses are the classes of one softmax."""

    values: np.ndarray  # columns × rows
    columns: Sequence[InputColumn]
    losses: Sequence[Loss]
    directions: Mapping[int, int]  # 1 or -1 for each column in which the sum must be monotone

    @property
    def weight(self) -> np.ndarray:
        return self.losses[0].weight

    def apart(self) -> list["SumProblem"]:
        """Each class against the rest, as a problem of its own."""
        return [self._replace(losses=[loss]) for loss in self.losses]

    def constants(self) -> list[float]:
        """Each sum's intercept in the empty model."""
        if len(self.losses) == 1:
            return [self.losses[0].constant()]
        return [-float(np.logaddexp(0, -loss.constant())) for loss in self.losses]  # log shares

    def on_rows(self, rows: np.ndarray) -> "SumProblem":
        weight, offset = self.weight[rows], self.losses[0].offset[rows]  # shared by the classes
        losses = [
            replace(loss, y=loss.y[rows], weight=weight, offset=offset) for loss in self.losses
        ]
        return self._replace(values=self.values.take(rows, axis=1), losses=losses)

    def sampled_rows(self, count: int) -> np.ndarray:
        """So many rows at random. Classes take turns, so that a rare one keeps all its rows."""
        order = np.random.default_rng(0).permutation(len(self.weight))
        if isinstance(self.losses[0], LogLoss):
            codes = sum(code * loss.y for code, loss in enumerate(self.losses, 1))
            turn = pd.Series(order).groupby(np.take(codes, order)).cumcount().to_numpy()
            order = order[turn.argsort(kind="stable")]
        return np.sort(order[:count])


class ChosenTerm(NamedTuple):
    """A term that a method chose, with its penalties and its starting weight.

    `hurdle` is the gain in nats without which it would not have been chosen, if that is known.
    """

    term: Term
    original: bool
    l1: float = 0.0
    l2: float = 0.0
    start: float = 0.0
    hurdle: float | None = None


ChosenTerms = tuple[ChosenTerm, ...]  # of one sum, in order of precedence, originals first
