"""Reading and writing variables, attributes and the contents of containers."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import classes, shapes, volatility
from torch_migrate.transforms.domain.objects import Bound, Call, Cell, Class, Function, Instance, Made, Slot, Super
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    BOOL,
    BOXED_,
    FLOAT,
    FRESH,
    INT,
    MAPPING_,
    NOTHING,
    NOTHING_,
    NUMBER_,
    OBJECT_,
    PARAMETER,
    SEQUENCE_,
    SOME_TENSOR,
    TENSOR_,
    TEXT,
    TEXT_,
    UNKNOWN,
    UNKNOWN_,
    Sort,
    Value,
    join,
    join_all,
    leaves,
    sequence_of,
    thing,
    tuple_of,
    unsure,
)
from torch_migrate.transforms.models import arrays, layers, methods, tensors
from torch_migrate.transforms.project import names
from torch_migrate.transforms.project.modules import Module

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

ANY_KEY, EVERY_KEY = object(), object()
OPTIONS = "argparse.Namespace"


def known(value: Value) -> Value:
    return UNKNOWN if value.sort is NOTHING_ else value


def unboxed(value: Value) -> Value:
    return value._replace(sort=NUMBER_) if value.sort is BOXED_ else value


def lookup(m: Machine, name: str) -> Value:
    """A name that the running scope has not bound."""
    frame = m.frame
    while frame.function:
        frame = frame.function.scope
        if frame.function and name in frame.shared:
            return known(frame.shared[name].read(m.frame))
    found = global_in(m, frame.module, name)
    if found is not None:
        return found
    return m.analysis.outside(f"builtins.{name}") if name in names.BUILTINS else UNKNOWN


def global_in(m: Machine, module: Module, name: str) -> Value | None:
    """A module's variable: anything that is ever assigned to it, or else what it imported under that name."""
    frame = m.analysis.module_frame(module)
    if frame is not m.frame or name in m.analysis.declared_global:
        value = frame.shared[name].read(m.frame)
        if value.sort is not NOTHING_:
            return value
    if name in frame.imported:
        return frame.imported[name]
    for star in reversed(m.analysis.stars_of(module)):
        if isinstance(star, Module) and star.source and name not in star.words:
            continue
        if isinstance(star, str):
            if dotted := names.from_star(star, name):
                return m.analysis.outside(dotted)
        elif not name.startswith("_") or name in m.analysis.exports.get(star, ()):
            other = m.analysis.module_frame(star)
            if name in m.analysis.exports.get(star, (name,)):
                if name in other.shared and other.shared[name].value.sort is not NOTHING_:
                    return other.shared[name].read(m.frame)
                if name in other.imported:
                    return other.imported[name]
    return None


def attribute(m: Machine, owner: Value, name: str) -> Value:
    sort = owner.sort
    if sort is OBJECT_:
        refs = owner.refs
        found = _of_referent(m, refs[0], name) if len(refs) == 1 else join_all(_of_referent(m, r, name) for r in refs)
        return known(found if owner.sure else unsure(found))
    if sort is TENSOR_:
        return methods.attribute(m, owner, name)
    if sort is ARRAY_:
        return arrays.attribute(owner, name)
    if sort is SEQUENCE_ and owner.items and owner.const and name in owner.const:
        return subscript(m, owner, INT._replace(const=owner.const.index(name)))
    if name == "data" and owner.is_unknown:
        return methods.attribute(m, SOME_TENSOR if owner.variable else UNKNOWN, name)
    if owner.is_unknown and name in ("weight", "bias", "grad") and m.frame.module.mentions_torch:
        return SOME_TENSOR._replace(variable=True, history=name != "grad" or None, tags=PARAMETER * (name != "grad"))
    return UNKNOWN


def _of_referent(m: Machine, ref: object, name: str) -> Value:
    if isinstance(ref, str):
        return FLOAT if ref in ("math", "numpy") and name in ("pi", "e", "inf") else m.analysis.outside(f"{ref}.{name}")
    if isinstance(ref, Instance):
        return _of_instance(m, ref, name)
    if isinstance(ref, Made):
        if ref.name == OPTIONS:
            return known(m.analysis.command_line[name].read(m.frame))
        return layers.attribute(ref, name)
    if isinstance(ref, Module):
        found = global_in(m, ref, name) if ref.source else None
        child = ref.project.child(ref, name)
        return found or (thing(child) if child else UNKNOWN)
    if isinstance(ref, Class):
        return _bound(m, ref.member(name) or UNKNOWN, None, ref)
    if isinstance(ref, Super):
        cls = next((r.cls for r in ref.instance.refs if isinstance(r, Instance)), ref.after)
        return _bound(m, cls.member(name, ref.after) or UNKNOWN, ref.instance, cls)
    return UNKNOWN


def _of_instance(m: Machine, instance: Instance, name: str) -> Value:
    for cls in instance.cls.lineage:
        value = cls.attributes[name].read(m.frame)
        if value.sort is not NOTHING_:
            return value
    if member := instance.cls.member(name):
        return _bound(m, member, thing(instance), instance.cls)
    if name == "training":
        return BOOL
    if name in ("saved_tensors", "saved_variables"):
        return sequence_of(SOME_TENSOR._replace(variable=name == "saved_variables"))
    return tensors.parameter() if name in ("weight", "bias") and classes.is_layer(instance) else UNKNOWN


