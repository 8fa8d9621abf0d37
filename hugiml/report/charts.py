"""Figures that matplotlib draws. It is imported only when one is asked for as SVG or PDF."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from html import escape
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, MUTED, FAINT, ACCENT = "#1c2530", "#66717e", "#e2e6ea", "#1763aa"
COLOURS = (ACCENT, "#c2570c", "#1b7f5c", "#8a4fb0", "#b3305f", MUTED)

_STYLE = {
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "hugiml",  # or ids would differ from one export to the next
    "text.parse_math": False,
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "grid.color": FAINT,
    "legend.frameon": False,
}


@contextmanager
def plain_style() -> Iterator[None]:
    """Our style in place of the user's, whose `usetex` would run names as TeX."""
    from matplotlib import style

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a limit that the docs give
        yield


@dataclass(frozen=True)
class Chart:
    title: str
    size: tuple[float, float]  # of the axes, in inches; the labels lie outside it
    draw: Callable[["Axes"], None]

    def svg(self) -> str:
        return self._svg

    def pdf(self) -> bytes:
        return self._saved("pdf", {"CreationDate": None})

    @cached_property
    def _svg(self) -> str:
        text = self._saved("svg", dict.fromkeys(["Creator", "Date", "Format", "Type"])).decode()
        return f'<svg role="img" aria-label="{escape(self.title)}"{text.partition("<svg")[2]}'

    def _saved(self, kind: str, metadata: dict[str, None]) -> bytes:
        file = BytesIO()
        with plain_style():
            self._figure.savefig(file, format=kind, metadata=metadata, bbox_inches="tight")
        return file.getvalue()

    @cached_property
    def _figure(self) -> "Figure":
        from matplotlib.figure import Figure

        figure = Figure(figsize=self.size)
        self.draw(figure.add_axes((0, 0, 1, 1)))
        return figure
