"""A fitted model as matplotlib plots. Users' names are never read as formulas."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from hugiml.classifier.explain import INTERCEPT_LABEL
from hugiml.classifier.model import TermModel, WeightedSum
from hugiml.classifier.shapes import breakpoints, shape_at
from hugiml.classifier.table import OTHER_LEVEL
from hugiml.classifier.wording import MICROSECONDS_A_DAY
from hugiml.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LINES = 10  # the colours of matplotlib's cycle
MAX_LEVELS = 30
MAX_LETTERS = 40  # of a level's name


def plot_terms(model: TermModel, top: int, ax: "Axes | None") -> "Axes":
    _check_top(top)
    prefix = "{}: " if len(model.sums) > 1 else ""
    parts = [(label, part) for label, fitted in model.by_label() for part in fitted.parts]
    parts.sort(key=lambda entry: -abs(entry[1].weight) * entry[1].spread)
    bars = [
        (
            f"{prefix.format(label)}{model.text(part.term)}",
            part.weight * (1 if part.term.is_rule else part.spread),
        )
        for label, part in parts[:top]
    ]
    scale = _scale(model, model.labels[0]) if len(model.sums) == 1 else "score of the class"
    ax = _bars(bars, f"{scale}\nwhere a rule holds, or per standard deviation of a number", ax)
    shown = (
        f"The {len(bars)} most influential of {len(parts)} terms"
        if parts[top:]
        else f"All {len(parts)} terms"
    )
    intercepts = [
        f"{prefix.format(label)}{fitted.intercept:.4g}" for label, fitted in model.by_label()
    ]
    listed = ", ".join(intercepts[:MAX_LINES]) + (", ..." if intercepts[MAX_LINES:] else "")
    _title(ax, f"{shown}\n{fill(f'Intercept {listed}', 60)}")
    return ax


def plot_contributions(
    model: TermModel, values: np.ndarray, row: int, top: int, ax: "Axes | None"
) -> "Axes":
    """One row of `values`; with more than two classes, for the class that it is given."""
    _check_top(top)
    n_rows = values.shape[1]
    if not isinstance(row, Integral) or not -n_rows <= row < n_rows:
        raise InputError(f"row must be a position among the {n_rows} rows of X, not {row!r}")
    values = np.ascontiguousarray(values[:, [row]])
    label, fitted = max(model.by_label(), key=lambda entry: entry[1].score(values)[0])
    intercept, *shares = fitted.contributions(values)[0]
    bars = [(model.text(p.term), s) for p, s in zip(fitted.parts, shares, strict=True) if s]
    bars.sort(key=lambda bar: -abs(bar[1]))
    if rest := bars[top:]:
        bars[top:] = [(f"({len(rest)} other terms)", sum(share for _, share in rest))]
    caption = f"{_scale(model, label)}: {intercept + sum(shares):.4g} in all"
    if model.has_offset:
        caption += ", without the offset"
    ax = _bars([*bars, (INTERCEPT_LABEL, intercept)], caption, ax)
    if zeros := shares.count(0):
        _title(ax, f"Not shown: {zeros} of {len(shares)} terms, which are 0 on this row")
    return ax


def plot_feature(model: TermModel, column: int, label: Hashable, ax: "Axes | None") -> "Axes":
    sums = dict(model.by_label()) if label is None else {label: model.sum_of(label)}
    if len(sums) > MAX_LINES:
        raise InputError(f"the model has {len(sums)} classes: choose one, with label=...")
    ax = ax or _new_axes(7.5, 4.5)
    notes = []
    if column not in model.used_columns:
        notes.append("The model does not read this column")
    elif model.columns[column].source.levels or model.columns[column].is_categorical:
        notes += _draw_levels(model, sums, column, ax)
    else:
        _draw_curves(model, sums, column, ax)
    reading = {p.term for fitted in sums.values() for p in fitted.parts if column in p.term.columns}
    if joint := sum(len(term.columns) > 1 for term in reading):
        notes.append(
            f"Averaged over the other columns of {joint} {'terms' if joint > 1 else 'term'}"
        )
    if any(column in fitted.covariances for fitted in sums.values()):
        notes.insert(0, "With 95% intervals")
    scale = _scale(model, next(iter(sums))) if len(sums) == 1 else "score of the class"
    ax.set_ylabel(f"{scale}, from its mean", parse_math=False)
    ax.set_xlabel(model.columns[column].name + ax.get_xlabel(), parse_math=False)
    ax.axhline(0, color="black", linewidth=0.8)
    _title(ax, fill(". ".join(notes), 80))
    if len(sums) > 1:
        from matplotlib.patches import Patch

        patches = [Patch(color=f"C{k}") for k in range(len(sums))]
        legend = ax.legend(patches, [""] * len(sums), loc="upper left", bbox_to_anchor=(1, 1))
        for text, name in zip(legend.get_texts(), sums, strict=True):
            text.set(text=str(name), parse_math=False)
    return ax


def _draw_curves(
    model: TermModel, sums: dict[Hashable, WeightedSum], column: int, ax: "Axes"
) -> None:
    marginal, kind = model.marginal(column), model.columns[column].source.kind

    def shown(x: np.ndarray) -> np.ndarray:
        if kind == "date":
            return x.astype(np.int64).astype("datetime64[us]")
        return x / MICROSECONDS_A_DAY if kind == "duration" else x

    for k, fitted in enumerate(sums.values()):
        breaks = breakpoints(fitted.reading(column), column)
        points = np.concatenate([marginal.points, breaks])
        even = np.linspace(points.min(), points.max(), 100)
        points = np.unique(np.concatenate([points, even, np.nextafter(breaks, -np.inf)]))
        shape, margin = shape_at(model, fitted, column, points)
        ax.plot(shown(points), shape, color=f"C{k}")
        if margin is not None:
            ax.fill_between(
                shown(points), shape - margin, shape + margin, color=f"C{k}", alpha=0.2, linewidth=0
            )
        if marginal.missing:
            (level,), _ = shape_at(model, fitted, column, np.array([np.nan]))
            ax.axhline(level, color=f"C{k}", linestyle=":")
    reached = marginal.shares.cumsum()
    ticks = marginal.points[reached.searchsorted(np.arange(0.05, 1, 0.1) * reached[-1])]
    ax.plot(
        shown(ticks), np.zeros(len(ticks)), "k|", markersize=14, transform=ax.get_xaxis_transform()
    )
    if kind == "date":
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    unit = ", in days" if kind == "duration" else ""
    dotted = f"; dotted: missing, {marginal.missing:.0%} of rows" if marginal.missing else ""
    ax.set_xlabel(f"{unit}\n(a mark for each tenth of the rows{dotted})")


def _draw_levels(
    model: TermModel, sums: dict[Hashable, WeightedSum], column: int, ax: "Axes"
) -> list[str]:
    """Returns a note if levels are left out."""
    marginal, levels = model.marginal(column), model.columns[column].source.levels
    points, shares = marginal.with_missing()
    shapes = [shape_at(model, fitted, column, points) for fitted in sums.values()]
    strength = np.abs([shape for shape, _ in shapes]).max(axis=0)
    seen = np.flatnonzero(shares > 0)
    kept = np.sort(seen[np.lexsort([-shares[seen], -strength[seen]])[:MAX_LEVELS]])
    if model.columns[column].is_categorical:
        kept = kept[shapes[0][0][kept].argsort(kind="stable")]
    width = 0.8 / len(sums)
    for k, (shape, margin) in enumerate(shapes):
        places = np.arange(len(kept)) - 0.4 + (k + 0.5) * width
        ax.bar(
            places,
            shape[kept],
            width,
            yerr=None if margin is None else margin[kept],
            color=f"C{k}",
            error_kw={"linewidth": 1},
        )
    ticks = [f"{_level_name(points[k], levels)} ({shares[k]:.0%})" for k in kept]
    ax.set_xticks(
        range(len(kept)), ticks, rotation=35, ha="right", rotation_mode="anchor", parse_math=False
    )
    ax.set_xlabel(" (share of the rows)")
    return [f"The {len(kept)} strongest of {len(seen)} levels"] if len(kept) < len(seen) else []


def _level_name(code: float, levels: Sequence[object]) -> str:
    if np.isnan(code):
        return "(missing)"
    if code == OTHER_LEVEL:
        return "(other)"
    name = str(levels[int(code)])
    if not name or name != name.strip():
        name = repr(name)
    half = MAX_LETTERS // 2
    return name if len(name) <= MAX_LETTERS else f"{name[:half]}…{name[-half:]}"


def _check_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top must be a positive integer, not {top!r}")


def _scale(model: TermModel, label: Hashable) -> str:
    """What the sum of this class measures."""
    if model.link in ("identity", "log"):
        return "prediction" if model.link == "identity" else "log of the prediction"
    return f"{'score' if model.link == 'softmax' else 'log-odds'} of class {label!r}"


def _new_axes(width: float, height: float) -> "Axes":
    from matplotlib import pyplot  # slow to import, and most users never plot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _title(ax: "Axes", text: str) -> None:
    ax.set_title(text, fontsize="medium", parse_math=False)


def _bars(bars: list[tuple[str, float]], caption: str, ax: "Axes | None") -> "Axes":
    ax = ax or _new_axes(10, 1.8 + 0.35 * len(bars))
    colours = ["tab:red" if length > 0 else "tab:blue" for _, length in bars]
    ax.barh(range(len(bars)), [length for _, length in bars], color=colours)
    ax.set_yticks(range(len(bars)), [fill(text, 70) for text, _ in bars], parse_math=False)
    ax.set_xlabel(caption, parse_math=False)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.invert_yaxis()
    return ax
