"""The section on a run's place among published results."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from hugiml import words
from hugiml.report.blocks import Block, Figure, Figures, NamedTable, Paragraph, Section, Table
from hugiml.report.charts import ACCENT, MUTED, Chart
from hugiml.report.findings import elo_caveat
from hugiml.stats import elo

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hugiml.results.placement import Place, Placement

_MOST_REASONS = 10
_INCHES_A_ROW = 0.125


def placement_section(placement: "Placement") -> Section:
    title = f"Unofficial place on {placement.reference.title}"
    return Section("placement", title, list(_blocks(placement)))


def _blocks(placement: "Placement") -> Iterator[Block]:
    reference, own = placement.reference, placement.own
    n_entries, n = len(placement.places) - len(own), len(placement.datasets)
    yield Paragraph(
        f"This place is unofficial, and rests on {n:,} of the {len(reference.datasets):,} "
        f"published datasets. Ranks are by Elo, among {n_entries:,} published entries and "
        f"{len(own):,} of this run.",
        "finding",
    )
    yield NamedTable("elo", _table(placement))
    yield from (Paragraph(text, "note") for text in _notes(placement))
    height = _INCHES_A_ROW * (len(placement.places) + 1)
    chart, narrow = (
        Chart(f"Elo on {reference.title}", (width, height), partial(_draw, placement.places))
        for width in (4.5, 1.9)
    )
    lines = ", with 95% intervals" if own and own[0].interval else ""
    caption = f"Elo on {words.count(n, 'dataset')}{lines}. This run's are blue. Unofficial."
    yield Figures([Figure("elo", chart, caption, narrow)])


def _table(placement: "Placement") -> Table:
    """The run's models, each between its neighbours."""
    near = {other for own in placement.own for other in (own, *placement.neighbours(own))}
    places = [place for place in placement.places if place in near]
    columns = {
        "entry": [place.model for place in places],
        "from": ["published" if place.is_published else "this run" for place in places],
        "rank": [str(place.rank) for place in places],
        "Elo": [f"{place.elo:.0f}" for place in places],
        "95% interval": [
            "[{:.0f}, {:.0f}]".format(*p.interval) if p.interval else words.UNKNOWN for p in places
        ],
        "win rate": [words.share(place.win_rate) for place in places],
        "improvability": [words.share(place.improvability) for place in places],
    }
    table = Table.from_columns(columns, names=2)
    return table if any(place.interval for place in places) else table.without("95% interval")


def _notes(placement: "Placement") -> Iterator[str]:
    reference = placement.reference
    is_anchored = any(place.model == reference.anchor for place in placement.places)
    anchor = reference.anchor if is_anchored else "The mean entry"
    yield (
        f"{anchor} has 1000. Every Elo is fitted anew on these datasets, so it differs from a "
        f"published leaderboard's. {reference.caveat}"
    )
    if len(placement.datasets) < elo.FEWEST_DATASETS:
        yield f"An interval needs {elo.FEWEST_DATASETS} datasets; on fewer, a place says little."
    if caveat := elo_caveat([place.win_rate for place in placement.places], "entry"):
        yield caveat
    if placement.n_imputed:
        imputed = words.count(placement.n_imputed, "published score")
        yield f"Borrowed from the forest, where an entry could not run: {imputed}."
    if placement.not_placed:
        yield f"Not placed, for lack of scores: {words.listing(placement.not_placed)}."
    reasons = list(words.by_text((why, name) for name, why in placement.refused.items()))
    yield from (f"Not counted: {reason}" for reason in reasons[:_MOST_REASONS])
    if rest := reasons[_MOST_REASONS:]:
        yield f"And {words.count(len(rest), 'more reason')}, in the JSON summary."
    yield f"Source: {reference.credit}"


def _draw(places: list["Place"], axes: "Axes") -> None:
    rows = range(len(places))
    colours = [MUTED if place.is_published else ACCENT for place in places]
    low, high = zip(*(place.interval or (place.elo, place.elo) for place in places), strict=True)
    axes.hlines(rows, low, high, colors=colours, linewidths=1, alpha=0.6)
    sizes = [9 if place.is_published else 30 for place in places]
    axes.scatter([place.elo for place in places], rows, sizes, colours, zorder=3)
    axes.set_yticks(rows, [f"{words.printable(p.model)[:50]}  {p.rank}" for p in places], size=7)
    for label, place, colour in zip(axes.get_yticklabels(), places, colours, strict=True):
        label.set(color=colour, weight="normal" if place.is_published else "bold")
    axes.set(ylim=(len(places), -1), xlabel="Elo")
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", labeltop=True)
    axes.grid(axis="x")
