"""Attributes, globals and modules that are reached by a computed name."""

from __future__ import annotations

import ast
import re

from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Call, Instance
from torch_migrate.transforms.domain.values import (
    NONE,
    NOTHING,
    TEXT,
    UNKNOWN,
    Sort,
    Value,
    inferred,
    known,
    literal,
    possibly,
    suspected,
    thing,
)
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.project.modules import Module

# A name that may be any of more than this many, as in a large library's namespace, gives an unknown value.
_MOST_NAMES = 200
_FIELD = re.compile(r"%[-#0 +\d.]*[a-z]|\{[^{}]*\}")


def get_attribute(context: Context, call: Call) -> Value:
    owner, name, default = call.value(0), call.value(1).text, call.get(2)
    if name is None:
        return possibly(join(_any_attribute(context, owner, _written_parts(call)), default or NOTHING))
    found = context.attribute(owner, name)
    return found if default is None else possibly(join(found, default))


def _written_parts(call: Call) -> list[str]:
    """The `layer` of `getattr(self, "layer%d" % i)`."""
    match call.node:
        case ast.Call(args=[_, ast.BinOp(left=left, op=ast.Mod()), *_]):
            written = [left]
        case ast.Call(args=[_, ast.BinOp(left=left, right=right), *_]):
            written = [left, right]
        case ast.Call(args=[_, ast.Call(func=ast.Attribute(value=template, attr="format")), *_]):
            written = [template]
        case ast.Call(args=[_, ast.JoinedStr(values=written), *_]):
            pass
        case _:
            return []
    texts = (part.value for part in written if isinstance(part, ast.Constant) and isinstance(part.value, str))
    return [part for text in texts for part in _FIELD.split(text) if part]


def _any_attribute(context: Context, owner: Value, parts: list[str]) -> Value:
    """What was set by a computed name is most likely what is fetched by one."""
    if not owner.is_identified:
        return suspected(context.suspicions([owner]))
    found = []
    if not any(isinstance(ref, Module) for ref in owner.refs):
        found = [value for key, value in context.entries(context.namespace(owner)) if key.text is None]
    if parts or not found:
        fitting = [name for name in context.attribute_names(owner) if all(part in name for part in parts)]
        if len(fitting) > _MOST_NAMES:
            return UNKNOWN
        found += (context.attribute(owner, name) for name in fitting)
    return known(join_all(value for value in found if not _is_outside_name(value)))


def _is_outside_name(value: Value) -> bool:
    """Nobody looks up `torch` or `np` by name."""
    return any(isinstance(ref, str) for ref in value.refs)


def set_attribute(context: Context, call: Call) -> Value:
    owner, name, value = call.value(0), call.value(1).text, call.value(2)
    if name is not None:
        context.set_attribute(owner, name, value)
    elif owner.is_identified:
        context.store(context.namespace(owner), value, TEXT)
    return NONE


def variables(context: Context, call: Call) -> Value:
    return context.namespace(call.value(0))


def global_variables(context: Context, call: Call) -> Value:
    return context.namespace(thing(context.module))


def local_variables(context: Context, call: Call) -> Value:
    copy = context.container(Sort.MAPPING, call.node)
    for name, value in context.env.items():
        context.store(copy, value, literal(name))
    return copy


def evaluated(context: Context, call: Call) -> Value:
    """`eval` is nearly always given the name of one of the file's classes or functions."""
    name = call.value(0).text
    if name is not None and name.isidentifier():
        return context.attribute(thing(context.module), name)
    return UNKNOWN


def type_of(context: Context, call: Call) -> Value:
    value = call.value(0)
    if value.is_sequence and not value.fields:
        return inferred(thing("builtins.list" if value.cells else "builtins.tuple"))
    if value.is_mapping:
        return inferred(thing("builtins.dict"))
    if value.refs and all(isinstance(ref, Instance) for ref in value.refs):
        return context.attribute(value, "__class__")
    return UNKNOWN


def import_module(context: Context, call: Call) -> Value:
    """A name that is not known may be any that the file is seen to build."""
    importer, name = context.module, call.value(0, "name").text
    if name is not None and not name.startswith("."):
        found = importer.project.find(importer, name)
        return thing(found) if found else UNKNOWN
    return possibly(known(join_all(map(thing, importer.loaded_by_name))))


def builtin_import(context: Context, call: Call) -> Value:
    """`__import__("a.b")` gives `a`, unless it has a `fromlist`."""
    name = call.value(0, "name").text
    if name is not None and call.get(3, "fromlist") is None:
        call = Call.of(literal(name.partition(".")[0]))
    return import_module(context, call)
