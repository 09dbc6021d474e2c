"""The functions that make a tensor from sizes or from data, and `Variable(...)`."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import dtypes, shapes, volatility
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    ELEMENT,
    FOREIGN,
    MAYBE_INTEGER,
    MAYBE_TENSOR,
    NUMPY,
    OF_DTYPE,
    OF_KIND,
    PARAMETER,
    SAMPLED,
    SOME_TENSOR,
    WRAPPED,
    Sort,
    Value,
    Volatility,
    When,
    as_sure_as,
    thing,
)
from torch_migrate.transforms.models.blocks import block_from
from torch_migrate.transforms.models.library import Model
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import tensors
from torch_migrate.transforms.models.torch.functions import first_operand

# A Variable that is long or float as a NumPy array happens to be is kept as if under this name.
TYPED_BY_DATA = "<typed by data>"


def _factory(model: Model) -> Model:
    """Add what the keywords that all factories share do to the result."""
    return lambda context, call: _with_options(model(context, call), call.keywords)


def _with_options(made: Value, options: dict[str, Value]) -> Value:
    if "out" in options:
        return made._replace(dtype=options["out"].dtype, device=options["out"].device)
    if "dtype" in options:
        named = dtypes.type_named(options["dtype"])
        made = made._replace(dtype=named.dtype if named else None)
    if "device" in options:
        made = made._replace(device=None)
    if "requires_grad" in options:
        made = made._replace(variable=True, history=True)
    return made


@_factory
def filled(context: Context, call: Call) -> Value:
    return tensors.new(context, shapes.from_sizes(call.args, call.starred), "float")


@_factory
def random(context: Context, call: Call) -> Value:
    return tensors.new(context, shapes.from_sizes(call.args, call.starred), "float", tags=SAMPLED)


@_factory
def randint(context: Context, call: Call) -> Value:
    return tensors.new(context, shapes.from_sizes(call.args[-1:]), "long", tags=SAMPLED)


@_factory
def randperm(context: Context, call: Call) -> Value:
    return tensors.new(context, (None,), "long", tags=SAMPLED)


@_factory
def normal(context: Context, call: Call) -> Value:
    x = next((arg for arg in call.values() if arg.is_tensor), SOME_TENSOR)
    return tensors.derived(x, x.shape, "float", tags=SAMPLED)


@_factory
def arange(context: Context, call: Call) -> Value:
    if context.legacy:  # It gave floats, whatever its arguments.
        return tensors.new(context, (None,), "float")
    is_whole = all(arg.dtype == "long" for arg in call.args)
    return tensors.new(context, (None,), "long" if is_whole else None)


@_factory
def spaced(context: Context, call: Call) -> Value:
    return tensors.new(context, (None,), "float")


@_factory
def eye(context: Context, call: Call) -> Value:
    return tensors.new(context, (None, None), "float")


@_factory
def from_data(context: Context, call: Call) -> Value:
    return _of_data(context, call, tags=0)


@_factory
def from_numpy(context: Context, call: Call) -> Value:
    return _of_data(context, call, tags=NUMPY)


def _of_data(context: Context, call: Call, tags: int) -> Value:
    block = block_from(context, first_operand(call))
    claims_nothing = block.shape is None and block.dtype is None
    made = tensors.new(context, block.shape, block.dtype, tags=block.tags | tags)._replace(gap=block.gap)
    return made if claims_nothing else as_sure_as(block, made)


def like(context: Context, name: str, call: Call) -> Value:
    x = first_operand(call)
    made = Value(
        Sort.TENSOR,
        shape=x.shape,
        dtype=x.dtype,
        device=x.device,
        variable=x.variable,
        history=False,
        tags=tensors.carried(x) | x.tags & (OF_DTYPE | OF_KIND),
    )
    return _with_options(made, call.keywords)


def typed(context: Context, class_name: str, call: Call) -> Value:
    """`torch.LongTensor(...)` and the like."""
    named = dtypes.type_named(thing(class_name))
    assert named
    return tensors.constructed(context, named.dtype, named.device, call)


def sparse(context: Context, name: str, call: Call) -> Value:
    return tensors.new(context, None, None)


def parameter(context: Context, call: Call) -> Value:
    x = call.value(0, "data")
    return tensors.parameter(x.shape if x.is_tensor else None)


def variable(context: Context, call: Call) -> Value:
    x = call.value(0, "data")
    if not x.is_tensor:  # `Variable` took nothing else.
        x = Value(Sort.TENSOR, tags=(x.tags | context.suspicions([x])) & ~(MAYBE_TENSOR | OF_KIND | FOREIGN), gap=x.gap)
    if x.tags & NUMPY and x.dtype is None and x.tags & MAYBE_INTEGER:
        context.note_name(TYPED_BY_DATA, x)
    return x._replace(
        variable=True,
        history=call.flag(1, "requires_grad", False),
        volatile=_volatility(call),
        tags=x.tags & ~(ELEMENT | PARAMETER) | WRAPPED,
    )


def _volatility(call: Call) -> Volatility | None:
    flag = call.get(2, "volatile")
    if flag is None or call.node is None:
        return None
    if test := _written_flag(call.node):
        return volatility.on_condition((call.node,), test, holds=flag.truth)
    if flag.truth is False:
        return None
    return Volatility(When.ALWAYS if flag.truth else When.SOMETIMES, (call.node,))


def _written_flag(node: ast.Call) -> ast.expr | None:
    """None if it came in `*args` or `**kwargs`."""
    for keyword in node.keywords:
        if keyword.arg == "volatile":
            return keyword.value
    return node.args[2] if len(node.args) > 2 else None
