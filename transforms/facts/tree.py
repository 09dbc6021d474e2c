"""Finding one's way around a module's syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property

from torch_migrate.transforms.model import CELL_BREAK, FOREIGN_CELL, MAGIC
from torch_migrate.transforms.nodes import in_order

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def is_cell_break(node: ast.AST) -> bool:
    """It is the statement that stands between two cells of a notebook."""
    return isinstance(node, ast.Expr) and _is_name(node.value, CELL_BREAK)


def is_foreign_cell(node: ast.AST) -> bool:
    """It stands for a whole cell that is not Python."""
    return isinstance(node, ast.Expr) and _is_name(node.value, FOREIGN_CELL)


def is_magic(node: ast.AST) -> bool:
    """It stands for a notebook's magic or shell line."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and _is_name(node.value.func, MAGIC)


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


class Tree:
    """`nodes` has every node, each before its children."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.nodes, self.parents = in_order(tree)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From its parent outwards."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope(self, node: ast.AST) -> Scope:
        """The enclosing function, or the module."""
        return next((outer for outer in self.ancestors(node) if isinstance(outer, SCOPES)), self.tree)

    def function_name(self, node: ast.AST) -> str:
        """The name of the enclosing function, or '' at the top level and in a lambda."""
        scope = self.scope(node)
        return scope.name if isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef) else ""

    def is_in_annotation(self, node: ast.AST) -> bool:
        while isinstance(parent := self.parents[node], ast.expr):
            node = parent
        return node is getattr(parent, "annotation", None) or node is getattr(parent, "returns", None)

    def statement(self, node: ast.AST) -> ast.stmt:
        """The innermost statement that is, or holds, this node."""
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statement and its neighbours."""
        parent = self.parents[statement]
        blocks: list[list[ast.stmt]] = [getattr(parent, field, []) for field in ("body", "orelse", "finalbody")]
        return next(block for block in blocks if statement in block)

    @cached_property
    def mentions(self) -> dict[str, list[ast.Name]]:
        """Every read and write of each name, in the order of the source."""
        found: dict[str, list[ast.Name]] = {}
        for node in self.nodes:
            if type(node) is ast.Name:
                found.setdefault(node.id, []).append(node)
        return found

    @cached_property
    def parameters_and_functions(self) -> set[str]:
        """Their names, in any scope."""
        parameters = {node.arg for node in self.nodes if type(node) is ast.arg}
        return parameters | {node.name for node in self.nodes if type(node) is ast.FunctionDef}

    @cached_property
    def aliases(self) -> list[ast.alias]:
        """Every name in every import."""
        return [node for node in self.nodes if type(node) is ast.alias]
