"""Calls: of the project's own functions, classes and layers, and of methods on values."""

from __future__ import annotations

import ast
from functools import partial
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import classes, volatility
from torch_migrate.transforms.domain.objects import Bound, Call, Class, Frame, Function, Instance, Made, Super
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    BOOL,
    FLOAT,
    FRESH,
    INT,
    MAPPING_,
    NONE,
    OBJECT_,
    PARAMETER,
    SEQUENCE_,
    SOME_TENSOR,
    SWITCH,
    TENSOR_,
    TEXT,
    TEXT_,
    UNKNOWN,
    Value,
    deeply,
    join,
    join_all,
    leaves,
    sequence_of,
    thing,
    tuple_of,
    unsure,
)
from torch_migrate.transforms.interpret import heap
from torch_migrate.transforms.models import arrays, layers, library, methods

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

DEEPEST_CALL = 40
_COMMON_METHODS = frozenset(
    [*dir(list), *dir(dict), *dir(str), *dir(set)]
    + "read write close step load save forward backward train eval sample fit predict transform sum mean max min "
    "size view next reset render seed start run plot show cuda cpu to apply parameters zero_grad state_dict".split()
)


def call(m: Machine, callee: Value, given: Call) -> Value:
    if callee.sort is not OBJECT_ or not callee.refs or m.analysis.depth > DEEPEST_CALL:
        return library.unknown(m, given)
    m.analysis.depth += 1
    try:
        results = [_call_referent(m, ref, given) for ref in callee.refs]
    finally:
        m.analysis.depth -= 1
    result = results[0] if len(results) == 1 else join_all(results)
    return result if callee.sure else unsure(result)


def _call_referent(m: Machine, ref: object, given: Call) -> Value:
    if isinstance(ref, str):
        return library.call(m, ref, given)
    if isinstance(ref, Made) and ref.name == "collections.namedtuple":
        return library.named_tuple(ref, given)
    if isinstance(ref, Made):
        return layers.apply(m, ref, given) if classes.is_layer(ref) else UNKNOWN
    if isinstance(ref, Function):
        return invoke(m, ref, given)
    if isinstance(ref, Bound):
        whole = given._replace(args=[*ref.args, *given.args], keywords={**dict(ref.keywords), **given.keywords})
        if isinstance(ref.target, Function):
            return invoke(m, ref.target, whole, len(ref.args))
        return _call_referent(m, ref.target, whole)
    if isinstance(ref, Class):
        instance = thing(Instance(ref))
        if init := ref.member("__init__"):
            call(m, init, given._replace(args=[instance, *given.args], node=None))
        return instance
    return _call_instance(m, ref, given) if isinstance(ref, Instance) else UNKNOWN


def _call_instance(m: Machine, instance: Instance, given: Call) -> Value:
    cls = instance.cls
    if cls.inherits(classes.FUNCTION):
        return _apply_function(m, cls, given)
    name = "__call__" if cls.member("__call__") else "forward"
    if not cls.member(name):
        return layers.apply(m, m.any_layer, given) if classes.is_layer(instance) else UNKNOWN
    if name == "forward":
        given = given._replace(args=[deeply(arg, _as_input) for arg in given.args])
    return call(m, m.attribute(thing(instance), name), given)


def _as_input(value: Value) -> Value:
    """What a layer is given is the caller's to place on a device; in 0.3 it was a Variable."""
    if value.is_unknown:
        return value._replace(variable=True)
    return value._replace(tags=value.tags & ~FRESH) if value.tags & FRESH else value


def _apply_function(m: Machine, cls: Class, given: Call) -> Value:
    """An autograd Function: its forward saw plain tensors."""
    plain = [methods.attribute(m, arg, "data") if arg.is_tensor else arg for arg in given.args]
    result = call(m, cls.member("forward") or UNKNOWN, Call([thing(Instance(cls)), *plain], {}))
    volatile = volatility.of(given.args)
    return deeply(
        result, lambda v: (v if v.is_tensor else SOME_TENSOR)._replace(variable=True, history=True, volatile=volatile)
    )


