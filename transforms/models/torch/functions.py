"""The functions of `torch` and `torch.autograd` that take tensors."""

from __future__ import annotations

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    FOREIGN,
    MAYBE_TENSOR,
    SOME_TENSOR,
    UNKNOWN,
    Sort,
    Value,
    sequence_of,
    suspected,
    tuple_of,
)
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import operations, tensors


def first_operand(call: Call) -> Value:
    return call.value(0, "input", "data", "tensors", "tensor")


def _some_tensor(unknown: Value, tags: int) -> Value:
    return SOME_TENSOR._replace(volatile=unknown.volatile, tags=tags & ~(MAYBE_TENSOR | FOREIGN), gap=unknown.gap)


def method_as_function(context: Context, name: str, call: Call) -> Value:
    """`torch.name(x, ...)`, which is `x.name(...)`."""
    if name not in operations.FUNCTIONS:
        return suspected(context.suspicions(call.values()))
    x = first_operand(call)
    if x.is_number and len(call.args) > 1:  # The old `addmm(beta, x, ...)`.
        call = call.rest()
        x = call.args[0]
    if not x.is_tensor:
        x = _some_tensor(x, x.tags)
    return operations.method(context, x, name, call.rest())


def bound_method(context: Context, name: str, call: Call) -> Value:
    """`torch.Tensor.name(x, ...)`, which is also what `x.name` stands for until it is called."""
    x = first_operand(call)
    return operations.method(context, x if x.is_tensor else _some_tensor(x, x.tags), name, call.rest())


def cat(context: Context, call: Call) -> Value:
    return _joined(context, call, adds_dim=False)


def stack(context: Context, call: Call) -> Value:
    return _joined(context, call, adds_dim=True)


def _joined(context: Context, call: Call, adds_dim: bool) -> Value:
    parts = first_operand(call)
    x = context.element(parts)
    if not x.is_tensor:
        x = _some_tensor(x, x.suspicions)
    dim = call.integer(1, "dim", default=0)
    shape = shapes.scalar_had_one_dimension(x.shape, context.legacy)
    shape = shapes.inserted(shape, dim, None) if adds_dim else shapes.with_size(shape, dim, None)
    tags = 0 if x.rank == 2 else tensors.carried(x)  # Joined matrices are contiguous today too.
    joined = tensors.derived(x, shape, x.dtype, *(parts.items or ()), tags=tags)
    return joined._replace(volatile=volatility.of([parts, x]))


def atleast_1d(context: Context, call: Call) -> Value:
    x = first_operand(call)
    if not x.is_tensor:
        return UNKNOWN
    return tensors.viewed(x, (1,) if x.shape == () else x.shape)


def size(context: Context, call: Call) -> Value:
    return first_operand(call)


def device(context: Context, call: Call) -> Value:
    return context.make("torch.device", call)


def differentiate(context: Context, call: Call) -> Value:
    context.trains()
    return sequence_of(Value(Sort.TENSOR, variable=True))


# Linear algebra, as 0.3 named it.


def _factor(call: Call, rank: int) -> Value:
    x = first_operand(call)
    return tensors.derived(x if x.is_tensor else SOME_TENSOR, shapes.of_rank(rank), x.dtype)


def two_matrices(context: Context, call: Call) -> Value:
    matrix = _factor(call, rank=2)
    return tuple_of([matrix, matrix])


def solve(context: Context, call: Call) -> Value:
    """The solution has the shape of the right-hand side, which comes first."""
    right_side, matrix = first_operand(call), _factor(call, rank=2)
    solution = matrix._replace(shape=right_side.shape) if right_side.rank == 2 else matrix
    return tuple_of([solution, matrix])


def symeig(context: Context, call: Call) -> Value:
    return tuple_of([_factor(call, rank=1), _factor(call, rank=2)])


def svd(context: Context, call: Call) -> Value:
    matrix = _factor(call, rank=2)
    return tuple_of([matrix, _factor(call, rank=1), matrix])
