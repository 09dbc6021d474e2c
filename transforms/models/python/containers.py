"""Lists, tuples and dicts: how they are made, their methods and their operators. A set counts as a list.

Indexing them and looping over them belong to the interpreter, which keeps what they hold.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    INT,
    LONGEST_TUPLE,
    NONE,
    NOTHING,
    UNKNOWN,
    Sort,
    Value,
    possibly,
    sequence_of,
    tuple_of,
)
from torch_migrate.transforms.models.library import ObjectModel, SortModel, TypeTest
from torch_migrate.transforms.models.protocol import Context

_SEQUENCE_TYPES = frozenset({"builtins.list", "builtins.tuple"})


def make_dict(context: Context, call: Call) -> Value:
    made = context.container(Sort.MAPPING, call.node)
    for key, value in call.keywords.items():
        context.store(made, value, key)
    if call.args:
        context.store(made, UNKNOWN)
    return made


def make_list(context: Context, call: Call) -> Value:
    """`list(x)`, which keeps the items in their places."""
    source = call.value(0)
    if source.items and not context.was_grown(source):
        return context.container(Sort.SEQUENCE, call.node)._replace(items=source.items)
    return make_reordered(context, call)


def make_reordered(context: Context, call: Call) -> Value:
    """`sorted(x)` and the like, which do not."""
    made = context.container(Sort.SEQUENCE, call.node)
    element = context.element(call.args[0]) if call.args else NOTHING
    return sequence_of(element)._replace(cells=made.cells)


def make_tuple(context: Context, call: Call) -> Value:
    if not call.args:
        return UNKNOWN
    source = call.args[0]
    return source if source.is_sequence else sequence_of(context.element(source))


def make_named_tuple_class(context: Context, call: Call) -> Value:
    return context.make("collections.namedtuple", call)


def _make_named_tuple(context: Context, cls: Made, call: Call) -> Value:
    fields = _fields(cls.node)
    if not fields:
        return UNKNOWN
    hidden = possibly(call.spread or UNKNOWN)
    items = [call.get(position, name) or hidden for position, name in enumerate(fields)]
    return tuple_of(items)._replace(fields=fields)


def _fields(definition: ast.AST) -> tuple[str, ...]:
    """They are read from the code, since a long string or a long list is not kept as a value."""
    if not isinstance(definition, ast.Call) or len(definition.args) < 2:
        return ()
    spec = definition.args[1]
    parts = spec.elts if isinstance(spec, ast.List | ast.Tuple | ast.Set) else [spec]
    words = " ".join(str(part.value) for part in parts if isinstance(part, ast.Constant))
    return tuple(words.replace(",", " ").split())


def _sequence_method(context: Context, sequence: Value, name: str, call: Call) -> Value:
    if name in ("append", "add", "appendleft", "insert") and call.args:
        context.store(sequence, call.args[-1])
        return NONE
    if name == "extend" and call.args:
        context.store(sequence, context.element(call.args[0]))
        return NONE
    if name in ("pop", "popleft", "next", "__next__"):
        return context.element(sequence)
    if name in ("index", "count"):
        return INT
    return sequence if name == "copy" else UNKNOWN


def _mapping_method(context: Context, mapping: Value, name: str, call: Call) -> Value:
    if name in ("get", "pop", "setdefault"):
        key, default = call.value(0), call.get(1)
        if name == "setdefault" and default:
            context.store(mapping, default, key.text)
        return join(context.item(mapping, key), default or NOTHING)
    if name == "keys":
        return sequence_of(UNKNOWN)
    if name == "values":
        return sequence_of(context.item(mapping, UNKNOWN))
    if name == "items":
        return sequence_of(tuple_of([UNKNOWN, context.item(mapping, UNKNOWN)]))
    if name == "update":
        context.store(mapping, UNKNOWN)
    return mapping if name == "copy" else UNKNOWN


def concatenated(context: Context, left: Value, right: Value) -> Value:
    if left.items and right.items and not left.cells:
        items = left.items + right.items
        if len(items) <= LONGEST_TUPLE:
            return tuple_of(items)
    return _of_elements(context, [left, right])


def repeated(context: Context, sequence: Value) -> Value:
    return _of_elements(context, [sequence])


def _of_elements(context: Context, parts: list[Value]) -> Value:
    """A sequence of what these hold. It stands for the first of them too, as `+=` needs."""
    elements = (context.element(part) for part in parts if part.items != () or context.was_grown(part))
    return sequence_of(join_all(elements))._replace(cells=parts[0].cells)


def type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    if not types or not _SEQUENCE_TYPES.issuperset(types):
        return None
    if value.is_sequence:  # Lists and tuples are not told apart, so only a test for both is sure to pass.
        return TypeTest(True if len(types) > 1 else None, if_true=value, if_false=value)
    sequence = sequence_of(value if value.sort is Sort.UNKNOWN else UNKNOWN)
    return TypeTest(None if value.is_unknown else False, if_true=sequence, if_false=value)


SEQUENCE = SortModel(method=_sequence_method)
MAPPING = SortModel(method=_mapping_method)
NAMED_TUPLE_CLASS = ObjectModel(call=_make_named_tuple)
