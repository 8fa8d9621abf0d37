"""What a report says and in which order. The terminal, HTML, Markdown and LaTeX lay it out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import findings, tables, wording
from hugiml.report.blocks import (
    Block,
    Explorer,
    Heading,
    Items,
    Link,
    NamedTable,
    Outline,
    Paragraph,
    Room,
    Section,
)
from hugiml.report.methods import methods
from hugiml.report.placement import placement_section
from hugiml.report.rerun import how_to_rerun
from hugiml.report.view_outline import conclusion, view_section
from hugiml.results import pipelines
from hugiml.results.records import Run
from hugiml.results.summary import ALL, Summary, View

SCREEN = Room(short=True, interactive=False, most_pairs=15, most_causes=20)
PAGE = Room(short=False, interactive=True, most_pairs=200, most_causes=200)
PAPER = Room(short=False, interactive=False, most_pairs=None, most_causes=200)

_FEW = 3  # causes, reasons, or names in a list on the short screen


def outline(run: Run, summary: Summary, room: Room, curves: Sequence[Section] = ()) -> Outline:
    """The whole report, as far as the room allows."""
    views = [view_section(run, summary, view, room) for view in summary.views]
    troubles = [*_failures(run, summary, room), *_skipped(run, room)]
    opening: list[Block] = [*_opening(run, summary)]
    if room.short:  # a long screen is read from its end
        sections = [*views, *troubles, *_overall(run, summary), *_placement(summary)]
    else:
        opening += _verdict(run, summary, room)
        explorers = _explorers(run) if room.interactive and views else []
        sections = [*_placement(summary), *views, *curves, *explorers, *troubles]
        sections.append(_methods(run, summary))
    return Outline(_title(run), opening, sections)


def brief_outline(run: Run, summary: Summary, causes: bool = True) -> Outline:
    """For one screen: the verdict, the leaderboard, the tests, and what could mislead a reader.

    Without `causes`, failed cases are only named, for a caller that has shown their errors.
    """
    marked = [paragraph for paragraph in _opening(run, summary) if paragraph.brief]
    opening: list[Block] = [paragraph for paragraph in marked if paragraph.style == "alert"]
    notes = [paragraph.text for paragraph in marked if paragraph.style != "alert"]
    sections = []
    if summary.deciding:
        view = summary.deciding.whole
        headline = findings.headline(view.comparison, protocol_of(run).noun)
        opening.append(Paragraph(f"{headline} {findings.notable_equivalence(view)}", "verdict"))
        notes += [wording.synthetic_share(run, view), findings.leaders_by_metric(summary)]
        sections = [_brief_section(run, summary, shown) for shown in _brief_views(summary, view)]
        sections[-1].blocks.append(Paragraph(" ".join(filter(None, notes)), "note"))
    else:
        opening += [Paragraph("No case finished.", "verdict"), Paragraph(" ".join(notes), "note")]
    if causes:
        failures = wording.failures(summary.failures, _FEW, _FEW)
    else:
        failures = [wording.failed_cases(summary.failures, _FEW)] if summary.failures else []
    troubles = [f"Failed: {text}" for text in failures]
    troubles += [f"Skipped: {text}" for text in _skips(run, _FEW)]
    sections.append(Section("troubles", "", [Items(troubles)]))
    return Outline(_title(run), opening, [*sections, *_placement(summary)])


def _brief_views(summary: Summary, deciding: View) -> list[View]:
    """Ranks across metrics say nothing of a lone model, so it gets its scores by each metric."""
    if deciding.metric != ALL or len(deciding.comparison.leaderboard) != 1:
        return [deciding]
    return [view for view in summary.views if view.scope == ALL != view.metric]


def _brief_section(run: Run, summary: Summary, view: View) -> Section:
    section = view_section(run, summary, view, SCREEN)
    return replace(section, blocks=[_abridged(block) for block in section.blocks if block.brief])


def _abridged(block: Block) -> Block:
    if isinstance(block, NamedTable) and block.abridged:
        return replace(block, table=block.abridged)
    return block


def _title(run: Run) -> str:
    return f"{protocol_of(run).noun.capitalize()} comparison"


def _opening(run: Run, summary: Summary) -> list[Paragraph]:
    """What a reader must know before any score."""
    paragraphs = [Paragraph(wording.overview(run, summary), "note")]
    if conditions := protocol_of(run).conditions(run):
        paragraphs.append(Paragraph(conditions, "note", brief=True))
    if summary.deciding and (scoring := wording.how_scored(summary.deciding)):
        paragraphs.append(Paragraph(" ".join(scoring), "note", brief=True))
    if passed_over := wording.failed_candidates(run, _FEW):
        paragraphs.append(Paragraph(passed_over, "note", brief=True))
    if not run.complete:
        paragraphs.append(Paragraph(wording.INCOMPLETE, "alert", brief=True))
    return paragraphs


def _verdict(run: Run, summary: Summary, room: Room) -> Iterator[Block]:
    if summary.deciding:
        view, noun = summary.deciding.whole, protocol_of(run).noun
        headline = findings.headline(view.comparison, noun)
        yield Paragraph(headline, "verdict")
        details = [
            conclusion(run, view).removeprefix(headline),
            findings.leaders_by_metric(summary),
        ]
        if text := " ".join(filter(None, details)).strip():
            yield Paragraph(text)
    if summary.failures and room.interactive:
        yield Link(f"{words.count(len(summary.failures), 'case')} failed.", "failures")


def _overall(run: Run, summary: Summary) -> Iterator[Section]:
    if summary.deciding:
        text = f"Overall: {conclusion(run, summary.deciding.whole)}"
        yield Section("verdict", "", [Heading(""), Paragraph(text, "verdict")])


def _placement(summary: Summary) -> list[Section]:
    return [placement_section(summary.placement)] if summary.placement else []


def _explorers(run: Run) -> list[Section]:
    protocol, has_pipelines = protocol_of(run), pipelines.are_recorded(run)

    def section(explorer: Explorer, title: str, note: str) -> Section:
        return Section(explorer.name, title, [explorer, Paragraph(note, "note")])

    note = "Each row's best is marked"
    if not all(cost.ranked for cost in protocol.costs):
        note += (
            f", except among tuning and wall times, where {tables.SHORTENED} marks a shortened "
            "search"
        )
    note += (
        f". Select a heading to sort, or a cell for its {protocol.part}s, "
        f"{'pipelines' if has_pipelines else 'parameters'} and command."
    )
    sections = [section(Explorer("cases"), "Every case", note)]
    if has_pipelines:
        note = (
            "The learners that each case's runs chose, under the filters above; in ensembles, with "
            "their mean share of the weight. Select a cell for their steps and hyperparameters."
        )
        sections.append(section(Explorer("pipelines"), "Pipelines", note))
    if any(fold.terms for case in run.cases for fold in case.folds):
        note = (
            "A weight is for one unit of its term. Support is the share of training rows on which "
            "the term is not zero. Long decimals are rounded."
        )
        sections.append(section(Explorer("terms"), "HUGIML's terms", note))
    return sections


def _failures(run: Run, summary: Summary, room: Room) -> Iterator[Section]:
    protocol = protocol_of(run)
    blocks: list[Block] = []
    if protocol.folds_fail_alone and run.cases:
        blocks += [] if summary.failures else [Paragraph("Nothing failed.")]
        blocks.append(NamedTable("", tables.failure_counts(run)))
        blocks.append(Paragraph(protocol.failure_rule, "note"))
    if summary.failures:
        blocks.append(Items(wording.failures(summary.failures, room.most_causes)))
        if room.interactive:
            blocks += [Heading("Each case's traceback"), Explorer("failures")]
    if blocks:
        yield Section("failures", "Failures", blocks)


def _skipped(run: Run, room: Room) -> Iterator[Section]:
    if run.skipped:
        texts = _skips(run, room.most_causes) if room.short else wording.skips(run)
        yield Section("skipped", "Skipped", [Items(texts)])


def _skips(run: Run, most: int) -> list[str]:
    skips = wording.skips(run)
    if rest := skips[most:]:
        skips[most:] = [f"and {words.count(len(rest), 'more reason')}, in report.html"]
    return skips


def _methods(run: Run, summary: Summary) -> Section:
    blocks: list[Block] = []
    for heading, texts in methods(run, summary).items():
        blocks += [Heading(heading), *map(Paragraph, texts)]
    return Section("methods", "Methods", [*blocks, *how_to_rerun(run)])