def invoke(m: Machine, function: Function, given: Call, hidden: int = 0) -> Value:
    """Run one of the project's functions. The first `hidden` arguments are not written in the call."""
    if m.unreached:
        return UNKNOWN
    inherited = volatility.of(given.values())
    arguments = bind(function, given)
    if inherited:
        arguments = {name: volatility.entering(value) for name, value in arguments.items()}
    frame = m.analysis.frame_for(function, arguments)
    m.frame.callees[frame] = None
    result = heap.known(frame.result.read(m.frame))
    if frame.trains:
        m.trains()
    if frame.builds or any(leaf.history and not leaf.volatile and not leaf.tags & PARAMETER for leaf in leaves(result)):
        m.builds(escapes=frame.builds)
    if frame.consumes and inherited:
        m.uses_parameters(given)
    if result.volatile or (result.sort is SEQUENCE_ and volatility.of([result])):
        shared = partial(_means_the_same, m, frame, given)
        return volatility.leaving(result, inherited, _written(function, given, hidden), shared)
    return result


def _means_the_same(m: Machine, callee: Frame, given: Call, name: str) -> bool:
    """It is `self` in a call on `self`, or a global that neither side hides."""
    if callee.module is not m.frame.module:
        return False
    if name in callee.arguments:
        owner = getattr(given.node and given.node.func, "value", None)
        return name == next(iter(callee.arguments)) == getattr(owner, "id", None)
    is_local = any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
        for node in ast.walk(callee.node)
    )
    is_global = callee.function is not None and callee.function.scope.function is None and not is_local
    return is_global and (m.frame.function is None or name not in m.env)


def _positional(node: ast.arguments) -> list[str]:
    return [arg.arg for arg in (*node.posonlyargs, *node.args)]


def _written(function: Function, given: Call, hidden: int) -> dict[str, ast.expr]:
    if given.node is None or given.starred or any(isinstance(arg, ast.Starred) for arg in given.node.args):
        return {}
    written = dict(zip(_positional(function.node.args)[hidden:], given.node.args, strict=False))
    return written | {keyword.arg: keyword.value for keyword in given.node.keywords if keyword.arg}


def bind(function: Function, given: Call) -> dict[str, Value]:
    spec = function.node.args
    positional = _positional(spec)
    bound = dict(zip(positional, given.args, strict=False))
    for name in (*positional[len(given.args) :], *(arg.arg for arg in spec.kwonlyargs)):
        if name in given.keywords:
            bound[name] = given.keywords[name]
        elif name in function.defaults:
            default = function.defaults[name]
            bound[name] = unsure(default) if given.starred else default
        else:
            bound[name] = unsure(given.spread or UNKNOWN)
    if spec.vararg:
        extra = given.args[len(positional) :]
        bound[spec.vararg.arg] = sequence_of(join_all([*extra, given.spread])) if given.spread else tuple_of(extra)
    if spec.kwarg:
        others = {name: value for name, value in given.keywords.items() if name not in bound}
        bound[spec.kwarg.arg] = Value(MAPPING_, const=tuple(others), items=tuple_of(others.values()).items)
    return bound


def method(m: Machine, receiver: Value, name: str, given: Call, func: ast.Attribute) -> Value:
    sort = receiver.sort
    if sort is TENSOR_:
        return methods.method(m, receiver, name, given)
    if sort is OBJECT_:
        return _object_method(m, receiver, name, given, func)
    if sort is ARRAY_:
        return arrays.method(receiver, name, given)
    if sort is SEQUENCE_ or sort is MAPPING_:
        return library.container_method(m, receiver, name, given)
    if sort is TEXT_:
        return (
            sequence_of(TEXT) if "split" in name else TEXT if name in ("format", "join", "strip", "lower") else UNKNOWN
        )
    if name == "item" and receiver.is_number:
        return heap.unboxed(receiver)  # Migrated code, read again as 0.3 code.
    return _unknown_method(m, receiver, name, given) if receiver.is_unknown else UNKNOWN


