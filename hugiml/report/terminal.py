"""The summary at the end of a run, in at most 100 columns."""

import textwrap

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import outline, tables, wording
from hugiml.report.blocks import Heading, NamedTable, Paragraph, Section, Strong, Table
from hugiml.results.records import Run
from hugiml.results.summary import Summary

WIDTH = 100

_MOST_CAUSES = 20
_SHORTEST_NAME = 12


def summary_lines(run: Run, summary: Summary) -> list[str]:
    protocol = protocol_of(run)
    lines = [line for paragraph in outline.opening(run, summary) for line in wrap(paragraph.text)]
    for view in summary.views:
        lines += _section_lines(outline.view_section(run, summary, view, outline.SCREEN))
    if protocol.folds_fail_alone and run.cases:
        lines += ["", f"{tables.OUTCOMES_CAPTION}:", *table_lines(tables.failure_counts(run))]
        lines += wrap(protocol.failure_rule, "  ")
    failures, skips = wording.failures(summary.failures, _MOST_CAUSES), wording.skips(run)
    if rest := skips[_MOST_CAUSES:]:
        skips[_MOST_CAUSES:] = [f"and {words.count(len(rest), 'more reason')}, in report.html"]
    for heading, texts in [("Failed:", failures), ("Skipped:", skips)]:
        if texts:
            lines += ["", heading, *(line for text in texts for line in wrap(text, "  "))]
    if summary.deciding:
        lines += ["", *wrap(f"Overall: {outline.conclusion(run, summary.deciding.whole)}")]
    for section in outline.placement_sections(summary):
        lines += _section_lines(section)
    return lines


def _section_lines(section: Section) -> list[str]:
    lines = ["", *wrap(section.title)]
    for block in section.blocks:
        if isinstance(block, Heading):
            lines += ["", *wrap(block.text and f"{block.text}:", "  ")]
        elif isinstance(block, Paragraph):
            lines += wrap(block.text, "  ")
        elif isinstance(block, NamedTable):
            lines += table_lines(block.table)
    return lines


def wrap(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        words.printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
    )


def table_lines(table: Table) -> list[str]:
    """Aligned columns. Where they are too wide, gaps close and then names lose their middle."""
    rows = [table.header, *table.rows]
    columns = [_starred([row[i] for row in rows]) for i in range(len(table.header))]
    widths = [max(map(len, column)) for column in columns]
    gap = "  " if sum(widths) + 2 * len(widths) <= WIDTH else " "
    while sum(widths) + len(gap) * (len(widths) - 1) + 2 > WIDTH:
        widest = max(range(table.names), key=widths.__getitem__)
        if widths[widest] <= _SHORTEST_NAME:
            break
        widths[widest] -= 1
    for i, width in enumerate(widths):
        if i < table.names:
            columns[i] = [cell.ljust(width) for cell in _shortened(columns[i], width)]
        else:
            columns[i] = [cell.rjust(width) for cell in columns[i]]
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
