"""Indexing a value, and looping over it."""

from __future__ import annotations

from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Instance, Made
from torch_migrate.transforms.domain.values import INT, NOTHING, Value, known
from torch_migrate.transforms.interpret import attributes, containers
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry


def element(machine: Machine, iterable: Value) -> Value:
    """What a loop over it gives."""
    if iterable.is_sequence:
        return containers.element(machine, iterable)
    if iterable.is_mapping:
        return known(join_all(cases(machine, iterable)))
    found = join_all(_element_of_referent(machine, ref) for ref in iterable.refs)
    if not iterable.is_object:
        found = join(found, registry.SORTS[iterable.sort].element(machine, iterable))
    return known(found)


def cases(machine: Machine, iterable: Value) -> list[Value]:
    """The same, told apart as far as it can be."""
    if iterable.is_sequence:
        return containers.cases(machine, iterable)
    if iterable.is_mapping:
        return [key for key, _ in containers.entries(machine, iterable)]
    return [element(machine, iterable)]


def _element_of_referent(machine: Machine, ref: object) -> Value:
    if isinstance(ref, Made):
        return machine.inside(ref, lambda: registry.objects_of(ref.name).element(machine, ref))
    if not isinstance(ref, Instance):
        return registry.part_of_outside(machine, ref)
    if step := next((name for name in ("__next__", "next") if ref.cls.member(name)), None):
        return attributes.call_special(machine, ref, step)
    if ref.cls.member("__iter__"):
        iterator = attributes.call_special(machine, ref, "__iter__")
        return machine.inside(ref, lambda: element(machine, iterator))
    if container := registry.records.as_builtin(machine, ref):
        return element(machine, container)
    return _item_of_referent(machine, ref, INT)


def item(machine: Machine, owner: Value, index: Value, several: bool = False) -> Value:
    """`owner[index]`. `several` says that the index is written as a tuple."""
    if owner.is_sequence:
        return containers.item_of_sequence(machine, owner, index)
    if owner.is_mapping:
        found = containers.item_of_mapping(machine, owner, index)
        return registry.unknowns.named(machine, index.text) if found is NOTHING else found
    found = join_all(_item_of_referent(machine, ref, index) for ref in owner.refs)
    if not owner.is_object:
        found = join(found, registry.SORTS[owner.sort].item(machine, owner, index, several))
    return known(found)


def _item_of_referent(machine: Machine, ref: object, index: Value) -> Value:
    if isinstance(ref, Made):
        model = registry.objects_of(ref.name).item
        if model is None:
            return _element_of_referent(machine, ref)
        return machine.inside(ref, lambda: model(machine, ref, index))
    if not isinstance(ref, Instance):
        return registry.part_of_outside(machine, ref)
    if ref.cls.member("__getitem__"):
        return attributes.call_special(machine, ref, "__getitem__", index)
    if container := registry.records.as_builtin(machine, ref):
        return item(machine, container, index)
    return registry.subclasses.part(machine, ref)


def set_item(machine: Machine, owner: Value, key: Value, value: Value) -> None:
    if not owner.is_tensor and not owner.is_array:
        containers.store(machine, owner, value, key)
    for ref in owner.refs:
        if not isinstance(ref, Instance):
            continue
        if ref.cls.member("__setitem__"):
            attributes.call_special(machine, ref, "__setitem__", key, value)
        if container := registry.records.as_builtin(machine, ref):
            containers.store(machine, container, value, key)
