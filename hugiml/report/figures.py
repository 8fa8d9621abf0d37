"""The critical-difference diagram, and score against time, size and budget."""

from collections import defaultdict
from collections.abc import Callable
from itertools import combinations
from math import ceil, floor, log10

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report.blocks import Figure
from hugiml.report.charts import ACCENT, COLOURS, FAINT, MUTED
from hugiml.report.drawing import FONT_SIZE, Dot, Drawing, Line, Point, Text, text_width
from hugiml.results.labels import budget_of, system_of
from hugiml.results.records import Run
from hugiml.results.summary import View
from hugiml.stats.comparison import Comparison

Box = tuple[float, float, float, float]  # left, top, right, bottom

_AXIS_WIDTH, _AXIS_Y, _BAR_STEP, _LABEL_STEP = 380, 46, 9, 20
_WIDTH, _HEIGHT = 480, 320
_PLOT: Box = (56, 30, _WIDTH - 12, _HEIGHT - 44)
_LOWEST_R2 = -1  # a mean below it would flatten the rest of a plot


def figures(run: Run, view: View) -> dict[str, Figure]:
    """Those that there is something to draw for, by name."""
    protocol = protocol_of(run)
    timed, phases = protocol.plotted_time
    drawn = [
        _critical_difference(view.comparison, protocol.noun),
        _budget_lines(run, view),
        _trade_off("time", view, protocol.noun, f"seconds to {timed}", phases),
        _trade_off("size", view, protocol.noun, "inspection units", ("inspection_units",)),
    ]
    return {figure.name: figure for figure in drawn if figure}


def _critical_difference(comparison: Comparison, noun: str) -> Figure | None:
    standings, k = comparison.tested, len(comparison.tested)
    if k < 2:
        return None
    half = ceil(k / 2)
    labels = [f"{words.printable(s.model)} ({s.mean_rank:.2f})" for s in standings]
    left, right = (max(map(text_width, side)) + 26 for side in (labels[:half], labels[half:]))

    def x(rank: float) -> float:
        return left + (rank - 1) / (k - 1) * _AXIS_WIDTH

    top = _AXIS_Y + 26 + _BAR_STEP * len(comparison.groups)
    drawing = Drawing(left + _AXIS_WIDTH + right, top + half * _LABEL_STEP, "Mean ranks")
    shapes = drawing.shapes
    shapes.append(Text((x((k + 1) / 2), 10), "mean rank (1 is best)", colour=MUTED))
    shapes.append(Line([(x(1), _AXIS_Y), (x(k), _AXIS_Y)]))
    for rank in range(1, k + 1, ceil(k / 14)):
        shapes.append(Line([(x(rank), _AXIS_Y - 5), (x(rank), _AXIS_Y)]))
        shapes.append(Text((x(rank), _AXIS_Y - 14), str(rank)))
    at = {standing.model: x(standing.mean_rank) for standing in standings}
    for i, (start, label) in enumerate(zip(at.values(), labels, strict=True)):
        row, edge, outwards = (i, x(1), -1) if i < half else (k - 1 - i, x(k), 1)
        y = top + row * _LABEL_STEP
        shapes.append(Line([(start, _AXIS_Y), (start, y), (edge + 14 * outwards, y)], MUTED))
        shapes.append(Text((edge + 20 * outwards, y), label, "end" if i < half else "start"))
    # A bar ends exactly at its outer models: an overhang could reach one that differs.
    for i, group in enumerate(comparison.groups):
        y = _AXIS_Y + 13 + i * _BAR_STEP
        shapes.append(Line([(at[group[0]], y), (at[group[-1]], y)], ACCENT, 3.5))
        shapes += [Dot((at[model], y), ACCENT, 3) for model in group]
    return Figure("critical-difference", drawing, _bars_caption(comparison, noun))


def _bars_caption(comparison: Comparison, noun: str) -> str:
    caption = f"A bar joins {noun}s of which no two are shown to differ (Wilcoxon with Holm)."
    if comparison.control:
        caption = (
            f"A bar joins the control, {comparison.control}, to {noun}s that are not shown to "
            "differ from it (Wilcoxon with Holm)."
        )
    joined = {pair for group in comparison.groups for pair in combinations(group, 2)}
    apart = [p for p in comparison.family if not p.differs and (p.a, p.b) not in joined]
    if apart:
        names = words.listing(f"{pair.a} / {pair.b}" for pair in apart)
        caption += f" Not shown to differ either, but a bar would span a pair that does: {names}."
    return caption


def _plotted_scores(metric: str, comparison: Comparison) -> tuple[dict[str, float], str]:
    """The mean scores to draw, and a sentence on those that are too far below the rest."""
    means = {s.model: s.mean_score for s in comparison.leaderboard if s.mean_score is not None}
    low = {model: mean for model, mean in means.items() if metric == "r2" and mean < _LOWEST_R2}
    if len(low) in (0, len(means)):
        return means, ""
    names = words.listing(f"{model} ({words.score(mean)})" for model, mean in low.items())
    return {m: mean for m, mean in means.items() if m not in low}, f" Below the axis: {names}."


def _plot(name: str, unit: str) -> Drawing:
    """An empty plot of a score against a quantity on a log scale."""
    drawing = Drawing(_WIDTH, _HEIGHT, f"{name} against {unit}")
    drawing.shapes.append(Text((4, 10), words.printable(name), "start", MUTED))
    middle = (_PLOT[0] + _PLOT[2]) / 2
    drawing.shapes.append(Text((middle, _HEIGHT - 10), f"{unit} (log scale)", colour=MUTED))
    return drawing


