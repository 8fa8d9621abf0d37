"""What a report is made of. Its text is plain, and each format lays it out and escapes it."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from hugiml.report.charts import Chart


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


@dataclass(frozen=True)
class Figure:
    name: str  # for its files
    chart: Chart
    caption: str
    narrow: Chart | None = None  # in its place on a phone


@dataclass(frozen=True)
class Heading:
    text: str
    brief: bool = False  # as in every block: it is also on the terminal's short screen
    kind: ClassVar = "heading"


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["verdict", "finding", "plain", "note", "alert"] = "plain"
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


@dataclass(frozen=True)
class Items:
    """A list."""

    texts: list[str]
    brief: ClassVar = False
    kind: ClassVar = "items"


@dataclass(frozen=True)
class Command:
    """A line for a shell."""

    text: str
    brief: ClassVar = False
    kind: ClassVar = "command"


@dataclass(frozen=True)
class Link:
    """A warning that leads to a section of the page."""

    text: str
    section: str
    brief: ClassVar = False
    kind: ClassVar = "link"


@dataclass(frozen=True)
class Explorer:
    """A part of the page that its script fills, as the reader chooses."""

    name: Literal["cases", "pipelines", "terms", "failures"]
    brief: ClassVar = False
    kind: ClassVar = "explorer"


Block = Heading | Paragraph | NamedTable | Figures | Items | Command | Link | Explorer


@dataclass(frozen=True)
class Tab:
    """Of a section that is one of several ways to compare the same models."""

    label: str
    metric: str
    scope: str
    n_datasets: int


@dataclass(frozen=True)
class Section:
    name: str  # in the page's address, and at the start of its files' names
    title: str
    blocks: list[Block]
    tab: Tab | None = None


@dataclass(frozen=True)
class Outline:
    title: str
    opening: list[Block]
    sections: list[Section]


@dataclass(frozen=True)
class Room:
    """How much a format can show."""

    short: bool  # text in 100 columns, with no figures
    interactive: bool
    most_pairs: int | None  # listed one by one; beyond it, only the first model's
    most_causes: int  # of failures, and of skips
