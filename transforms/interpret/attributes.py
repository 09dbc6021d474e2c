"""Reading and writing attributes."""

from __future__ import annotations

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.classes import ANY_LAYER
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Binding, Bound, Call, Class, Function, Instance, Made, Super
from torch_migrate.transforms.domain.values import (
    FRESH,
    NOTHING,
    UNKNOWN,
    Sort,
    Value,
    as_sure_as,
    holds_graph,
    inexact,
    known,
    literal,
    possibly,
    text_of,
    thing,
)
from torch_migrate.transforms.interpret import containers, scopes
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import names, registry
from torch_migrate.transforms.project.modules import Module

# A module with more names than this is a library's front, and a look into its `__dict__` finds nothing that is known.
MOST_GLOBALS = 200
SETTER = "<setter>"  # A class has a property's setter under the property's name with this added.


def attribute(machine: Machine, owner: Value, name: str) -> Value:
    if len(owner.refs) == 1 and owner.is_proved:  # By far the most common case.
        return known(_of_referent(machine, owner.refs[0], name))
    owner = machine.followed(owner)
    found = as_sure_as(owner, join_all(_of_referent(machine, ref, name) for ref in owner.refs))
    if owner.is_object:
        return known(found)
    if owner.fields and name in owner.fields:
        return containers.item_at(machine, owner, owner.fields.index(name))
    found = join(found, registry.SORTS[owner.sort].attribute(machine, owner, name))
    return registry.unknowns.named(machine, name) if found is UNKNOWN and owner.is_tensor else found


def _of_referent(machine: Machine, ref: object, name: str) -> Value:
    if isinstance(ref, str):
        return names.attribute(ref, name)
    if name == "__dict__":
        return namespace(machine, thing(ref))
    if isinstance(ref, Instance):
        return of_instance(machine, ref, name)
    if isinstance(ref, Made):
        return _of_made(machine, ref, name)
    if isinstance(ref, Module):
        return _of_module(machine, ref, name)
    if isinstance(ref, Class):
        return _of_class(machine, ref, name)
    if isinstance(ref, Super):
        cls = next((each.cls for each in ref.instance.refs if isinstance(each, Instance)), ref.after)
        return _bound(machine, cls.member(name, after=ref.after) or UNKNOWN, cls, ref.instance)
    return registry.unknowns.named(machine, name)


def _of_made(machine: Machine, made: Made, name: str) -> Value:
    assigned = machine.kept(made.cell, name)
    modelled = registry.objects_of(made.name).attribute(machine, made, name)
    if modelled is UNKNOWN and made.name == ANY_LAYER:  # It may be of any of the project's classes.
        modelled = registry.unknowns.named(machine, name)
    if assigned is NOTHING:
        return join(machine.kept(made.cell, None), modelled)
    return assigned if modelled.is_unknown else join(assigned, modelled)


def _of_class(machine: Machine, cls: Class, name: str) -> Value:
    """What is assigned to the class later is not told from what is assigned to its instances."""
    member = cls.member(name)
    if member and member.is_object:
        return _bound(machine, member, cls, instance=None)
    if name == "__name__":
        return text_of(cls.node.name)
    return join(member or NOTHING, _assigned(machine, cls, name))


def _of_module(machine: Machine, module: Module, name: str) -> Value:
    if machine.frame.function is None and module is machine.module and name in machine.env:
        return machine.env[name]
    if module.source and (found := scopes.global_in(machine, machine.program.module_frame(module), name)):
        return found
    child = module.project.child(module, name)
    return thing(child) if child else UNKNOWN


def of_instance(machine: Machine, instance: Instance, name: str) -> Value:
    cls = instance.cls
    assigned, member = _assigned(machine, cls, name), cls.member(name)
    if assigned is not NOTHING:
        return join(assigned, member) if member and member.is_tensor else assigned
    if member:
        return _bound(machine, member, cls, thing(instance))
    if name == "__class__":
        return thing(cls)
    inherited = registry.subclasses.attribute(machine, instance, name)
    if inherited is not UNKNOWN or name.startswith("__"):
        return inherited
    if cls.member("__getattr__"):
        return call_special(machine, instance, "__getattr__", literal(name))
    under_computed_name = _assigned(machine, cls, None)
    if under_computed_name.suspicions or under_computed_name.cells:
        return possibly(under_computed_name)
    return registry.unknowns.named(machine, name)


