"""Where code comes from: an installed library, which has a version, or the user's own files."""

import platform
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType

_ALWAYS_INVOLVED = {"numba", "numpy", "pandas", "scipy", "sklearn"}


@cache
def is_library_file(file: str) -> bool:
    path = Path(file)
    return (
        file.startswith("<frozen")
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or path.is_relative_to(Path(__file__).parents[1])
    )


def is_library(module: str) -> bool:
    """Whether the named module is installed, rather than the user's; it is not imported."""
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None)
        folders = getattr(sys.modules[module], "__path__", ())
    elif spec := find_spec(module.partition(".")[0]):
        file = spec.origin if spec.has_location else None
        folders = spec.submodule_search_locations or ()
    else:
        return False
    if location := file or next(iter(folders), None):
        return is_library_file(location)
    return module.partition(".")[0] in sys.stdlib_module_names


def is_library_class(cls: type) -> bool:
    # The methods are asked too, since a test module may share its name with an installed one.
    files = (m.__code__.co_filename for m in vars(cls).values() if isinstance(m, FunctionType))
    return is_library(cls.__module__) and all(is_library_file(f) for f in files if f[0] != "<")


def library_versions(packages: Iterable[str]) -> list[str]:
    """The versions of Python and of the distributions that provide these top-level packages."""
    names = {*packages, *_ALWAYS_INVOLVED} - sys.stdlib_module_names - {"hugiml"}
    return [platform.python_version(), *(v for name in sorted(names) for v in _versions(name))]


distributions_by_package = cache(metadata.packages_distributions)


@cache
def _versions(package: str) -> list[str]:
    versions = []
    for name in sorted(set(distributions_by_package().get(package, ()))):
        installed = metadata.distribution(name)
        # One that is installed from a folder or a repository changes under the same version.
        files = installed.read_text("RECORD") if installed.read_text("direct_url.json") else ""
        versions.append(f"{name} {installed.version} {files}")
    return versions