def _bound(m: Machine, member: Value, instance: Value | None, cls: Class) -> Value:
    function = member.refs[-1] if member.sort is OBJECT_ and member.refs else None
    if not isinstance(function, Function) or function.binding == "static":
        return member
    if function.binding == "class":
        return thing(Bound(function, (thing(cls),)))
    if instance is None:
        return member
    return (
        m.call(member, Call([instance], {})) if function.binding == "property" else thing(Bound(function, (instance,)))
    )


def set_attribute(m: Machine, owner: Value, name: str, value: Value) -> None:
    for ref in owner.refs if owner.sort is OBJECT_ else ():
        if isinstance(ref, Instance):
            _keep(m, ref.cls.attributes[name], value._replace(tags=value.tags & ~FRESH) if value.tags else value, True)
        elif isinstance(ref, Module) and ref.source:
            _keep(m, m.analysis.module_frame(ref).shared[name], value, True)
        elif isinstance(ref, Made) and name in ("reduce", "reduction") and classes.is_loss(ref.name):
            ref.call = ref.call._replace(keywords={**ref.call.keywords, name: value})
        elif isinstance(ref, Made) and ref.name == OPTIONS:
            _keep(m, m.analysis.command_line[name], value._replace(const=None), True)


def _keep(m: Machine, slot: Slot, value: Value, outlives_call: bool) -> None:
    if m.unreached:
        return
    if outlives_call and any(
        leaf.history and not leaf.volatile and not leaf.tags & PARAMETER for leaf in leaves(value)
    ):
        m.builds(escapes=True)
    if value.dtype == "bool" and value.const is not None:
        value = value._replace(const=None)  # A flag can be set from anywhere.
    slot.write(volatility.stored(value), m.analysis.stale)


def container(m: Machine, sort: Sort, node: ast.AST | None) -> Value:
    """A list or a dict, with a cell for whatever is put into it later."""
    cell = m.frame.made.get(node) if node else None
    if not isinstance(cell, Cell):
        cell = Cell()
        if node:
            m.frame.made[node] = cell
    return Value(sort, refs=(cell,))


def store(m: Machine, box: Value, key: object, value: Value) -> None:
    for cell in box.refs if box.sort in (SEQUENCE_, MAPPING_) else ():
        _keep(m, cell[EVERY_KEY], value, False)
        if box.sort is MAPPING_:
            _keep(m, cell[key if isinstance(key, str) else ANY_KEY], value, False)


def _stored(m: Machine, box: Value, key: object = EVERY_KEY) -> Value:
    return join_all(cell[key].read(m.frame) for cell in box.refs)


def was_grown(m: Machine, box: Value) -> bool:
    return bool(box.refs) and _stored(m, box).sort is not NOTHING_


def element(m: Machine, value: Value) -> Value:
    """What a loop over it gives."""
    if value.sort is SEQUENCE_:
        found = join(join_all(value.items or ()), join(value.element or NOTHING, _stored(m, value)))
        return known(found if value.sure else unsure(found))
    if value.sort is TENSOR_:
        return unboxed(tensors.element(m, value))
    if value.sort is ARRAY_:
        return arrays.element(value)
    if value.sort is OBJECT_:
        return known(join_all(_element_of_referent(m, ref) for ref in value.refs))
    return TEXT if value.sort is TEXT_ else _part_of_unknown(value)


def _part_of_unknown(value: Value) -> Value:
    return value if value.sort is UNKNOWN_ else UNKNOWN


def _element_of_referent(m: Machine, ref: object) -> Value:
    if isinstance(ref, Made):
        return TEXT if ref.name == classes.STATE_DICT else layers.element(m, ref)
    if not isinstance(ref, Instance):
        return UNKNOWN
    for name in ("__next__", "__iter__", "__getitem__"):
        if ref.cls.member(name):
            result = m.call(_of_instance(m, ref, name), Call([INT] if name == "__getitem__" else [], {}))
            return result if name != "__iter__" else element(m, result) if result.sort is SEQUENCE_ else UNKNOWN
    return thing(m.any_layer) if classes.is_layer(ref) else UNKNOWN


def subscript(m: Machine, value: Value, index: Value, several: bool = False) -> Value:
    sort = value.sort
    if sort is TENSOR_:
        return tensors.element(m, value, index, several)
    if sort is ARRAY_:
        return arrays.element(value, index, several)
    if sort is SEQUENCE_:
        if index.refs in ((shapes.SLICE,), (shapes.WHOLE,)):
            if value.items and index.const and not was_grown(m, value):
                return tuple_of(value.items[slice(*index.const)])
            return sequence_of(element(m, value))
        at = index.integer
        if value.items and at is not None and -len(value.items) <= at < len(value.items) and not was_grown(m, value):
            return value.items[at] if value.sure else unsure(value.items[at])
        return element(m, value)
    if sort is MAPPING_:
        if isinstance(index.const, str):
            return known(join(_stored(m, value, index.const), _stored(m, value, ANY_KEY)))
        return known(_stored(m, value))
    if sort is OBJECT_:
        return known(join_all(_item_of_referent(m, ref, index) for ref in value.refs))
    if index.const == "params" and value.is_unknown:  # An optimizer's parameter group.
        return sequence_of(unsure(tensors.parameter()))
    return TEXT if sort is TEXT_ else _part_of_unknown(value)


def _item_of_referent(m: Machine, ref: object, index: Value) -> Value:
    if isinstance(ref, Made):
        return unsure(thing(ref)) if ref.name.startswith("pandas.") else layers.element(m, ref)
    if isinstance(ref, Instance) and ref.cls.member("__getitem__"):
        return m.call(_of_instance(m, ref, "__getitem__"), Call([index], {}))
    return thing(m.any_layer) if classes.is_layer(ref) else UNKNOWN
