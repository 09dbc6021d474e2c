"""The parentheses around an expression belong to its place in the code, and not to the expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import libcst as cst

Node = TypeVar("Node", bound=cst.CSTNode)


def _own_pairs(expression: cst.BaseExpression) -> int:
    """The innermost pair of a tuple or a generator is part of it."""
    return 1 if expression.lpar and isinstance(expression, cst.Tuple | cst.GeneratorExp) else 0


def outer(expression: cst.BaseExpression) -> tuple[Sequence[cst.LeftParen], Sequence[cst.RightParen]]:
    own = _own_pairs(expression)
    return expression.lpar[: len(expression.lpar) - own], expression.rpar[own:]


def without_outer(node: Node) -> Node:
    if not isinstance(node, cst.BaseExpression) or not node.lpar:
        return node
    own = _own_pairs(node)
    return node.with_changes(lpar=node.lpar[len(node.lpar) - own :], rpar=node.rpar[:own])


def inside(
    expression: cst.BaseExpression, left: Sequence[cst.LeftParen], right: Sequence[cst.RightParen]
) -> cst.BaseExpression:
    if not left:
        return expression
    return expression.with_changes(lpar=[*left, *expression.lpar], rpar=[*expression.rpar, *right])


def added(expression: cst.BaseExpression) -> cst.BaseExpression:
    return inside(expression, [cst.LeftParen()], [cst.RightParen()])
