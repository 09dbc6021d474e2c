"""What is run when a value, or a method of one, is called."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.classes import ANY_LAYER
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Bound, Call, Class, Function, Instance, Made
from torch_migrate.transforms.domain.values import POSSIBLE, UNKNOWN, Sort, Value, as_sure_as, known, thing
from torch_migrate.transforms.interpret import attributes, functions
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry


def call_value(machine: Machine, callee: Value, call: Call) -> Value:
    callee = machine.followed(callee)
    if not callee.refs:
        return registry.unknowns.result_of(machine, call, callee)
    if len(callee.refs) == 1:
        return known(as_sure_as(callee, _call_referent(machine, callee.refs[0], call)))
    fitting = [ref for ref in callee.refs if functions.accepts(ref, call)] or callee.refs
    return known(as_sure_as(callee, join_all(_call_referent(machine, ref, call) for ref in fitting)))


def _call_referent(machine: Machine, ref: object, call: Call) -> Value:
    if isinstance(ref, str):
        return registry.function(ref)(machine, call)
    if isinstance(ref, Function):
        return functions.invoke(machine, ref, call)
    if isinstance(ref, Bound):
        return _call_bound(machine, ref, call)
    if isinstance(ref, Made):
        return machine.inside(ref, lambda: registry.objects_of(ref.name).call(machine, ref, call))
    if isinstance(ref, Class):
        return machine.inside(ref, lambda: _instantiate(machine, ref, call))
    if isinstance(ref, Instance):
        return machine.inside(ref, lambda: _call_instance(machine, ref, call))
    return UNKNOWN


def _call_bound(machine: Machine, bound: Bound, call: Call) -> Value:
    whole = bound.completed(call)
    if isinstance(bound.target, Function):
        return functions.invoke(machine, bound.target, whole, hidden=len(bound.args))
    return _call_referent(machine, bound.target, whole)


def _instantiate(machine: Machine, cls: Class, call: Call) -> Value:
    instance = thing(Instance(cls))
    if init := cls.member("__init__"):
        call_value(machine, init, call._replace(args=[instance, *call.args], node=None))
    else:
        registry.records.initialise(machine, Instance(cls), call)
    return instance


def _call_instance(machine: Machine, instance: Instance, call: Call) -> Value:
    if result := registry.subclasses.result_of(machine, instance, call):
        return result
    return call_value(machine, attributes.of_instance(machine, instance, "__call__"), call)


def call_method(machine: Machine, receiver: Value, func: ast.Attribute, call: Call) -> Value:
    name, receiver = func.attr, machine.followed(receiver)
    if receiver.fields and name in receiver.fields:
        member = machine.values[func] = attributes.attribute(machine, receiver, name)
        return call_value(machine, member, call)
    if not receiver.refs:
        return registry.SORTS[receiver.sort].method(machine, receiver, name, call)
    if not receiver.is_object:  # It is one of these objects on some paths.
        as_object = call_method(machine, Value(Sort.OBJECT, POSSIBLE, refs=receiver.refs), func, call)
        return join(as_object, registry.SORTS[receiver.sort].method(machine, receiver, name, call))
    member = machine.values[func] = attributes.attribute(machine, receiver, name)
    if member.is_object and not isinstance(receiver.refs[0], Made):
        return call_value(machine, member, call)
    results = [_library_method(machine, ref, name, member, call) for ref in receiver.refs]
    return as_sure_as(receiver, known(join_all(results)))


def _library_method(machine: Machine, ref: object, name: str, member: Value, call: Call) -> Value:
    """A method of an outside object, or one that the project's class inherits. `member` is the attribute so named."""
    if not isinstance(ref, Made):
        inherited = registry.records.method(machine, ref, name, call)
        inherited = inherited or registry.subclasses.method(machine, ref, name, call)
        return inherited or call_value(machine, member, call)
    model = registry.objects_of(ref.name)
    if member.is_object and not model.methods_come_first:
        return call_value(machine, member, call)
    result = model.method(machine, ref, name, call)
    if result is UNKNOWN and ref.name == ANY_LAYER:  # It may be of any of the project's classes.
        return registry.unknowns.project_method(machine, name, call) or result
    return result


_OPERATOR_METHODS: dict[type[ast.operator], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.MatMult: "matmul",
}


def arithmetic(machine: Machine, operator: ast.operator, left: Value, right: Value) -> Value:
    """A class of the project may define the operator."""
    if left.refs or right.refs:
        name = _OPERATOR_METHODS.get(type(operator))
        for owner, method, other in ((left, f"__{name}__", right), (right, f"__r{name}__", left)):
            if any(isinstance(ref, Instance) and ref.cls.member(method) for ref in owner.refs):
                return call_value(machine, attributes.attribute(machine, owner, method), Call.of(other))
    return registry.arithmetic(machine, operator, left, right)
