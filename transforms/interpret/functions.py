"""A call of one of the project's functions: its arguments going in, and its result and effects coming out."""

from __future__ import annotations

import ast
from functools import partial

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Bound, Call, Frame, Function
from torch_migrate.transforms.domain.values import (
    UNKNOWN,
    Value,
    holds_graph,
    inferred,
    keywords_of,
    known,
    possibly,
    sequence_of,
    tuple_of,
)
from torch_migrate.transforms.interpret.machine import Machine


def invoke(machine: Machine, function: Function, call: Call, hidden: int = 0) -> Value:
    """The first `hidden` arguments are not written in the call, like the `self` of a method."""
    if machine.unreached:
        return UNKNOWN
    if machine.frame.function is None:
        machine.publish(machine.frame.wanted)
    inherited = volatility.of(call.values())
    arguments = bind(function, call)
    if inherited:
        arguments = {name: volatility.entering(value) for name, value in arguments.items()}
    callee = machine.program.frame_for(function, arguments)
    machine.frame.callees[callee] = None
    result = known(callee.result.read(machine.frame))

    if callee.trains:
        machine.trains()
    if callee.builds:
        machine.leaves_graph()
    elif holds_graph(result):
        machine.builds()
    if callee.consumes and inherited:
        machine.uses_parameters(call)

    if not volatility.is_in(result):
        return result
    is_shared = partial(_means_the_same, machine, callee, call)
    return volatility.leaving(result, inherited, _written(function, call, hidden), is_shared)


def accepts(callee: object, call: Call) -> bool:
    """False if it is a function of the project that these arguments cannot fit."""
    if isinstance(callee, Bound):
        return accepts(callee.target, callee.completed(call))
    if not isinstance(callee, Function):
        return True
    positional = callee.positional
    if len(call.args) > len(positional):
        return callee.node.args.vararg is not None
    return call.starred or all(
        name in call.keywords or name in callee.defaults for name in positional[len(call.args) :]
    )


def bind(function: Function, call: Call) -> dict[str, Value]:
    """The value of each parameter."""
    parameters = function.node.args
    positional = function.positional
    bound = dict(zip(positional, call.args, strict=False))
    for name in positional[len(call.args) :]:
        bound[name] = _by_keyword(function, call, name)
    for parameter in parameters.kwonlyargs:
        bound[parameter.arg] = _by_keyword(function, call, parameter.arg)
    if parameters.vararg:
        extra = call.args[len(positional) :]
        bound[parameters.vararg.arg] = sequence_of(join_all([*extra, call.spread])) if call.spread else tuple_of(extra)
    if parameters.kwarg:
        others = {name: value for name, value in call.keywords.items() if name not in bound}
        bound[parameters.kwarg.arg] = keywords_of(others)
    return bound


def _by_keyword(function: Function, call: Call, name: str) -> Value:
    """The value of a parameter that no positional argument is seen to fill."""
    if name in call.keywords:
        return call.keywords[name]
    if name not in function.defaults:
        return inferred(call.spread or UNKNOWN)
    default = function.defaults[name]
    if call.spread and call.spread.suspicions:
        return join(possibly(default), call.spread)
    return possibly(default) if call.starred else default


def _written(function: Function, call: Call, hidden: int) -> dict[str, ast.expr]:
    """The caller's expression for each parameter, if those can be told."""
    node = call.node
    if node is None or call.starred or any(isinstance(arg, ast.Starred) for arg in node.args):
        return {}
    written = dict(zip(function.positional[hidden:], node.args, strict=False))
    return written | {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}


def _means_the_same(machine: Machine, callee: Frame, call: Call, name: str) -> bool:
    """It is `self` in a call on `self`, or a global that neither side hides."""
    if callee.module is not machine.module:
        return False
    if name in callee.arguments:
        is_first = name == next(iter(callee.arguments))
        return is_first and name == _receiver_name(call)
    is_nested = callee.function is None or callee.function.scope.function is not None
    if is_nested or _assigns(callee.node, name):
        return False
    return machine.frame.function is None or name not in machine.env


def _receiver_name(call: Call) -> str | None:
    match call.node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name)) | ast.Subscript(value=ast.Name(id=name))):
            return name
    return None


def _assigns(scope: ast.AST, name: str) -> bool:
    mentions = (node for node in ast.walk(scope) if isinstance(node, ast.Name) and node.id == name)
    return any(isinstance(mention.ctx, ast.Store) for mention in mentions)
