"""A run's leaderboards and verdict as a notebook shows them."""

from collections.abc import Sequence
from html import escape

from hugiml.gate.verdict import Verdict
from hugiml.protocol import protocol_of
from hugiml.report import findings, outline, tables, wording
from hugiml.report.blocks import Table
from hugiml.report.gate import gate_lines
from hugiml.results.records import Run
from hugiml.results.summary import ALL, Summary

_MOST_LINES = 10


def notebook_html(run: Run, summary: Summary, notes: Sequence[str], gate: Verdict | None) -> str:
    protocol = protocol_of(run)
    blocks = [_paragraph(paragraph.text) for paragraph in outline.opening(run, summary)]
    if summary.deciding:
        blocks.append(_paragraph(outline.conclusion(run, summary.deciding.whole)))
    for view in summary.views:
        if view.scope == ALL:
            blocks.append(f"<p><b>{escape(wording.title(view))}</b></p>")
            blocks.append(_table(tables.leaderboard(view, protocol)))
            blocks += map(_paragraph, findings.caveats(view.comparison, protocol.noun))
    lines = [*wording.failures(summary.failures, _MOST_LINES), *wording.skips(run), *notes]
    blocks.append(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")
    if gate:
        blocks.append("<pre>{}</pre>".format(escape("\n".join(gate_lines(gate)))))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"
