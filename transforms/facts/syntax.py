"""Small questions about the shape of code, with no facts involved."""

from __future__ import annotations

import ast


def argument(call: ast.Call, index: int | None, *names: str) -> ast.expr | None:
    """The argument at this position or under one of these keywords."""
    if (
        index is not None
        and index < len(call.args)
        and not any(isinstance(a, ast.Starred) for a in call.args[: index + 1])
    ):
        return call.args[index]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def has_stars(call: ast.Call) -> bool:
    return any(isinstance(arg, ast.Starred) for arg in call.args) or any(k.arg is None for k in call.keywords)


def method_name(node: ast.AST | None) -> str:
    """`view` for `x.view(...)`, and '' for anything that is not such a call."""
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""


def method_of(call: ast.Call) -> ast.Attribute:
    assert isinstance(call.func, ast.Attribute)
    return call.func


def receiver(call: ast.Call) -> ast.expr:
    return method_of(call).value


def is_constant(node: ast.AST | None, *values: object) -> bool:
    """A literal with one of these values and its type, so that 0 is not False."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        number = node.operand.value
        return isinstance(number, int | float) and any(
            type(value) is type(number) and value == -number for value in values
        )
    return isinstance(node, ast.Constant) and any(
        type(value) is type(node.value) and value == node.value for value in values
    )


def is_repeatable(node: ast.AST) -> bool:
    """It is short and has no effects, so it may be written twice."""
    if isinstance(node, ast.Subscript):
        return is_repeatable(node.value) and isinstance(node.slice, ast.Name | ast.Constant)
    return is_repeatable(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name | ast.Constant)


def is_in_place(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def same(a: ast.AST, b: ast.AST) -> bool:
    return ast.unparse(a) == ast.unparse(b)


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
