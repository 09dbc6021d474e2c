"""The methods of a tensor that compute new elements: one by one, by reduction, and as products."""

from __future__ import annotations

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    INFERRED,
    LOADER,
    NUMPY,
    RECTIFIED,
    REDUCED,
    SAMPLED,
    UNKNOWN,
    Shape,
    Value,
    tuple_of,
    whole_number,
)
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch.tensors import carried, derived, pointwise, scalar

# Element by element.


def same_dtype(context: Context, x: Value, call: Call) -> Value:
    return pointwise(x, x.dtype, *call.args)


def real(context: Context, x: Value, call: Call) -> Value:
    """A function that 0.3 had only for floating-point tensors."""
    return pointwise(x, x.dtype or "float", *call.args)


def relu(context: Context, x: Value, call: Call) -> Value:
    result = real(context, x, call)
    return result._replace(tags=result.tags | RECTIFIED)


def comparison(context: Context, x: Value, call: Call) -> Value:
    return pointwise(x, "bool", *call.args)


def same_shape(context: Context, x: Value, call: Call) -> Value:
    """The first two arguments, such as a dim and indices, are not operands."""
    return derived(x, x.shape, x.dtype, *call.args[2:], tags=carried(x))


def cumulative(context: Context, x: Value, call: Call) -> Value:
    """Masks were bytes, which add up."""
    return same_shape(context, x._replace(dtype="uint8") if x.is_mask else x, call)


def overwritten(context: Context, x: Value, call: Call) -> Value:
    takes_history = any(arg.history for arg in call.args)
    return x._replace(history=True if takes_history else x.history)


def sampled(context: Context, x: Value, call: Call) -> Value:
    return overwritten(context, x, call)._replace(tags=x.tags | SAMPLED)


# Reductions.


def total(context: Context, x: Value, call: Call) -> Value:
    return _reduce(context, x, call, _summed_dtype(x))


def mean(context: Context, x: Value, call: Call) -> Value:
    return _reduce(context, x, call, _summed_dtype(x) or "float")


def deviation(context: Context, x: Value, call: Call) -> Value:
    """`std(dim, unbiased, keepdim)`. In 0.3 `keepdim` came second, unless a plain tensor was given both."""
    is_second = context.legacy and (len(call.args) < 3 or x.variable is not False)
    return _reduce(context, x, call, _summed_dtype(x) or "float", keepdim_at=1 if is_second else 2)


def norm(context: Context, x: Value, call: Call) -> Value:
    """`norm(p, dim, keepdim)`."""
    return _reduce(context, x, call, _summed_dtype(x) or "float", dim_at=1, keepdim_at=2)


def any_or_all(context: Context, x: Value, call: Call) -> Value:
    return _reduce(context, x, call, "bool")._replace(dtype="bool")  # As a Python number too.


def _summed_dtype(x: Value) -> str | None:
    return "long" if x.is_mask else x.dtype


def _reduce(
    context: Context, x: Value, call: Call, dtype: str | None, *, dim_at: int = 0, keepdim_at: int = 1
) -> Value:
    dim = call.get(dim_at, "dim", "axis")
    if dim is None or dim.dtype == "bool":  # A bool in that place is `unbiased`.
        return derived(x, None, dtype) if call.starred else scalar(context, x, dtype)
    keep = call.flag(keepdim_at, "keepdim", False)
    shape = None if dim.is_sequence else shapes.reduced(x.shape, dim.integer, keep)
    return derived(x, shape, dtype, tags=_reduction_tag(x, dim, keep))


def _reduction_tag(x: Value, dim: Value, keep: bool | None) -> int:
    may_be_only_dim = x.shape is None and dim.integer in (0, -1)
    return REDUCED if may_be_only_dim and not keep else 0


def to_scalar(context: Context, x: Value, call: Call) -> Value:
    return scalar(context, x, x.dtype, *call.args[:1])


# Choosing elements by their order.


def extreme(context: Context, x: Value, call: Call) -> Value:
    """`max()` is one number, `max(other)` goes element by element, and `max(dim)` gives values and indices."""
    dim = call.get(0, "dim", "other")
    if dim is None:
        return scalar(context, x, x.dtype)
    if dim.is_tensor:
        return pointwise(x, x.dtype, dim)
    is_surely_dim = "dim" in call.keywords or len(call.args) > 1
    if dim.is_unknown and not is_surely_dim:
        return UNKNOWN
    keep = call.flag(1, "keepdim", False)
    return _with_indices(x, shapes.reduced(x.shape, dim.integer, keep), _reduction_tag(x, dim, keep))


def mode(context: Context, x: Value, call: Call) -> Value:
    """Unlike `max` and `median`, it takes the last dimension if it is given none."""
    return extreme(context, x, call if call.get(0, "dim") else call.after(whole_number(-1)))


def topk(context: Context, x: Value, call: Call) -> Value:
    return _with_indices(x, shapes.with_size(x.shape, call.integer(1, "dim", default=-1), call.integer(0, "k")))


def kthvalue(context: Context, x: Value, call: Call) -> Value:
    return _with_indices(x, shapes.without(x.shape, call.integer(1, "dim")))


def sort(context: Context, x: Value, call: Call) -> Value:
    return _with_indices(x, x.shape, carried(x))


def _with_indices(x: Value, shape: Shape | None, tags: int = 0) -> Value:
    values = derived(x, shape, x.dtype, tags=tags)
    indices = derived(x, shape, "long", tags=tags)._replace(evidence=max(x.evidence, INFERRED))
    # The indices are torch's own longs, whatever a loader or NumPy made of the data.
    return tuple_of([values, indices._replace(tags=indices.tags & ~(LOADER | NUMPY))])


def argmax(context: Context, x: Value, call: Call) -> Value:
    if not call.values():
        return derived(x, (), "long")
    return derived(x, shapes.reduced(x.shape, call.integer(0, "dim"), call.flag(1, "keepdim", False)), "long")


def multinomial(context: Context, x: Value, call: Call) -> Value:
    count = call.integer(0) if call.values() else 1
    return derived(x, shapes.with_size(x.shape, -1, count), "long", tags=SAMPLED)


# Products.


def matmul(context: Context, x: Value, call: Call) -> Value:
    other = call.value(0)
    shape = shapes.multiplied(x.shape, other.shape)
    if shape == ():
        return scalar(context, x, x.dtype, other)
    return derived(x, shape, x.dtype or other.dtype, other)


def vector_product(context: Context, x: Value, call: Call) -> Value:
    return _product(x, call, rank=1)


def matrix_product(context: Context, x: Value, call: Call) -> Value:
    return _product(x, call, rank=2)


def batch_product(context: Context, x: Value, call: Call) -> Value:
    return _product(x, call, rank=3)


def _product(x: Value, call: Call, rank: int) -> Value:
    """The rank of the result is fixed. Its sizes are worked out only for the plain form, with two operands."""
    other = call.args[-1] if call.args else UNKNOWN
    shape = shapes.multiplied(x.shape, other.shape) if len(call.args) == 1 else None
    if shape is None or len(shape) != rank:
        shape = shapes.of_rank(rank)
    return derived(x, shape, x.dtype or other.dtype, *call.args)
