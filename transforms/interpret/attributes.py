"""Reading and writing attributes."""

from __future__ import annotations

from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Binding, Bound, Call, Class, Function, Instance, Made, Super
from torch_migrate.transforms.domain.values import FRESH, NOTHING, UNKNOWN, Value, as_sure_as, known, thing
from torch_migrate.transforms.interpret import containers, scopes
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import names, registry
from torch_migrate.transforms.project.modules import Module


def attribute(machine: Machine, owner: Value, name: str) -> Value:
    if len(owner.refs) == 1 and owner.is_proved:  # By far the most common case.
        return known(_of_referent(machine, owner.refs[0], name))
    if owner.is_object:
        return known(as_sure_as(owner, join_all(_of_referent(machine, ref, name) for ref in owner.refs)))
    if owner.fields and name in owner.fields:
        return containers.item_at(machine, owner, owner.fields.index(name))
    return registry.SORTS[owner.sort].attribute(machine, owner, name)


def _of_referent(machine: Machine, ref: object, name: str) -> Value:
    if isinstance(ref, str):
        return names.attribute(ref, name)
    if isinstance(ref, Instance):
        return of_instance(machine, ref, name)
    if isinstance(ref, Made):
        return registry.objects_of(ref.name).attribute(machine, ref, name)
    if isinstance(ref, Module):
        return _of_module(machine, ref, name)
    if isinstance(ref, Class):
        return _bound(machine, ref.member(name) or UNKNOWN, ref, instance=None)
    if isinstance(ref, Super):
        cls = next((each.cls for each in ref.instance.refs if isinstance(each, Instance)), ref.after)
        return _bound(machine, cls.member(name, after=ref.after) or UNKNOWN, cls, ref.instance)
    return UNKNOWN


def _of_module(machine: Machine, module: Module, name: str) -> Value:
    if module.source and (found := scopes.global_in(machine, machine.program.module_frame(module), name)):
        return found
    child = module.project.child(module, name)
    return thing(child) if child else UNKNOWN


def of_instance(machine: Machine, instance: Instance, name: str) -> Value:
    for cls in instance.cls.lineage:
        value = cls.attributes[name].read(machine.frame)
        if value is not NOTHING:
            return value
    if member := instance.cls.member(name):
        return _bound(machine, member, instance.cls, thing(instance))
    return registry.subclasses.attribute(instance, name)


def _bound(machine: Machine, member: Value, cls: Class, instance: Value | None) -> Value:
    """A member of a class, as it is read from an instance or from the class itself."""
    function = member.refs[-1] if member.refs else None
    if not isinstance(function, Function) or function.binding is Binding.STATIC:
        return member
    if function.binding is Binding.CLASS:
        return thing(Bound(function, (thing(cls),)))
    if instance is None:
        return member
    if function.binding is Binding.PROPERTY:
        return machine.call(member, Call.of(instance))
    return thing(Bound(function, (instance,)))


def set_attribute(machine: Machine, owner: Value, name: str, value: Value) -> None:
    for ref in owner.refs:
        if isinstance(ref, Instance):
            machine.keep_in_attribute(ref.cls.attributes[name], _no_longer_fresh(value))
        elif isinstance(ref, Module) and ref.source:
            machine.keep_in_attribute(machine.program.module_frame(ref).shared[name], value)
        elif isinstance(ref, Made):
            registry.objects_of(ref.name).set_attribute(machine, ref, name, value)


def _no_longer_fresh(value: Value) -> Value:
    """Whoever reads it does so in a later call."""
    return value._replace(tags=value.tags & ~FRESH) if value.tags else value
