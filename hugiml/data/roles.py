"""What a user says about a table. The options, the manifest and the keywords all read this list."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Self

from hugiml.data.reading import Reading, about
from hugiml.errors import unknown_name

DUPLICATES = ("auto", "together", "ignore")
Said = Hashable | Iterable[Hashable]  # a role's value as a user gives it: one, or several names


@dataclass(frozen=True)
class Roles(Reading):
    """Each field is an option `--bench-NAME`, a column of a manifest and a keyword of `Dataset`.

    Values are held as text, as a command line gives them. None or () means that nothing was said.
    """

    target: str | None = field(default=None, metadata=about("COLUMN", "the column to predict"))
    task: str | None = field(
        default=None,
        metadata=about("TASK", "binary, multiclass or regression, instead of the inferred task"),
    )
    group: str | None = field(
        default=None,
        metadata=about("COLUMN", "rows that share its value stay on one side of every split"),
    )
    time: str | None = field(
        default=None, metadata=about("COLUMN", "models are tested on later rows than they saw")
    )
    weight: str | None = field(
        default=None, metadata=about("COLUMN", "sample weights, for fitting and scoring")
    )
    split: str | None = field(
        default=None,
        metadata=about("COLUMN", "your own splits: train and test, or fold numbers"),
    )
    positive: str | None = field(
        default=None,
        metadata=about("LABEL", "the positive class (default: 1 or true, or else the rarer one)"),
    )
    drop: tuple[str, ...] = field(default=(), metadata=about("COLUMNS", "columns to leave out"))
    keep: tuple[str, ...] = field(
        default=(), metadata=about("COLUMNS", "columns that the leak audit must let through")
    )
    duplicates: str | None = field(
        default=None,
        metadata=about(
            "RULE",
            "whether copies of a row stay in one fold: auto (the default: if rows repeat far more"
            " than by chance), together or ignore",
        ),
    )

    def __post_init__(self) -> None:
        for role in fields(self):
            value = getattr(self, role.name)
            if takes_several(role):
                object.__setattr__(self, role.name, as_names(value))
            elif value is not None:
                object.__setattr__(self, role.name, str(value))
        super().__post_init__()
        if self.duplicates not in (None, *DUPLICATES):
            raise unknown_name("rule for duplicates", str(self.duplicates), DUPLICATES)

    def with_keywords(self, keywords: Mapping[str, Said]) -> Self:
        """These roles with some replaced. The values become text, whatever their types."""
        return type(self)(**(vars(self) | dict(keywords)))  # type: ignore[arg-type]

    def overridden_by(self, other: "Roles") -> Self:
        """These roles with what `other` says in their place. Lists of columns add up."""
        changes: dict[str, Said] = {}
        for role in fields(self):
            ours, theirs = getattr(self, role.name), getattr(other, role.name)
            if takes_several(role):
                changes[role.name] = (*ours, *theirs)
            elif theirs is not None:
                changes[role.name] = theirs
        return self.with_keywords(changes)


def takes_several(role: Field[object]) -> bool:
    """Whether a field of `Roles` is a list of columns."""
    return role.default == ()


def as_names(names: Iterable[Hashable] | int | None) -> tuple[str, ...]:
    """No name, one or several, as strings."""
    if names is None:
        return ()
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))
