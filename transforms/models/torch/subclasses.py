"""What the project's own classes get from torch's `nn.Module` and `autograd.Function`.

The interpreter asks here about whatever such a class does not define itself. A base may be out of sight, so names that
only torch uses, like `forward` and `saved_tensors`, are trusted on any class.
"""

from __future__ import annotations

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.classes import FUNCTION, is_layer
from torch_migrate.transforms.domain.objects import Binding, Call, Class, Function, Instance, Super
from torch_migrate.transforms.domain.values import (
    BOOL,
    FRESH,
    SOME_TENSOR,
    UNKNOWN,
    Value,
    deeply,
    sequence_of,
    thing,
)
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import converting, layers, modules, tensors, utilities


def attribute(context: Context, instance: Instance, name: str) -> Value:
    if instance.cls.inherits("torch.optim."):
        return utilities.optimizer_attribute(context, name)
    if name == "training":
        return BOOL
    if name == "saved_tensors":
        return sequence_of(SOME_TENSOR._replace(variable=False))
    if name == "saved_variables":
        return sequence_of(SOME_TENSOR._replace(variable=True))
    if name in ("weight", "bias") and is_layer(instance):
        return tensors.parameter()
    return UNKNOWN


def part(context: Context, instance: Instance) -> Value:
    """What indexing it, or a loop over it, gives."""
    return modules.any_layer(context) if is_layer(instance) else UNKNOWN


def method(context: Context, receiver: object, name: str, call: Call) -> Value | None:
    """None if it may be anything, and so may be a layer too."""
    if isinstance(receiver, Class) and name == "apply" and receiver.inherits(FUNCTION):
        return _apply_function(context, receiver, call)
    if isinstance(receiver, Super) and name != "forward":
        return UNKNOWN
    if is_layer(receiver):
        return modules.method(context, thing(receiver), name, call)
    return None


def result_of(context: Context, instance: Instance, call: Call) -> Value | None:
    """Call the instance itself. None leaves that to its own `__call__`."""
    cls = instance.cls
    if cls.inherits(FUNCTION):
        return _apply_function(context, cls, call)
    if cls.member("__call__"):
        return None
    if cls.member("forward"):
        inputs = [deeply(arg, _as_input) for arg in call.args]
        return context.call(context.attribute(thing(instance), "forward"), call._replace(args=inputs))
    if is_layer(instance):
        base = next(base for base in cls.outside_bases if base.startswith("torch.nn."))
        return layers.apply(context, context.any_object(base), call)
    return UNKNOWN


def _as_input(value: Value) -> Value:
    """What a layer is given is the caller's to place on a device; in 0.3 it was a Variable."""
    if value.is_unknown:
        return value._replace(variable=True)
    if value.tags & FRESH:
        return value._replace(tags=value.tags & ~FRESH)
    return value


def _apply_function(context: Context, cls: Class, call: Call) -> Value:
    """An autograd Function: its `forward` saw plain tensors, and its results were wrapped again."""
    plain = [converting.data(context, arg) if arg.is_tensor else arg for arg in call.args]
    result = context.call(cls.member("forward") or UNKNOWN, Call.of(thing(Instance(cls)), *plain))
    volatile = volatility.of(call.args)

    def wrapped(leaf: Value) -> Value:
        tensor = leaf if leaf.is_tensor else SOME_TENSOR
        return tensor._replace(variable=True, history=True, volatile=volatile)

    return deeply(result, wrapped)


def likely_argument(function: Function) -> Value:
    """What torch would pass to a method that nothing in the project is seen to call."""
    owner = function.owner
    if owner is None:
        return UNKNOWN
    if function.name == "forward" and owner.inherits("torch.nn."):
        return UNKNOWN._replace(variable=True)
    if function.name in ("forward", "backward") and owner.inherits(FUNCTION):
        gets_variables = function.name == "backward" and function.binding is Binding.STATIC
        return UNKNOWN._replace(variable=gets_variables)
    return UNKNOWN
