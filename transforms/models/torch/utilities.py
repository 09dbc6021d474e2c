"""Optimizers, distributions, and the functions of `torch.nn.utils` and `torch.nn.init`."""

from __future__ import annotations

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.classes import PACKED
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    FLOAT,
    INT,
    NO_TENSOR,
    SOME_TENSOR,
    UNKNOWN,
    Sort,
    Value,
    sequence_of,
    thing,
    tuple_of,
)
from torch_migrate.transforms.models.library import ObjectModel
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import tensors


def initialise(context: Context, name: str, call: Call) -> Value:
    return FLOAT if name.endswith("gain") else call.value(0, "data")


def weight_norm(context: Context, call: Call) -> Value:
    return call.value(0, "module")


def pack(context: Context, call: Call) -> Value:
    return context.make(PACKED, call)


def unpack(context: Context, call: Call) -> Value:
    padded = Value(Sort.TENSOR, shape=shapes.of_rank(3), variable=True)
    lengths = sequence_of(INT) if context.legacy else UNKNOWN
    return tuple_of([padded, lengths])


def _packed_attribute(context: Context, packed: Made, name: str) -> Value:
    return Value(Sort.TENSOR, variable=True) if name == "data" else UNKNOWN


def optimizer_attribute(context: Context, name: str) -> Value:
    """All optimizers, and all the parameters in them, share one state."""
    if name == "param_groups":
        return sequence_of(NO_TENSOR)
    if name != "state":
        return UNKNOWN
    state = context.namespace(thing(context.any_object("torch.optim.Optimizer.state")))
    context.store(state, context.namespace(thing(context.any_object("torch.optim.Optimizer.state.item"))))
    return state


def _optimizer_method(context: Context, optimizer: Made, name: str, call: Call) -> Value:
    closure = call.value(0)
    if name == "step" and closure.is_object:
        return context.call(closure, Call.of())
    return UNKNOWN


def _distribution_method(context: Context, distribution: Made, name: str, call: Call) -> Value:
    x = next((arg for arg in distribution.call.values() if arg.is_tensor), SOME_TENSOR)
    shape, sample_dtype = x.shape, x.dtype
    if distribution.name.endswith("Categorical"):  # It draws an index into the last dimension.
        shape, sample_dtype = shapes.without(x.shape, -1), "long"
    if name == "sample":
        return tensors.derived(x, shape, sample_dtype)._replace(history=False)
    if name in ("log_prob", "entropy"):
        return tensors.derived(x, shape, x.dtype)
    return UNKNOWN


PACKED_SEQUENCE = ObjectModel(attribute=_packed_attribute)
OPTIMIZER = ObjectModel(attribute=lambda context, _, name: optimizer_attribute(context, name), method=_optimizer_method)
DISTRIBUTION = ObjectModel(method=_distribution_method)
