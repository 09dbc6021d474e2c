"""Numbers and strings."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    NO_TENSOR,
    NUMPY,
    TEXT,
    UNKNOWN,
    Sort,
    Value,
    sequence_of,
    text_of,
    unboxed,
)
from torch_migrate.transforms.models.library import SortModel, gives
from torch_migrate.transforms.models.protocol import Context

# Literals are worked out because they may be sizes and dims. One this large is neither, and repeated squaring would
# take all the memory there is. The result is then just some integer.
LARGEST_OPERAND = 2**31 - 1
_WHOLE = ("long", "bool")


def arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value:
    return Value(
        Sort.NUMBER,
        evidence=min(left.evidence, right.evidence),
        dtype=_dtype(context, operator, left, right),
        const=_folded(operator, left.integer, right.integer),
        tags=(left.tags | right.tags) & NUMPY,
        gap=left.gap or right.gap,
    )


def _dtype(context: Context, operator: ast.operator, left: Value, right: Value) -> str | None:
    if isinstance(operator, ast.Div) and not context.module.floors_division:
        return "float"
    if left.dtype in _WHOLE and right.dtype in _WHOLE:
        return "long"
    return "float" if "float" in (left.dtype, right.dtype) else None


def _folded(operator: ast.operator, left: int | None, right: int | None) -> int | None:
    if left is None or right is None or max(abs(left), abs(right)) > LARGEST_OPERAND:
        return None
    if isinstance(operator, ast.Add):
        return left + right
    if isinstance(operator, ast.Sub):
        return left - right
    if isinstance(operator, ast.Mult):
        return left * right
    if isinstance(operator, ast.FloorDiv) and right != 0:
        return left // right
    return None


def _unary(number: Value, operator: ast.unaryop) -> Value:
    if isinstance(operator, ast.USub) and isinstance(number.const, int | float):
        return number._replace(const=-number.const)
    return number._replace(const=None)


def _number_method(context: Context, number: Value, name: str, call: Call) -> Value:
    """`.item()` on a number is migrated code that is read again as 0.3 code."""
    return unboxed(number)._replace(tags=0) if name == "item" else UNKNOWN


def _text_method(context: Context, text: Value, name: str, call: Call) -> Value:
    if "split" in name:
        return sequence_of(TEXT)
    if name == "format" and text.text and not call.keywords:
        return _filled(text.text, "{}", call.args)
    return TEXT if name in ("format", "join", "strip", "lower") else NO_TENSOR


def text_arithmetic(operator: ast.operator, left: Value, right: Value) -> Value:
    """Short strings are worked out because they may be the names of keys and attributes."""
    if isinstance(operator, ast.Add):
        return _filled("{}{}", "{}", [left, right])
    if isinstance(operator, ast.Mod) and left.text:
        return _filled(left.text, "%s", right.items or [right])
    return TEXT


def _filled(template: str, field: str, fillers: Sequence[Value]) -> Value:
    """It is some string, unless each field is of this plain form and each filler is a literal string."""
    result, *rest = template.split(field)
    if len(rest) != len(fillers) or template.count(field[0]) != len(rest):
        return TEXT
    for filler, following in zip(fillers, rest, strict=True):
        if filler.text is None:
            return TEXT
        result += filler.text + following
    return text_of(result)


NUMBER = SortModel(method=_number_method, unary=_unary)
STRING = SortModel(method=_text_method, element=gives(TEXT), item=gives(TEXT))
