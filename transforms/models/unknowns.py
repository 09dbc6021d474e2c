"""What is guessed of a value of which nothing is known, from the way that it is used.

This is also the net under all the other models: a tensor that goes into something unknown may come out of it.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Bound, Call, Function, Instance
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import (
    ARRAY,
    FOREIGN,
    MAYBE_INTEGER,
    MAYBE_MASK,
    MAYBE_PLAIN,
    MAYBE_TENSOR,
    MAYBE_VARIABLE,
    MAYBE_VECTOR,
    NO_TENSOR,
    OF_KIND,
    PARAMETER,
    SOME_TENSOR,
    SQUEEZED,
    SWITCH,
    TEXT,
    UNKNOWN,
    Sort,
    Value,
    as_tensor,
    inferred,
    sequence_of,
    suspected,
    thing,
    tuple_of,
)
from torch_migrate.transforms.models import numpy
from torch_migrate.transforms.models.library import Library, SortModel, TypeTest
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import hooks, modules, operations, operators, tensors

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
# The attributes of a tensor or an array that are neither.
_DESCRIPTIONS = frozenset({"shape", "size", "ndim", "dtype", "device", "requires_grad", "is_cuda"})
# These are a data frame's, unless the project keeps a tensor under such a name.
_OF_DATA_FRAMES = frozenset({"values", "columns", "iloc", "loc"})
# A checkpoint has the command line's options under one of these, beside its tensors.
_KEYS_OF_OPTIONS = frozenset({"args", "config", "opt", "options", "opts", "settings"})
_HOLD_NO_TENSORS = frozenset({"numpy.ndarray", "numpy.generic", "builtins.str", "builtins.bytes"})
# A method that this many classes of the project define, or fewer, is taken to be one of theirs.
_MOST_OWNERS = 4


# Calls.


def result_of(context: Context, call: Call, callee: Value = UNKNOWN) -> Value:
    """Call something of which nothing is known. Given a Variable, it is most likely a layer or a loss."""
    if callee.tags & FOREIGN:
        return NO_TENSOR
    arguments = call.values()
    volatile = volatility.of(arguments)
    if not volatile and not any(argument.variable for argument in arguments):
        return _passed_through(context, [callee, *arguments])
    context.uses_parameters(call)
    return UNKNOWN._replace(variable=True, volatile=volatile)


def result_of_pure(context: Context, call: Call) -> Value:
    """Call a function from outside the project that is not modelled, and that keeps nothing."""
    return _passed_through(context, call.values())


def result_of_outside(context: Context, call: Call) -> Value:
    """Call any other. It may put one argument into another, and what it gives may keep what it is given later."""
    arguments = call.values()
    if call.args and call.args[0].cells:
        _put(context, call.args[0], arguments[1:])
    return _passed_through(context, arguments)._replace(cells=context.container(Sort.UNKNOWN, call.node).cells)


def _passed_through(context: Context, values: list[Value]) -> Value:
    """A tensor that goes in may come out, and may be given to any function that goes in with it."""
    result = suspected(context.suspicions(values))
    if result is UNKNOWN:
        return result
    callbacks = (value for value in values if any(isinstance(ref, Function | Bound) for ref in value.refs))
    returned = [context.call(callback, Call([], {}, starred=True, spread=result)) for callback in callbacks]
    return suspected(context.suspicions([result, *returned]))._replace(volatile=volatility.of(values))


def _put(context: Context, box: Value, values: list[Value]) -> None:
    if suspicions := context.suspicions(values):
        context.store(box, suspected(suspicions))


def _method(context: Context, receiver: Value, name: str, call: Call) -> Value:
    if name == "astype":
        return inferred(numpy.method(context, ARRAY, name, call))
    if receiver.tags & FOREIGN and name not in operations.HAVING[Trait.ONLY_ON_TENSORS]:
        return NO_TENSOR
    if hooks.shows_tensor(context, receiver, name, call):
        return operations.method(context, as_tensor(_part(context, receiver)), name, call)
    if name == "split" and all(argument.sort is Sort.TEXT for argument in call.values()):
        return sequence_of(inferred(TEXT))
    if name in ("items", "keys") and not call.values():
        return _entries(context, receiver, name)
    if name in _MOVES:
        return receiver
    if name in _ONLY_ON_LAYERS:
        return inferred(modules.method(context, receiver, name, call) or UNKNOWN)
    if name == "apply" and len(call.args) > 1 and any(arg.variable for arg in call.args):  # An autograd Function's.
        return as_tensor(result_of(context, call))
    if result := project_method(context, name, call):
        return result
    if receiver.cells:
        _put(context, receiver, call.values())
    if name in _TAKE_ANYTHING:
        return UNKNOWN
    if name in ("get", "pop") and call.value(0).text:
        return join(_item(context, receiver, call.value(0), False), suspected(context.suspicions(call.args[1:])))
    result = result_of(context, call)
    own = _part(context, receiver)
    return result._replace(tags=result.tags | own.tags & ~SWITCH) if own.tags else result


def _entries(context: Context, mapping: Value, name: str) -> Value:
    """An element is made a number where it becomes a key, so only the values may be tensors."""
    if name == "keys":
        return sequence_of(UNKNOWN)
    return sequence_of(tuple_of([UNKNOWN, _part(context, mapping)]))


def project_method(context: Context, name: str, call: Call) -> Value | None:
    """With several owners it is a guess, which is worth making only to follow a tensor."""
    owners = context.classes_with_method(name)
    if not owners or name in _COMMON_METHODS or len(owners) > _MOST_OWNERS:
        return None
    if len(owners) > 1 and not context.suspicions(call.values()) & (MAYBE_INTEGER | MAYBE_MASK | MAYBE_PLAIN):
        return None
    methods = join_all(context.attribute(thing(Instance(owner)), name) for owner in owners)
    return inferred(context.call(methods, call))


# Parts.


def named(context: Context, name: str | None) -> Value:
    """An attribute or item that is not seen to be set. It may be what the project keeps under that name elsewhere."""
    if name is None:
        return UNKNOWN
    return suspected(context.suspicions([context.under_name(name)]))


def _part(context: Context, whole: Value) -> Value:
    """A part of an unknown batch came out of the same loader, and is as volatile."""
    if whole.sort is Sort.UNKNOWN and not whole.cells:
        return whole
    tags = whole.tags & ~MAYBE_TENSOR | context.suspicions([whole])
    if tags & MAYBE_TENSOR:
        tags &= ~FOREIGN
    return UNKNOWN._replace(tags=tags, variable=whole.variable, volatile=whole.volatile, gap=whole.gap)


def _attribute(context: Context, owner: Value, name: str) -> Value:
    if owner.tags & FOREIGN or name in _DESCRIPTIONS:
        return NO_TENSOR
    if name == "data":
        is_tensor = owner.variable or owner.tags & MAYBE_VARIABLE
        return operations.attribute(context, as_tensor(owner) if is_tensor else _part(context, owner), name)
    if name in _OF_DATA_FRAMES and context.legacy:  # Later, `x.max(1)` has `values` too.
        return named(context, name)
    if name in ("weight", "bias") and context.module.mentions_torch:
        return SOME_TENSOR._replace(variable=True, history=True, tags=PARAMETER)
    if name == "grad" and context.module.mentions_torch:
        return SOME_TENSOR._replace(variable=True)
    return suspected(context.suspicions([owner, context.under_name(name)]))


def _item(context: Context, whole: Value, index: Value, several: bool) -> Value:
    if index.const == "params":  # An optimizer's parameter group.
        return sequence_of(inferred(tensors.parameter()))
    if index.text in _KEYS_OF_OPTIONS and whole.suspicions:
        return named(context, index.text)
    part = _part(context, whole)
    if index.is_number and part.tags & MAYBE_VECTOR and part.may_be(MAYBE_VARIABLE):
        return part._replace(tags=part.tags | SQUEEZED)
    if index.text is None or part.tags & FOREIGN:
        return part
    return part._replace(tags=part.tags | named(context, index.text).tags)


# Operators.


def _tags_of_result(left: Value, right: Value) -> int:
    tags = ((0 if left.is_number else left.tags) | (0 if right.is_number else right.tags)) & ~FOREIGN
    if all(side.tags & FOREIGN or not side.is_unknown for side in (left, right)):
        return tags | FOREIGN
    return tags


def _arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value | None:
    if not left.is_unknown and not right.is_unknown:
        return None
    if left.is_sequence or right.is_sequence:
        return suspected(context.suspicions([left, right]))
    return UNKNOWN._replace(
        dtype="float" if "float" in (left.dtype, right.dtype) else None,
        variable=left.variable if right.variable is None else right.variable,
        volatile=volatility.of([left, right]),
        tags=operators.tags_after(operator, left, _tags_of_result(left, right)),
        gap=left.gap or right.gap,
    )


def _compare(left: Value, right: Value) -> Value | None:
    """It may be a bool, or a mask."""
    if not left.is_unknown and not right.is_unknown:
        return None
    if any(side.is_none or side.sort is Sort.TEXT for side in (left, right)):
        return NO_TENSOR._replace(dtype="bool")
    tags = _tags_of_result(left, right) & (FOREIGN | MAYBE_TENSOR | OF_KIND)
    return UNKNOWN._replace(dtype="bool", tags=tags, gap=left.gap or right.gap)


def _type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    """What passes a test for an array or a string is none of the project's tensors."""
    if not types or not _HOLD_NO_TENSORS.issuperset(types):
        return None
    if value.is_tensor:
        return TypeTest(False, if_true=NO_TENSOR)
    return TypeTest(None, if_true=NO_TENSOR) if value.is_unknown else None


_MODEL = SortModel(attribute=_attribute, method=_method, element=_part, item=_item)

LIBRARY = Library(
    sorts=dict.fromkeys((Sort.UNKNOWN, Sort.MIXED, Sort.NOTHING), _MODEL),
    arithmetic=_arithmetic,
    compare=_compare,
    type_test=_type_test,
)
