"""What a user can say about how a file is written, where the file itself does not show it."""

import codecs
from dataclasses import dataclass, field

from hugiml.errors import InputError

_NAMED_MARKS = {"comma": ",", "point": ".", "semicolon": ";", "tab": "\t", "\\t": "\t"}
_NAMED_MARKS |= {"bar": "|", "blank": " ", "space": " "}


def about(metavar: str, text: str) -> dict[str, str]:
    """The metadata from which a field's `--bench-` option is made."""
    return {"metavar": metavar, "help": text}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options for reading a file. They are fields of `Roles`, and are given like the others."""

    separator: str | None = field(
        default=None, metadata=about("MARK", "what parts the cells: a character, tab or blank")
    )
    decimal: str | None = field(
        default=None,
        metadata=about("MARK", "the decimal mark in numbers like 1.250: point or comma"),
    )
    date_format: str | None = field(
        default=None, metadata=about("FORMAT", "how dates are written, in the codes of strptime")
    )
    latest_year: str | None = field(
        default=None, metadata=about("YEAR", "the latest year that a two-digit year can mean")
    )
    encoding: str | None = field(
        default=None, metadata=about("NAME", "a text file's encoding, such as cp1251")
    )
    header_rows: str | None = field(
        default=None, metadata=about("N", "rows of the header, the first with the names; or 0")
    )
    sheet: str | None = field(default=None, metadata=about("NAME", "the workbook's sheet to read"))
    missing_marks: tuple[str, ...] = field(
        default=(),
        metadata=about("CELLS", "what marks a missing value, instead of NA and the like"),
    )
    as_text: tuple[str, ...] = field(
        default=(), metadata=about("COLUMNS", "columns of codes, to be taken as they are written")
    )
    as_numbers: tuple[str, ...] = field(
        default=(),
        metadata=about("COLUMNS", "columns of numbers that look like codes, such as 007"),
    )

    def __post_init__(self) -> None:
        for name in ("separator", "decimal"):
            mark = getattr(self, name)
            object.__setattr__(self, name, mark and _NAMED_MARKS.get(mark.lower(), mark))
        if self.separator and self.separator not in set(",;\t| :~^#"):
            raise InputError(
                f"{self.separator!r} is no separator: give one of ,;|:~^#, tab or blank"
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark must be point or comma, not {self.decimal!r}")
        for name in ("latest_year", "header_rows"):
            if (number := getattr(self, name)) is not None:
                # pandas writes a manifest's whole numbers as 1.0 where their column has gaps.
                object.__setattr__(self, name, number := str(number).removesuffix(".0"))
                if not number.isdecimal() or (name == "latest_year" and len(number) != 4):
                    raise InputError(f"{name} cannot be {number!r}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)  # which refuses a codec that is not for text
                object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(f"unknown encoding {self.encoding!r}") from None
