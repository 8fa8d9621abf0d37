"""A two-class model as whole points for ranges, levels and rules."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf, log
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit
from sklearn.metrics import roc_auc_score

from hugiml.classifier import terms
from hugiml.classifier.model import TermModel, Weighted, WeightedSum
from hugiml.classifier.shapes import breakpoints
from hugiml.classifier.table import OTHER_LEVEL
from hugiml.classifier.terms import Factor, Term, evaluate, evaluate_on_column
from hugiml.classifier.wording import condition_text, printed_scale
from hugiml.columns import as_series
from hugiml.errors import InputError

STEP = 0.2  # the log-odds that one range spans, unless that takes more than MAX_RANGES
MAX_RANGES = 10
DRAWN_ROWS = 20_000


class Scaling(NamedTuple):
    """`pdo` points double the odds, which are `base_odds` to 1 at `base_points`."""

    pdo: float
    base_points: float
    base_odds: float


class Characteristic(NamedTuple):
    """A column or a term, cut at `edges`. The last of its texts and log-odds is for NaN."""

    name: str
    source: int | Term
    edges: np.ndarray
    texts: list[str]
    log_odds: np.ndarray

    def places(self, values: np.ndarray) -> np.ndarray:
        """The attribute that each row has."""
        if isinstance(self.source, Term):
            return self.edges.searchsorted(evaluate([self.source], values, float)[0], "right")
        cells = values[self.source]
        return np.where(
            np.isnan(cells), len(self.edges) + 1, self.edges.searchsorted(cells, "right")
        )


class Scorecard:
    """Points that add up to a score. See `HUGIMLClassifier.scorecard`.

    Attributes
    ----------
    table : DataFrame
        The base points, then each characteristic's attributes. A row gets one of each.
    good : the class whose odds rise with the points
    loss : Series
        What ranges and whole points lose beside the model.
    """

    def __init__(
        self, model: TermModel, scaling: Scaling, good: object, X: object, y: ArrayLike | None
    ) -> None:
        if model.link != "logit":
            raise InputError(f"a scorecard needs two classes, not {len(model.classes)}")
        finite = all(isinstance(number, Real) and abs(number) < inf for number in scaling)
        if not finite or min(scaling.pdo, scaling.base_odds) <= 0:
            raise InputError("pdo and base_odds must be positive numbers, and base_points a number")
        drawn, labels = model.drawn_rows(DRAWN_ROWS), model.classes.tolist()
        self.good = labels[int(np.argmax(model.class_shares or 0))] if good is None else good
        if self.good not in labels:
            raise InputError(f"good must be one of the classes {labels}, not {good!r}")
        self._model, self._scaling = model, scaling
        self._characteristics = list(_characteristics(model, drawn))
        # The points for one unit of the model's log-odds, and those at even odds.
        self._factor = scaling.pdo / log(2) * (1 if self.good == labels[1] else -1)
        self._even = scaling.base_points - abs(self._factor) * log(scaling.base_odds)
        self._points = [
            np.rint(self._factor * c.log_odds).astype(int) for c in self._characteristics
        ]
        self._base = 0
        exact = self._even + self._factor * model.sums[0].score(drawn)
        self._base = round(float(np.mean(exact - self._total(drawn))))
        self.table = self._table()
        self.loss = self._loss(drawn if X is None else self._read(X), y, measured=X is not None)

    def points(self, X: object) -> np.ndarray:
        """Each row's total."""
        return self._total(self._read(X))

    def predict_proba(self, X: object) -> np.ndarray:
        """The chances of the model's `classes_` that the totals stand for."""
        return self._model.probabilities(self._log_odds(self._read(X))[:, None])

    def __repr__(self) -> str:
        pdo, points, odds = self._scaling
        return (
            f"{points:g} points are odds of {odds:g} to 1 on class {self.good!r};"
            f" {pdo:g} more double them.\n"
            f"{self.table.to_string(index=False)}\n\n"
            f"{self.loss.name}:\n{self.loss.round(4).to_string()}"
        )

    def _read(self, X: object) -> np.ndarray:
        return self._model.read(X, "the scorecard")

    def _total(self, values: np.ndarray) -> np.ndarray:
        total = np.full(values.shape[1], self._base)
        for characteristic, points in zip(self._characteristics, self._points, strict=True):
            total += points[characteristic.places(values)]
        return total

    def _log_odds(self, values: np.ndarray) -> np.ndarray:
        return (self._total(values) - self._even) / self._factor

    def _table(self) -> pd.DataFrame:
        rows = [("(base points)", f"for class {self.good!r}", self._base)]
        for characteristic, points in zip(self._characteristics, self._points, strict=True):
            if points.any():
                attributes = zip(characteristic.texts, points.tolist(), strict=True)
                rows += [(characteristic.name, text, worth) for text, worth in attributes]
        return pd.DataFrame(rows, columns=["characteristic", "attribute", "points"])

    def _loss(self, values: np.ndarray, y: ArrayLike | None, measured: bool) -> pd.Series:
        exact, card = self._model.sums[0].score(values), self._log_odds(values)
        figures = {"rms_error_in_points": abs(self._factor) * np.sqrt(np.mean((card - exact) ** 2))}
        if y is None:
            chance = expit(exact)
            figures["expected_rise_in_log_loss"] = _log_loss(chance, card) - _log_loss(
                chance, exact
            )
        else:
            labels = as_series(y)
            if (
                not measured
                or len(labels) != len(exact)
                or not labels.isin(self._model.classes).all()
            ):
                raise InputError("y must hold one of the model's classes for each row of X")
            second = (labels == self._model.classes[1]).to_numpy(float)
            for name, measure in ("auc", roc_auc_score), ("log_loss", _log_loss):
                figures[f"model_{name}"] = measure(second, exact)
                figures[f"scorecard_{name}"] = measure(second, card)
        rows = "the rows given" if measured else "rows drawn like the training columns"
        return pd.Series(figures, name=f"Beside the model, on {rows}")


