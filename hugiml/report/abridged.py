"""The leaderboard as the short screen has it: the scores, one cost, and Holm's p-values."""

from hugiml import words
from hugiml.protocol import Protocol
from hugiml.report import tables
from hugiml.report.blocks import Strong, Table
from hugiml.results.summary import View
from hugiml.stats.comparison import Comparison


def abridged_leaderboard(view: View, protocol: Protocol) -> Table:
    other_costs = (cost.heading for cost in protocol.costs if cost.field != "fit_seconds")
    table = tables.leaderboard(view, protocol).without("95% interval", "range", *other_costs)
    comparison = view.comparison
    if not comparison.family or comparison.test is None:
        return table
    heading = "p vs control" if comparison.control else "p vs first"
    cells = _corrected_p_values(comparison)
    rows = [[*row, cells.get(row[0], "")] for row in table.rows]
    return Table([*table.header, heading], rows, table.names)


def _corrected_p_values(comparison: Comparison) -> dict[str, str]:
    """Each model's against the control, or else against the first."""
    reference, cells = comparison.control or comparison.order[0], {}
    for pair in comparison.family:
        if reference in (pair.a, pair.b):
            text = words.p_value(pair.p_holm_control if comparison.control else pair.p_holm)
            cells[pair.b if pair.a == reference else pair.a] = (
                Strong(text) if pair.differs else text
            )
    return cells
