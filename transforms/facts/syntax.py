"""Small questions about the shape of code, with no facts involved."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TypeVar

from torch_migrate.transforms.nodes import walk

Import = ast.Import | ast.ImportFrom
Node = TypeVar("Node", bound=ast.AST)


def argument(call: ast.Call, index: int | None, *names: str) -> ast.expr | None:
    """The argument at this position or under one of these keywords."""
    if index is not None and index < len(call.args):
        is_displaced = any(isinstance(arg, ast.Starred) for arg in call.args[: index + 1])
        if not is_displaced:
            return call.args[index]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def has_stars(call: ast.Call) -> bool:
    """It has `*args` or `**kwargs`, which may hold any argument."""
    if any(isinstance(arg, ast.Starred) for arg in call.args):
        return True
    return any(keyword.arg is None for keyword in call.keywords)


def argument_count(call: ast.Call) -> int:
    """By position and by keyword together."""
    return len(call.args) + len(call.keywords)


def is_by_position(call: ast.Call) -> bool:
    """Every argument is written out, and none has a keyword."""
    return not call.keywords and not has_stars(call)


def attribute_name(node: ast.AST | None) -> str:
    """`data` for `x.data`, and '' for anything that is not an attribute."""
    return node.attr if isinstance(node, ast.Attribute) else ""


def variable_name(node: ast.AST | None) -> str:
    """'' for anything that is not a plain name."""
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST | None) -> str:
    """`b` for `a.b` and for `b`, and '' for anything else."""
    return attribute_name(node) or variable_name(node)


def method_name(node: ast.AST | None) -> str:
    """`view` for `x.view(...)`, and '' for anything that is not such a call."""
    return attribute_name(node.func) if isinstance(node, ast.Call) else ""


def method_of(call: ast.Call) -> ast.Attribute:
    """The `x.view` of `x.view(...)`."""
    assert isinstance(call.func, ast.Attribute)
    return call.func


def receiver(call: ast.Call) -> ast.expr:
    """The `x` of `x.view(...)`."""
    return method_of(call).value


def parts(node: ast.expr) -> list[ast.expr]:
    """The items of a tuple, list or set that is written out; or else just the node."""
    return node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]


def indices(indexing: ast.Subscript) -> list[ast.expr]:
    """`i` and `j` for `x[i, j]`."""
    return indexing.slice.elts if isinstance(indexing.slice, ast.Tuple) else [indexing.slice]


def string(node: ast.AST | None) -> str:
    """The value of a string literal, and '' for anything else."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def is_read(node: ast.AST) -> bool:
    """It is a variable, an attribute or an item, and is not being assigned or deleted."""
    return isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Load)


def is_test_of(node: ast.AST, parent: ast.AST | None) -> bool:
    return isinstance(parent, ast.If | ast.IfExp | ast.While | ast.Assert) and node is parent.test


def is_constant(node: ast.AST | None, *values: object) -> bool:
    """A literal with one of these values and its type, so that 0 is not False."""
    literal: object
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)) if not isinstance(number, bool):
            literal = -number
        case ast.Constant():
            literal = node.value
        case _:
            return False
    return any(type(value) is type(literal) and value == literal for value in values)


def is_repeatable(node: ast.AST) -> bool:
    """It is short and has no effects, so it may be written twice."""
    if isinstance(node, ast.Subscript):
        return is_repeatable(node.value) and isinstance(node.slice, ast.Name | ast.Constant)
    if isinstance(node, ast.Attribute):
        return is_repeatable(node.value)
    return isinstance(node, ast.Name | ast.Constant)


def is_in_place(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def same(a: ast.AST, b: ast.AST) -> bool:
    return ast.unparse(a) == ast.unparse(b)


def find(kind: type[Node], *roots: ast.AST) -> Iterator[Node]:
    """The nodes of this kind at any depth, the roots included."""
    return (node for root in roots for node in walk(root) if isinstance(node, kind))


def contains(root: ast.AST, *kinds: type[ast.AST]) -> bool:
    return any(isinstance(node, kinds) for node in walk(root))


def position(node: ast.expr | ast.stmt) -> tuple[int, int]:
    """For putting nodes in the order of the source."""
    return node.lineno, node.col_offset


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in walk(node) if isinstance(inner, ast.Name)}


def local_name(alias: ast.alias) -> str:
    """The name that an import binds."""
    return alias.asname or alias.name.partition(".")[0]


def prefixes(dotted: str) -> list[str]:
    """`a.b.c`, `a.b` and `a`."""
    names = dotted.split(".")
    return [".".join(names[:length]) for length in range(len(names), 0, -1)]
