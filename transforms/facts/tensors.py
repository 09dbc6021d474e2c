"""What kind of tensor a value is, and where it comes from."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.dtypes import TYPE_NAME
from torch_migrate.transforms.domain.values import INTEGERS, SQUEEZED, Shape, Value
from torch_migrate.transforms.facts import Facts, syntax

MASK_DTYPES = ("bool", "uint8")  # A mask's dtype today, and in 0.3.
# The functions that make a tensor from its sizes alone.
FROM_SIZES = frozenset(f"torch.{name}" for name in ("zeros", "ones", "rand", "randn", "eye"))
_FROM_DATA = frozenset(f"torch.{name}" for name in ("from_numpy", "arange", "linspace", "cat", "stack", "tensor"))
_GIVE_A_NEW_OBJECT = ("clone", "new", "view", "unsqueeze", "repeat")


def can_mask(value: Value) -> bool:
    """It is a tensor that selects elements when it is used as an index."""
    return value.is_tensor and value.dtype in MASK_DTYPES


def may_be_squeezed_to_scalar(value: Value) -> bool:
    """It was a vector in 0.3, and has no dimensions today if it has just one element."""
    return value.is_tensor and bool(value.tags & SQUEEZED) and value.rank in (None, 1)


def is_fresh(node: ast.expr, facts: Facts) -> bool:
    """Nothing else can refer to this tensor object, although it may share its memory."""
    if name := facts.callee(node):
        return name in FROM_SIZES or name in _FROM_DATA or bool(TYPE_NAME.fullmatch(name))
    if isinstance(node, ast.Call) and (method := syntax.method_name(node)):
        return method in _GIVE_A_NEW_OBJECT or is_fresh(syntax.receiver(node), facts)
    return isinstance(node, ast.BinOp)


def operation_name(call: ast.Call, facts: Facts) -> str:
    """`add`, for `torch.add(x, y)` and for `x.add(y)`. Another library's function keeps its dotted name."""
    return facts.callee(call).removeprefix("torch.") or syntax.method_name(call)


def shape_written(target: ast.expr, facts: Facts) -> Shape | None:
    """Of the part of a tensor that an item assignment fills."""
    if not isinstance(target, ast.Subscript) or not facts[target.value].is_tensor:
        return None
    return shapes.indexed(facts[target.value].shape, facts[target.slice], isinstance(target.slice, ast.Tuple))


def cannot_broadcast(one: Shape | None, other: Shape | None) -> bool:
    if one is None or other is None:
        return False
    pairs = zip(reversed(one), reversed(other), strict=False)
    return any(a is not None and b is not None and a != b and 1 not in (a, b) for a, b in pairs)


def is_tested_for_nonzero(node: ast.AST, facts: Facts) -> bool:
    """All that is asked of it is `> 0`."""
    match facts.parents[node]:
        case ast.Compare(left, [ast.Gt()], [bound]) if left is node:
            return syntax.is_constant(bound, 0)
        case ast.Attribute(attr="gt") as method:
            call = facts.parents[method]
            return isinstance(call, ast.Call) and syntax.is_constant(syntax.argument(call, 0, "other"), 0)
    return False


def is_integer(value: Value) -> bool:
    """A mask counts: it held bytes."""
    return value.is_tensor and (value.dtype in INTEGERS or value.is_mask)
