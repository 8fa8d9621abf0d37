"""Follow data through Python code, without running it, to get its pipeline graph."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise, product

from hugiml.kgpip.graphs import READER, ROOT, Graph, rooted
from hugiml.kgpip.plain import Settings
from hugiml.kgpip_training.names import step_called

_READS = re.compile(
    r"read_\w+|scan_\w+|_?load\w*|fetch_\w+|genfromtxt|DataFrame"
    r"|make_(classification|regression|blobs|moons|circles|friedman\d)"
)
_SEQUENCES = ("Pipeline", "make_pipeline")
_GROWS = ("append", "extend", "insert", "update")
_MOST_VISITS = 200_000
_MOST_STEPS = 500


@dataclass(frozen=True)
class _Value:
    """What is known of an expression: it can be data, an estimator, an import or a literal."""

    data: frozenset[int] = frozenset()  # the nodes that it has come out of
    entries: frozenset[int] = frozenset()  # the nodes where data given to it would go in
    exits: frozenset[int] = frozenset()  # and where they would come out
    path: str = ""
    function: ast.FunctionDef | None = None
    items: tuple["_Value", ...] = ()
    literal: object = None


_Scope = ChainMap[str, _Value]


def _union(values: Iterable[_Value]) -> _Value:
    items = tuple(values)
    return _Value(
        data=frozenset().union(*(item.data for item in items)),
        entries=frozenset().union(*(item.entries for item in items)),
        exits=frozenset().union(*(item.exits for item in items)),
    )


def analyse(code: list[ast.stmt]) -> tuple[Graph, dict[int, Settings]]:
    """The graph of the steps that the code builds, and each node's literal hyperparameters."""
    flow = _Flow()
    flow.run(code, ChainMap())
    return rooted(flow.steps, flow.edges), flow.hyperparameters


