"""Digests of Python values, and of all the user's code that they can reach.

A pickle will not do: it holds file names and line numbers, and names an importable class
without its code. Where in doubt a digest changes, since that only costs a refit.
"""

import ast
import copyreg
import inspect
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pickle import PicklingError
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from hugiml.estimators import is_estimator
from hugiml.run.origins import is_library, is_library_class, is_library_file
from hugiml.run.user_code import compiled, digest, source_of

Place = tuple[str, str | None]  # the name and key of an Accumulation

# The protocol seeds them before each fit, so their present state says nothing.
_GLOBAL_GENERATORS = (np.random.mtrand._rand, getattr(random.random, "__self__", None))


class Digester:
    """Walks values. Library code is noted by name, and the user's code by what it does.

    A place in `bookkeeping`, such as a call counter, counts by the expression that first set
    it and not by its present value.
    """

    def __init__(self, bookkeeping: Iterable[Place] = ()) -> None:
        self.definitions: list[str] = []  # of the user's classes, functions and modules
        self.libraries: set[str] = set()
        self.accumulated: set[Place] = set()  # what the user's code counts up or appends to
        self._bookkeeping = set(bookkeeping)
        # Each value is kept beside its digest, or its id could be reused.
        self._seen: dict[int, tuple[Any, str]] = {id(g): (g, "global") for g in _GLOBAL_GENERATORS}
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
            return ["set", *map(self._value, sorted(value, key=repr))]
        if type(value) in (list, tuple):
            return [type(value).__name__, *map(self._value, value)]
        if type(value) is dict:
            return ["dict", *(self._value(part) for item in value.items() for part in item)]
        return [self._value(type(value)), self._value(_state(value))]

    def _reference(self, code: Any) -> list[str]:
        read: Callable[[Any], Iterator[str]]
        if isinstance(code, FunctionType):
            module, name = code.__globals__.get("__name__", ""), code.__code__.co_qualname
            installed, read = is_library_file(code.__code__.co_filename), self._function
        elif isinstance(code, type):
            module, name = code.__module__, code.__qualname__
            installed, read = is_library_class(code), self._class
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
        body, closure = compiled(code), _closure(function)
        used = {name: namespace[name] for name in sorted(body.globals) if name in namespace}
        self._mentioned |= body.names
        source = source_of(namespace.get("__file__"))  # cloudpickle blanks co_filename
        self.accumulated |= {
            (name, key)
            for line, name, key in source.accumulations
            if line in body.lines and (name.startswith(".") or name in used or name in closure)
        }
        yield body.digest
        yield self._value((function.__defaults__, function.__kwdefaults__))
        yield from self._variables(used, namespace, "", [""])
        yield from self._variables(closure, namespace, code.co_qualname, [""])
        yield from self._variables(vars(function), namespace, f"{code.co_qualname}.", ["."])
        for statement in body.imports:
            yield self._import(namespace, *statement)

    def _class(self, cls: type) -> Iterator[str]:
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            # Python itself adds the others, some of them only when they are first needed.
            if name != "_abc_impl" and not (name.startswith("__") and not inspect.isroutine(member))
        }
        namespace = _attributes(sys.modules.get(cls.__module__))
        yield self._value((type(cls), cls.__bases__))
        yield from self._variables(members, namespace, f"{cls.__qualname__}.", ["."])
        if not (file := namespace.get("__file__") or "").endswith(".py"):
            yield source_of(file).digest  # an extension's methods cannot be read one by one

    def _module(self, module: ModuleType) -> Iterator[str]:
        self._unread.append((module, set(vars(module))))
        yield source_of(vars(module).get("__file__")).digest

    def _follow_modules(self) -> None:
        """Queue those of the local modules' variables that the code has mentioned so far."""
        for module, unread in self._unread:
            if names := sorted(n for n in unread & self._mentioned if not n.startswith("__")):
                unread.difference_update(names)
                used = {name: getattr(module, name) for name in names}
                self._pending.append(partial(self._variables, used, vars(module), "", ["", "."]))

    def _import(self, namespace: dict, name: str, fromlist: Any, level: int) -> str:
        """An import inside a function. Only the user's own modules are loaded, to be read."""
        if not level and is_library(name):
            self.libraries.add(name.partition(".")[0])
            return name
        try:
            return self._value(__import__(name, namespace, None, fromlist, level))
        except ImportError:
            return "not installed"

    def _variables(
        self, variables: Mapping[str, Any], namespace: dict, scope: str, prefixes: list[str]
    ) -> Iterator[str]:
        """`prefixes` says how code refers to them: "" as variables, "." as attributes."""
        for name, value in variables.items():
            settled = self._settled(value, [prefix + name for prefix in prefixes])
            yield from (name, self._value(settled))
            if settled is not value:
                yield from self._first_value(name, namespace, scope)

    def _settled(self, value: Any, names: list[str]) -> Any:
        """The value without its bookkeeping."""
        if isinstance(value, type | ModuleType) or inspect.isroutine(value):
            return value
        keys = {key for name, key in self._bookkeeping if name in names}
        if keys and None not in keys and isinstance(value, dict):
            return {key: item for key, item in value.items() if key not in keys}
        if keys:
            return type(value)
        moving = {name[1:] for name, _ in self._bookkeeping if name.startswith(".")}
        if moving.isdisjoint(_attributes(value)):
            return value
        return type(value), {k: item for k, item in vars(value).items() if k not in moving}

    def _first_value(self, name: str, namespace: dict, scope: str) -> Iterator[str]:
        for (where, target), values in source_of(namespace.get("__file__")).assignments.items():
            for value in values if target == name and scope.startswith(where) else ():
                yield ast.dump(value)
                used = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
                for other in sorted(used & namespace.keys()):
                    yield self._value(self._settled(namespace[other], [other]))


def _attributes(value: Any) -> dict[str, Any]:
    return getattr(value, "__dict__", {})


def _state(value: Any) -> Any:
    """What an object is made of, much as pickle sees it."""
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if "__wrapped__" in _attributes(value) and is_library_class(type(value)):
        return value.__wrapped__  # a cache or a compiler around a function
    if not is_estimator(value):
        reduce = copyreg.dispatch_table.get(type(value), lambda v: v.__reduce_ex__(4))
        # Locks, files and the like refuse, each in its own way.
        with suppress(AttributeError, PicklingError, RuntimeError, TypeError, ValueError):
            parts = reduce(value)
            if isinstance(parts, str):
                return sys.modules.get(getattr(value, "__module__", None) or ""), parts
            return [list(part) if isinstance(part, Iterator) else part for part in parts]
    return sorted(_attributes(value).items())


def _closure(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            variables[name] = cell.cell_contents
    return variables
