"""How tensors are made, indexed and combined, and which facts the result inherits."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    BOXED_,
    CARRIED,
    ELEMENT,
    FLOATS,
    FRESH,
    INT,
    NUMBER_,
    NUMPY,
    ORIGIN,
    PARAMETER,
    REDUCED,
    SEQUENCE_,
    SOME_TENSOR,
    SQUEEZED,
    STRIDED,
    TENSOR_,
    UNKNOWN,
    Shape,
    Value,
)

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine


def new(m: Machine, shape: Shape | None, dtype: str | None, device: str | None = "cpu", tags: int = 0) -> Value:
    return Value(TENSOR_, True, shape, dtype, device, False if m.legacy else None, False, tags | FRESH)


def derived(x: Value, shape: Shape | None, dtype: str | None, *others: Value, tags: int = 0) -> Value:
    """A new tensor computed from these. In 0.3 operands were all Variables or all plain, so one speaks for all."""
    variable, history, device, sure, volatile = x.variable, x.history, x.device, x.sure, x.volatile
    tags |= x.tags & ORIGIN
    for other in others:
        if other.sort is TENSOR_:
            variable = True if other.variable else other.variable if variable is None else variable
            history = history or other.history or (False if history is False and other.history is False else None)
            device = device if device == other.device else None
            sure = sure and other.sure
            tags |= other.tags & ORIGIN
        elif other.is_unknown:
            history, device = history or None, None
        if other.volatile:
            volatile = volatility.of([x._replace(volatile=volatile), other])
    if variable is False or (dtype is not None and dtype not in FLOATS):
        history = False
    return Value(TENSOR_, sure, shape, dtype, device, variable, history, tags, volatile)


def viewed(x: Value, shape: Shape | None, tags: int = 0) -> Value:
    return x._replace(shape=shape, tags=x.tags & ~(PARAMETER | SQUEEZED | REDUCED | ELEMENT) | tags)


def number_from(x: Value, boxed: bool = False) -> Value:
    dtype = None if x.dtype is None else "float" if x.dtype in FLOATS else "long"
    return Value(BOXED_ if boxed else NUMBER_, x.sure, dtype=dtype)


def to_scalar(m: Machine, x: Value, dtype: str | None, *others: Value) -> Value:
    result = derived(x, (), dtype, *others)
    return number_from(result, boxed=True) if result.variable is False and m.legacy else result


def carried(x: Value) -> int:
    """The tag of a result that takes its strides from x."""
    return CARRIED if x.tags & (STRIDED | CARRIED) else 0


def pointwise(x: Value, dtype: str | None, *others: Value) -> Value:
    shape, strided = x.shape, x.tags
    for other in others:
        if other.sort is TENSOR_:
            shape, strided = shapes.broadcast(shape, other.shape), strided | other.tags
        elif other.is_unknown:
            # A value that has dimensions keeps its rank in nearly all code; a scalar takes the other side's.
            shape, x = shapes.of_rank(len(shape)) if shape else None, x._replace(sure=False)
    tags = (CARRIED if strided & (STRIDED | CARRIED) else 0) | (x.tags & (ELEMENT | REDUCED) if shape is None else 0)
    if all(not other.is_tensor or other.shape == () or other.tags & SQUEEZED for other in others):
        tags |= x.tags & SQUEEZED
    return derived(x, shape, dtype, *others, tags=tags)


def arithmetic(m: Machine, op: type[ast.AST], a: Value, b: Value) -> Value:
    x, other = (a, b) if a.sort is TENSOR_ else (b, a)
    if op is ast.MatMult:
        return matmul(m, a if a.is_tensor else SOME_TENSOR, Call([b], {}))
    dtype = x.dtype or (other.dtype if other.is_tensor else None)
    if dtype == "bool" and op in (ast.Add, ast.Sub) and not (op is ast.Sub and a.const == 1):
        dtype = "uint8" if m.legacy else None
    elif other.is_tensor and other.dtype and other.dtype != dtype:
        dtype = (
            "float"
            if "float" in (dtype, other.dtype)
            else "uint8"
            if {dtype, other.dtype} == {"bool", "uint8"}
            else None
        )
    elif dtype == "bool" and op is ast.Mult and not other.is_tensor:
        dtype = None
    elif (
        x.shape == ()
        and x.variable is None
        and dtype not in FLOATS
        and (op is ast.Div or other.dtype not in ("long", dtype))
    ):
        dtype = None  # It may have been a Python number, which takes any type.
    elif not m.legacy and dtype not in FLOATS and (op is ast.Div or other.dtype == "float"):
        dtype = "float" if dtype else None
    return pointwise(x, dtype, other)


def element(m: Machine, x: Value, index: Value = INT, several: bool = False) -> Value:
    if m.legacy and index.is_scalar and x.rank != 1:
        index = index._replace(shape=(1,))  # As it was, and as it is made again.
    shape = shapes.indexed(x.shape, index, several)
    if shape == () and x.variable is False and m.legacy and not index.is_tensor:
        return number_from(x, boxed=True)
    parts = index.items if several and index.items else (index,)
    numbered = all(part.is_number or part.is_unknown or part.tags & ELEMENT for part in parts)
    tags = ELEMENT if shape is None and numbered and x.variable is not True else 0
    if index.is_tensor and index.dtype in ("bool", "uint8"):
        return derived(x, shape, x.dtype)
    return viewed(x, shape, tags)


def matmul(m: Machine, x: Value, call: Call) -> Value:
    other = call.get(0) or UNKNOWN
    shape = shapes.multiplied(x.shape, other.shape)
    return to_scalar(m, x, x.dtype, other) if shape == () else derived(x, shape, x.dtype or other.dtype, other)


def contents(m: Machine, data: Value, depth: int = 0) -> Value:
    """Nested lists, or an array, as one block of numbers: its shape, dtype and origin."""
    if data.sort in (ARRAY_, TENSOR_):
        return data._replace(tags=data.tags & ORIGIN | (NUMPY if data.sort is ARRAY_ else 0))
    if data.sort is NUMBER_:
        return Value(ARRAY_, data.sure, (), data.dtype)
    if data.sort is not SEQUENCE_ or depth > 5:  # A list can hold itself.
        return UNKNOWN
    block = contents(m, m.element(data), depth + 1)
    size = len(data.items) if data.items and not m.was_grown(data) else None
    shape = None if block.shape is None else (size, *block.shape)
    return Value(ARRAY_, data.sure and (block.sure or shape is None), shape, block.dtype, tags=block.tags)


def construct(m: Machine, dtype: str | None, device: str | None, call: Call) -> Value:
    """`torch.FloatTensor(...)`, which takes either sizes or data."""
    first = call.get(0)
    if first is None:
        return new(m, None, dtype, device)
    is_size = (
        call.node is not None
        and call.node.args
        and isinstance(arg := call.node.args[0], ast.Call | ast.Attribute)
        and getattr(getattr(arg, "func", arg), "attr", "") in ("size", "shape", "Size")
    )
    if len(call.args) > 1 or first.sort is NUMBER_ or is_size or call.starred:
        return new(m, shapes.from_sizes(call.args, call.starred), dtype, device)
    data = contents(m, first)
    return new(m, data.shape, dtype, device, data.tags)._replace(sure=data.sure or data.shape is None)


def parameter(shape: Shape | None = None, owner: Made | None = None) -> Value:
    return Value(TENSOR_, True, shape, "float", "gpu" if owner and owner.moved else None, True, True, PARAMETER)
