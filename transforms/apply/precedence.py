"""Where an expression needs parentheses."""

from __future__ import annotations

import ast

TUPLE, YIELD, LAMBDA, CHOICE, OR, AND, NOT, COMPARE, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT = range(14)
UNARY, POWER, AWAIT, INTEGER, ATOM = range(14, 19)

_OPERATORS: dict[type[ast.AST], int] = {
    ast.Or: OR,
    ast.And: AND,
    ast.Not: NOT,
    ast.BitOr: BIT_OR,
    ast.BitXor: BIT_XOR,
    ast.BitAnd: BIT_AND,
    ast.Pow: POWER,
    **dict.fromkeys((ast.LShift, ast.RShift), SHIFT),
    **dict.fromkeys((ast.Add, ast.Sub), SUM),
    **dict.fromkeys((ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult), PRODUCT),
    **dict.fromkeys((ast.UAdd, ast.USub, ast.Invert), UNARY),
}
_NODES: dict[type[ast.AST], int] = {
    ast.Compare: COMPARE,
    ast.IfExp: CHOICE,
    ast.Lambda: LAMBDA,
    ast.Await: AWAIT,
    **dict.fromkeys((ast.Yield, ast.YieldFrom, ast.NamedExpr), YIELD),
}


def of(node: ast.AST, text: str) -> int:
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp):
        return _OPERATORS[type(node.op)]
    if isinstance(node, ast.Tuple):
        return ATOM if not node.elts or (text.startswith("(") and node.elts[0].col_offset != node.col_offset) else TUPLE
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return INTEGER
    return _NODES.get(type(node), ATOM)


def needed(node: ast.AST, parent: ast.AST | None) -> int:
    """The lowest precedence that may stand bare in this node's place."""
    if isinstance(parent, ast.Attribute):
        return ATOM
    if isinstance(parent, ast.Subscript):
        return INTEGER if node is parent.value else TUPLE
    if isinstance(parent, ast.Call):
        return INTEGER if node is parent.func else LAMBDA
    if isinstance(parent, ast.BinOp):
        level = _OPERATORS[type(parent.op)]
        if level == POWER:
            return AWAIT if node is parent.left else UNARY
        return level if node is parent.left else level + 1
    if isinstance(parent, ast.UnaryOp):
        return _OPERATORS[type(parent.op)]
    if isinstance(parent, ast.BoolOp):
        return _OPERATORS[type(parent.op)] + 1
    if isinstance(parent, ast.Compare | ast.Starred):
        return BIT_OR
    if isinstance(parent, ast.IfExp):
        return CHOICE if node is parent.orelse else OR
    if isinstance(parent, ast.comprehension | ast.FormattedValue):
        return OR
    if isinstance(parent, ast.Await):
        return INTEGER
    return TUPLE if parent is None or isinstance(parent, ast.Assign | ast.Return | ast.Expr | ast.For) else LAMBDA


def is_bracketed(node: ast.AST, parent: ast.AST | None) -> bool:
    """A line may break here without a backslash."""
    if isinstance(parent, ast.Call):
        return node is not parent.func
    if isinstance(parent, ast.Subscript):
        return node is parent.slice
    return isinstance(
        parent, ast.keyword | ast.List | ast.Dict | ast.Set | ast.ListComp | ast.GeneratorExp | ast.comprehension
    )


def breaks_lines(text: str) -> bool:
    """It has a line break that is legal only inside brackets."""
    if "\n" not in text:
        return False
    try:
        ast.parse(text, mode="eval")
    except SyntaxError:
        return True
    return False
