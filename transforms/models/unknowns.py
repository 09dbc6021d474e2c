"""What is guessed of a value of which nothing is known, from the way that it is used."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.objects import Call, Instance
from torch_migrate.transforms.domain.values import (
    PARAMETER,
    SOME_TENSOR,
    SWITCH,
    UNKNOWN,
    Sort,
    Value,
    as_tensor,
    inferred,
    sequence_of,
    thing,
)
from torch_migrate.transforms.models.library import Library, SortModel
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import hooks, modules, operations, tensors

_MOVES = frozenset({"cuda", "cpu", "to"})  # Tensors and layers both have these.
_ONLY_ON_LAYERS = frozenset({"parameters", "named_parameters", "modules", "children", "state_dict"})
# These keep or print their argument, so being given a Variable does not make them layers.
_TAKE_ANYTHING = frozenset({"append", "extend", "format", "write", "add", "update", "join", "info"})
# So many classes outside the project have these that the project's one class with such a method proves nothing.
_COMMON_METHODS = frozenset(
    [*dir(list), *dir(dict), *dir(str), *dir(set)]
    + "read write close step load save forward backward train eval sample fit predict transform sum mean max min "
    "size view next reset render seed start run plot show cuda cpu to apply parameters zero_grad state_dict".split()
)


def result_of(context: Context, call: Call) -> Value:
    """Call something of which nothing is known. Given a Variable, it is most likely a layer or a loss."""
    arguments = call.values()
    volatile = volatility.of(arguments)
    if not volatile and not any(argument.variable for argument in arguments):
        return UNKNOWN
    context.uses_parameters(call)
    return UNKNOWN._replace(variable=True, volatile=volatile)


def _attribute(context: Context, owner: Value, name: str) -> Value:
    if name == "data":
        return operations.attribute(context, SOME_TENSOR if owner.variable else UNKNOWN, name)
    if name in ("weight", "bias") and context.module.mentions_torch:
        return SOME_TENSOR._replace(variable=True, history=True, tags=PARAMETER)
    if name == "grad" and context.module.mentions_torch:
        return SOME_TENSOR._replace(variable=True)
    return UNKNOWN


def _method(context: Context, receiver: Value, name: str, call: Call) -> Value:
    if hooks.shows_tensor(context, receiver, name, call):
        return operations.method(context, as_tensor(receiver), name, call)
    if name in _MOVES:
        return receiver
    if name in _ONLY_ON_LAYERS:
        return inferred(modules.method(context, receiver, name, call) or UNKNOWN)
    if name == "apply" and len(call.args) > 1 and any(arg.variable for arg in call.args):  # An autograd Function's.
        return as_tensor(result_of(context, call))
    owners = context.classes_with_method(name)
    if len(owners) == 1 and name not in _COMMON_METHODS:
        method = context.attribute(thing(Instance(owners[0])), name)
        return inferred(context.call(method, call))
    if name in _TAKE_ANYTHING:
        return UNKNOWN
    result = result_of(context, call)
    if receiver.tags:
        return join(result, UNKNOWN._replace(tags=receiver.tags & ~SWITCH))
    return result


def _element(context: Context, whole: Value) -> Value:
    """A part of an unknown batch came out of the same loader, and is as volatile."""
    return whole if whole.sort is Sort.UNKNOWN else UNKNOWN


def _item(context: Context, whole: Value, index: Value, several: bool) -> Value:
    if index.const == "params":  # An optimizer's parameter group.
        return sequence_of(inferred(tensors.parameter()))
    return _element(context, whole)


def _arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value | None:
    if Sort.UNKNOWN not in (left.sort, right.sort):
        return None
    return UNKNOWN._replace(
        dtype="float" if "float" in (left.dtype, right.dtype) else None,
        variable=left.variable if right.variable is None else right.variable,
        volatile=volatility.of([left, right]),
        tags=left.tags | right.tags,
    )


def _compare(left: Value, right: Value) -> Value | None:
    """It may be a bool, or a mask."""
    if left.is_unknown or right.is_unknown:
        return UNKNOWN._replace(dtype="bool")
    return None


_MODEL = SortModel(attribute=_attribute, method=_method, element=_element, item=_item)

LIBRARY = Library(
    sorts=dict.fromkeys((Sort.UNKNOWN, Sort.MIXED, Sort.NOTHING), _MODEL),
    arithmetic=_arithmetic,
    compare=_compare,
)
