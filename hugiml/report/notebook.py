"""A run's leaderboards and verdict as a notebook shows them."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

from hugiml.gate.verdict import Verdict
from hugiml.report.blocks import Block, Items, NamedTable, Paragraph, Table
from hugiml.report.gate import gate_lines
from hugiml.report.outline import PAPER, outline
from hugiml.results.records import Run
from hugiml.results.summary import ALL, Summary

_ROOM = replace(PAPER, most_causes=10)


def notebook_html(run: Run, summary: Summary, notes: Sequence[str], gate: Verdict | None) -> str:
    report = outline(run, summary, _ROOM)
    blocks = list(map(_block, report.opening))
    for section in report.sections:
        is_whole = section.tab is not None and section.tab.scope == ALL
        if shown := [b for b in section.blocks if isinstance(b, Items) or (is_whole and b.brief)]:
            blocks += [f"<p><b>{escape(section.title)}</b></p>", *map(_block, shown)]
    blocks.append(_block(Items(list(notes))))
    if gate:
        blocks.append("<pre>{}</pre>".format(escape("\n".join(gate_lines(gate)))))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return f"<p>{escape(block.text)}</p>"
    if isinstance(block, Items):
        return f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in block.texts)}</ul>"
    return _table(block.table) if isinstance(block, NamedTable) else ""


def _table(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"
