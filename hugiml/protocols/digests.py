"""Digests of Python values, and of all the user's code that they can reach.

A pickle will not do: it holds file names and line numbers, and names an importable class
without its code. Where in doubt a digest changes, since that only costs a refit.
"""

import ast
import copyreg
import dis
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import sha256
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from hugiml.protocols.estimators import is_estimator
from hugiml.protocols.origins import is_library, is_library_file, source_of

_CODE_FIELDS = ("code", "names", "varnames", "freevars", "argcount", "flags", "exceptiontable")


def digest(parts: Iterable[str]) -> str:
    return sha256(repr(list(parts)).encode()).hexdigest()[:32]


class Digester:
    """Walks values. Library code is noted by name, and the user's code by what it does.

    A variable named in `bookkeeping`, such as a call counter, counts by the expression that
    first set it and not by its present value.
    """

    def __init__(self, bookkeeping: frozenset[str] = frozenset()) -> None:
        self.definitions: list[str] = []  # of the user's classes, functions and modules
        self.libraries: set[str] = set()
        self.accumulated: set[str] = set()  # names that the user's code counts up or appends to
        self._bookkeeping = bookkeeping
        self._seen: dict[int, tuple[Any, str]] = {}  # the value is kept, or its id could be reused
        self._pending: deque[Callable[[], Iterable[str]]] = deque()
        self._numbered = 0
        self._mentioned: set[str] = set()
        self._unread: list[tuple[ModuleType, set[str]]] = []

    def run(self, values: Mapping[str, Any]) -> dict[str, str]:
        """A digest of each value; the code that they reach goes to `definitions`."""
        digests = {name: digest([self._value(value)]) for name, value in values.items()}
        while self._pending:
            self.definitions.append(digest(self._pending.popleft()()))
            if not self._pending:
                self._follow_modules()
        return digests

    def _value(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if type(value) in (bytes, bytearray):
            return sha256(value).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            self._seen[id(value)] = value, digest(self._parts(value))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[str]:
        if isinstance(value, type | FunctionType | ModuleType):
            return self._reference(value)
        if isinstance(value, set | frozenset):
            return ["set", *map(self._value, sorted(value, key=_stable_order))]
        if type(value) in (list, tuple):
            return [type(value).__name__, *map(self._value, value)]
        if type(value) is dict:
            return ["dict", *(self._value(part) for item in value.items() for part in item)]
        return [self._value(type(value)), self._value(_state(value))]

    def _reference(self, code: Any) -> list[str]:
        if isinstance(code, FunctionType):
            module, name = code.__globals__.get("__name__", ""), code.__code__.co_qualname
            installed, read = is_library_file(code.__code__.co_filename), self._function
        elif isinstance(code, type):
            module, name = code.__module__, code.__qualname__
            installed, read = is_library(module), self._class
        else:
            module, name = code.__name__, ""
            installed, read = is_library(module), self._module
        if not installed:
            self._pending.append(partial(read, code))
            self._numbered += 1  # tells two lambdas apart
            return [name, str(self._numbered)]
        self.libraries.add(module.partition(".")[0])
        # A library's decorator holds the user's function in its closure.
        held = _closure(code) if isinstance(code, FunctionType) else {}
        return [module, name, *map(self._value, held.values())]

    def _function(self, function: FunctionType) -> Iterator[str]:
        code, namespace = function.__code__, function.__globals__
        compiled = _compiled(code)
        yield compiled.digest
        yield self._value((function.__defaults__, function.__kwdefaults__))
        self._mentioned |= compiled.names
        outside = {n: namespace[n] for n in sorted(compiled.globals) if n in namespace}
        closure = _closure(function)
        for line, targets in source_of(code.co_filename).accumulations.items():
            for target in targets if line in compiled.lines else ():
                if isinstance(target, ast.Attribute):
                    self.accumulated.add(target.attr)
                elif isinstance(target, ast.Name) and target.id in outside | closure:
                    self.accumulated.add(target.id)
        yield from self._variables(outside, namespace, "")
        yield from self._variables(closure, namespace, code.co_qualname)
        yield from self._variables(vars(function), namespace, "")
        for statement in compiled.imports:
            yield self._import(namespace, *statement)

    def _class(self, cls: type) -> Iterator[str]:
        yield self._value((type(cls), cls.__bases__))
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            # Python itself adds the others, some of them only when they are first needed.
            if name != "_abc_impl" and not (name.startswith("__") and not inspect.isroutine(member))
        }
        namespace = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        yield from self._variables(members, namespace, f"{cls.__qualname__}.")
        file = namespace.get("__file__") or ""
        if not file.endswith(".py"):
            yield source_of(file).digest  # compiled methods cannot be read

    def _module(self, module: ModuleType) -> Iterator[str]:
        self._unread.append((module, set(vars(module))))
        yield source_of(getattr(module, "__file__", None)).digest

    def _follow_modules(self) -> None:
        """Queue those of the local modules' variables that the code has mentioned so far."""
        for module, unread in self._unread:
            if names := sorted(n for n in unread & self._mentioned if not n.startswith("__")):
                unread.difference_update(names)
                variables = {name: getattr(module, name) for name in names}
                self._pending.append(partial(self._variables, variables, vars(module), ""))

    def _import(self, namespace: dict, name: str, fromlist: Any, level: int) -> str:
        """An import inside a function. Only the user's own modules are loaded to be read."""
        if not level and is_library(name):
            self.libraries.add(name.partition(".")[0])
            return name
        try:
            return self._value(__import__(name, namespace, None, fromlist, level))
        except ImportError:
            return "not installed"

    def _variables(
        self, variables: Mapping[str, Any], namespace: dict, scope: str
    ) -> Iterator[str]:
        for name, value in variables.items():
            is_code = isinstance(value, type | ModuleType) or inspect.isroutine(value)
            moving = {name, *getattr(value, "__dict__", ())} & self._bookkeeping
            yield name
            if moving and not is_code:
                yield self._value(type(value))
                yield from self._first_value(name, namespace, scope)
            else:
                yield self._value(value)

    def _first_value(self, name: str, namespace: dict, scope: str) -> Iterator[str]:
        for (where, target), values in source_of(namespace.get("__file__")).assignments.items():
            for value in values if target == name and scope.startswith(where) else ():
                yield ast.dump(value)
                used = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
                for other in sorted(used & namespace.keys() - self._bookkeeping - {name}):
                    yield self._value(namespace[other])


