"""Digests of Python values, and a note of the modules that define their classes and functions.

A pickle will not do: it holds file names, and its bytes depend on which objects are shared.
"""

import copyreg
import os
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType

import numpy as np

from hugiml.foreign.host import Foreign
from hugiml.run.identity.digests import digest
from hugiml.run.identity.modules import Module

# They are seeded before each fit, so their present state says nothing.
_GLOBAL_GENERATORS = (np.random.mtrand._rand, getattr(random.random, "__self__", None))
_CODE_FIELDS = ("code", "consts", "names", "varnames", "freevars", "argcount", "exceptiontable")
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


class ValueWalk:
    """Digests values. A class or function counts by its name, and its module is noted."""

    def __init__(self) -> None:
        self.modules: set[Module] = set()
        # Files do not tell one lambda from another, and a notebook has none, so the user's classes
        # and functions also count as they are in memory.
        self.definitions: list[str] = []
        self.possible_imports: set[str] = set()  # of code that has no file
        self.reads_outside = False  # whether a value stands for something that is not digested
        # Each value is kept beside its digest, or its id could be reused.
        self._seen = {id(generator): (generator, "global") for generator in _GLOBAL_GENERATORS}

    def digest(self, value: object) -> str:
        kind = type(value)
        if kind is str and "." in str(value) and os.path.isfile(str(value)):  # noqa: PTH113
            self.reads_outside = True
        if value is None or kind in (bool, int, float, complex, str):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            self._seen[id(value)] = value, digest([kind.__name__, *self._parts(value)])
        return self._seen[id(value)][1]

    def _parts(self, value: object) -> list[str]:
        if type(value) is bytes or type(value) is bytearray:
            return [sha256(value).hexdigest()]
        if type(value) is list or type(value) is tuple:
            return list(map(self.digest, value))
        if type(value) is dict:
            return [self.digest(part) for item in value.items() for part in item]
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, sorted(value, key=repr)))
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        return [self.digest(type(value)), self.digest(self._state(value))]

    def _class(self, cls: type) -> list[str]:
        module = _home(cls)
        bases = self.digest((type(cls), cls.__bases__))
        if module is None:
            members = {
                name: member for name, member in vars(cls).items() if _is_written(name, member)
            }
            if (loaded := sys.modules.get(_module_name(cls))) is not None:
                self.modules.add(Module.with_globals(_attributes(loaded)))
            return self._defined(
                cls.__qualname__, bases, self.digest(dict(sorted(members.items())))
            )
        self.modules.add(module)
        # A library's class has methods of the user's where they patched it.
        for name, member in sorted(vars(cls).items()):
            if type(member) is FunctionType and _is_written(name, member):
                written_in = Module.with_globals(member.__globals__)
                if written_in.origin == "user" or written_in.name == "__main__":
                    self.modules.add(written_in)
                    self.definitions.append(digest([name, self.digest(member.__code__)]))
        return [module.name, cls.__qualname__]

    def _function(self, function: FunctionType) -> list[str]:
        code, module = function.__code__, Module.with_globals(function.__globals__)
        self.modules.add(module)
        # A library's decorator, too, holds the user's function in its closure.
        closure = self.digest(_closure(function))
        if not module.is_users:
            line = code.co_firstlineno if code.co_name == "<lambda>" else ""
            return [module.name, code.co_qualname, str(line), closure]
        used = {}
        if module.origin == "cell":
            names = sorted(_names_in(code))
            used = {n: function.__globals__[n] for n in names if n in function.__globals__}
            tops = (name.partition(".")[0] for name in names if name not in used)
            self.possible_imports.update(n for n in tops if n.isidentifier() and n[:2] != "__")
        defaults = function.__defaults__, function.__kwdefaults__
        return self._defined(function.__name__, closure, self.digest((code, defaults, used)))

    def _module(self, module: ModuleType) -> list[str]:
        namespace = _attributes(module)
        found = Module.with_globals(namespace)
        if found.location is None and (folders := namespace.get("__path__")):
            self.modules.update(Module(found.name, folder) for folder in folders)  # type: ignore[attr-defined]
        self.modules.add(found)
        return [found.name]

    def _defined(self, name: str, *parts: str) -> list[str]:
        self.definitions.append(digest(parts))
        return [name, str(len(self.definitions))]  # the number tells two lambdas apart

    def _state(self, value: object) -> object:
        """What an object is made of, much as pickle sees it."""
        kind, attributes = type(value), _attributes(value)
        if issubclass(kind, os.PathLike | Foreign):
            self.reads_outside = True
        if isinstance(value, Foreign):  # without its interpreter's path
            return value.place, value.name, value.source, value.versions
        if isinstance(value, CodeType):
            return [getattr(value, f"co_{field}") for field in _CODE_FIELDS]
        if isinstance(value, np.ndarray) and kind is np.ndarray:
            cells = value.tolist() if value.dtype.kind in "OTV" else value.tobytes()
            return str(value.dtype), value.shape, cells
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, cached_property):
            return value.func
        if isinstance(value, staticmethod | classmethod):
            return value.__func__
        if "__wrapped__" in attributes:  # a cache or a compiler around a function
            return attributes["__wrapped__"]
        return self._reduced(value)

    def _reduced(self, value: object) -> object:
        kind = type(value)
        try:
            reduce = copyreg.dispatch_table.get(kind)
            parts = reduce(value) if reduce else kind.__reduce_ex__(value, 4)
        except RecursionError:
            raise
        except Exception:  # noqa: BLE001 (locks, files and users' classes each refuse in their way)
            self.reads_outside = True
            return _attributes(value)
        if isinstance(parts, str):  # it is found by its name
            return sys.modules.get(getattr(value, "__module__", None) or ""), parts
        # The version counts among the libraries, and a search hands each scipy distribution its
        # own generator.
        ignored = {"_sklearn_version"}
        if any(_module_name(base).startswith("scipy.stats") for base in kind.__mro__):
            ignored.add("_random_state")
        return [_without(ignored, part) for part in parts]


def _without(ignored: set[str], part: object) -> object:
    if type(part) is dict:
        return {name: value for name, value in part.items() if name not in ignored}
    return list(part) if isinstance(part, Iterator) else part


def _home(cls: type) -> Module | None:
    """The module whose file says what the class is, or None if it was made as a program ran."""
    found: object = sys.modules.get(_module_name(cls))
    module = Module.with_globals(_attributes(found)) if found else Module(_module_name(cls), None)
    if not cls.__flags__ & _HEAP_TYPE or cls.__flags__ & _IMMUTABLE_TYPE:  # it is compiled
        return module
    for name in cls.__qualname__.split("."):
        found = _attributes(found).get(name)
    return module if found is cls and module.origin != "cell" else None


def _module_name(cls: type) -> str:
    name = cls.__module__
    return name if isinstance(name, str) else "builtins"  # as in some of Cython's types


def _is_written(name: str, member: object) -> bool:
    """Python adds members of its own to a class, some only when they are first needed."""
    if name.startswith("__") and name.endswith("__"):
        return type(member) is FunctionType and not name.startswith("__annotate")
    return name != "_abc_impl"


def _attributes(value: object) -> Mapping[str, object]:
    """Without running any `__getattr__`."""
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _closure(function: FunctionType) -> dict[str, object]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            variables[name] = cell.cell_contents
    return variables


def _names_in(code: CodeType) -> set[str]:
    """Those of the globals, attributes and modules that it uses, also in nested functions."""
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names_in, nested))
