"""What a report is made of. Its text is plain, and each format lays it out and escapes it."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol


class Strong(str):
    """A cell that stands out: a best score, or a significant p-value."""

    style = "strong"


class Better(Strong):
    style = "better"


class Worse(Strong):
    style = "worse"


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    names: int = 1  # the leading columns that hold names; the rest hold numbers

    @classmethod
    def from_columns(cls, columns: dict[str, list[str]], names: int = 1) -> "Table":
        return cls(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], names)

    def without(self, *headings: str) -> "Table":
        kept = [i for i, heading in enumerate(self.header) if heading not in headings]
        header, *rows = ([row[i] for i in kept] for row in [self.header, *self.rows])
        return Table(header, rows, self.names)


class Picture(Protocol):
    @property
    def title(self) -> str: ...
    def svg(self) -> str: ...
    def pdf(self) -> bytes: ...


@dataclass(frozen=True)
class Figure:
    name: str  # for its files
    picture: Picture
    caption: str


@dataclass(frozen=True)
class Heading:
    text: str
    brief: bool = False  # as in every block: it is also on the terminal's short screen
    kind: ClassVar = "heading"


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["finding", "plain", "note", "alert"] = "plain"
    brief: bool = False
    kind: ClassVar = "paragraph"


@dataclass(frozen=True)
class NamedTable:
    name: str  # for its file
    table: Table
    brief: bool = False
    abridged: Table | None = None  # in its place on the short screen
    kind: ClassVar = "table"


@dataclass(frozen=True)
class Figures:
    """Side by side, where there is room."""

    figures: list[Figure]
    brief: ClassVar = False
    kind: ClassVar = "figures"


Block = Heading | Paragraph | NamedTable | Figures


@dataclass(frozen=True)
class Section:
    name: str  # with which its files' names start
    title: str
    blocks: list[Block]
