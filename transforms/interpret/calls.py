"""What is run when a value, or a method of one, is called."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Bound, Call, Class, Function, Instance, Made
from torch_migrate.transforms.domain.values import UNKNOWN, Value, as_sure_as, known, thing
from torch_migrate.transforms.interpret import attributes, functions
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry

# A callee is run in the middle of its caller, so a long chain of calls takes Python's own stack. A call deeper than
# this is taken for one of something unknown. A function that is reached in no other way runs with unknown arguments.
DEEPEST_CALL = 40


def call_value(machine: Machine, callee: Value, call: Call) -> Value:
    program = machine.program
    if not callee.refs or program.call_depth > DEEPEST_CALL:
        return registry.unknowns.result_of(machine, call)
    program.call_depth += 1
    try:
        if len(callee.refs) == 1:
            result = _call_referent(machine, callee.refs[0], call)
        else:
            result = join_all(_call_referent(machine, ref, call) for ref in callee.refs)
    finally:
        program.call_depth -= 1
    return as_sure_as(callee, result)


def _call_referent(machine: Machine, ref: object, call: Call) -> Value:
    if isinstance(ref, str):
        return registry.function(ref)(machine, call)
    if isinstance(ref, Function):
        return functions.invoke(machine, ref, call)
    if isinstance(ref, Bound):
        return _call_bound(machine, ref, call)
    if isinstance(ref, Made):
        return registry.objects_of(ref.name).call(machine, ref, call)
    if isinstance(ref, Class):
        return _instantiate(machine, ref, call)
    if isinstance(ref, Instance):
        return _call_instance(machine, ref, call)
    return UNKNOWN


def _call_bound(machine: Machine, bound: Bound, call: Call) -> Value:
    whole = call.after(*bound.args)
    if bound.keywords:
        whole = whole._replace(keywords=dict(bound.keywords) | call.keywords)
    if isinstance(bound.target, Function):
        return functions.invoke(machine, bound.target, whole, hidden=len(bound.args))
    return _call_referent(machine, bound.target, whole)


def _instantiate(machine: Machine, cls: Class, call: Call) -> Value:
    instance = thing(Instance(cls))
    if init := cls.member("__init__"):
        call_value(machine, init, call._replace(args=[instance, *call.args], node=None))
    return instance


def _call_instance(machine: Machine, instance: Instance, call: Call) -> Value:
    if result := registry.subclasses.result_of(machine, instance, call):
        return result
    return call_value(machine, attributes.of_instance(machine, instance, "__call__"), call)


def call_method(machine: Machine, receiver: Value, func: ast.Attribute, call: Call) -> Value:
    name = func.attr
    if not receiver.is_object:
        return registry.SORTS[receiver.sort].method(machine, receiver, name, call)
    member = machine.values[func] = attributes.attribute(machine, receiver, name)
    if member.is_object and not isinstance(receiver.refs[0], Made):
        return call_value(machine, member, call)
    results = [_library_method(machine, ref, name, member, call) for ref in receiver.refs]
    return as_sure_as(receiver, known(join_all(results)))


def _library_method(machine: Machine, ref: object, name: str, member: Value, call: Call) -> Value:
    """A method of an outside object, or one that the project's class inherits. `member` is the attribute so named."""
    if not isinstance(ref, Made):
        return registry.subclasses.method(machine, ref, name, call) or registry.unknowns.result_of(machine, call)
    model = registry.objects_of(ref.name)
    if member.is_object and not model.methods_come_first:
        return call_value(machine, member, call)
    return model.method(machine, ref, name, call)
