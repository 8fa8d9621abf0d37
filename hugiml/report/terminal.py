"""A run's summary as lines of text: one short screen, or all of it."""

import shutil
import sys
import textwrap
from collections.abc import Iterable

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import findings, outline, tables, wording
from hugiml.report.blocks import Block, Heading, NamedTable, Paragraph, Section, Strong, Table
from hugiml.results.records import Run
from hugiml.results.summary import Summary

WIDTH = 100

_NARROWEST = 40
_MOST_CAUSES = 20
_SHORTEST_NAME = 12
# On the short screen:
_FEW = 3  # causes, reasons, or names in a list
_MOST_ROWS = 12


def screen_width() -> int:
    """The terminal's width, as far as prose stays readable."""
    return min(max(shutil.get_terminal_size((WIDTH, 0)).columns, _NARROWEST), WIDTH)


def screen_lines(run: Run, summary: Summary, verbose: bool) -> list[str]:
    """The summary as the standard output can show it."""
    lines = (summary_lines if verbose else brief_lines)(run, summary, screen_width())
    return [words.encodable(line, getattr(sys.stdout, "encoding", None)) for line in lines]


def brief_lines(run: Run, summary: Summary, width: int = WIDTH, causes: bool = True) -> list[str]:
    """The verdict, the leaderboard, the tests, and what could make a reader misread them.

    Without `causes`, failed cases are only named, for a caller that has shown their errors.
    """
    opening = [paragraph for paragraph in outline.opening(run, summary) if paragraph.brief]
    alerts = [paragraph.text for paragraph in opening if paragraph.style == "alert"]
    notes = [paragraph.text for paragraph in opening if paragraph.style != "alert"]
    lines = wrap_each(alerts, width=width)
    if summary.deciding:
        view = summary.deciding.whole
        verdict = findings.headline(view.comparison, protocol_of(run).noun)
        verdict += f" {findings.notable_equivalence(view)}"
        section = outline.view_section(run, summary, view, outline.SCREEN)
        lines += [*wrap(verdict, width=width, hanging=""), "", *wrap(section.title, width=width)]
        for block in section.blocks:
            lines += _brief_block_lines(block, width)
        notes += [wording.synthetic_share(run, view), findings.leaders_by_metric(summary)]
    else:
        lines.append("No case finished.")
    lines += wrap(" ".join(filter(None, notes)), "  ", width)
    if causes:
        failures = wording.failures(summary.failures, _FEW, _FEW)
    else:
        failures = [wording.failed_cases(summary.failures, _FEW)] if summary.failures else []
    lines += wrap_each((f"Failed: {text}" for text in failures), width=width)
    lines += wrap_each((f"Skipped: {text}" for text in _skips(run, _FEW)), width=width)
    for section in outline.placement_sections(summary):
        lines += _section_lines(section, width)
    return lines


def summary_lines(run: Run, summary: Summary, width: int = WIDTH) -> list[str]:
    """All that the outline has for a screen. It is long, so the verdict comes last."""
    protocol = protocol_of(run)
    lines = wrap_each((paragraph.text for paragraph in outline.opening(run, summary)), width=width)
    for view in summary.views:
        lines += _section_lines(outline.view_section(run, summary, view, outline.SCREEN), width)
    if protocol.folds_fail_alone and run.cases:
        outcomes = table_lines(tables.failure_counts(run), width)
        lines += ["", f"{tables.OUTCOMES_CAPTION}:", *outcomes]
        lines += wrap(protocol.failure_rule, "  ", width)
    failures, skips = wording.failures(summary.failures, _MOST_CAUSES), _skips(run, _MOST_CAUSES)
    for heading, texts in [("Failed:", failures), ("Skipped:", skips)]:
        if texts:
            lines += ["", heading, *wrap_each(texts, "  ", width)]
    if summary.deciding:
        overall = f"Overall: {outline.conclusion(run, summary.deciding.whole)}"
        lines += ["", *wrap(overall, width=width)]
    for section in outline.placement_sections(summary):
        lines += _section_lines(section, width)
    return lines


def _skips(run: Run, most: int) -> list[str]:
    skips = wording.skips(run)
    if rest := skips[most:]:
        skips[most:] = [f"and {words.count(len(rest), 'more reason')}, in report.html"]
    return skips


def _section_lines(section: Section, width: int) -> list[str]:
    lines = ["", *wrap(section.title, width=width)]
    return lines + [line for block in section.blocks for line in _block_lines(block, width)]


def _block_lines(block: Block, width: int) -> list[str]:
    if isinstance(block, Heading):
        return ["", *wrap(block.text and f"{block.text}:", "  ", width)]
    if isinstance(block, Paragraph):
        return wrap(block.text, "  ", width)
    return table_lines(block.table, width) if isinstance(block, NamedTable) else []


def _brief_block_lines(block: Block, width: int) -> list[str]:
    if not block.brief:
        return []
    if not isinstance(block, NamedTable):
        return _block_lines(block, width)
    table = block.abridged or block.table
    if len(table.rows) <= _MOST_ROWS:
        return table_lines(table, width)
    top, rest = table.rows[: _MOST_ROWS - 2], table.rows[_MOST_ROWS - 2 :]
    names = words.listing((row[0] for row in rest), 20)
    top_lines = table_lines(Table(table.header, top, table.names), width)
    return top_lines + wrap(f"Then, in order: {names}.", "  ", width)


def wrap(text: str, indent: str = "", width: int = WIDTH, hanging: str = "  ") -> list[str]:
    return textwrap.wrap(
        words.printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_on_hyphens=False,
    )


def wrap_each(texts: Iterable[str], indent: str = "", width: int = WIDTH) -> list[str]:
    return [line for text in texts for line in wrap(text, indent, width)]


def table_lines(table: Table, width: int = WIDTH) -> list[str]:
    """Aligned columns. Where they are too wide, gaps close and then names lose their middle.

    Columns that still do not fit go into a second table below, with the names again.
    """
    rows = [table.header, *table.rows]
    columns = [_starred([row[i] for row in rows]) for i in range(len(table.header))]
    widths = [max(map(len, column)) for column in columns]
    gap = "  " if sum(widths) + 2 * len(widths) <= width else " "
    while sum(widths) + len(gap) * (len(widths) - 1) + 2 > width:
        widest = max(range(table.names), key=widths.__getitem__)
        if widths[widest] > _SHORTEST_NAME:
            widths[widest] -= 1
        elif len(numbers := table.header[table.names :]) > 1:
            left, right = numbers[: (len(numbers) + 1) // 2], numbers[(len(numbers) + 1) // 2 :]
            halves = table.without(*right), table.without(*left)
            return [line for half in halves for line in table_lines(half, width)]
        else:
            break
    for i, room in enumerate(widths):
        if i < table.names:
            columns[i] = [cell.ljust(room) for cell in _shortened(columns[i], room)]
        else:
            columns[i] = [cell.rjust(room) for cell in columns[i]]
    return [f"  {gap.join(row)}".rstrip() for row in zip(*columns, strict=True)]


def _starred(column: list[str]) -> list[str]:
    return [("*" if isinstance(cell, Strong) else "") + words.printable(cell) for cell in column]


def _shortened(names: list[str], width: int) -> list[str]:
    """Cut each long name as near its middle as leaves different names different."""

    def cut(head: int) -> list[str]:
        tail = width - head - 1
        return [f"{n[:head]}~{n[len(n) - tail :]}" if len(n) > width else n for n in names]

    heads = sorted(range(width), key=lambda head: abs(head - width // 2))
    return max(map(cut, heads), key=lambda short: len(set(short)), default=names)