def _state(value: Any) -> Any:
    """What an object is made of, much as pickle sees it."""
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(
        value, "__dict__", ()
    ):
        return value.__wrapped__  # a cache or a compiler around a function
    if not is_estimator(value):
        reduce = copyreg.dispatch_table.get(type(value), lambda v: v.__reduce_ex__(4))
        # Locks, files and the like refuse, each in its own way.
        with suppress(TypeError, PicklingError, RuntimeError, NotImplementedError):
            parts = reduce(value)
            if isinstance(parts, str):
                return sys.modules.get(getattr(value, "__module__", None) or ""), parts
            return [list(part) if isinstance(part, Iterator) else part for part in parts]
    return sorted(getattr(value, "__dict__", {}).items())


def _stable_order(value: Any) -> str:
    return getattr(value, "__qualname__", None) or repr(value)


def _closure(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            variables[name] = cell.cell_contents
    return variables


class _Compiled(NamedTuple):
    """A function's bytecode, with that of the functions defined inside it."""

    digest: str
    names: set[str]
    globals: set[str]
    imports: list[tuple[str, Any, int]]
    lines: set[int | None]


@lru_cache(maxsize=4096)
def _compiled(code: CodeType) -> _Compiled:
    parts: list[str] = []
    found = _Compiled("", set(), set(), [], set())
    for block in _blocks(code):
        parts += [repr(getattr(block, f"co_{field}")) for field in _CODE_FIELDS]
        parts += map(_constant, block.co_consts)
        steps = [step for step in dis.get_instructions(block) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                found.globals.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                found.imports.append(
                    (step.argval, steps[index - 1].argval, steps[index - 2].argval)
                )
        found.names.update(block.co_names, (c for c in block.co_consts if isinstance(c, str)))
        found.lines.update(line for *_, line in block.co_lines())
    return found._replace(digest=digest(parts))


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _constant(value: Any) -> str:
    if isinstance(value, frozenset):
        return repr(sorted(map(repr, value)))
    return "code" if isinstance(value, CodeType) else repr(value)
