"""The tables that a command was given, by name."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from hugiml.data import Dataset, check_name, files, load_dataset
from hugiml.data.manifest import MANIFEST, file_sources, manifest_at
from hugiml.data.roles import Roles
from hugiml.errors import InputError


class GivenTables:
    def __init__(self, given: Iterable[str], target: str | None = None) -> None:
        self.loaders: dict[str, Callable[[], Dataset]] = {}
        self.sources: dict[str, str] = {}  # what a manifest's `source` column says
        for entry in dict.fromkeys(given):
            loaders = self._open(entry, target)
            if twice := sorted(loaders.keys() & self.loaders.keys()):
                raise InputError(f"two tables are named {twice[0]!r}; rename one of them")
            self.loaders |= loaders

    def _open(self, entry: str, target: str | None) -> dict[str, Callable[[], Dataset]]:
        path = Path(entry).expanduser()
        if not path.exists():
            try:
                check_name(entry)
            except InputError as error:
                raise InputError(f"there is no file or folder {entry}; {error}") from None
            return {entry: partial(load_dataset, entry)}
        if path.is_file() and path.name.lower() != MANIFEST:
            if target is None:
                raise InputError(f"say which column of {path.name} to predict, with --target")
            return file_sources(path, Roles(target))
        loaders = file_sources(path)
        listed = files.read_cells(manifest_at(path), "file")
        if "source" in (listed := listed.rename(columns=str.lower)):
            self.sources |= dict(zip(loaders, listed["source"], strict=True))
        return loaders

    def find(self, name: str, fingerprint: str | None) -> Dataset:
        """The table behind stored scores. Without it they could be neither placed nor withheld."""
        if name not in self.loaders:
            try:
                check_name(name)
            except InputError:
                raise InputError(f"there are scores for {name!r}: give it with --tables") from None
        dataset = self.loaders[name]() if name in self.loaders else load_dataset(name)
        # A user vouches for a table by giving it; a built-in one may only share its name.
        if name not in self.loaders and fingerprint != dataset.fingerprint:
            raise InputError(f"{name!r} was not the built-in table: give it with --tables")
        return dataset
