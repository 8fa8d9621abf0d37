"""Figures as lists of shapes.

Every run draws up to nine, and writing them straight to SVG takes milliseconds where matplotlib
takes seconds. It draws the same shapes when a PDF is asked for.
"""

from dataclasses import dataclass, field
from html import escape
from io import BytesIO
from typing import Literal

from hugiml.report.charts import INK, plain_style

FONT_SIZE = 12

Point = tuple[float, float]


@dataclass(frozen=True)
class Line:
    points: list[Point]
    colour: str = INK
    width: float = 1


@dataclass(frozen=True)
class Dot:
    at: Point
    colour: str = INK
    radius: float = 4
    tooltip: str = ""


@dataclass(frozen=True)
class Text:
    at: Point  # of its vertical middle
    text: str
    anchor: Literal["start", "middle", "end"] = "middle"
    colour: str = INK


@dataclass
class Drawing:
    """The origin is at the top left, and the units are CSS pixels."""

    width: float
    height: float
    title: str
    shapes: list[Line | Dot | Text] = field(default_factory=list)

    def svg(self) -> str:
        return _svg(self)

    def pdf(self) -> bytes:
        return _pdf(self)


def text_width(text: str) -> float:
    """A generous estimate, since the reader's font is not known."""
    return FONT_SIZE * sum(0.56 if char.isascii() and not char.isupper() else 0.8 for char in text)


def _svg(drawing: Drawing) -> str:
    width, height = f"{drawing.width:.0f}", f"{drawing.height:.0f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" aria-label="{escape(drawing.title)}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}">'
        f"{''.join(map(_element, drawing.shapes))}</svg>"
    )


def _element(shape: Line | Dot | Text) -> str:
    if isinstance(shape, Line):
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points)
        stroke = f'stroke="{shape.colour}" stroke-width="{shape.width}"'
        return f'<polyline points="{points}" fill="none" {stroke}/>'
    x, y = shape.at
    if isinstance(shape, Dot):
        tooltip = f"<title>{escape(shape.tooltip)}</title>" if shape.tooltip else ""
        place = f'cx="{x:.1f}" cy="{y:.1f}" r="{shape.radius}"'
        return f'<circle {place} fill="{shape.colour}">{tooltip}</circle>'
    place = f'x="{x:.1f}" y="{y + 0.35 * FONT_SIZE:.1f}" text-anchor="{shape.anchor}"'
    return f'<text {place} fill="{shape.colour}">{escape(shape.text)}</text>'


def _pdf(drawing: Drawing) -> bytes:
    from matplotlib.figure import Figure

    with plain_style():
        figure = Figure(figsize=(drawing.width / 72, drawing.height / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
        axes.set_axis_off()
        for shape in drawing.shapes:
            if isinstance(shape, Line):
                xs, ys = zip(*shape.points, strict=True)
                axes.plot(xs, ys, color=shape.colour, lw=shape.width, solid_capstyle="butt")
            elif isinstance(shape, Dot):
                axes.plot(*shape.at, "o", color=shape.colour, ms=2 * shape.radius, mew=0)
            else:
                side = {"start": "left", "middle": "center", "end": "right"}[shape.anchor]
                size = 0.9 * FONT_SIZE  # its font is wider than Helvetica
                axes.text(
                    *shape.at, shape.text, color=shape.colour, size=size, ha=side, va="center"
                )
        file = BytesIO()
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()
