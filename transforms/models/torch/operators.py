"""Python's operators on tensors: arithmetic, comparison and indexing."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.dtypes import MASKS, PROMOTED_SINCE, TRUE_DIVISION_SINCE
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    ELEMENT,
    FLOATS,
    INT,
    MAYBE_MASK,
    MAYBE_VECTOR,
    PARAMETER,
    SOME_TENSOR,
    SQUEEZED,
    Sort,
    Value,
    unboxed,
)
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import computing, tensors

_NOT_COMPARED_BY_ELEMENT = (Sort.NONE, Sort.OBJECT, Sort.TEXT)


def arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value | None:
    if not left.is_tensor and not right.is_tensor:
        return None
    _note_graph(context, left, right)
    if isinstance(operator, ast.MatMult):
        return computing.matmul(context, left if left.is_tensor else SOME_TENSOR, Call.of(right))
    x, other = (left, right) if left.is_tensor else (right, left)
    if _counts(operator, left) and _leading_dtype(x, other) == "bool":
        result = tensors.pointwise(x, "uint8" if context.legacy else None, other)
    else:
        result = tensors.pointwise(x, _dtype(context, operator, x, other), other)
    return result._replace(tags=tags_after(operator, left, result.tags)) if result.tags & MAYBE_MASK else result


def _counts(operator: ast.operator, left: Value) -> bool:
    """Masks were bytes, which add up. `1 - mask` is a mask again."""
    return isinstance(operator, ast.Add) or (isinstance(operator, ast.Sub) and left.const != 1)


def tags_after(operator: ast.operator, left: Value, tags: int) -> int:
    """What is suspected of the result, where the operands have these tags."""
    return tags & ~MAYBE_MASK if _counts(operator, left) else tags


def _note_graph(context: Context, left: Value, right: Value) -> None:
    if (left.volatile and right.tags & PARAMETER) or (right.volatile and left.tags & PARAMETER):
        context.uses_parameters(Call.of(left, right))
    elif (left.history or right.history) and not (left.volatile or right.volatile):
        context.builds()


def _leading_dtype(x: Value, other: Value) -> str | None:
    """0.3 wanted two tensors to be of one dtype, so either tells it."""
    if x.dtype is None and other.is_tensor:
        return other.dtype
    return x.dtype


def _dtype(context: Context, operator: ast.operator, x: Value, other: Value) -> str | None:
    dtype = _leading_dtype(x, other)
    if other.is_tensor and other.dtype not in (None, dtype):
        return _promoted(dtype, other.dtype)
    if dtype in FLOATS:
        return dtype
    if dtype == "bool" and isinstance(operator, ast.Mult) and not other.is_tensor:
        return None
    divides = isinstance(operator, ast.Div)
    may_have_been_number = context.legacy and x.shape == () and x.variable is None  # A Python number takes any type.
    if may_have_been_number and (divides or other.dtype not in ("long", dtype)):
        return None
    if dtype and context.release >= PROMOTED_SINCE and other.dtype == "float":
        return "float"
    if dtype and context.release >= TRUE_DIVISION_SINCE and divides:
        return "float"
    return dtype


def _promoted(a: str | None, b: str | None) -> str | None:
    if "float" in (a, b):
        return "float"
    return "uint8" if {a, b} == MASKS else None


def unary(x: Value, operator: ast.unaryop) -> Value:
    return tensors.pointwise(x, x.dtype)


def compare(left: Value, right: Value) -> Value | None:
    for x, other in ((left, right), (right, left)):
        if x.is_tensor and other.sort not in _NOT_COMPARED_BY_ELEMENT:
            return tensors.pointwise(x, "bool", other)
    return None


def item(context: Context, x: Value, index: Value = INT, several: bool = False) -> Value:
    if index.is_scalar and x.rank != 1:  # Once migrated it is given its dimension back.
        index = index._replace(shape=shapes.scalar_had_one_dimension(index.shape, context.legacy))
    shape = shapes.indexed(x.shape, index, several)
    if shapes.is_mask_index(index):
        if not context.legacy and None in (x.rank, index.rank):
            shape = None  # Later code picks rows with a mask as often as elements.
        return tensors.derived(x, shape, x.dtype)
    was_plain = context.legacy and x.variable is False
    if shape == () and was_plain and not index.is_tensor:
        return tensors.boxed_number(x)
    if shape is None and _may_be_all_numbers(index, several):
        if not x.variable:
            return tensors.viewed(x, None, ELEMENT)
        if x.tags & MAYBE_VECTOR:
            return tensors.viewed(x, None, SQUEEZED)
    return tensors.viewed(x, shape)


def _may_be_all_numbers(index: Value, several: bool) -> bool:
    parts = index.items if several and index.items else (index,)
    return all(part.is_number or part.is_unknown or part.tags & ELEMENT for part in parts)


def element(context: Context, x: Value) -> Value:
    return unboxed(item(context, x))