def _log_loss(chance: np.ndarray, log_odds: np.ndarray) -> float:
    return -float(np.mean(chance * log_expit(log_odds) + (1 - chance) * log_expit(-log_odds)))


def _characteristics(model: TermModel, drawn: np.ndarray) -> Iterator[Characteristic]:
    """Each column's shape, then each term that reads several columns."""
    fitted = model.sums[0]
    for column in dict.fromkeys(
        p.term.factors[0].column for p in fitted.parts if len(p.term.columns) == 1
    ):
        build = _of_levels if model.columns[column].is_categorical else _of_ranges
        yield build(model, fitted, column)
    for part in fitted.parts:
        if len(part.term.columns) > 1:
            yield _of_term(model, part, drawn)


def _shape(fitted: WeightedSum, column: int, points: np.ndarray) -> np.ndarray:
    parts = fitted.alone_on(column)
    return [part.weight for part in parts] @ evaluate_on_column(
        [part.term for part in parts], points
    )


def _of_levels(model: TermModel, fitted: WeightedSum, column: int) -> Characteristic:
    levels = model.columns[column].source.levels
    codes = np.arange(OTHER_LEVEL, len(levels))
    texts = ["any other", *map(repr, levels), "missing"]
    log_odds = _shape(fitted, column, np.append(codes, np.nan))
    return Characteristic(model.columns[column].name, column, codes[1:], texts, log_odds)


def _of_ranges(model: TermModel, fitted: WeightedSum, column: int) -> Characteristic:
    points, shares = model.marginal(column)
    jumps = breakpoints(fitted.alone_on(column), column, (terms.RANGE,))
    # A range that starts at a jump may hold none of the points that stand for the column.
    extra = np.setdiff1d(np.append(jumps, np.nextafter(jumps, -inf)), points)
    order = np.append(points, extra).argsort()
    points, shares = (
        np.append(points, extra)[order],
        np.append(shares, np.full(len(extra), 1e-9))[order],
    )
    shape = _shape(fitted, column, points)
    edges = _edges(points, shares, shape, jumps)
    log_odds = _means(points, shares, shape, edges)
    described = model.columns[column]
    bounds = pairwise([-inf, *edges.tolist(), inf])
    texts = [condition_text(Factor(column, terms.RANGE, *ends), described) for ends in bounds]
    if described.stand_in is None:
        log_odds = np.append(log_odds, _shape(fitted, column, np.array([np.nan])))
    else:
        log_odds = np.append(log_odds, log_odds[edges.searchsorted(described.stand_in, "right")])
    return Characteristic(described.name, column, edges, [*texts, "missing"], log_odds)


def _of_term(model: TermModel, part: Weighted, drawn: np.ndarray) -> Characteristic:
    name = model.text(part.term)
    if part.term.is_rule:
        return Characteristic(
            name, part.term, np.array([0.5]), ["no", "yes"], np.array([0, part.weight])
        )
    scale = printed_scale(part.term, model.columns)
    points, counts = np.unique(evaluate([part.term], drawn, float), return_counts=True)
    edges = _edges(points, counts, part.weight * points, np.empty(0))
    # Just below a round number, so that a value which is on it, but for rounding, reaches it.
    printed = np.unique([float(f"{edge * scale:.3g}") for edge in edges]) + 0.0  # not -0
    edges = (printed - 1e-9 * np.abs(printed)) / scale
    log_odds = _means(points, counts, part.weight * points, edges)
    texts = [
        " ".join(
            filter(
                None,
                [f"{low:g} <=" if low > -inf else "", "value", f"< {high:g}" if high < inf else ""],
            )
        )
        for low, high in pairwise([-inf, *printed, inf])
    ]
    return Characteristic(name, part.term, edges, texts, log_odds)


def _edges(
    points: np.ndarray, shares: np.ndarray, log_odds: np.ndarray, jumps: np.ndarray
) -> np.ndarray:
    """The jumps, and further points, which lie closer where the rows are and the log-odds move."""
    moves = np.where(np.isin(points[1:], jumps), 0, np.abs(np.diff(log_odds)))
    if not moves.any():
        return jumps
    count = int(np.clip(np.ceil(moves.sum() / STEP), 2, MAX_RANGES))
    # This spacing gives the least squared error (Panter and Dite's rule for quantisers).
    need = np.cbrt(moves**2 * (shares[1:] + shares[:-1])).cumsum()
    edges = points[1:][need.searchsorted(np.arange(1, count) / count * need[-1])]
    # From the point just before a jump to the jump is a range that no row can be in.
    return np.union1d(jumps, np.setdiff1d(edges, np.nextafter(jumps, -inf)))


def _means(
    points: np.ndarray, shares: np.ndarray, log_odds: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """The mean log-odds in each range. An empty one takes those at its edge."""
    places, size = edges.searchsorted(points, "right"), len(edges) + 1
    at_edge = np.interp(np.append(points[0], edges), points, log_odds)
    return (np.bincount(places, shares * log_odds, size) + 1e-15 * at_edge) / (
        np.bincount(places, shares, size) + 1e-15
    )
