"""The critical-difference diagram: mean ranks, with bars over those not shown to differ."""

from functools import partial
from itertools import combinations
from math import ceil
from typing import TYPE_CHECKING

from hugiml import words
from hugiml.report.blocks import Figure
from hugiml.report.charts import ACCENT, MUTED, ROW_INCHES, Chart, labels_of
from hugiml.stats.comparison import Comparison

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BAR_ROWS = 0.5  # the height of a bar, in rows of names
_OVERHANG = 0.04  # of a name's line beyond the axis, as a share of the axis


def rank_diagram(comparison: Comparison, noun: str) -> Figure | None:
    """With the better half named on the left. On a narrow screen, all are named there."""
    n = len(comparison.tested)
    if n < 2:
        return None

    def chart(width: float, n_left: int) -> Chart:
        height = ROW_INCHES * (_first_row(comparison) + n_left - 0.5)
        return Chart("Mean ranks", (width, height), partial(_draw, comparison, n_left))

    caption = _caption(comparison, noun)
    return Figure("critical-difference", chart(3.8, ceil(n / 2)), caption, narrow=chart(1.9, n))


def _first_row(comparison: Comparison) -> float:
    return 1.2 + _BAR_ROWS * len(comparison.groups)


def _draw(comparison: Comparison, n_left: int, axes: "Axes") -> None:
    from matplotlib.collections import LineCollection

    ranks = {standing.model: standing.mean_rank for standing in comparison.tested}
    n, first_row = len(ranks), _first_row(comparison)
    overhang = _OVERHANG * (n - 1)
    lines = []
    for i, (model, label) in enumerate(labels_of(ranks).items()):
        is_left = i < n_left
        y = first_row + (i if is_left else n - 1 - i)
        end = 1 - overhang if is_left else n + overhang
        lines.append([(ranks[model], 0), (ranks[model], y), (end, y)])
        text = f"{label} ({ranks[model]:.2f})"
        side = "right" if is_left else "left"
        axes.text(end + overhang / (-2 if is_left else 2), y, text, ha=side, va="center")
    axes.add_collection(LineCollection(lines, colors=MUTED, linewidths=0.8, clip_on=False))
    # A bar ends exactly at its outer models: an overhang could reach one that differs.
    for i, group in enumerate(comparison.groups):
        xs, ys = [ranks[model] for model in group], [0.6 + i * _BAR_ROWS] * len(group)
        axes.plot(xs, ys, "o-", color=ACCENT, lw=2.5, ms=3.5, solid_capstyle="butt", clip_on=False)
    axes.set(xlim=(1, n), ylim=(first_row + n_left - 0.5, 0))
    axes.yaxis.set_visible(False)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.set_xticks(range(1, n + 1, ceil(n / (7 if n_left == n else 14))))
    axes.set_xlabel("mean rank (1 is best)", color=MUTED)


def _caption(comparison: Comparison, noun: str) -> str:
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
