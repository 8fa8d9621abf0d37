"""What a report says and in which order. The terminal, HTML, Markdown and LaTeX lay it out."""

from collections.abc import Iterator
from dataclasses import dataclass

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import findings, tables, wording
from hugiml.report.abridged import abridged_leaderboard
from hugiml.report.blocks import Block, Figures, Heading, NamedTable, Paragraph, Section
from hugiml.report.figures import figures
from hugiml.report.placement import placement_section
from hugiml.results.records import Run
from hugiml.results.summary import ALL, Summary, View
from hugiml.stats.significance import ALPHA

_MOST_IN_SHORT_MATRIX = 11


@dataclass(frozen=True)
class Room:
    """How much a format can show."""

    short: bool  # text in 100 columns, with no figures
    most_pairs: int | None  # listed one by one; beyond it, only the first model's


SCREEN, PAGE, PAPER = Room(True, 15), Room(False, 200), Room(False, None)


def opening(run: Run, summary: Summary) -> list[Paragraph]:
    """What a reader must know before any score."""
    paragraphs = [Paragraph(wording.overview(run, summary), "note")]
    if conditions := protocol_of(run).conditions(run):
        paragraphs.append(Paragraph(conditions, "note", brief=True))
    if summary.deciding and (scoring := wording.how_scored(summary.deciding)):
        paragraphs.append(Paragraph(" ".join(scoring), "note", brief=True))
    if not run.complete:
        paragraphs.append(Paragraph(wording.INCOMPLETE, "alert", brief=True))
    return paragraphs


def conclusion(run: Run, view: View) -> str:
    verdict = findings.verdict(view.comparison, protocol_of(run).noun)
    return f"{verdict} {findings.equivalence(view)}".strip()


def view_section(run: Run, summary: Summary, view: View, room: Room) -> Section:
    name = view.metric if view.scope == ALL else f"{view.metric}-{view.scope}"
    parts = _ViewOutline(run, view, room, decides=view is summary.views[0])
    return Section(name, wording.title(view), list(parts.blocks()))


def placement_sections(summary: Summary) -> list[Section]:
    return [placement_section(summary.placement)] if summary.placement else []


class _ViewOutline:
    def __init__(self, run: Run, view: View, room: Room, decides: bool) -> None:
        self.run, self.view, self.room, self.decides = run, view, room, decides
        self.comparison, self.protocol = view.comparison, protocol_of(run)
        self.figures = {} if room.short else figures(run, view)

    def blocks(self) -> Iterator[Block]:
        finding = conclusion(self.run, self.view)
        if not self.decides:
            finding = f"This part alone, which does not decide the verdict: {finding}"
        if not self.room.short:
            yield Paragraph(finding, "finding")
        yield from self._leaderboard()
        yield from self._tests()
        yield from self._budgets()
        if not self.room.short:
            yield from self._costs()
        elif not self.decides:  # a screen ends with the verdict
            verdict = findings.verdict(self.comparison, self.protocol.noun)
            yield Paragraph(f"This part alone: {verdict}")

    def _leaderboard(self) -> Iterator[Block]:
        view, comparison, short = self.view, self.comparison, self.room.short
        if comparison.leaderboard:
            table = tables.leaderboard(view, self.protocol)
            # The pairs' intervals say more, and the names need the room.
            table = table.without("95% interval") if short else table
            abridged = abridged_leaderboard(view, self.protocol)
            yield NamedTable("leaderboard", table, brief=True, abridged=abridged)
        for caveat in findings.caveats(comparison, self.protocol.noun):
            yield Paragraph(caveat, "note", brief=True)
        is_timed = any(cost.fit_seconds is not None for cost in view.costs.values())
        if is_timed and (self.decides or not short):
            yield Paragraph(self.protocol.cost_legend, "note")
        if comparison.n_datasets > 1 and comparison.pairs and (self.decides or not short):
            yield Heading("Across datasets")
            yield NamedTable("measures", tables.measures(comparison, self.protocol.noun))
            win_rates = [standing.win_rate or 0 for standing in comparison.tested]
            if caveat := findings.elo_caveat(win_rates, self.protocol.noun):
                yield Paragraph(caveat, "note")
            if not short:
                yield Paragraph(tables.measures_legend(comparison), "note")

    def _tests(self) -> Iterator[Block]:
        comparison, short, noun = self.comparison, self.room.short, self.protocol.noun
        if not comparison.pairs or comparison.test is None:
            return
        if comparison.n_datasets > 1:
            yield Heading("" if short else "Critical differences")
            friedman = findings.friedman(comparison, noun)
            yield Paragraph(friedman, brief=comparison.friedman is not None)
            yield from self._figures("critical-difference")
        if short and self.decides:
            yield Paragraph(findings.holm(comparison), brief=True)
        test, family = findings.TEST_NAMES[comparison.test], comparison.family
        marked = f" (* below {ALPHA})" if short else ""
        is_cut = len(family) > (self.room.most_pairs or len(family)) and not comparison.control
        listed = not short or (self.decides and not is_cut)
        fits = not short or (not listed and len(comparison.tested) <= _MOST_IN_SHORT_MATRIX)
        matrix = fits and not comparison.control
        if matrix:
            yield Heading(f"{test} p-values after Holm's correction{marked}")
            yield NamedTable("holm", tables.holm_matrix(comparison, noun))
            if not short:
                yield Paragraph(tables.matrix_legend(noun), "note")
        if listed or self.decides or not matrix:
            first = comparison.order[0] if is_cut else comparison.control
            against = f" of {first}" if first else ""
            yield Heading(f"{test}, for each pair{against}{marked}")
            shown = [pair for pair in family if first in (None, pair.a, pair.b)]
            yield NamedTable("pairs", tables.pairs(comparison, shown, short))
            yield Paragraph(tables.pairs_legend(self.view, short), "note")

    def _budgets(self) -> Iterator[Block]:
        if steps := self.view.budget_steps:
            yield Heading(tables.BUDGET_CAPTION)
            yield NamedTable("budgets", tables.budget_steps(steps))
            yield Paragraph(tables.BUDGET_LEGEND, "note")
        elif "budget" in self.figures:
            yield Heading(tables.BUDGET_CAPTION)
        yield from self._figures("budget")

    def _costs(self) -> Iterator[Block]:
        drawn = list(self._figures("time", "size"))
        tuning = tables.unranked_costs(self.view, self.protocol)
        if drawn or tuning:
            yield Heading("What the score costs")
        yield from drawn
        if tuning:
            yield NamedTable("tuning", tuning)
            timed = words.count(self.view.n_timed, "dataset")
            yield Paragraph(
                f"Mean seconds to tune one fold, and for a whole case (wall), on the {timed} where "
                f"wall times compare. {tables.SHORTENED_LEGEND}",
                "note",
            )

    def _figures(self, *names: str) -> Iterator[Block]:
        if drawn := [self.figures[name] for name in names if name in self.figures]:
            yield Figures(drawn)
