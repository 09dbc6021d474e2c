"""Where an expression needs parentheses. libcst adds none by itself: it would write `a + b.item()`."""

from __future__ import annotations

import ast
import enum
from typing import NamedTuple

import libcst as cst

from torch_migrate.transforms import lexing
from torch_migrate.transforms.apply import parentheses
from torch_migrate.transforms.apply.comments import code_of


class Level(enum.IntEnum):
    """How tightly an expression binds, loosest first."""

    GENERATOR = enum.auto()
    TUPLE = enum.auto()
    YIELD = enum.auto()
    LAMBDA = enum.auto()
    CHOICE = enum.auto()
    OR = enum.auto()
    AND = enum.auto()
    NOT = enum.auto()
    COMPARE = enum.auto()
    BIT_OR = enum.auto()
    BIT_XOR = enum.auto()
    BIT_AND = enum.auto()
    SHIFT = enum.auto()
    SUM = enum.auto()
    PRODUCT = enum.auto()
    UNARY = enum.auto()
    POWER = enum.auto()
    AWAIT = enum.auto()
    INTEGER = enum.auto()  # `1.real` does not parse.
    ATOM = enum.auto()


# Each level's operators, as `ast` and libcst call them.
_OPERATORS: dict[Level, tuple[type, ...]] = {
    Level.OR: (ast.Or, cst.Or),
    Level.AND: (ast.And, cst.And),
    Level.NOT: (ast.Not, cst.Not),
    Level.BIT_OR: (ast.BitOr, cst.BitOr),
    Level.BIT_XOR: (ast.BitXor, cst.BitXor),
    Level.BIT_AND: (ast.BitAnd, cst.BitAnd),
    Level.SHIFT: (ast.LShift, ast.RShift, cst.LeftShift, cst.RightShift),
    Level.SUM: (ast.Add, ast.Sub, cst.Add, cst.Subtract),
    Level.PRODUCT: (
        *(ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult),
        *(cst.Multiply, cst.Divide, cst.FloorDivide, cst.Modulo, cst.MatrixMultiply),
    ),
    Level.UNARY: (ast.UAdd, ast.USub, ast.Invert, cst.Plus, cst.Minus, cst.BitInvert),
    Level.POWER: (ast.Pow, cst.Power),
}
_OF_OPERATOR = {operator: level for level, operators in _OPERATORS.items() for operator in operators}
_OF_EXPRESSION: dict[type, Level] = {
    cst.GeneratorExp: Level.GENERATOR,
    cst.Tuple: Level.TUPLE,
    cst.Yield: Level.YIELD,
    cst.NamedExpr: Level.YIELD,
    cst.Lambda: Level.LAMBDA,
    cst.IfExp: Level.CHOICE,
    cst.Comparison: Level.COMPARE,
    cst.Await: Level.AWAIT,
    cst.Integer: Level.INTEGER,
}
_BRACKETS = (ast.keyword, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.GeneratorExp, ast.comprehension)


class Place(NamedTuple):
    """What a position in the code asks of the expression that stands there."""

    loosest: Level  # That may stand there without parentheses.
    in_brackets: bool  # So a line may break there without a backslash.


ARGUMENT = Place(Level.LAMBDA, in_brackets=True)


def place_of(node: ast.AST, parent: ast.AST) -> Place:
    return Place(_loosest(node, parent), is_bracketed(node, parent))


def placed(expression: cst.BaseExpression, place: Place) -> cst.BaseExpression:
    """In parentheses, if it needs them there."""
    if expression.lpar:
        return expression
    if _level(expression) >= place.loosest and (place.in_brackets or not _breaks_line(expression)):
        return expression
    return parentheses.added(expression)


def is_bracketed(node: ast.AST, parent: ast.AST) -> bool:
    """It stands between brackets that are part of its parent."""
    if isinstance(parent, ast.Call):
        return node is not parent.func
    if isinstance(parent, ast.Subscript):
        return node is parent.slice
    return isinstance(parent, _BRACKETS)


def _level(expression: cst.BaseExpression) -> Level:
    if isinstance(expression, cst.BinaryOperation | cst.BooleanOperation | cst.UnaryOperation):
        return _OF_OPERATOR[type(expression.operator)]
    return _OF_EXPRESSION.get(type(expression), Level.ATOM)


def _loosest(node: ast.AST, parent: ast.AST) -> Level:
    match parent:
        case ast.Attribute():
            return Level.ATOM
        case ast.Subscript():
            return Level.INTEGER if node is parent.value else Level.TUPLE
        case ast.Call():
            return Level.INTEGER if node is parent.func else Level.LAMBDA
        case ast.BinOp(op=ast.Pow()):
            return Level.AWAIT if node is parent.left else Level.UNARY
        case ast.BinOp() if node is parent.left:
            return _OF_OPERATOR[type(parent.op)]
        case ast.BinOp() | ast.BoolOp():
            return Level(_OF_OPERATOR[type(parent.op)] + 1)
        case ast.UnaryOp():
            return _OF_OPERATOR[type(parent.op)]
        case ast.Compare() | ast.Starred():
            return Level.BIT_OR
        case ast.IfExp():
            return Level.CHOICE if node is parent.orelse else Level.OR
        case ast.comprehension() | ast.FormattedValue():
            return Level.OR
        case ast.Await():
            return Level.INTEGER
        case ast.Assign() | ast.Return() | ast.Expr() | ast.For():
            return Level.TUPLE
    return Level.LAMBDA


def _breaks_line(expression: cst.BaseExpression) -> bool:
    """It has a line break that is legal only inside brackets."""
    if isinstance(expression, cst.Name):
        return False
    code = code_of(expression)
    return "\n" in code and lexing.logical_line_end(code, 0) < len(code)
