"""Tables and figures for a paper: LaTeX, Markdown, SVG and PDF."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from hugiml.protocol import protocol_of
from hugiml.report import outline, tables, wording
from hugiml.report.blocks import Figure, Heading, NamedTable, Paragraph, Section, Table
from hugiml.report.curves import IN_AN_EXPORT, default_curves
from hugiml.report.escaping import latex, latex_table, markdown, markdown_table
from hugiml.report.methods import methods
from hugiml.results.records import Run
from hugiml.results.store import write_atomically
from hugiml.results.summary import ALL, Summary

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
            if isinstance(block, Heading):
                self.heading(block.text, 3)
            elif isinstance(block, Paragraph):
                self.paragraphs(block.text)
            elif isinstance(block, NamedTable):
                self.table(f"{stem}-{block.name}", block.table)
            else:
                for figure in block.figures:
                    self.figure(f"{stem}-{figure.name}", figure)

    def heading(self, text: str, level: int = 1) -> None:
        self.markdown.append(f"{'#' * level} {markdown(text)}")
        self.latex.append(rf"\{'sub' * (level - 1)}section*{{{latex(text)}}}")

    def paragraphs(self, *texts: str) -> None:
        self.markdown += map(markdown, texts)
        self.latex += map(latex, texts)

    def table(self, name: str, table: Table) -> None:
        long = len(table.rows) > _ROWS_ON_A_PAGE
        write_atomically(self.folder / f"{name}.tex", latex_table(table, long) + "\n")
        self.markdown.append(markdown_table(table))
        wrapper = r"{\scriptsize\setlength{\tabcolsep}{3pt}" if long else r"\fitted{"
        self.latex.append(rf"{wrapper}\input{{{name}}}}}")

    def figure(self, name: str, figure: Figure) -> None:
        write_atomically(self.folder / f"{name}.svg", figure.picture.svg() + "\n")
        (self.folder / f"{name}.pdf").write_bytes(figure.picture.pdf())
        self.markdown.append(f"![{markdown(figure.picture.title)}]({name}.svg)")
        self.latex.append(rf"\fitted{{\includegraphics[scale=0.7]{{{name}}}}}\nopagebreak")
        self.paragraphs(figure.caption)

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
    folder.mkdir(parents=True, exist_ok=True)
    document, protocol = _Document(folder), protocol_of(run)
    document.heading(f"{protocol.noun.capitalize()} comparison")
    document.paragraphs(*(paragraph.text for paragraph in outline.opening(run, summary)))
    for section in outline.placement_sections(summary):
        document.section(section)
    for view in summary.views:
        section = outline.view_section(run, summary, view, outline.PAPER)
        if view.scope == ALL != view.metric:  # the page has its table of cases instead
            section.blocks.append(Heading("Each dataset's scores, with the best in bold"))
            section.blocks.append(NamedTable("scores", tables.scores(run, view)))
        document.section(section)
    for section in default_curves(run, IN_AN_EXPORT) if curves is None else curves:
        document.section(section)
    if protocol.folds_fail_alone and run.cases:
        document.heading(tables.OUTCOMES_CAPTION, 2)
        document.table("failures", tables.failure_counts(run))
        document.paragraphs(protocol.failure_rule)
    for heading, paragraphs in _closing_sections(run, summary):
        document.heading(heading, 2)
        document.paragraphs(*paragraphs)
    document.save()


def _closing_sections(run: Run, summary: Summary) -> Iterator[tuple[str, list[str]]]:
    if summary.failures:
        yield "Failures", wording.failures(summary.failures, most=200)
    if run.skipped:
        yield "Skipped", wording.skips(run)
    for heading, paragraphs in methods(run, summary).items():
        yield f"Methods: {heading.lower()}", paragraphs