def _object_method(m: Machine, receiver: Value, name: str, given: Call, func: ast.Attribute) -> Value:
    member = m.attribute(receiver, name)
    m.values[func] = member
    if member.sort is OBJECT_ and not isinstance(receiver.refs[0], Made):
        return call(m, member, given)
    results = []
    for ref in receiver.refs:
        if isinstance(ref, Made) and ref.name == "argparse.ArgumentParser":
            results.append(_command_line(m, ref, name, given))
        elif isinstance(ref, Made):
            results.append(call(m, member, given) if member.sort is OBJECT_ else layers.method(m, ref, name, given))
        elif isinstance(ref, Class) and name == "apply" and ref.inherits(classes.FUNCTION):
            results.append(_apply_function(m, ref, given))
        elif isinstance(ref, Super) and name != "forward":
            results.append(UNKNOWN)
        else:
            known = layers.module_method(m, thing(ref), name, given) if classes.is_layer(ref) else None
            results.append(known or library.unknown(m, given))
    result = heap.known(join_all(results))
    return result if receiver.sure else unsure(result)


def _command_line(m: Machine, parser: Made, name: str, given: Call) -> Value:
    """argparse, from which most of a script's sizes and switches come."""
    if name == "parse_args":
        return m.make(heap.OPTIONS, given)
    flags = [arg.const for arg in given.args if isinstance(arg.const, str)]
    if name == "add_argument" and flags and "nargs" not in given.keywords:
        named = given.keywords.get("dest", NONE).const or max(flags, key=len).lstrip("-").replace("-", "_")
        kinds: dict[object, Value] = {("builtins.int",): INT, ("builtins.float",): FLOAT, ("builtins.str",): TEXT}
        value = kinds.get(given.keywords.get("type", NONE).refs)
        if value is None and str(given.keywords.get("action", NONE).const).startswith("store_"):
            value = BOOL
        m.analysis.command_line[named].write(value or UNKNOWN, m.analysis.stale)
    return thing(parser) if name.endswith("_group") else NONE


def shows_tensor(m: Machine, receiver: Value, name: str, given: Call) -> bool:
    """Calling this method shows that an unknown value is a tensor."""
    if not m.frame.module.mentions_torch and receiver.variable is None:
        return False
    if name in methods.ONLY_TENSORS or name in ("size", "backward"):
        return name not in m.analysis.methods or name == "backward" or receiver.variable is not None
    if name == "view":
        return len(given.args) > 1 or given.starred or any(arg.is_number for arg in given.args)
    if "dim" in given.keywords or "keepdim" in given.keywords:
        return True
    return receiver.variable is not None and methods.has_method(name) and name not in ("cuda", "to", "split")


def _unknown_method(m: Machine, receiver: Value, name: str, given: Call) -> Value:
    if shows_tensor(m, receiver, name, given):
        return methods.method(m, receiver._replace(sort=TENSOR_), name, given)
    if name in ("cuda", "cpu", "to"):
        return receiver
    if name in ("parameters", "named_parameters", "modules", "children", "state_dict"):
        return unsure(layers.module_method(m, receiver, name, given) or UNKNOWN)
    if name == "apply" and len(given.args) > 1 and any(arg.variable for arg in given.args):
        return library.unknown(m, given)._replace(sort=TENSOR_)
    candidates = m.analysis.methods.get(name, ())
    if len(candidates) == 1 and name not in _COMMON_METHODS:
        # Only one class in the project has such a method.
        return unsure(call(m, m.attribute(thing(Instance(candidates[0])), name), given))
    if name in ("append", "extend", "format", "write", "add", "update", "join", "info"):
        return UNKNOWN
    return (
        join(library.unknown(m, given), UNKNOWN._replace(tags=receiver.tags & ~SWITCH))
        if receiver.tags
        else library.unknown(m, given)
    )
