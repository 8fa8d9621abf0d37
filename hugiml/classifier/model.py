"""A fitted model: a weighted sum of terms for each output, and how sums become predictions."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from hugiml.classifier.marginals import Marginal
from hugiml.classifier.table import InputColumn, read_values, schema_of
from hugiml.classifier.terms import INTERCEPT, Packed, Term
from hugiml.classifier.wording import describe
from hugiml.columns import Schema
from hugiml.errors import InputError

# "normalised": each class's chance against the rest, divided by their total.
Link = Literal["logit", "softmax", "normalised", "identity", "log"]


class Evidence(NamedTuple):
    """A weight without its own ridge, its standard error, and the gain that its term needed."""

    estimate: float
    error: float
    hurdle: float


class Weighted(NamedTuple):
    """A term of a fitted model, with its standard deviation, and its penalties for a refit."""

    term: Term
    weight: float
    support: float
    spread: float
    l1: float
    l2: float
    evidence: Evidence | None = None


class Removed(NamedTuple):
    term: Term
    reason: str
    because_of: Term | None = None
    vif: float | None = None
    r2: float | None = None


@dataclass(frozen=True)
class WeightedSum:
    """The score of one output. The term that moves it most comes first.

    `covariances` has, for a column, those of the weights of the parts `reading` it.
    `information` is the precision that the score would have if it were only an intercept.
    """

    intercept: float
    parts: tuple[Weighted, ...]
    removed: tuple[Removed, ...]
    covariances: Mapping[int, np.ndarray] = field(default_factory=dict)
    information: float = 0.0

    @cached_property
    def used_columns(self) -> set[int]:
        return {factor.column for part in self.parts for factor in part.term.factors}

    @cached_property
    def _arrays(self) -> tuple[Packed, np.ndarray]:
        weights = np.array([self.intercept, *(part.weight for part in self.parts)])
        return Packed.of([INTERCEPT, *(part.term for part in self.parts)]), weights[:, None]

    def reading(self, column: int) -> list[Weighted]:
        return [part for part in self.parts if column in part.term.columns]

    def alone_on(self, column: int) -> list[Weighted]:
        """The parts that read this column and no other."""
        return [part for part in self.parts if part.term.columns == {column}]

    def contributions(self, values: np.ndarray) -> np.ndarray:
        """Rows × (the intercept, then each term)."""
        packed, weights = self._arrays
        return np.hstack([block * weights for _, block in packed.blocks(values)]).T

    def score(self, values: np.ndarray) -> np.ndarray:
        packed, weights = self._arrays
        # Not a matrix product, whose rounding depends on a row's position and so breaks ties.
        sums = [np.multiply(b, weights, out=b).sum(axis=0) for _, b in packed.blocks(values)]
        return np.concatenate(sums)


@dataclass(frozen=True)
class TermModel:
    """All that a fit leaves behind. Two classes have one sum, for the second."""

    link: Link
    classes: np.ndarray  # empty for regression
    class_shares: tuple[float, ...]  # of the training weight
    columns: Sequence[InputColumn]
    sums: Sequence[WeightedSum]
    marginals: Mapping[int, Marginal]  # of the columns that the sums read
    has_offset: bool = False

    @cached_property
    def schema(self) -> Schema:
        return schema_of(self.columns)

    @cached_property
    def used_columns(self) -> set[int]:
        return set().union(*(fitted.used_columns for fitted in self.sums))

    @property
    def labels(self) -> list[Hashable]:
        """The class of each sum; None for regression."""
        return self.classes[-len(self.sums) :].tolist() or [None]

    def by_label(self) -> Iterator[tuple[Hashable, WeightedSum]]:
        return zip(self.labels, self.sums, strict=True)

    def sum_of(self, label: Hashable) -> WeightedSum:
        """A class's score. That of the first of two is the second's, negated."""
        if label not in (classes := self.classes.tolist()):
            raise InputError(f"label must be one of the classes {classes}, not {label!r}")
        if label in self.labels:
            return self.sums[self.labels.index(label)]
        second = self.sums[0]
        parts = tuple(part._replace(weight=-part.weight, evidence=None) for part in second.parts)
        return replace(second, intercept=-second.intercept, parts=parts)

    def position(self, name: Hashable) -> int:
        """Of a column, by its own name or by the printed one: 0 or "x0" in an array."""
        printed: list[Hashable] = [column.name for column in self.columns]
        for names in self.schema.names, printed:
            if name in names:
                return names.index(name)
        raise InputError(f"the model was not fitted on the column {name!r}")

    def marginal(self, column: int) -> Marginal:
        if column not in self.marginals:
            raise InputError(
                "this model was exported in format 1, which does not say how its columns were"
                " distributed; `model.without(X, y)` refits its weights and adds that"
            )
        return self.marginals[column]

    def drawn_rows(self, count: int) -> np.ndarray:
        """Columns × rows, each column drawn by itself from its training distribution."""
        rng, values = np.random.default_rng(0), np.empty((len(self.columns), count))
        for column in sorted(self.used_columns):
            points, shares = self.marginal(column).with_missing()
            evenly = shares.cumsum().searchsorted((np.arange(count) + 0.5) / count * shares.sum())
            values[column] = rng.permutation(points[evenly])
        return values

    def text(self, term: Term) -> str:
        return describe(term, self.columns)

    def read(self, X: object, owner: str) -> np.ndarray:
        """The columns × rows values of a user's table."""
        return read_values(self.schema.align(X, owner, exact=True), self.columns, self.used_columns)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Rows × sums."""
        return np.column_stack([fitted.score(values) for fitted in self.sums])

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.link == "logit":
            return expit(np.hstack([-scores, scores]))
        return softmax(scores if self.link == "softmax" else log_expit(scores), axis=1)
