"""The methods of a tensor that reshape it, or pick some of its elements."""

from __future__ import annotations

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import CARRIED, PIECE, SQUEEZED, STRIDED, Value, sequence_of
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch.tensors import derived, scalar, viewed

# Reshaping.


def reshape(context: Context, x: Value, call: Call) -> Value:
    result = viewed(x, shapes.from_sizes(call.args, call.starred))
    return result._replace(tags=result.tags & ~(STRIDED | CARRIED))


def reshape_as(context: Context, x: Value, call: Call) -> Value:
    other = call.value(0, "other")
    variable = other.variable if x.variable is None else x.variable
    return derived(x, other.shape, x.dtype)._replace(variable=variable)


def flatten(context: Context, x: Value, call: Call) -> Value:
    return derived(x, None if call.values() else (None,), x.dtype)


def expand(context: Context, x: Value, call: Call) -> Value:
    return viewed(x, shapes.from_sizes(call.args, call.starred))


def expand_as(context: Context, x: Value, call: Call) -> Value:
    return viewed(x, call.value(0, "other").shape)


def repeat(context: Context, x: Value, call: Call) -> Value:
    counts = shapes.from_sizes(call.args, call.starred)
    return derived(x, shapes.of_rank(len(counts)) if counts else None, x.dtype)


def unsqueeze(context: Context, x: Value, call: Call) -> Value:
    shape = shapes.scalar_had_one_dimension(x.shape, context.legacy)
    return viewed(x, shapes.inserted(shape, call.integer(0, "dim"), 1))


def squeeze(context: Context, x: Value, call: Call) -> Value:
    if call.get(0, "dim", "axis"):
        return viewed(x, shapes.squeezed_at(x.shape, call.integer(0, "dim", "axis")))
    shape = shapes.squeezed(x.shape)
    if shape == () or call.keywords or _keeps_a_dimension(context, x):
        return viewed(x, shape)
    return viewed(x, shape, SQUEEZED)


def _keeps_a_dimension(context: Context, x: Value) -> bool:
    if context.legacy and x.is_column:  # Its `squeeze()` is migrated to `squeeze(1)`.
        return True
    return any(size not in (1, None) for size in x.shape or ())


def contiguous(context: Context, x: Value, call: Call) -> Value:
    return derived(x, x.shape, x.dtype)


# Changing the order of the dimensions.


def t(context: Context, x: Value, call: Call) -> Value:
    return viewed(x, shapes.permuted(x.shape, [1, 0]), STRIDED)


def transpose(context: Context, x: Value, call: Call) -> Value:
    return viewed(x, shapes.transposed(x.shape, call.integer(0), call.integer(1)), STRIDED)


def permute(context: Context, x: Value, call: Call) -> Value:
    if call.starred or len(call.args) < 2:  # The dims are in a sequence.
        return viewed(x, None, STRIDED)
    return viewed(x, shapes.permuted(x.shape, [dim.integer for dim in call.args]), STRIDED)


# Taking parts.


def narrow(context: Context, x: Value, call: Call) -> Value:
    return viewed(x, shapes.with_size(x.shape, dim=call.integer(0), size=call.integer(2)))


def select(context: Context, x: Value, call: Call) -> Value:
    shape = shapes.without(x.shape, call.integer(0, "dim"))
    return scalar(context, x, x.dtype) if shape == () else viewed(x, shape)


def pieces(context: Context, x: Value, call: Call) -> Value:
    return sequence_of(viewed(x, shapes.with_size(x.shape, call.integer(1, "dim", default=0), None), PIECE))


def unbind(context: Context, x: Value, call: Call) -> Value:
    return sequence_of(viewed(x, shapes.without(x.shape, call.integer(0, "dim") or 0), PIECE))


def index_select(context: Context, x: Value, call: Call) -> Value:
    return derived(x, shapes.with_size(x.shape, call.integer(0, "dim"), None), x.dtype)


def gather(context: Context, x: Value, call: Call) -> Value:
    return derived(x, call.value(1, "index").shape or shapes.of_rank(x.rank), x.dtype)


def take(context: Context, x: Value, call: Call) -> Value:
    return derived(x, call.value(0, "indices").shape, x.dtype)


def unfold(context: Context, x: Value, call: Call) -> Value:
    return viewed(x, shapes.of_rank(x.rank + 1) if x.rank else None)


def some_vector(context: Context, x: Value, call: Call) -> Value:
    return derived(x, (None,), x.dtype)


def nonzero(context: Context, x: Value, call: Call) -> Value:
    return derived(x, (None, x.rank), "long")


def diag(context: Context, x: Value, call: Call) -> Value:
    """A vector gives a matrix, and a matrix a vector."""
    return derived(x, shapes.of_rank(3 - x.rank) if x.rank else None, x.dtype)
