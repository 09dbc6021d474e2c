"""Dicts of every kind, and the namespaces that are dicts in all but syntax.

Indexing them and looping over them belong to the interpreter, which keeps what they hold.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.merging import join, join_all, sequence_of_any
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    NONE,
    NOTHING,
    UNKNOWN,
    Sort,
    Value,
    known,
    literal,
    possibly,
    tuple_of,
    whole_number,
)
from torch_migrate.transforms.models.library import SortModel, TypeTest
from torch_migrate.transforms.models.protocol import Context

_TYPES = frozenset(
    {"builtins.dict", "collections.Mapping", "collections.abc.Mapping", "collections.abc.MutableMapping"}
)
_EMPTY_CONTAINERS: dict[object, Sort] = {
    **dict.fromkeys(("builtins.list", "builtins.set", "collections.deque"), Sort.SEQUENCE),
    **dict.fromkeys(("builtins.dict", "collections.OrderedDict", "collections.Counter"), Sort.MAPPING),
}


def make_dict(context: Context, call: Call) -> Value:
    made = context.container(Sort.MAPPING, call.node)
    update(context, made, call)
    return made


def make_default_dict(context: Context, call: Call) -> Value:
    made = make_dict(context, call.rest())
    if call.args:
        context.store(made, _default(context, call.args[0], made))
    return made


def _default(context: Context, factory: Value, owner: Value) -> Value:
    """All the keys share it."""
    if len(factory.refs) == 1 and factory.refs[0] in _EMPTY_CONTAINERS:
        return context.container(_EMPTY_CONTAINERS[factory.refs[0]], owner.cells)
    if factory.refs in (("builtins.int",), ("builtins.float",)):
        return literal(0)
    return context.call(factory, Call.of())


def make_counter(context: Context, call: Call) -> Value:
    made = context.container(Sort.MAPPING, call.node)
    context.store(made, literal(0), context.element(call.args[0]) if call.args else UNKNOWN)
    return made


def from_keys(context: Context, call: Call) -> Value:
    made = context.container(Sort.MAPPING, call.node)
    for key in context.cases(call.value(0)):
        context.store(made, call.get(1) or NONE, key)
    return made


def update(context: Context, mapping: Value, call: Call) -> None:
    """Take the arguments as `dict` does."""
    for name, value in call.keywords.items():
        context.store(mapping, value, literal(name))
    if source := call.get(0) or call.spread:
        for key, value in _pairs(context, source):
            context.store(mapping, value, key)


def _pairs(context: Context, source: Value) -> list[tuple[Value, Value]]:
    if not source.is_sequence:
        return context.entries(source)
    pairs = context.cases(source)
    return [(context.item(pair, whole_number(0)), context.item(pair, whole_number(1))) for pair in pairs]


def method(context: Context, mapping: Value, name: str, call: Call) -> Value:
    if name in ("get", "pop", "setdefault", "__getitem__"):
        key, default = call.value(0), call.get(1)
        if name == "setdefault" and default:
            context.store(mapping, default, key)
        return _looked_up(context, mapping, key, default)
    if name in ("keys", "iterkeys"):
        return sequence_of_any(context.cases(mapping))
    if name in ("values", "itervalues"):
        return sequence_of_any(value for _, value in context.entries(mapping))
    if name in ("items", "iteritems", "most_common"):
        return sequence_of_any(map(tuple_of, context.entries(mapping)))
    if name == "popitem":
        return known(join_all(map(tuple_of, context.entries(mapping))))
    if name == "copy":
        return mapping
    if name in ("update", "__init__"):
        update(context, mapping, call)
    elif name == "__setitem__":
        context.store(mapping, call.value(1), call.value(0))
    elif (member := _attribute(context, mapping, name)).refs:
        return context.call(member, call)
    return UNKNOWN


def _looked_up(context: Context, mapping: Value, key: Value, default: Value | None) -> Value:
    is_absent = mapping.keys is not None and key.text not in (known_key.text for known_key in context.cases(mapping))
    if default and is_absent:  # A `**kwargs` that this call did not give it in. Another, unseen, may.
        return possibly(default)
    return join(context.item(mapping, key), default or NOTHING)


def _attribute(context: Context, mapping: Value, name: str) -> Value:
    return mapping if name == "__dict__" else context.item(mapping, literal(name))


def type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    if not types or not _TYPES.issuperset(types) or value.is_object:
        return None
    if value.is_mapping:
        return TypeTest(True, if_true=value, if_false=value)
    if value.is_unknown:
        return None
    return TypeTest(False, if_true=UNKNOWN, if_false=value)


MODEL = SortModel(attribute=_attribute, method=method)
