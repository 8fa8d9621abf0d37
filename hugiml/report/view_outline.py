"""What a report says of one comparison: the leaderboard, the tests, the budgets and the costs."""

from collections.abc import Iterator

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import findings, tables, wording
from hugiml.report.abridged import abridged_leaderboard
from hugiml.report.blocks import Block, Figures, Heading, NamedTable, Paragraph, Room, Section, Tab
from hugiml.report.figures import figures
from hugiml.results.records import Run
from hugiml.results.summary import ALL, Summary, View
from hugiml.stats.significance import ALPHA

_MOST_IN_SHORT_MATRIX = 11


def conclusion(run: Run, view: View) -> str:
    verdict = findings.verdict(view.comparison, protocol_of(run).noun)
    return f"{verdict} {findings.equivalence(view)}".strip()


def view_section(run: Run, summary: Summary, view: View, room: Room) -> Section:
    name = view.metric if view.scope == ALL else f"{view.metric}-{view.scope}"
    parts = _ViewOutline(run, view, room, decides=view is summary.views[0])
    tab = Tab(_tab_label(summary, view), view.metric, view.scope, view.comparison.n_datasets)
    return Section(name, wording.title(view), list(parts.blocks()), tab)


def _tab_label(summary: Summary, view: View) -> str:
    if not summary.across or view.metric == ALL:
        return view.scope.capitalize()
    metric = words.metric_name(view.metric)
    return metric if view.scope == ALL else f"{metric}, {view.scope}"


class _ViewOutline:
    def __init__(self, run: Run, view: View, room: Room, decides: bool) -> None:
        self.run, self.view, self.room, self.decides = run, view, room, decides
        self.comparison, self.protocol = view.comparison, protocol_of(run)
        self.figures = {} if room.short else figures(run, view)

    def blocks(self) -> Iterator[Block]:
        if not self.decides and not self.room.short:
            lead = "This part alone, which does not decide the verdict"
            yield Paragraph(f"{lead}: {conclusion(self.run, self.view)}", "finding")
        yield from self._leaderboard()
        yield from self._ranks()
        yield from self._measures()
        yield from self._pairs()
        yield from self._budgets()
        if not self.room.short:
            yield from self._costs()
            yield from self._scores()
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

    def _measures(self) -> Iterator[Block]:
        comparison, short = self.comparison, self.room.short
        if comparison.n_datasets > 1 and comparison.pairs and (self.decides or not short):
            yield Heading("Across datasets")
            yield NamedTable("measures", tables.measures(comparison, self.protocol.noun))
            win_rates = [standing.win_rate or 0 for standing in comparison.tested]
            if caveat := findings.elo_caveat(win_rates, self.protocol.noun):
                yield Paragraph(caveat, "note")
            if not short:
                yield Paragraph(tables.measures_legend(comparison), "note")

    def _ranks(self) -> Iterator[Block]:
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

    def _pairs(self) -> Iterator[Block]:
        comparison, short, noun = self.comparison, self.room.short, self.protocol.noun
        if not comparison.pairs or comparison.test is None:
            return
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
        elif "budget" in self.figures:  # the steps are counted over a metric's whole only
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

    def _scores(self) -> Iterator[Block]:
        """The page has its table of cases instead."""
        if not self.room.interactive and self.view.scope == ALL != self.view.metric:
            yield Heading("Each dataset's scores, with the best in bold")
            yield NamedTable("scores", tables.scores(self.run, self.view))

    def _figures(self, *names: str) -> Iterator[Block]:
        if drawn := [self.figures[name] for name in names if name in self.figures]:
            yield Figures(drawn)