def _budget_lines(run: Run, view: View) -> Figure | None:
    budgets = run.settings.budgets
    means, below = _plotted_scores(view.metric, view.comparison)
    if len(budgets) < 2 or not means:
        return None
    name = _score_name(view)
    drawing = _plot(name, "budget")
    y = _score_axis(drawing, list(means.values()))
    low, *_, high = map(log10, budgets.values())
    left, top, right, bottom = _PLOT
    span = right - left - 190  # the rest is for the names
    x = {s: left + 30 + (log10(s) - low) / (high - low) * span for s in budgets.values()}
    for label, seconds in budgets.items():
        drawing.shapes.append(Line([(x[seconds], top), (x[seconds], bottom)], FAINT))
        drawing.shapes.append(Text((x[seconds], bottom + 13), label, colour=MUTED))
    lines = defaultdict(list)
    for (system, seconds), mean in sorted(
        ((system_of(run, m), budget_of(run, m)), mean) for m, mean in means.items()
    ):
        lines[system].append((x[seconds], y(mean)))
    systems = list(dict.fromkeys(system_of(run, case.model) for case in run.cases))
    for system, points in lines.items():
        colour = COLOURS[systems.index(system) % len(COLOURS)]
        dots = [Dot(point, colour, 4, words.printable(system)) for point in points]
        drawing.shapes += [Line(points, colour, 1.5), *dots]
    drawing.shapes += _labels({system: points[-1] for system, points in lines.items()})
    return Figure("budget", drawing, f"The leaderboard's {name} under each budget.{below}")


def _trade_off(
    figure: str, view: View, noun: str, unit: str, fields: tuple[str, ...]
) -> Figure | None:
    """The mean score against the sum of those fields of the costs."""
    comparison = view.comparison
    means, below = _plotted_scores(view.metric, comparison)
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
    drawing = _plot(name, unit)
    x = _cost_axis(drawing, [cost for cost, _ in points.values()])
    y = _score_axis(drawing, [score for _, score in points.values()])
    places = {model: (x(cost), y(score)) for model, (cost, score) in points.items()}
    for model, (cost, score) in points.items():
        beaten = any(c < cost and sign * s >= sign * score for c, s in points.values())
        tooltip = f"{words.printable(model)}: {words.score(score)}, {words.amount(cost)}"
        drawing.shapes.append(Dot(places[model], MUTED if beaten else ACCENT, 4.5, tooltip))
    drawing.shapes += _labels(places)
    caption = f"The {name} against {unit}. Blue: no {noun} does as well for less."
    unknown = (s for s in view.comparison.leaderboard if s.mean_score is None or s.model in means)
    if missing := [standing.model for standing in unknown if standing.model not in points]:
        caption += f" Not shown, for want of a value above zero: {words.listing(missing)}."
    return Figure(figure, drawing, caption + below)


def _score_name(view: View) -> str:
    direction = " (lower is better)" if view.comparison.lower_is_better else ""
    return f"mean {words.metric_name(view.metric)}{direction}"


def _cost_axis(drawing: Drawing, costs: list[float]) -> Callable[[float], float]:
    left, top, right, bottom = _PLOT
    low, high = floor(log10(min(costs)) - 0.05), ceil(log10(max(costs)) + 0.05)

    def x(cost: float) -> float:
        return left + (log10(cost) - low) / (high - low) * (right - left - 20)

    for power in range(low, high + 1, ceil((high - low) / 7)):
        tick = 10.0**power
        drawing.shapes.append(Line([(x(tick), top), (x(tick), bottom)], FAINT))
        drawing.shapes.append(Text((x(tick), bottom + 13), f"{tick:,.8g}", colour=MUTED))
    return x


def _score_axis(drawing: Drawing, scores: list[float]) -> Callable[[float], float]:
    left, top, right, bottom = _PLOT
    span = max(max(scores) - min(scores), 0.002, 1e-3 * max(map(abs, scores)))
    power = 10.0 ** floor(log10(span / 5))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= span / 5)
    low, high = floor(min(scores) / step - 0.2), ceil(max(scores) / step + 0.2)

    def y(score: float) -> float:
        return bottom - (score / step - low) / (high - low) * (bottom - top)

    for tick in (step * i for i in range(low, high + 1)):
        label = f"{tick:.{max(0, -floor(log10(step)))}f}" if step < 1000 else f"{tick:.3g}"
        drawing.shapes.append(Line([(left, y(tick)), (right - 20, y(tick))], FAINT))
        drawing.shapes.append(Text((left - 7, y(tick)), label, "end", MUTED))
    return y


def _labels(places: dict[str, Point]) -> list[Text | Line]:
    """Each name at the nearest free spot. In a crowd with none, a dot has only its tooltip."""
    taken: list[Box] = [(x - 5, y - 5, x + 5, y + 5) for x, y in places.values()]
    shapes: list[Text | Line] = []
    for model, (x, y) in places.items():
        name = words.printable(model)
        width = text_width(name)
        for shift, side in ((s, side) for s in (0, -13, 13, -26, 26, -39, 39) for side in (1, -1)):
            near = x + side * (14 if shift else 8)
            ends = sorted([near, near + side * width])
            box = (ends[0], y + shift - FONT_SIZE / 2, ends[1], y + shift + FONT_SIZE / 2)
            inside = box[0] >= _PLOT[0] and box[2] <= _WIDTH and 18 < box[1] < _PLOT[3] - 8
            if inside and not any(_overlap(box, other) for other in taken):
                taken.append(box)
                shapes.append(Text((near, y + shift), name, "start" if side > 0 else "end"))
                if shift:
                    shapes.append(Line([(x, y), (near - 2 * side, y + shift)], MUTED, 0.6))
                break
    return shapes


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
