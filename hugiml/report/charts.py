"""A figure as SVG or PDF. matplotlib is imported only when one of them is asked for."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from html import escape
from io import BytesIO
from typing import TYPE_CHECKING

from hugiml.words import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.transforms import Bbox

# By the names of the page's CSS variables, which give each colour its counterpart in the dark.
PALETTE = {
    "paper": "#ffffff",
    "ink": "#1c2530",
    "muted": "#66717e",
    "faint": "#e2e6ea",
    "accent": "#1763aa",
    "orange": "#c2570c",
    "green": "#1b7f5c",
    "purple": "#8a4fb0",
    "pink": "#b3305f",
}
INK, MUTED, FAINT, ACCENT = (PALETTE[name] for name in ("ink", "muted", "faint", "accent"))
COLOURS = tuple(PALETTE[name] for name in ("accent", "orange", "green", "purple", "pink", "muted"))
ROW_INCHES = 0.19  # for one line of text

_LONGEST_LABEL = 40
_STYLE = {
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "hugiml",  # or ids would differ from one export to the next
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # so that text is measured as SVG and PDF set it
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titley": 1,  # or each drawing would measure all labels to place a title
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": FAINT,
    "legend.frameon": False,
}


@contextmanager
def plain_style() -> Iterator[None]:
    """Our style in place of the user's, whose `usetex` would run names as TeX."""
    _import_matplotlib()
    from matplotlib import style

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a limit that the docs give
        yield


def _import_matplotlib() -> None:
    """Even where MPLBACKEND names a backend that is missing here, which we would not use.

    A notebook passes its own on to the commands that it starts in other environments.
    """
    if "matplotlib" in sys.modules or not (backend := os.environ.pop("MPLBACKEND", None)):
        return
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend


def labels_of(names: Iterable[str]) -> dict[str, str]:
    """Each name as a figure shows it. Long ones lose their middle, unless two would read alike."""
    whole = {name: printable(name) for name in names}
    half = _LONGEST_LABEL // 2
    short = {
        name: text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
        for name, text in whole.items()
    }
    return short if len(set(short.values())) == len(short) else whole


@dataclass(frozen=True)
class Chart:
    """What `draw` puts on one pair of axes."""

    title: str
    size: tuple[float, float]  # of the axes, in inches; the labels lie outside it
    draw: Callable[["Axes"], None]

    def svg(self) -> str:
        return self._svg

    def pdf(self) -> bytes:
        return self._saved("pdf", {"CreationDate": None})

    @cached_property
    def axes(self) -> "Axes":
        with plain_style():
            from matplotlib.figure import Figure

            axes = Figure(figsize=self.size).add_axes((0, 0, 1, 1))
            self.draw(axes)
        return axes

    @cached_property
    def _svg(self) -> str:
        text = self._saved("svg", dict.fromkeys(["Creator", "Date", "Format", "Type"])).decode()
        title = escape(printable(self.title))
        return f'<svg role="img" aria-label="{title}"{text.partition("<svg")[2]}'

    def _saved(self, kind: str, metadata: dict[str, None]) -> bytes:
        file, figure = BytesIO(), self._figure
        with plain_style():
            figure.savefig(file, format=kind, metadata=metadata, bbox_inches=self._bounds)
        return file.getvalue()

    @property
    def _figure(self) -> "Figure":
        return self.axes.figure  # type: ignore[return-value]

    @cached_property
    def _bounds(self) -> "Bbox":
        """Measured once, where `bbox_inches="tight"` would draw twice for each format."""
        return self._figure.get_tightbbox().padded(0.06)
