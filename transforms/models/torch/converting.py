"""The methods and attributes of a tensor that describe it, or give it in another dtype, place or form."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.dtypes import type_named
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    ELEMENT,
    FRESH,
    INT,
    NO_TENSOR,
    NONE,
    OF_RANK,
    PARAMETER,
    PROVED,
    SQUEEZED,
    TEXT,
    UNKNOWN,
    Sort,
    Value,
    sequence_of,
    tuple_of,
    whole_number,
)
from torch_migrate.transforms.models.blocks import number_from
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch.tensors import carried, constructed, plain_if_legacy, pointwise, viewed

# Its size.


def shape(context: Context, x: Value) -> Value:
    sizes = shapes.scalar_had_one_dimension(x.shape, context.legacy)
    return sequence_of(INT) if sizes is None else tuple_of(map(whole_number, sizes))


def size(context: Context, x: Value, call: Call) -> Value:
    if call.get(0, "dim") is None:
        return shape(context, x)
    sizes = shapes.scalar_had_one_dimension(x.shape, context.legacy)
    if sizes is None:
        return INT
    return whole_number(shapes.size_at(sizes, call.integer(0, "dim")))


# Its dtype and device.


def cast(dtype: str, context: Context, x: Value, call: Call) -> Value:
    """A number has no such method, so the value is now sure to be a tensor."""
    result = pointwise(x, dtype)
    return result._replace(evidence=PROVED, tags=result.tags & ~ELEMENT)


def move(context: Context, x: Value, call: Call) -> Value:
    """`.to`, `.type` and `.type_as`."""
    if not call.values():
        return TEXT  # `.type()` gives the name of the class.
    dtype, device = x.dtype, x.device
    targets = call.args + [call.keywords[key] for key in ("dtype", "device") if key in call.keywords]
    for target in targets:
        if named := type_named(target):
            dtype = named.dtype
            if named.device or not _is_dtype(target):
                device = named.device
        elif target.is_tensor:
            dtype, device = target.dtype, target.device
        elif target.text is not None:
            device = "cpu" if target.text == "cpu" else "gpu"
        elif target.dtype != "bool":  # A bool is `non_blocking`.
            device = None
            if target.is_unknown and _asks_for_type(call):
                dtype = None
    return viewed(x, x.shape, carried(x))._replace(dtype=dtype, device=device)


def _is_dtype(named_type: Value) -> bool:
    """It is like `torch.long`, which leaves the device alone, and not like `torch.LongTensor`."""
    return bool(named_type.refs) and "Tensor" not in str(named_type.refs[0])


def _asks_for_type(call: Call) -> bool:
    """An unknown argument may set the dtype, unless it is given to `.to` as a device, or is named for one."""
    match call.node:
        case None:
            return False
        case ast.Call(func=ast.Attribute(attr="to"), args=args):
            return "dtype" in call.keywords or not all(map(_is_named_for_device, args))
    return True


def _is_named_for_device(node: ast.expr) -> bool:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name.lower().rpartition("_")[2] in ("device", "dev", "gpu", "rank")
    return False


def cuda(context: Context, x: Value, call: Call) -> Value:
    return viewed(x, x.shape, carried(x))._replace(device="gpu")


def cpu(context: Context, x: Value, call: Call) -> Value:
    return x._replace(device="cpu", tags=x.tags & ~(FRESH | ELEMENT | PARAMETER))


def itself(context: Context, x: Value, call: Call) -> Value:
    return x


def new(context: Context, x: Value, call: Call) -> Value:
    """It is made wherever x is, so it counts as fresh only if that is known to be the CPU."""
    made = constructed(context, x.dtype, x.device, call)
    tags = made.tags if x.device == "cpu" else made.tags & ~FRESH
    return made._replace(variable=x.variable, tags=tags)


# Autograd.


def data(context: Context, x: Value) -> Value:
    tags = x.tags & ~(PARAMETER | ELEMENT)
    return x._replace(variable=plain_if_legacy(context), history=False, volatile=None, tags=tags)


def grad(context: Context, x: Value) -> Value:
    history = None if context.module.differentiates_twice else False
    return Value(
        Sort.TENSOR, evidence=x.evidence, shape=x.shape, dtype=x.dtype, device=x.device, variable=True, history=history
    )


def detach(context: Context, x: Value, call: Call) -> Value:
    """Only Variables had it in 0.3. In a file that is partly migrated, it may stand for what was `.data`."""
    variable = True if context.legacy and not context.module.idioms.new else None
    return viewed(x, x.shape, x.tags & OF_RANK)._replace(variable=variable, history=False)


def require_grad(context: Context, x: Value, call: Call) -> Value:
    return x._replace(variable=True, history=True)


def register_hook(context: Context, x: Value, call: Call) -> Value:
    context.call(call.value(0, "hook"), Call.of(grad(context, x)))
    return NO_TENSOR


def backward(context: Context, x: Value, call: Call) -> Value:
    context.trains()
    return NONE


# Leaving torch.


def item(context: Context, x: Value, call: Call) -> Value:
    return number_from(x)


def tolist(context: Context, x: Value, call: Call) -> Value:
    sizes = shapes.scalar_had_one_dimension(x.shape, context.legacy)
    if sizes is None:
        return sequence_of(UNKNOWN)
    result = number_from(x)
    for _ in sizes:
        result = sequence_of(result)
    return result


def numpy(context: Context, x: Value, call: Call) -> Value:
    return Value(Sort.ARRAY, evidence=x.evidence, shape=x.shape, dtype=x.dtype, tags=x.tags & SQUEEZED)
