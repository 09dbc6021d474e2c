"""Indexing a value, and looping over it."""

from __future__ import annotations

from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Call, Instance, Made
from torch_migrate.transforms.domain.values import INT, UNKNOWN, Value, known
from torch_migrate.transforms.interpret import attributes, containers
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry


def element(machine: Machine, iterable: Value) -> Value:
    """What a loop over it gives."""
    if iterable.is_sequence:
        return containers.element(machine, iterable)
    if iterable.is_object:
        return known(join_all(_element_of_referent(machine, ref) for ref in iterable.refs))
    return registry.SORTS[iterable.sort].element(machine, iterable)


def _element_of_referent(machine: Machine, ref: object) -> Value:
    if isinstance(ref, Made):
        return registry.objects_of(ref.name).element(machine, ref)
    if not isinstance(ref, Instance):
        return UNKNOWN
    if ref.cls.member("__next__"):
        return _call_method(machine, ref, "__next__")
    if ref.cls.member("__iter__"):
        iterator = _call_method(machine, ref, "__iter__")
        return containers.element(machine, iterator) if iterator.is_sequence else UNKNOWN
    return _item_of_referent(machine, ref, INT)


def item(machine: Machine, owner: Value, index: Value, several: bool = False) -> Value:
    """`owner[index]`. `several` says that the index is written as a tuple."""
    if owner.is_sequence:
        return containers.item_of_sequence(machine, owner, index)
    if owner.is_mapping:
        return containers.item_of_mapping(machine, owner, index)
    if owner.is_object:
        return known(join_all(_item_of_referent(machine, ref, index) for ref in owner.refs))
    return registry.SORTS[owner.sort].item(machine, owner, index, several)


def _item_of_referent(machine: Machine, ref: object, index: Value) -> Value:
    if isinstance(ref, Made):
        return registry.objects_of(ref.name).item(machine, ref)
    if not isinstance(ref, Instance):
        return UNKNOWN
    if ref.cls.member("__getitem__"):
        return _call_method(machine, ref, "__getitem__", index)
    return registry.subclasses.part(machine, ref)


def _call_method(machine: Machine, instance: Instance, name: str, *args: Value) -> Value:
    return machine.call(attributes.of_instance(machine, instance, name), Call.of(*args))
