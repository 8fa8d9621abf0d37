"""A run's leaderboards and verdicts as a notebook shows them."""

from collections.abc import Sequence
from html import escape

from hugiml.gate.verdict import Verdict
from hugiml.protocol import protocol_of
from hugiml.report import tables, wording
from hugiml.report.gate import gate_lines
from hugiml.report.tables import Table
from hugiml.results.records import Run
from hugiml.results.summary import Summary

_MOST_LINES = 10


def notebook_html(run: Run, summary: Summary, notes: Sequence[str], gate: Verdict | None) -> str:
    blocks = [_paragraph(wording.overview(run, summary), protocol_of(run).conditions(run))]
    if not run.complete:
        blocks.append(_paragraph(wording.INCOMPLETE))
    for metric, scope, comparison in wording.views(summary):
        if scope == "all":
            blocks.append(f"<p><b>{escape(wording.title(metric, scope, comparison))}</b></p>")
            blocks.append(_table(tables.leaderboard(metric, comparison)))
            blocks.append(_paragraph(wording.conclusions(comparison), *wording.caveats(comparison)))
    lines = [*wording.failures(summary.failures, _MOST_LINES), *wording.skips(run), *notes]
    blocks.append(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")
    if gate:
        blocks.append("<pre>{}</pre>".format(escape("\n".join(gate_lines(gate)))))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _paragraph(*sentences: str) -> str:
    return f"<p>{escape(' '.join(filter(None, sentences)))}</p>"


def _table(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"
