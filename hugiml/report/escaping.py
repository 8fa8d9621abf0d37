"""Users' text stays text in Markdown and LaTeX."""

import re

from hugiml.report.blocks import Strong, Table
from hugiml.words import printable

_MOST_LEVEL_HEADINGS = 8
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    # After \\ or a booktabs rule, a bare [ or * or ( would start an argument.
    | {char: f"{{{char}}}" for char in "[]*("}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "†": r"\dag{}",
        "²": r"\textsuperscript{2}",
    }
)


def markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))
    # GitHub notifies whoever follows an @ that starts a word, escaped or not, unless something
    # comes between.
    return re.sub(r"(?<![A-Za-z0-9])@", "@&#8203;", escaped)


def markdown_table(table: Table) -> str:
    rule = [":--" if i < table.names else "--:" for i in range(len(table.header))]
    header, *rows = (
        [f"**{markdown(cell)}**" if isinstance(cell, Strong) else markdown(cell) for cell in row]
        for row in [table.header, *table.rows]
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_LATEX))


def latex_table(table: Table, long: bool = False) -> str:
    """A booktabs table. A `long` one breaks across pages, and so cannot be scaled to fit one."""
    environment = "longtable" if long else "tabular"
    header = [latex(cell) for cell in table.header]
    if long and len(header) > _MOST_LEVEL_HEADINGS:
        header[table.names :] = [rf"\rotatebox{{90}}{{{cell}}}" for cell in header[table.names :]]
    rows = [[*map(latex, r[: table.names]), *map(_number, r[table.names :])] for r in table.rows]
    columns = "l" * table.names + "r" * (len(header) - table.names)
    return "\n".join(
        [
            rf"\begin{{{environment}}}{{{columns}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule\endhead" if long else r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            rf"\end{{{environment}}}",
        ]
    )


def _number(cell: str) -> str:
    text = re.sub(r"-(?=\d)", "$-$", latex(cell))
    return rf"\textbf{{{text}}}" if isinstance(cell, Strong) else text
