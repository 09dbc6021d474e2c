"""One module's facts, merged over all the calls of each of its functions. This is what rules ask."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from torch_migrate.transforms.domain.objects import Class, Frame, Instance, Made
from torch_migrate.transforms.domain.values import OBJECT_, SEQUENCE_, UNKNOWN, Value, join_all
from torch_migrate.transforms.interpret.heap import EVERY_KEY, known
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.project.modules import Module

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_LEAVES = frozenset({"ctx", "op", "ops", "type_comment", "type_ignores", "id", "attr", "arg", "name", "kind"})
_FIELDS: dict[type[ast.AST], tuple[str, ...]] = {ast.Constant: ()}


def _fields(kind: type[ast.AST]) -> tuple[str, ...]:
    _FIELDS[kind] = tuple(name for name in reversed(kind._fields) if name not in _LEAVES)
    return _FIELDS[kind]


class Facts:
    def __init__(self, analysis: Analysis, module: Module) -> None:
        self.analysis = analysis
        self.module = module
        self.era = module.era
        self.tree = module.parsed.tree
        self.parents: dict[ast.AST, ast.AST] = {}
        self.nodes = self._walk()
        self._seen: dict[ast.AST, list[Value]] = {}
        self._merged: dict[ast.AST, Value] = {}
        frames = [frame for node in self.nodes if node in analysis.frames for frame in analysis.frames[node]]
        for frame in frames:
            for node, value in frame.values.items():
                self._seen.setdefault(node, []).append(value)
        for frame in frames:
            for node, value in frame.unreached.items():
                self._seen.setdefault(node, [value])

    def _walk(self) -> list[ast.AST]:
        """The one walk of the tree: every node, parents first."""
        nodes: list[ast.AST] = []
        todo: list[ast.AST] = [self.tree]
        parents = self.parents
        while todo:
            node = todo.pop()
            nodes.append(node)
            fields = _FIELDS.get(type(node))
            for name in _fields(type(node)) if fields is None else fields:
                child = getattr(node, name)
                for part in reversed(child) if type(child) is list else (child,):
                    if isinstance(part, ast.AST):
                        parents[part] = node
                        todo.append(part)
        return nodes

    def __getitem__(self, node: ast.AST) -> Value:
        seen = self._seen.get(node)
        if seen is None:
            return UNKNOWN
        if len(seen) == 1:
            return seen[0]
        if node not in self._merged:
            self._merged[node] = join_all(seen)
        return self._merged[node]

    def variants(self, node: ast.AST) -> list[Value]:
        """Its value in each call of the enclosing function."""
        return self._seen.get(node) or [UNKNOWN]

    def element(self, node: ast.AST) -> Value:
        """What a list or tuple holds."""
        value = self[node]
        stored = [cell[EVERY_KEY].value for cell in value.refs] if value.sort is SEQUENCE_ else []
        return known(join_all([*(value.items or ()), *filter(None, [value.element]), *stored]))

    def is_imported(self, node: ast.Name) -> bool:
        """An import binds it, and not an assignment or a parameter."""
        scopes = [outer for outer in self.ancestors(node) if isinstance(outer, SCOPES)]
        if any(node.id in frame.arguments for scope in scopes for frame in self.frames(scope)):
            return False
        return not any(isinstance(mention.ctx, ast.Store) for mention in self.mentions[node.id])

    def only_passes_on(self, alias: ast.alias) -> bool:
        """A module of a package imports it without using it, and is itself star-imported: it is part of an API."""
        module, analysis = self.module, self.analysis
        if (alias.asname or alias.name) in self.mentions or f"{module.folder}/__init__.py" not in module.project.files:
            return False
        others = [other.name for other in self.nodes if type(other) is ast.alias and not other.asname]
        is_hub = sum(name not in self.mentions for name in others) > len(others) / 2
        users = [other for other in analysis.modules if module in analysis.stars_of(other)]
        # If the scripts that use the package are in the tree, they are migrated with it.
        return is_hub and bool(users) and all(other.path.startswith(f"{module.folder}/") for other in users)

    def has_device(self, node: ast.AST) -> bool:
        """The module's variable `device` is a `torch.device`, set before this place and not hidden here."""
        stores = [mention for mention in self.mentions.get("device", ()) if isinstance(mention.ctx, ast.Store)]
        hidden = any("device" in frame.arguments for outer in self.ancestors(node) for frame in self.frames(outer))
        if hidden or len(stores) != 1 or self.parents.get(self.parents[stores[0]]) is not self.tree:
            return False
        return self.is_a(stores[0], "torch.device") and stores[0].lineno < getattr(node, "lineno", 0)

    def name(self, node: ast.AST) -> str:
        """The dotted name of the one thing outside the project that it refers to, or ''."""
        value = self[node]
        return (
            value.refs[0] if value.sort is OBJECT_ and len(value.refs) == 1 and isinstance(value.refs[0], str) else ""
        )

    def callee(self, node: ast.AST | None) -> str:
        return self.name(node.func) if isinstance(node, ast.Call) else ""

    def made(self, node: ast.AST) -> list[Made]:
        """The objects of outside classes (layers, optimizers, loaders) that it may be."""
        return [ref for ref in self[node].refs if isinstance(ref, Made)]

    def inputs(self, node: ast.AST) -> list[Value]:
        """What the softmax layer that is made here is seen to be applied to."""
        given = (entry for value in self.variants(node) for ref in value.refs for entry in getattr(ref, "inputs", ()))
        return [x for frame, run, x in given if run == frame.runs and frame in self.frames(frame.node)]

    def is_a(self, node: ast.AST, *prefixes: str) -> bool:
        """It is an instance of an outside class whose name starts so, or of a subclass of one."""
        value = self[node]
        return value.sort is OBJECT_ and bool(value.refs) and all(_instance_of(ref, prefixes) for ref in value.refs)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope(self, node: ast.AST) -> Any:
        """The enclosing function, or the module."""
        return next((outer for outer in self.ancestors(node) if isinstance(outer, SCOPES)), self.tree)

    def statement(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        parent = self.parents[statement]
        blocks: list[list[ast.stmt]] = [getattr(parent, field, []) for field in ("body", "orelse", "finalbody")]
        return next(block for block in blocks if statement in block)

    def enclosing_class(self, node: ast.AST) -> Class | None:
        outer = next((outer for outer in self.ancestors(node) if isinstance(outer, ast.ClassDef)), None)
        return self.analysis.classes.get(outer) if outer else None

    def is_graphless(self, node: ast.AST) -> bool:
        """It stands under `with torch.no_grad()` or the like."""
        managers = (item.context_expr for outer in self.ancestors(node) for item in getattr(outer, "items", ()))
        return any(isinstance(call, ast.Call) and self.analysis.disables_grad(self[call.func]) for call in managers)

    def frames(self, scope: ast.AST) -> list[Frame]:
        return self.analysis.frames.get(scope, [])

    @cached_property
    def mentions(self) -> dict[str, list[ast.Name]]:
        """Every read and write of each name, in the order of the source."""
        found: dict[str, list[ast.Name]] = {}
        for node in self.nodes:
            if type(node) is ast.Name:
                found.setdefault(node.id, []).append(node)
        return found


def _instance_of(ref: object, prefixes: tuple[str, ...]) -> bool:
    if isinstance(ref, Made):
        return ref.name.startswith(prefixes)
    return isinstance(ref, Instance) and any(map(ref.cls.inherits, prefixes))