def _assigned(machine: Machine, cls: Class, name: str | None) -> Value:
    for ancestor in cls.lineage:
        value = machine.kept(ancestor.cell, name)
        if value is not NOTHING:
            return value
    return NOTHING


def call_special(machine: Machine, instance: Instance, name: str, *args: Value) -> Value:
    """Call one of the methods that Python calls by itself, such as `__getitem__`."""
    method = instance.cls.member(name) or UNKNOWN
    return machine.call(method, Call.of(thing(instance), *args))


def _bound(machine: Machine, member: Value, cls: Class, instance: Value | None) -> Value:
    """A member of a class, as it is read from an instance or from the class itself."""
    function = member.refs[-1] if member.refs else None
    if instance and isinstance(function, Made) and function.name == "builtins.property":
        return machine.call(function.call.value(0, "fget"), Call.of(instance))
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
    if owner.is_tensor and name in ("data", "grad"):
        return
    if len(owner.refs) == 1 and isinstance(owner.refs[0], Instance) and owner.refs[0].cls.member(name + SETTER):
        call_special(machine, owner.refs[0], name + SETTER, value)
        return
    if name == "__dict__":
        for key, entry in machine.entries(value):
            containers.store(machine, namespace(machine, owner), entry, key)
        return
    if owner.is_identified and holds_graph(value):  # An attribute outlives the call, and so does a graph in one.
        machine.leaves_graph()
    containers.store(machine, namespace(machine, owner, for_writing=True), _no_longer_fresh(value), literal(name))
    for ref in owner.refs:
        if isinstance(ref, Module) and ref.source and not machine.unreached:
            machine.rebind(machine.program.module_frame(ref), name, inexact(volatility.stored(value)))
        elif isinstance(ref, Made):
            registry.objects_of(ref.name).set_attribute(machine, ref, name, value)
        elif isinstance(ref, Instance) and ref.cls.member("__setattr__"):
            call_special(machine, ref, "__setattr__", literal(name), value)


def _no_longer_fresh(value: Value) -> Value:
    """Whoever reads it does so in a later call."""
    return value._replace(tags=value.tags & ~FRESH) if value.tags else value


# Attributes by computed names.


def namespace(machine: Machine, owner: Value, for_writing: bool = False) -> Value:
    """`vars(owner)`. A module's is a copy."""
    cells = list(owner.cells)  # A dict whose items are its attributes too.
    for ref in owner.refs:
        if isinstance(ref, Instance):
            cells.append(ref.cls.cell)
        elif isinstance(ref, Class | Made):
            cells.append(ref.cell)
        elif isinstance(ref, Module) and not for_writing:
            cells += _copy_of_globals(machine, ref).cells
    if not cells and not for_writing:
        return owner if owner.is_unknown else UNKNOWN
    return Value(Sort.MAPPING, cells=tuple(cells))


def _copy_of_globals(machine: Machine, module: Module) -> Value:
    copy = containers.container(machine, Sort.MAPPING, module)
    names = attribute_names(machine, thing(module))
    for name in names if len(names) <= MOST_GLOBALS else ():
        value = _of_module(machine, module, name)
        if not any(isinstance(ref, str) for ref in value.refs):  # Nobody looks up `torch` or `np` by name.
            containers.store(machine, copy, value, literal(name))
    return copy


def attribute_names(machine: Machine, owner: Value) -> list[str]:
    """Those that the project gives it."""
    found: list[str | None] = []
    for ref in owner.refs:
        if isinstance(ref, Module) and ref.source:
            for module in (ref, *machine.program.stars_of(ref)):
                if isinstance(module, Module):
                    frame = machine.program.module_frame(module)
                    found += [name for name, slot in frame.shared.items() if slot.value is not NOTHING]
                    found += machine.env if frame is machine.frame else frame.imported
        elif isinstance(ref, Class | Instance):
            for cls in (ref.cls if isinstance(ref, Instance) else ref).lineage:
                found += cls.members
    for cell in namespace(machine, owner, for_writing=True).cells:
        found += (name for name, _ in containers.all_stored(machine, cell))
    return [name for name in dict.fromkeys(found) if name and not name.startswith("__") and "." not in name]
