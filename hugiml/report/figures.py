"""A view's figures: its mean ranks, and its scores against time, size and budget."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import cycle
from math import ceil, floor, log10
from typing import TYPE_CHECKING

import numpy as np

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report.blocks import Figure
from hugiml.report.charts import COLOURS, PALETTE, ROW_INCHES, Chart, labels_of
from hugiml.report.rank_diagram import rank_diagram
from hugiml.results.budget_steps import budget_pairs
from hugiml.results.labels import budget_of, system_of
from hugiml.results.records import Run
from hugiml.results.summary import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, float]

_WIDTH, _LEAST_HEIGHT = 2.7, 2.2  # inches
_LOWEST_R2 = -1  # a mean below it would flatten the rest of a plot


def figures(run: Run, view: View) -> dict[str, Figure]:
    """Those that there is something to draw for, by name. Nothing is drawn until it is shown."""
    protocol = protocol_of(run)
    timed, phases = protocol.plotted_time
    found = [
        rank_diagram(view.comparison, protocol.noun),
        _budget_lines(run, view),
        _trade_off("time", view, protocol.noun, f"seconds to {timed}", phases),
        _trade_off("size", view, protocol.noun, "inspection units", ("inspection_units",)),
    ]
    return {figure.name: figure for figure in found if figure}


def _plotted_scores(view: View) -> tuple[dict[str, float], str]:
    """The mean scores to draw, and a sentence on those that are too far below the rest."""
    means = {s.model: s.mean_score for s in view.comparison.leaderboard if s.mean_score is not None}
    low = {m: mean for m, mean in means.items() if view.metric == "r2" and mean < _LOWEST_R2}
    if len(low) in (0, len(means)):
        return means, ""
    names = words.listing(f"{model} ({words.score(mean)})" for model, mean in low.items())
    return {m: mean for m, mean in means.items() if m not in low}, f" Below the axis: {names}."


def _score_name(view: View) -> str:
    direction = " (lower is better)" if view.comparison.lower_is_better else ""
    return f"mean {words.metric_name(view.metric)}{direction}"


def _budget_lines(run: Run, view: View) -> Figure | None:
    """A line for each system that has a mean under several budgets."""
    means, below = _plotted_scores(view)
    steps: dict[str, list[list[Point]]] = defaultdict(list)
    for pair in budget_pairs(run, means):
        steps[system_of(run, pair[0])].append([(budget_of(run, m), means[m]) for m in pair])
    if not steps:
        return None
    name = _score_name(view)
    chart = Chart(
        f"{name} against budget", _size(len(steps)), partial(_draw_budgets, run, steps, name)
    )
    return Figure("budget", chart, f"The leaderboard's {name} under each budget.{below}")


def _draw_budgets(
    run: Run, steps: Mapping[str, list[list[Point]]], name: str, axes: "Axes"
) -> None:
    systems = list(dict.fromkeys(system_of(run, case.model) for case in run.cases))
    colours = {system: COLOURS[systems.index(system) % len(COLOURS)] for system in steps}
    for system, own in steps.items():
        for step in own:
            axes.plot(*zip(*step, strict=True), "o-", color=colours[system], lw=1.3, ms=4.5)
    ticks = {seconds: label for label, seconds in run.settings.budgets.items()}
    _set_axes(axes, "budget", ticks, max(ticks), name)
    _name_points(axes, {system: own[-1][-1] for system, own in steps.items()}, colours)


def _trade_off(
    figure: str, view: View, noun: str, unit: str, fields: tuple[str, ...]
) -> Figure | None:
    """The mean score against the sum of those fields of the costs."""
    comparison = view.comparison
    means, below = _plotted_scores(view)
    name, sign = _score_name(view), -1 if comparison.lower_is_better else 1
    if comparison.scale and comparison.scale.has_units and comparison.n_datasets > 1:
        # The dataset with the largest units would own the mean score.
        means = {s.model: s.mean_rank for s in comparison.tested if s.model in means}
        name, sign = f"mean rank by {words.metric_name(view.metric)} (1 is best)", -1
    points = {
        model: (cost, mean)
        for model, mean in means.items()
        if (cost := sum(getattr(view.costs[model], field) or 0 for field in fields)) > 0
    }
    if not points:
        return None

    def is_beaten(cost: float, score: float) -> bool:
        return any(c < cost and sign * s >= sign * score for c, s in points.values())

    beaten = {model for model, point in points.items() if is_beaten(*point)}
    draw = partial(_draw_trade_off, points, beaten, unit, name)
    caption = f"The {name} against {unit}. A filled dot: no {noun} does as well for less."
    unknown = (s for s in comparison.leaderboard if s.mean_score is None or s.model in means)
    if missing := [standing.model for standing in unknown if standing.model not in points]:
        caption += f" Not shown, for want of a value above zero: {words.listing(missing)}."
    chart = Chart(f"{name} against {unit}", _size(len(points)), draw)
    return Figure(figure, chart, caption + below)


def _draw_trade_off(
    points: Mapping[str, Point], beaten: set[str], unit: str, name: str, axes: "Axes"
) -> None:
    # In the order of their heights, so that lines which run close together differ.
    colours = dict(zip(sorted(points, key=lambda model: -points[model][1]), cycle(COLOURS)))
    edges = [colours[model] for model in points]
    faces = [PALETTE["paper"] if model in beaten else colours[model] for model in points]
    costs, scores = zip(*points.values(), strict=True)
    axes.scatter(costs, scores, 32, faces, edgecolors=edges, linewidths=1.3, zorder=3)
    low, high = floor(log10(min(costs))), ceil(log10(max(costs)) + 0.01)
    ticks = [10.0**power for power in range(low, high + 1, ceil((high - low) / 4))]
    _set_axes(axes, unit, {tick: f"{tick:,.7g}" for tick in ticks}, 10.0**high, name)
    _name_points(axes, points, colours)


def _size(n_names: int) -> tuple[float, float]:
    return _WIDTH, max(_LEAST_HEIGHT, ROW_INCHES * n_names)


def _set_axes(axes: "Axes", unit: str, ticks: Mapping[float, str], end: float, name: str) -> None:
    """A score against a quantity on a log scale, from the first tick to `end`."""
    margin = (end / min(ticks)) ** 0.05
    axes.set(xscale="log", xlim=(min(ticks) / margin, end * margin))
    axes.minorticks_off()
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.margins(y=0.1)
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    axes.set(xlabel=f"{unit} (log scale)", ylabel=words.printable(name))


def _name_points(axes: "Axes", points: Mapping[str, Point], colours: Mapping[str, str]) -> None:
    """Name every point in a column on the right, each as near its height as the others allow."""
    from matplotlib.collections import LineCollection
    from scipy.optimize import isotonic_regression

    names = sorted(points, key=lambda name: points[name][1])
    to_axes = axes.transAxes.inverted()
    axes.get_ylim()  # settles the limits, on which transData depends
    places = to_axes.transform(axes.transData.transform([points[name] for name in names]))
    row = ROW_INCHES / _size(len(names))[1]
    stacked = row * np.arange(len(names))
    lowest = isotonic_regression(places[:, 1] - stacked).x
    heights = np.clip(lowest, row / 2, 1 - row / 2 - stacked[-1]) + stacked
    labels, lines = labels_of(names), []
    for name, (x, y), height in zip(names, places, heights, strict=True):
        lines.append([(x, y), (1, y), (1.07, height)])
        at = {"x": 1.08, "y": height, "transform": axes.transAxes}
        axes.text(s=labels[name], color=colours[name], va="center", **at)
    leaders = LineCollection(lines, colors=[colours[name] for name in names], linewidths=0.6)
    leaders.set(linestyle=":", clip_on=False, transform=axes.transAxes)
    axes.add_collection(leaders, autolim=False)
