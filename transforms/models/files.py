"""Objects that the project saves with `torch.save` or `pickle`, and loads again.

A load gives what the checkpoint on the disk holds; or else what was saved under the same name, or under a name that is
written in the same way. Any other load is unknown, and may give what was saved under a name that could be the same.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import sightings
from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    NONE,
    TEXT,
    UNKNOWN,
    Sort,
    Value,
    inferred,
    known,
    literal,
    suspected,
    thing,
    tuple_of,
)
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.stored import Held, Stored

_LITERAL = "the file "  # What a name that is known starts with. One that is not stands as its code.
_SAVED = "pickle.files"  # Not a class: the object whose attributes are the files.


def save(context: Context, call: Call) -> Value:
    context.store(_files(context), call.value(0, "obj"), literal(_name_of_file(call, 1) or "?"))
    return NONE


def load(context: Context, call: Call) -> Value:
    name = _name_of_file(call, 0)
    saved = {key.text or "": value for key, value in context.entries(_files(context))}
    if name in saved:
        return inferred(saved[name])
    is_literal = name is not None and name.startswith(_LITERAL)
    others = (value for other, value in saved.items() if not (is_literal and other.startswith(_LITERAL)))
    return suspected(context.suspicions(others))


def load_checkpoint(context: Context, call: Call) -> Value:
    """The file on the disk comes first: the code that saves it may have changed since, and may never run."""
    if stored := _stored_files(context, call):
        return inferred(join_all(_value_of(file.held, context, call.node) for file in stored))
    return load(context, call)


def _stored_files(context: Context, call: Call) -> list[Stored]:
    if call.node is None or not call.node.args or context.module.loaded_files is None:
        return []
    return [file for file in context.module.loaded_files.of(call.node.args[0]).files if not file.fault]


def _value_of(held: Held, context: Context, place: object) -> Value:
    """`place` tells each list and dict apart from the others."""
    if held.form:
        return inferred(known(sightings.value_of([held.form], context.release)))
    if held.items is not None and held.is_whole_tuple:
        return tuple_of(_value_of(item, context, (place, at)) for at, item in enumerate(held.items))
    if held.items:
        sequence = context.container(Sort.SEQUENCE, (place, "list"))
        for item in held.items:
            context.store(sequence, _value_of(item, context, (place, None)))
        return inferred(sequence)
    if held.entries:
        mapping = context.container(Sort.MAPPING, (place, "dict"))
        for key, values in held.entries.items():
            for value in values:
                context.store(mapping, _value_of(value, context, (place, key)), TEXT if key is None else literal(key))
        return inferred(mapping)
    return UNKNOWN


def _files(context: Context) -> Value:
    return context.namespace(thing(context.any_object(_SAVED)))


def _name_of_file(call: Call, position: int) -> str | None:
    file = call.value(position, "f", "file")
    for ref in file.refs:
        if isinstance(ref, Made) and ref.name == "builtins.open":
            return _name_of_file(ref.call, 0)
    if file.text is not None:
        return _LITERAL + file.text
    if call.node and position < len(call.node.args):
        return ast.unparse(call.node.args[position])
    return None
