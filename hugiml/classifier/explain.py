"""A fitted model as tables and plots."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from hugiml.classifier.model import WeightedSum
from hugiml.classifier.table import Column
from hugiml.classifier.terms import Term
from hugiml.classifier.wording import describe, printed_scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INTERCEPT_LABEL = "(intercept)"


class Model(NamedTuple):
    """All that a fit leaves behind."""

    classes: np.ndarray
    columns: Sequence[Column]
    sums: Sequence[WeightedSum]

    def by_class(self) -> Iterator[tuple[Any, WeightedSum]]:
        return zip(self.classes[-len(self.sums) :].tolist(), self.sums, strict=True)

    def text(self, term: Term | None) -> str | None:
        return None if term is None else describe(term, self.columns)

    def table(self, rows: list[tuple[Any, ...]], headings: list[str]) -> pd.DataFrame:
        """Rows that start with their class, which a two-class model does not show."""
        table = pd.DataFrame(rows, columns=["class", *headings])
        return table if len(self.sums) > 1 else table.drop(columns="class")


def term_table(model: Model) -> pd.DataFrame:
    rows = []
    for label, fitted in model.by_class():
        for part in fitted.parts:
            weight = part.weight / printed_scale(part.term, model.columns)
            with np.errstate(over="ignore"):  # a column in tiny units has a huge weight
                rows.append((label, model.text(part.term), weight, np.exp(weight), part.support))
    return model.table(rows, ["term", "weight", "odds_ratio", "support"])


def removed_table(model: Model) -> pd.DataFrame:
    rows = [
        (label, model.text(term), reason, model.text(because_of), vif, r2)
        for label, fitted in model.by_class()
        for term, reason, because_of, vif, r2 in fitted.removed
    ]
    table = model.table(rows, ["term", "reason", "because_of", "vif", "r2"])
    return table.astype({"vif": float, "r2": float})


def contributions(model: Model, values: np.ndarray, index: pd.Index | None) -> pd.DataFrame:
    frames = {
        label: pd.DataFrame(
            fitted.contributions(values),
            index,
            [INTERCEPT_LABEL, *(model.text(part.term) for part in fitted.parts)],
        )
        for label, fitted in model.by_class()
    }
    if len(frames) == 1:
        return frames.popitem()[1]
    return pd.concat(frames, axis=1, names=["class", "term"])


def find_terms(model: Model, texts: Iterable[str], columns: Collection[int]) -> set[Term]:
    """The terms that have one of these texts or read one of these columns."""
    known = {part.term: model.text(part.term) for fitted in model.sums for part in fitted.parts}
    wanted = {texts} if isinstance(texts, str) else set(texts)
    if unknown := wanted - set(known.values()):
        raise ValueError(f"the model has no terms {sorted(unknown)}; see term_table()")
    return {
        term
        for term, text in known.items()
        if text in wanted or any(factor.column in columns for factor in term.factors)
    }


def plot_terms(model: Model, top: int, ax: "Axes | None") -> "Axes":
    prefix = "{}: " if len(model.sums) > 1 else ""
    parts = [(label, part) for label, fitted in model.by_class() for part in fitted.parts]
    parts.sort(key=lambda entry: -abs(entry[1].weight) * entry[1].spread)
    bars = [
        (
            f"{prefix.format(label)}{model.text(part.term)}",
            part.weight * (1 if part.term.is_rule else part.spread),
        )
        for label, part in parts[:top]
    ]
    return _bars(bars, "log-odds where a rule holds, or per standard deviation of a number", ax)


def plot_contributions(model: Model, values: np.ndarray, top: int, ax: "Axes | None") -> "Axes":
    """The one row of `values`; with more than two classes, for the class that it is given."""
    label, fitted = max(model.by_class(), key=lambda entry: entry[1].log_odds(values)[0])
    intercept, *shares = fitted.contributions(values)[0]
    bars = [(str(model.text(p.term)), s) for p, s in zip(fitted.parts, shares, strict=True) if s]
    bars.sort(key=lambda bar: -abs(bar[1]))
    if rest := bars[top:]:
        bars[top:] = [(f"({len(rest)} other terms)", sum(share for _, share in rest))]
    caption = f"log-odds of {label}: {intercept + sum(shares):.3g} in all"
    return _bars([*bars, (INTERCEPT_LABEL, intercept)], caption, ax)


def _bars(bars: list[tuple[str, float]], caption: str, ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot  # slow to import, and most users never plot

        _, ax = pyplot.subplots(figsize=(10, 1.2 + 0.4 * len(bars)), layout="constrained")
    colours = ["tab:red" if length > 0 else "tab:blue" for _, length in bars]
    ax.barh(range(len(bars)), [length for _, length in bars], color=colours)
    # Without parse_math, two dollar signs in a column's name would start a formula.
    ax.set_yticks(range(len(bars)), [fill(text, 70) for text, _ in bars], parse_math=False)
    ax.set_xlabel(caption, parse_math=False)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.invert_yaxis()
    return ax
