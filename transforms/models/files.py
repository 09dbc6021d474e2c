"""Objects that the project saves with `torch.save` or `pickle`, and loads again.

A load gives what was saved under the same name, or under a name that is written in the same way. Any other load is
unknown, and may give what was saved under a name that could be the same.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import NONE, Value, inferred, literal, suspected, thing
from torch_migrate.transforms.models.protocol import Context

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
