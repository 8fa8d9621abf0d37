"""Where code comes from: an installed library, which has a version, or the user's own files."""

import ast
import platform
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

_ALWAYS_INVOLVED = {"numba", "numpy", "pandas", "scipy", "sklearn"}
_ACCUMULATORS = {"add", "append", "appendleft", "extend"}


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


def library_versions(packages: Iterable[str]) -> list[str]:
    """The versions of Python and of the distributions that provide these top-level packages."""
    names = {*packages, *_ALWAYS_INVOLVED} - sys.stdlib_module_names - {"hugiml"}
    return [platform.python_version(), *(v for name in sorted(names) for v in _versions(name))]


_distributions = cache(metadata.packages_distributions)


@cache
def _versions(package: str) -> list[str]:
    versions = []
    for name in sorted(set(_distributions().get(package, ()))):
        installed = metadata.distribution(name)
        # One that is installed from a folder or a repository changes under the same version.
        files = installed.read_text("RECORD") if installed.read_text("direct_url.json") else ""
        versions.append(f"{name} {installed.version} {files}")
    return versions


class Source(NamedTuple):
    """What a user's file says, beyond what its compiled code does."""

    digest: str
    accumulations: dict[int, list[ast.expr]]  # by line: what is counted up or appended to
    assignments: dict[tuple[str, str], list[ast.expr]]  # by qualified scope and name


def source_of(file: str | None) -> Source:
    path = Path(file or "")
    return _parse(path.read_bytes(), path.suffix) if path.is_file() else _parse(b"", "")


@lru_cache(maxsize=256)
def _parse(content: bytes, suffix: str) -> Source:
    if suffix != ".py":
        return Source(sha256(content).hexdigest(), {}, {})
    tree = ast.parse(content)
    accumulations, assignments = defaultdict(list), defaultdict(list)
    for scope, node in _scoped(tree, ""):
        if target := _accumulated(node):
            accumulations[target.lineno].append(target)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for name in node.targets if isinstance(node, ast.Assign) else [node.target]:
                assignments[scope, ast.unparse(name)].append(node.value)
    digest = sha256(ast.dump(tree).encode()).hexdigest()
    return Source(digest, dict(accumulations), dict(assignments))


def _scoped(parent: ast.AST, scope: str) -> Iterator[tuple[str, ast.AST]]:
    """Each node, with the start that a `__qualname__` has in its scope."""
    if isinstance(parent, ast.ClassDef):
        scope += f"{parent.name}."
    elif isinstance(parent, ast.FunctionDef):
        scope += f"{parent.name}.<locals>."
    for node in ast.iter_child_nodes(parent):
        yield scope, node
        yield from _scoped(node, scope)


def _accumulated(node: ast.AST) -> ast.expr | None:
    """The `x` of `x += 1`, `x[k] = x.get(k, 0) + 1`, `x.append(v)` or `next(x)`."""
    match node:
        case ast.AugAssign(target=target) | ast.Call(func=ast.Name("next"), args=[target]):
            return _unindexed(target)
        case ast.Call(func=ast.Attribute(target, method)) if method in _ACCUMULATORS:
            return _unindexed(target)
        case ast.Assign(targets=[target], value=ast.BinOp(left=left)):
            target = _unindexed(target)
            return target if ast.unparse(target) in map(ast.unparse, _parts(left)) else None
    return None


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    return (part for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute))


def _unindexed(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Subscript):
        node = node.value
    return node
