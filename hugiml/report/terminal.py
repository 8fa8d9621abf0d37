"""A run's summary as lines of text: one short screen, or all of it."""

import shutil
import sys
import textwrap
from collections.abc import Iterable

from hugiml import words
from hugiml.report.blocks import (
    Block,
    Heading,
    Items,
    NamedTable,
    Outline,
    Paragraph,
    Strong,
    Table,
)
from hugiml.report.outline import SCREEN, brief_outline, outline
from hugiml.results.records import Run
from hugiml.results.summary import Summary

WIDTH = 100

_NARROWEST = 40
_SHORTEST_NAME = 12
_MOST_ROWS = 12  # on the short screen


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
    return _lines(brief_outline(run, summary, causes), width)


def summary_lines(run: Run, summary: Summary, width: int = WIDTH) -> list[str]:
    """All that the outline has for a screen. It is long, so the verdict comes last."""
    return _lines(outline(run, summary, SCREEN), width)


def _lines(report: Outline, width: int) -> list[str]:
    lines = [line for block in report.opening for line in _block_lines(block, "", width)]
    for section in report.sections:
        lines += ["", *wrap(section.title, width=width)] if section.title else []
        indent = "  " if section.title else ""
        lines += [line for block in section.blocks for line in _block_lines(block, indent, width)]
    return lines


def _block_lines(block: Block, indent: str, width: int) -> list[str]:
    if isinstance(block, Heading):
        return ["", *wrap(block.text and f"{block.text}:", indent, width)]
    if isinstance(block, Paragraph):
        if block.style == "verdict":
            return wrap(block.text, indent, width, hanging="")
        return wrap(block.text, indent, width)
    if isinstance(block, Items):
        return wrap_each(block.texts, indent, width)
    if not isinstance(block, NamedTable):
        return []
    table = block.table
    if table is not block.abridged or len(table.rows) <= _MOST_ROWS:
        return table_lines(table, width)
    top, rest = table.rows[: _MOST_ROWS - 2], table.rows[_MOST_ROWS - 2 :]
    names = words.listing((row[0] for row in rest), 20)
    top_lines = table_lines(Table(table.header, top, table.names), width)
    return top_lines + wrap(f"Then, in order: {names}.", indent, width)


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
