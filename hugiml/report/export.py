"""Tables and figures for a paper: LaTeX, Markdown, SVG and PDF."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from hugiml.report.blocks import (
    Block,
    Command,
    Figure,
    Figures,
    Heading,
    Items,
    NamedTable,
    Paragraph,
    Section,
    Table,
)
from hugiml.report.curves import IN_AN_EXPORT, default_curves
from hugiml.report.escaping import latex, latex_table, markdown, markdown_table
from hugiml.report.outline import PAPER, outline
from hugiml.results.records import Run
from hugiml.results.store import write_atomically
from hugiml.results.summary import Summary
from hugiml.words import printable

_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\setlength{\parindent}{0pt}\setlength{\parskip}{6pt}\raggedright
\newcommand{\fitted}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
\begin{document}"""
_ROWS_ON_A_PAGE = 45


class _Document:
    """Builds report.md and report.tex side by side, and writes the parts that they include."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.markdown: list[str] = []
        self.latex = [_PREAMBLE]
        self._stems: set[str] = set()

    def section(self, section: Section) -> None:
        stem = self._new_stem(section.name)
        self.heading(section.title, 2)
        for block in section.blocks:
            self.block(block, stem)

    def block(self, block: Block, stem: str = "") -> None:
        """`stem` starts the names of its files."""
        if isinstance(block, Heading):
            self.heading(block.text, 3)
        elif isinstance(block, Paragraph):
            self.paragraph(block.text, strong=block.style == "verdict")
        elif isinstance(block, Items):
            for text in block.texts:
                self.paragraph(text)
        elif isinstance(block, Command):
            self.markdown.append(f"    {printable(block.text)}")
            self.latex.append(rf"{{\small\ttfamily {latex(block.text)}}}")
        elif isinstance(block, NamedTable):
            self.table(f"{stem}-{block.name}" if block.name else stem, block.table)
        elif isinstance(block, Figures):
            for figure in block.figures:
                self.figure(f"{stem}-{figure.name}", figure)

    def heading(self, text: str, level: int = 1) -> None:
        self.markdown.append(f"{'#' * level} {markdown(text)}")
        self.latex.append(rf"\{'sub' * (level - 1)}section*{{{latex(text)}}}")

    def paragraph(self, text: str, strong: bool = False) -> None:
        self.markdown.append(f"**{markdown(text).strip()}**" if strong else markdown(text))
        self.latex.append(rf"\textbf{{{latex(text)}}}" if strong else latex(text))

    def table(self, name: str, table: Table) -> None:
        long = len(table.rows) > _ROWS_ON_A_PAGE
        write_atomically(self.folder / f"{name}.tex", latex_table(table, long) + "\n")
        self.markdown.append(markdown_table(table))
        wrapper = r"{\scriptsize\setlength{\tabcolsep}{3pt}" if long else r"\fitted{"
        self.latex.append(rf"{wrapper}\input{{{name}}}}}")

    def figure(self, name: str, figure: Figure) -> None:
        write_atomically(self.folder / f"{name}.svg", figure.chart.svg() + "\n")
        (self.folder / f"{name}.pdf").write_bytes(figure.chart.pdf())
        self.markdown.append(f"![{markdown(figure.chart.title)}]({name}.svg)")
        self.latex.append(rf"\fitted{{\includegraphics{{{name}}}}}\nopagebreak")
        self.paragraph(figure.caption)

    def save(self) -> None:
        write_atomically(self.folder / "report.md", "\n\n".join(self.markdown) + "\n")
        write_atomically(
            self.folder / "report.tex", "\n\n".join([*self.latex, "\\end{document}\n"])
        )

    def _new_stem(self, name: str) -> str:
        """Safe in a file's name, and unlike the others even where letter case does not count."""
        safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:100]
        stems = (safe if n == 1 else f"{safe}_{n}" for n in count(1))
        stem = next(stem for stem in stems if stem.lower() not in self._stems)
        self._stems.add(stem.lower())
        return stem


def export(
    run: Run, summary: Summary, folder: Path, curves: Sequence[Section] | None = None
) -> None:
    """Write report.md and report.tex into the folder, with a file for each table and figure."""
    folder.mkdir(parents=True, exist_ok=True)
    curves = default_curves(run, IN_AN_EXPORT) if curves is None else curves
    report, document = outline(run, summary, PAPER, curves), _Document(folder)
    document.heading(report.title)
    for block in report.opening:
        document.block(block)
    for section in report.sections:
        document.section(section)
    document.save()
