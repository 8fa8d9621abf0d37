"""Tables and figures for a paper: LaTeX, Markdown, SVG and PDF."""

import re
from collections.abc import Iterator
from pathlib import Path

from hugiml.protocol import protocol_of
from hugiml.report import tables, wording
from hugiml.report.drawing import pdf, svg
from hugiml.report.escaping import latex, latex_table, markdown, markdown_table
from hugiml.report.figures import Figure, figures
from hugiml.report.methods import methods
from hugiml.report.tables import Table
from hugiml.results.records import Run
from hugiml.results.store import write_atomically
from hugiml.results.summary import Summary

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
        write_atomically(self.folder / f"{name}.svg", svg(figure.drawing) + "\n")
        (self.folder / f"{name}.pdf").write_bytes(pdf(figure.drawing))
        self.markdown.append(f"![{markdown(figure.drawing.title)}]({name}.svg)")
        self.latex.append(rf"\fitted{{\includegraphics[scale=0.7]{{{name}}}}}\nopagebreak")
        self.paragraphs(figure.caption)

    def save(self) -> None:
        write_atomically(self.folder / "report.md", "\n\n".join(self.markdown) + "\n")
        write_atomically(
            self.folder / "report.tex", "\n\n".join([*self.latex, "\\end{document}\n"])
        )


def export(run: Run, summary: Summary, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document, protocol = _Document(folder), protocol_of(run)
    document.heading(f"{wording.noun(run).capitalize()} comparison")
    document.paragraphs(*filter(None, [wording.overview(run, summary), protocol.conditions(run)]))
    document.paragraphs(*[wording.INCOMPLETE] * (not run.complete))
    for metric, scope, comparison in wording.views(summary):
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", metric) + ("" if scope == "all" else f"-{scope}")
        document.heading(wording.title(metric, scope, comparison), 2)
        document.paragraphs(wording.conclusions(comparison))
        if comparison.leaderboard:
            document.table(f"{stem}-leaderboard", tables.leaderboard(metric, comparison))
        document.paragraphs(*wording.caveats(comparison), *wording.cost_notes(comparison))
        if comparison.pairs:
            document.paragraphs(wording.friedman(comparison), f"{tables.HOLM_CAPTION}:")
            document.table(f"{stem}-holm", tables.holm_matrix(comparison))
            document.paragraphs(tables.pairs_legend(comparison))
            document.table(f"{stem}-pairs", tables.pairs(comparison))
        if scope == "all" and (steps := summary.metrics[metric].budget_steps):
            document.paragraphs(f"{tables.BUDGET_CAPTION}. {tables.BUDGET_LEGEND}")
            document.table(f"{stem}-budgets", tables.budget_steps(steps))
        for name, figure in figures(run, metric, comparison).items():
            document.figure(f"{stem}-{name}", figure)
        if scope == "all":
            document.paragraphs("Each dataset's scores, with the best in bold:")
            document.table(f"{stem}-scores", tables.scores(run, metric, comparison))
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
