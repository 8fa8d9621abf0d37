"""The user's files behind a model: whole packages, and whatever their import statements name."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

from hugiml.run.identity.digests import content_digest, package_digest, package_files
from hugiml.run.identity.distributions import Environment
from hugiml.run.identity.modules import Module, find_modules

_IMPORT_FUNCTIONS = ("import_module", "__import__", "importorskip")


class UserFiles:
    """Sorts the modules that define a model's classes and functions, and follows the user's.

    Imports are read from the source, so the result does not depend on what has been loaded.
    `possible_imports` are names that code without a file may import.
    """

    def __init__(
        self, modules: Iterable[Module], possible_imports: Iterable[str], installed: Environment
    ) -> None:
        self.digests: list[str] = []  # of each of the user's packages and lone modules
        self.hugiml_parts: set[str] = set()
        # Top-level packages of libraries: those among `modules`, those that the user's files
        # among `modules` import, and those that any of the user's files import.
        self.libraries: set[str] = set()
        self.imported_nearby: set[str] = set()
        self.imported: set[str] = set()
        self._installed = installed
        self._roots: set[Path] = set()
        for module in modules:
            self._add_defining(module)
        for name in possible_imports:
            # A name that is only an attribute's could match any folder, so namespaces are left out.
            for module in find_modules(name):
                if Path(module.location or "").is_file():
                    self._add_imported(module)

    def _add_defining(self, module: Module) -> None:
        if module.origin == "hugiml":
            part = module.name.partition(".")[2].partition(".")[0]
            self.hugiml_parts |= {part, f"{part}.py"}
        elif self._is_library(module):
            self.libraries.add(module.package)
        elif module.origin in ("user", "library"):
            self._add_root(module.root)
            self.imported_nearby |= _imports(Path(module.location or ""))

    def _add_imported(self, module: Module) -> None:
        if self._is_library(module):
            self.imported.add(module.package)
        elif module.origin in ("user", "library"):
            self._add_root(module.root)

    def _is_library(self, module: Module) -> bool:
        """A file that was copied into site-packages has no version, and counts as the user's."""
        if module.origin != "library":
            return False
        return module.location is None or bool(self._installed.providers([module.package]))

    def _add_root(self, root: Path) -> None:
        if root in self._roots:
            return
        self._roots.add(root)
        self.digests.append(package_digest(root))
        for name in {name for file in package_files(root) for name in _imports(file)}:
            # A relative import stays inside its package, which is digested whole.
            elsewhere = [] if name.startswith(".") else find_modules(name)
            for module in {*elsewhere, *_beside(root, name)}:
                self._add_imported(module)


def _beside(root: Path, name: str) -> list[Module]:
    """A neighbour can be imported relatively, or after a change to the import path."""
    if name.startswith(".") and root.is_dir():
        return []
    name = name.lstrip(".")
    spec = PathFinder.find_spec(name, [str(root.parent)])
    return [Module(name, spec.origin)] if spec and spec.has_location else []


def _imports(file: Path) -> frozenset[str]:
    """The top-level names that a file imports anywhere. A relative one starts with a dot."""
    if file.suffix != ".py" or (content := content_digest(file)) == "unreadable":
        return frozenset()
    return _parsed_imports(file, content)


@lru_cache(maxsize=20_000)
def _parsed_imports(file: Path, content: str) -> frozenset[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # Python cannot run it, so it imports nothing
        return frozenset()
    names = (name for node in ast.walk(tree) for name in _names_imported(node))
    tops = (match[0] for name in names if (match := re.match(r"\.?\w+", name)))
    return frozenset(tops) - {"__main__"}


def _names_imported(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=None, names=aliases):
            yield from (f".{alias.name}" for alias in aliases)
        case ast.ImportFrom(module=str(name), level=level):
            yield f".{name}" if level else name
        case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=[first, *_]):
            if called in _IMPORT_FUNCTIONS and isinstance(first, ast.Constant):
                yield str(first.value)
