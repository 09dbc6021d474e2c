"""The ways in which a tensor comes about, and which facts it inherits in each. Every other model builds on these."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.merging import agreed, either
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    CARRIED,
    ELEMENT,
    FLOATS,
    FRESH,
    MAYBE_VECTOR,
    OF_DTYPE,
    OF_KIND,
    OF_RANK,
    ORIGIN,
    PARAMETER,
    REDUCED,
    SQUEEZED,
    STRIDED,
    Shape,
    Sort,
    Value,
    as_sure_as,
    inferred,
)
from torch_migrate.transforms.models.blocks import block_from, number_from
from torch_migrate.transforms.models.protocol import Context


def plain_if_legacy(context: Context) -> bool | None:
    """The `variable` of what 0.3 made as a plain tensor. Later releases have no such distinction."""
    return False if context.legacy else None


def new(
    context: Context, shape: Shape | None, dtype: str | None, *, device: str | None = "cpu", tags: int = 0
) -> Value:
    """A tensor that is made from no other."""
    return Value(
        Sort.TENSOR,
        shape=shape,
        dtype=dtype,
        device=device,
        variable=plain_if_legacy(context),
        history=False,
        tags=tags | FRESH,
    )


def parameter(shape: Shape | None = None, device: str | None = None) -> Value:
    return Value(Sort.TENSOR, shape=shape, dtype="float", device=device, variable=True, history=True, tags=PARAMETER)


def derived(x: Value, shape: Shape | None, dtype: str | None, *others: Value, tags: int = 0) -> Value:
    """A new tensor computed from these. In 0.3 operands were all Variables or all plain, so one speaks for all."""
    evidence, device, variable, history, volatile = x.evidence, x.device, x.variable, x.history, x.volatile
    tags |= x.tags & ORIGIN
    suspicions = x.tags
    for other in others:
        suspicions |= other.tags
        if other.is_tensor:
            evidence = min(evidence, other.evidence)
            device = agreed(device, other.device)
            if other.variable or variable is None:
                variable = other.variable
            history = either(history, other.history)
            tags |= other.tags & ORIGIN
        elif other.is_unknown:
            device = None
            history = either(history, None)
        if other.volatile:
            volatile = volatility.stronger(volatile, volatility.of([other]))
    if dtype is None and not any(other.dtype in FLOATS for other in others):
        tags |= x.suspicions & OF_DTYPE
    if variable is None:
        tags |= suspicions & OF_KIND
    takes_no_gradient = dtype is not None and dtype not in FLOATS
    if variable is False or takes_no_gradient:
        history = False
    return Value(
        Sort.TENSOR,
        evidence=evidence,
        shape=shape,
        dtype=dtype,
        device=device,
        variable=variable,
        history=history,
        tags=tags,
        volatile=volatile,
        gap=x.gap,
    )


def viewed(x: Value, shape: Shape | None, tags: int = 0) -> Value:
    """The same elements in another shape. What was only suspected of the old shape is dropped."""
    kept = x.tags & ~(PARAMETER | OF_RANK | REDUCED | ELEMENT)
    return x._replace(shape=shape, tags=kept | tags)


def boxed_number(x: Value) -> Value:
    """One element of x, where 0.3 gave a Python number and today's torch gives a 0-d tensor."""
    return number_from(x)._replace(sort=Sort.BOXED)


def scalar(context: Context, x: Value, dtype: str | None, *others: Value) -> Value:
    """One number computed from these. In 0.3 a plain tensor gave a Python number, and a Variable gave a Variable."""
    result = derived(x, (), dtype, *others)
    if context.legacy and result.variable is False:
        return boxed_number(result)
    return result


def carried(x: Value) -> int:
    """The tag of a result that takes its strides from x."""
    return CARRIED if x.tags & (STRIDED | CARRIED) else 0


def pointwise(x: Value, dtype: str | None, *others: Value) -> Value:
    """A tensor computed element by element, with broadcasting."""
    shape, tags, doubts = x.shape, carried(x), x.tags & SQUEEZED
    for other in others:
        if other.is_tensor:
            shape = shapes.broadcast(shape, other.shape)
            tags |= carried(other)
            if other.shape != () and not other.tags & SQUEEZED:  # It has dimensions, so the result has too.
                doubts = 0
        elif other.is_unknown:
            # A value that has dimensions keeps its rank in nearly all code; a scalar takes the other side's.
            shape = shapes.of_rank(len(shape)) if shape else None
            if x.is_scalar:
                doubts |= other.tags & OF_RANK
            x = inferred(x)
    if shape is None:
        doubts |= x.tags & (ELEMENT | REDUCED | MAYBE_VECTOR)
    return derived(x, shape, dtype, *others, tags=tags | doubts)


def constructed(context: Context, dtype: str | None, device: str | None, call: Call) -> Value:
    """`torch.FloatTensor(...)` or `x.new(...)`, which take either sizes or data."""
    if not call.args:
        return new(context, None, dtype, device=device)
    if _is_given_sizes(call):
        return new(context, shapes.from_sizes(call.args, call.starred), dtype, device=device)
    block = block_from(context, call.args[0])
    made = new(context, block.shape, dtype, device=device, tags=block.tags)
    return made if block.shape is None else as_sure_as(block, made)


def _is_given_sizes(call: Call) -> bool:
    if len(call.args) > 1 or call.starred or call.args[0].sort is Sort.NUMBER:
        return True
    if call.node is None or not call.node.args:
        return False
    # As a value, a `torch.Size` is like any tuple of numbers, which would be data. Only its spelling tells.
    written = call.node.args[0]
    if isinstance(written, ast.Call):
        written = written.func
    return isinstance(written, ast.Attribute) and written.attr in ("size", "shape", "Size")
