"""The summary at the end of a run, in at most 100 columns."""

import textwrap

from hugiml import words
from hugiml.protocol import protocol_of
from hugiml.report import tables, wording
from hugiml.report.tables import Strong, Table
from hugiml.results.records import Run
from hugiml.results.summary import Summary
from hugiml.stats.comparison import Comparison
from hugiml.stats.significance import ALPHA

WIDTH = 100

_MOST_PAIRS = 15  # listed one by one
_MOST_IN_MATRIX = 11
_MOST_CAUSES = 20
_SHORTEST_NAME = 12


def summary_lines(run: Run, summary: Summary) -> list[str]:
    protocol = protocol_of(run)
    lines = wrap(wording.overview(run, summary)) + wrap(protocol.conditions(run))
    if not run.complete:
        lines += wrap(wording.INCOMPLETE)
    for metric, scope, comparison in wording.views(summary):
        lines += ["", *_comparison_lines(metric, scope, comparison)]
        if scope == "all" and (steps := summary.metrics[metric].budget_steps):
            lines += ["", f"  {tables.BUDGET_CAPTION}:", *table_lines(tables.budget_steps(steps))]
            lines += wrap(tables.BUDGET_LEGEND, "  ")
    if protocol.folds_fail_alone and run.cases:
        lines += ["", f"{tables.OUTCOMES_CAPTION}:", *table_lines(tables.failure_counts(run))]
        lines += wrap(protocol.failure_rule, "  ")
    failures, skips = wording.failures(summary.failures, _MOST_CAUSES), wording.skips(run)
    if rest := skips[_MOST_CAUSES:]:
        skips[_MOST_CAUSES:] = [f"and {words.count(len(rest), 'more reason')}, in report.html"]
    for heading, texts in [("Failed:", failures), ("Skipped:", skips)]:
        if texts:
            lines += ["", heading, *(line for text in texts for line in wrap(text, "  "))]
    if summary.metrics:
        lines.append("")
    for metric, entry in summary.metrics.items():
        lead = f"In {words.metric_name(metric)}" if len(summary.metrics) > 1 else "Overall"
        lines += wrap(f"{lead}: {wording.conclusions(entry.overall)}")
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


def _comparison_lines(metric: str, scope: str, comparison: Comparison) -> list[str]:
    lines = wrap(wording.title(metric, scope, comparison))
    if comparison.leaderboard:
        # The pairs' intervals say more, and the names need the room.
        lines += table_lines(tables.leaderboard(metric, comparison).without("95% interval"))
    notes = wording.caveats(comparison) + wording.cost_notes(comparison, legend=scope == "all")
    lines += [line for note in notes for line in wrap(note, "  ")]
    if comparison.pairs and comparison.n_datasets > 1 and not comparison.all_failed:
        lines += ["", *wrap(wording.friedman(comparison), "  "), *_pair_lines(scope, comparison)]
    if scope != "all":
        lines += wrap(wording.conclusions(comparison), "  ")
    return lines


def _pair_lines(scope: str, comparison: Comparison) -> list[str]:
    lines = []
    listed = scope == "all" and len(comparison.pairs) <= _MOST_PAIRS
    matrix = not listed and len(comparison.leaderboard) <= _MOST_IN_MATRIX
    if matrix:
        lines.append(f"  {tables.HOLM_CAPTION} (* below {ALPHA}):")
        lines += table_lines(tables.holm_matrix(comparison))
    if scope == "all" or not matrix:
        which = "" if listed else f" against {comparison.control}"
        lines += wrap(f"Wilcoxon signed-rank tests{which}, with Holm (* below {ALPHA}):", "  ")
        lines += table_lines(tables.pairs(comparison, only_control=not listed))
        lines += wrap(tables.pairs_legend(comparison), "  ")
    return lines