class _Flow:
    def __init__(self) -> None:
        self.steps: list[str] = []
        self.edges: set[tuple[int, int]] = set()
        self.hyperparameters: dict[int, Settings] = {}
        self._running: list[ast.FunctionDef] = []
        self._star = ""  # the last module imported with *
        self._visits = 0

    def run(self, code: Iterable[ast.AST], scope: _Scope) -> None:
        for statement in code:
            self._statement(statement, scope)

    def _statement(self, node: ast.AST, scope: _Scope) -> None:
        self._visit()
        match node:
            case ast.Import(names):
                for alias in names:
                    path = alias.name if alias.asname else alias.name.partition(".")[0]
                    scope[alias.asname or path] = _Value(path=path)
            case ast.ImportFrom(module, names):
                for alias in names:
                    scope[alias.asname or alias.name] = _Value(path=f"{module}.{alias.name}")
                    self._star = str(module) if alias.name == "*" else self._star
            case ast.Assign(targets, value):
                result = self._value(value, scope)
                for target in targets:
                    self._bind(target, result, scope)
            case ast.AnnAssign(target, _, value) if value:
                self._bind(target, self._value(value, scope), scope)
            case ast.AugAssign(target, _, value):
                self._grow(target, self._value(value, scope), scope)
            case ast.For(target, over, body):
                self._bind(target, _union([self._value(over, scope)]), scope)
                self.run(body, scope)
            case ast.If(test, body, orelse):
                self._value(test, scope)
                self._either(body, orelse, scope)
            case ast.FunctionDef(name):
                scope[name] = _Value(function=node)
                self._inline(node, [], {}, scope)  # it may read its own data and never be called
            case ast.Return(value) if value:
                result = self._value(value, scope)
                earlier = scope.maps[0].get("return")
                scope["return"] = _union([earlier, result]) if earlier else result
            case ast.expr():
                self._value(node, scope)
            case _:
                self.run(ast.iter_child_nodes(node), scope)

    def _either(self, body: list[ast.stmt], orelse: list[ast.stmt], scope: _Scope) -> None:
        first, second = scope.new_child(), scope.new_child()
        self.run(body, first)
        self.run(orelse, second)
        for name in [*first.maps[0], *second.maps[0]]:
            values = [branch[name] for branch in (first, second) if name in branch]
            merged = _union(values)
            scope[name] = merged if len(values) > 1 and merged != _Value() else values[0]

    def _bind(self, target: ast.expr, value: _Value, scope: _Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                paired = len(value.items) == len(parts)
                for n, part in enumerate(parts):
                    self._bind(part, value.items[n] if paired else _union([value]), scope)
            case _:
                self._grow(target, value, scope)

    def _grow(self, target: ast.expr, value: _Value, scope: _Scope) -> None:
        """Putting a value into part of a variable adds to what the variable holds."""
        while isinstance(target, ast.Subscript | ast.Attribute | ast.Starred):
            target = target.value
        if isinstance(target, ast.Name) and (value.data or value.entries):
            held = scope.get(target.id, _Value())
            scope[target.id] = replace(_union([held, value]), items=(*held.items, value))

    def _value(self, node: ast.AST, scope: _Scope) -> _Value:
        self._visit()
        match node:
            case ast.Constant(literal):
                return _Value(literal=literal)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return _Value(literal=-number)
            case ast.Name(name):
                return scope.get(name, _Value(path=f"{self._star}.{name}" if self._star else ""))
            case ast.Attribute(owner, name):
                value = self._value(owner, scope)
                return replace(_union([value]), path=value.path and f"{value.path}.{name}")
            case ast.Subscript(owner):
                return _union([self._value(owner, scope)])
            case ast.Tuple(parts) | ast.List(parts):
                items = tuple(self._value(part, scope) for part in parts)
                return replace(_union(items), items=items)
            case ast.Dict(keys, parts):
                values = [self._value(part, scope) for part in parts]
                named = zip(keys, values, strict=True)
                known = {k.value: v.literal for k, v in named if isinstance(k, ast.Constant)}
                return replace(_union(values), literal=known)
            case ast.Call():
                return self._call(node, scope)
            case ast.ListComp(_, loops) | ast.GeneratorExp(_, loops) | ast.DictComp(_, _, loops):
                scope = scope.new_child()
                for loop in loops:
                    self._bind(loop.target, _union([self._value(loop.iter, scope)]), scope)
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        return _union(self._value(part, scope) for part in parts)

    def _call(self, node: ast.Call, scope: _Scope) -> _Value:
        callee = self._value(node.func, scope)
        given = [self._value(argument, scope) for argument in node.args]
        named = {keyword.arg: self._value(keyword.value, scope) for keyword in node.keywords}
        arguments = [*given, *named.values()]
        name = callee.path.rpartition(".")[2] or getattr(node.func, "attr", "")
        if callee.function:
            return self._inline(callee.function, given, named, scope)
        if step := step_called(callee.path):
            return self._add(step, arguments, _literals(given, named))
        if name in _SEQUENCES:
            listed = [*given, named.get("steps", _Value())][0].items
            return self._sequence(listed if name == "Pipeline" else given)
        if name in _GROWS and isinstance(node.func, ast.Attribute):
            self._grow(node.func.value, _union(arguments), scope)
            return _Value()
        if name == "dict" or getattr(node.func, "id", "") == "dict":
            return replace(_union(arguments), literal=_literals(given, named))
        if callee.entries:  # a method of an estimator, whose second argument is the target
            fed = self._feed(callee, named.get("X") or _union(arguments[:1]))
            return _union([callee]) if name == "fit" or not fed.data else fed
        together = _union([callee, *arguments])
        if together.entries and together.data:  # such as cross_val_score(model, X, y)
            first = next(value for value in [callee, *arguments] if value.data)
            return self._feed(together, first)
        if _READS.fullmatch(name) and not together.data:
            return _Value(data=frozenset([READER]))
        return together

    def _add(self, step: str, arguments: list[_Value], literals: Settings) -> _Value:
        if len(self.steps) == _MOST_STEPS:
            raise ValueError(f"it builds over {_MOST_STEPS} steps")
        node = len(ROOT) + len(self.steps)
        self.steps.append(step)
        self.hyperparameters[node] = literals
        estimator = _Value(entries=frozenset([node]), exits=frozenset([node]))
        # A function such as get_dummies or xgboost.train is given its data at once.
        data = next((value for value in arguments if value.data), None)
        return self._feed(estimator, data) if data else estimator

    def _feed(self, estimator: _Value, data: _Value) -> _Value:
        self.edges.update((a, b) for a, b in product(data.data, estimator.entries) if a != b)
        return _Value(data=estimator.exits if data.data else frozenset())

    def _sequence(self, parts: Iterable[_Value]) -> _Value:
        steps = [part for part in parts if part.entries]
        for earlier, later in pairwise(steps):
            self._feed(later, _Value(data=earlier.exits))
        return _Value(entries=steps[0].entries, exits=steps[-1].exits) if steps else _Value()

    def _inline(
        self,
        function: ast.FunctionDef,
        given: list[_Value],
        named: dict[str | None, _Value],
        scope: _Scope,
    ) -> _Value:
        if function in self._running:
            return _union(given)
        names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
        local = dict.fromkeys(names, _Value()) | dict(zip(names, given, strict=False))
        local |= {name: value for name, value in named.items() if name}
        self._running.append(function)
        self.run(function.body, scope.new_child(local))
        self._running.pop()
        return local.get("return", _Value())

    def _visit(self) -> None:
        self._visits += 1
        if self._visits > _MOST_VISITS:
            raise ValueError("it is too long to follow")


def _literals(given: list[_Value], named: dict[str | None, _Value]) -> Settings:
    """Keyword arguments, with those that come in a dictionary."""
    literals = {name: value.literal for name, value in named.items() if name}
    for value in (*given, *named.values()):
        if isinstance(value.literal, dict):
            literals = value.literal | literals
    return {name: v for name, v in literals.items() if isinstance(v, int | float | str)}
