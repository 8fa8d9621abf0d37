"""The installed distributions: what each provides and requires, and a digest of its content."""

import csv
import json
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterable
from email.parser import HeaderParser
from functools import cached_property, lru_cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hugiml.run.identity.digests import digest, package_digest
from hugiml.run.identity.modules import SITE_FOLDERS, find_modules


class Installed:
    """One distribution."""

    def __init__(self, found: metadata.Distribution, name: str, version: str) -> None:
        self._found, self.name, self.version = found, name, version
        source = json.loads(found.read_text("direct_url.json") or "{}")
        self._is_editable = source.get("dir_info", {}).get("editable", False)
        # From a folder, a file or a repository, all of which change under one version. Conda
        # records the folder of its build, though it installs from a registry.
        by_conda = (found.read_text("INSTALLER") or "").strip() == "conda"
        self.is_local = (bool(source) and not by_conda) or ".dev" in version
        rows = csv.reader((found.read_text("RECORD") or "").splitlines())
        # Scripts and metadata say where and how it was installed, so they are left out.
        self._hashes = {
            row[0]: row[1]
            for row in rows
            if len(row) > 1 and row[1] and not row[0].startswith("..")
            if ".dist-info/" not in row[0] and not row[0].endswith(".pyc")
        }
        tops = {path.partition("/")[0].partition(".")[0] for path in self._hashes}
        self._declared = (found.read_text("top_level.txt") or "").split()
        self.packages = {*tops, *self._declared}

    def content(self) -> str:
        """A digest that changes with any of its files, as its installer recorded them."""
        if not self._is_editable:
            return self._recorded_content
        return digest([self.name, *sorted(map(package_digest, self._source_roots()))])

    @cached_property
    def requirements(self) -> list[str]:
        """The names of those that it needs here, without any extra."""
        wanted = map(Requirement, self._found.requires or ())
        needed = (r for r in wanted if r.marker is None or r.marker.evaluate({"extra": ""}))
        return [canonicalize_name(requirement.name) for requirement in needed]

    @cached_property
    def _recorded_content(self) -> str:
        return digest([self.name, self.version, *map(" ".join, sorted(self._hashes.items()))])

    def _source_roots(self) -> set[Path]:
        """An editable install names its packages, or puts their folder on the import path."""
        names = filter(str.isidentifier, [*self._declared, self.name.replace("-", "_")])
        roots = {m.root for name in names for m in find_modules(name) if m.origin == "user"}
        for file in (path for path in self._hashes if path.endswith(".pth")):
            lines = Path(str(self._found.locate_file(file))).read_text("utf-8").splitlines()
            for folder in (Path(line) for line in lines if line.startswith("/")):
                for module in pkgutil.iter_modules([str(folder)]):
                    roots.add(folder / (module.name if module.ispkg else f"{module.name}.py"))
        return roots


class Environment:
    """All that are installed, apart from this package, which counts by its own source."""

    def __init__(self, folders: Iterable[str]) -> None:
        by_name: dict[str, Installed] = {}
        for found in metadata.distributions(path=list(folders)):
            # An interrupted installation can leave a folder without either file.
            text = found.read_text("METADATA") or found.read_text("PKG-INFO") or found.read_text("")
            headers = HeaderParser().parsestr((text or "").partition("\n\n")[0])
            name = canonicalize_name(headers.get("Name", ""))
            if name not in ("", "hugiml-bench", *by_name):
                by_name[name] = Installed(found, name, headers.get("Version", ""))
        self.distributions = dict(sorted(by_name.items()))
        self._providers: dict[str, list[Installed]] = defaultdict(list)
        for installed in self.distributions.values():
            for package in installed.packages:
                self._providers[package].append(installed)

    def providers(self, packages: Iterable[str]) -> list[Installed]:
        """Those that hold these top-level packages."""
        names = {found.name for package in packages for found in self._providers.get(package, ())}
        return [self.distributions[name] for name in sorted(names)]

    def with_requirements(self, wanted: Iterable[Installed]) -> list[Installed]:
        names = set()
        pending = [found.name for found in wanted]
        while pending:
            name = pending.pop()
            if name in self.distributions and name not in names:
                names.add(name)
                pending += self.distributions[name].requirements
        return [self.distributions[name] for name in sorted(names)]


def environment() -> Environment:
    """It is read again only after something was installed or removed."""
    folders = (Path(entry) for entry in sys.path)
    sites = (folder for folder in folders if folder.name in SITE_FOLDERS and folder.is_dir())
    return _environment(tuple((str(site), site.stat().st_mtime_ns) for site in sites))


@lru_cache(maxsize=1)
def _environment(sites: tuple[tuple[str, int], ...]) -> Environment:
    return Environment(folder for folder, _ in sites)
