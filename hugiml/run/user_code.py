"""What a user's functions and files say, leaving out comments, layout and line numbers."""

import ast
import dis
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

_CODE_FIELDS = ("code", "names", "varnames", "freevars", "argcount", "flags", "exceptiontable")
_ACCUMULATORS = {"add", "append", "appendleft", "extend"}


def digest(parts: Iterable[str]) -> str:
    return sha256(repr(list(parts)).encode()).hexdigest()[:32]


class Compiled(NamedTuple):
    """A function's bytecode, with that of the functions defined inside it."""

    digest: str
    names: set[str]  # whatever could name a module's attribute
    globals: set[str]
    imports: list[tuple[str, Any, int]]  # module, names taken from it, leading dots
    lines: set[int | None]


class Accumulation(NamedTuple):
    """A statement that counts something up or appends to it."""

    line: int
    name: str  # "x" for a variable, ".x" for an attribute
    key: str | None  # where it touches only one entry, as in x["fits"] += 1


class Source(NamedTuple):
    digest: str
    accumulations: list[Accumulation]
    assignments: dict[tuple[str, str], list[ast.expr]]  # by scope and name


@lru_cache(maxsize=4096)
def compiled(code: CodeType) -> Compiled:
    parts: list[str] = []
    found = Compiled("", set(), set(), [], set())
    for block in _blocks(code):
        parts += [repr(getattr(block, f"co_{field}")) for field in _CODE_FIELDS]
        parts += map(_constant, block.co_consts)
        steps = [step for step in dis.get_instructions(block) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                found.globals.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                level, fromlist = steps[index - 2 : index]
                found.imports.append((step.argval, fromlist.argval, level.argval))
        found.names.update(block.co_names, (c for c in block.co_consts if isinstance(c, str)))
        found.lines.update(line for *_, line in block.co_lines())
    return found._replace(digest=digest(parts))


def source_of(file: str | None) -> Source:
    """Empty where there is no such file."""
    path = Path(file or "")
    return _parse(path.read_bytes(), path.suffix) if path.is_file() else _parse(b"", "")


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _constant(value: Any) -> str:
    if isinstance(value, frozenset):
        return repr(sorted(map(repr, value)))
    return "code" if isinstance(value, CodeType) else repr(value)


@lru_cache(maxsize=256)
def _parse(content: bytes, suffix: str) -> Source:
    if suffix != ".py":
        return Source(sha256(content).hexdigest(), [], {})
    tree = ast.parse(content)
    accumulations, assignments = [], defaultdict(list)
    for scope, node in _scoped(tree, ""):
        if accumulation := _accumulation(node):
            accumulations.append(accumulation)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for name in ast.walk(node):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    assignments[scope, name.id].append(node.value)
    return Source(digest([ast.dump(tree)]), accumulations, dict(assignments))


def _scoped(parent: ast.AST, scope: str) -> Iterator[tuple[str, ast.AST]]:
    """Each node, with the start that a `__qualname__` has in its scope."""
    if isinstance(parent, ast.ClassDef):
        scope += f"{parent.name}."
    elif isinstance(parent, ast.FunctionDef):
        scope += f"{parent.name}.<locals>."
    for node in ast.iter_child_nodes(parent):
        yield scope, node
        yield from _scoped(node, scope)


def _accumulation(node: ast.AST) -> Accumulation | None:
    """Matches `x += 1`, `next(x)`, `x.append(v)`, `x = x + 1` and `x[k] = x.get(k, 0) + 1`."""
    match node:
        case ast.AugAssign(target=target) | ast.Call(func=ast.Name("next"), args=[target]):
            return _place(target)
        case ast.Call(func=ast.Attribute(target, method)) if method in _ACCUMULATORS:
            return _place(target)
        case ast.Assign(targets=[target], value=ast.BinOp(left=left)):
            root = ast.unparse(target).partition("[")[0]
            return _place(target) if root in map(ast.unparse, ast.walk(left)) else None
    return None


def _place(node: ast.expr, key: str | None = None) -> Accumulation | None:
    match node:
        case ast.Subscript(container, ast.Constant(str(entry))):
            return _place(container, entry)
        case ast.Subscript(container):
            return _place(container)
        case ast.Name(name):
            return Accumulation(node.lineno, name, key)
        case ast.Attribute(attr=name):
            return Accumulation(node.lineno, f".{name}", key)
    return None
