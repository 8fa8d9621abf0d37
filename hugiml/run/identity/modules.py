"""Where a module comes from: Python, this package, an installed library, or the user's files."""

import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Literal, NamedTuple

SITE_FOLDERS = frozenset({"site-packages", "dist-packages"})

# "cell" is the user's code that has no file, as in a notebook.
Origin = Literal["python", "hugiml", "library", "user", "cell"]

_HUGIML = Path(__file__).parents[2]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


class Module(NamedTuple):
    name: str
    location: str | None  # its file, or a namespace package's folder

    @classmethod
    def with_globals(cls, namespace: Mapping[str, object]) -> "Module":
        file = namespace.get("__file__")
        return cls(str(namespace.get("__name__")), file if isinstance(file, str) else None)

    @property
    def package(self) -> str:
        """The name of the top-level package."""
        return self.name.partition(".")[0]

    @property
    def origin(self) -> Origin:
        return _origin(self)

    @property
    def is_users(self) -> bool:
        return self.origin in ("user", "cell")

    @property
    def root(self) -> Path:
        """The folder of the outermost package around its file, or else that file."""
        root = file = Path(self.location or "").absolute()
        for depth, folder in enumerate(file.parents):
            if (folder / "__init__.py").is_file():
                root = folder
            elif depth >= self.name.count("."):
                break
        return root


def find_modules(package: str) -> list[Module]:
    """Where a top-level name would be imported from, without importing it."""
    if package in sys.modules:
        namespace = getattr(sys.modules[package], "__dict__", {})
        file, folders = namespace.get("__file__"), namespace.get("__path__", ())
    elif spec := find_spec(package):
        file = spec.origin if spec.has_location else None
        folders = spec.submodule_search_locations or ()
    else:
        return []
    return [Module(package, place) for place in ([file] if file else folders)]


def user_modules() -> list[ModuleType]:
    """The loaded modules that are the user's own files, which a remote worker does not have."""
    loaded = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [module for module in loaded if Module.with_globals(vars(module)).origin == "user"]


@cache
def _origin(module: Module) -> Origin:
    if module.location is None or not Path(module.location).exists():
        return _origin_without_file(module)
    path = Path(module.location)
    if path.is_relative_to(_HUGIML):
        return "hugiml"
    if not SITE_FOLDERS.isdisjoint(path.parts):
        return "library"
    return "python" if path.resolve().is_relative_to(_STANDARD_LIBRARY) else "user"


def _origin_without_file(module: Module) -> Origin:
    if module.package in sys.stdlib_module_names:
        return "python"
    if module.package == module.name:
        return "cell"
    # An extension can make submodules that have no file of their own.
    parents = find_modules(module.package) if module.package.isidentifier() else []
    return "library" if any(parent.origin == "library" for parent in parents) else "cell"
