"""Lists and tuples: how they are made, their methods and their operators. A set or a queue counts as a list.

Indexing them and looping over them belong to the interpreter, which keeps what they hold.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.merging import join_all, sequence_of_any
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    INT,
    LONGEST_TUPLE,
    NONE,
    UNKNOWN,
    Sort,
    Value,
    keywords_of,
    known,
    literal,
    sequence_of,
    suspected,
    tuple_of,
)
from torch_migrate.transforms.models.library import Model, SortModel, TypeTest
from torch_migrate.transforms.models.protocol import Context

SENT = "<sent>"  # What is sent into any generator is kept as if under this name.
_TYPES = frozenset({"builtins.list", "builtins.tuple"})
_ABSTRACT_TYPES = frozenset({"collections.Sequence", "collections.abc.Sequence"})
_PUT_FIRST = frozenset({"append", "add", "appendleft", "put", "put_nowait"})
_PUT_ALL = frozenset({"extend", "extendleft", "update"})
_TAKE = frozenset({"pop", "popleft", "get", "get_nowait"})
_READ = frozenset({"next", "__next__", "send", "__getitem__"})
_MOVE = frozenset({"sort", "reverse", "remove", "rotate", "clear"})


def make_list(context: Context, call: Call) -> Value:
    """`list(x)`, which keeps the items in their places."""
    if items := context.fixed_items(call.value(0)):
        return context.container(Sort.SEQUENCE, call.node)._replace(items=items)
    return make_reordered(context, call)


def make_reordered(context: Context, call: Call) -> Value:
    """`sorted(x)` and the like, which do not."""
    source = call.get(0, "iterable") or call.spread
    cases = context.cases(source) if source else []
    apply_key(context, call, join_all(cases))
    return sequence_of_any(cases)._replace(cells=context.container(Sort.SEQUENCE, call.node).cells)


def apply_key(context: Context, call: Call, item: Value) -> None:
    """Run the `key` of a sort or a search."""
    if "key" in call.keywords:
        context.call(call.keywords["key"], Call.of(known(item)))


def make_queue(context: Context, call: Call) -> Value:
    return context.container(Sort.SEQUENCE, call.node)


def make_tuple(context: Context, call: Call) -> Value:
    if not call.args:
        return UNKNOWN
    if items := context.fixed_items(call.args[0]):
        return tuple_of(items)
    return sequence_of_any(context.cases(call.args[0]))


def method(context: Context, sequence: Value, name: str, call: Call) -> Value:
    if name in _PUT_FIRST:
        context.store(sequence, call.value(0, "item"))
    elif name == "insert":
        context.store(sequence, call.value(1))
    elif name in _PUT_ALL:
        context.store(sequence, context.element(call.value(0)))
    elif name in _MOVE:
        context.disorder(sequence)
        apply_key(context, call, context.element(sequence))
    else:
        return _result(context, sequence, name, call)
    return NONE


def _result(context: Context, sequence: Value, name: str, call: Call) -> Value:
    if name in _TAKE:
        context.disorder(sequence)
    if name == "send":
        context.note_name(SENT, call.value(0))
    if name in _TAKE or name in _READ:
        return context.element(sequence)
    if name in ("index", "count", "qsize"):
        return INT
    if name == "_replace" and sequence.fields and sequence.items:
        items = [call.keywords.get(field, item) for field, item in zip(sequence.fields, sequence.items, strict=True)]
        return tuple_of(items)._replace(fields=sequence.fields)
    if name == "_asdict" and sequence.fields and sequence.items:
        return keywords_of(dict(zip(sequence.fields, sequence.items, strict=True)))
    if name in ("union", "intersection", "difference", "symmetric_difference"):
        return _of_elements(context, [sequence, *call.args])
    if name == "copy":
        return sequence
    return suspected(context.suspicions([sequence, *call.args]))


def as_method(name: str) -> Model:
    """The model of a function that does to its first argument what this method does."""

    def model(context: Context, call: Call) -> Value:
        return method(context, call.value(0), name, call.rest())

    return model


def attribute(context: Context, sequence: Value, name: str) -> Value:
    if name == "_fields" and sequence.fields:
        return tuple_of(map(literal, sequence.fields))
    return suspected(context.suspicions([sequence]))


def concatenated(context: Context, left: Value, right: Value) -> Value:
    first, second = context.fixed_items(left), context.fixed_items(right)
    if first and second and not left.cells and len(first + second) <= LONGEST_TUPLE:
        return tuple_of(first + second)
    return _of_elements(context, [left, right])


def repeated(context: Context, sequence: Value) -> Value:
    return _of_elements(context, [sequence])


def _of_elements(context: Context, parts: list[Value]) -> Value:
    """A sequence of what these hold. It stands for the first of them too, as `+=` needs."""
    cases = [case for part in parts for case in context.cases(part)]
    return sequence_of_any(cases)._replace(cells=parts[0].cells)


def type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    if not types or not (_TYPES | _ABSTRACT_TYPES).issuperset(types):
        return None
    if value.is_sequence:
        return TypeTest(_is_of_type(value, types), if_true=value, if_false=value)
    if value.is_object:  # Its class may derive from one of them.
        return None
    sequence = sequence_of(context.element(value) if value.is_unknown else UNKNOWN)
    return TypeTest(None if value.is_unknown else False, if_true=sequence, if_false=value)


def _is_of_type(sequence: Value, types: list[object]) -> bool | None:
    if len(types) > 1 or types[0] in _ABSTRACT_TYPES:
        return True
    if sequence.cells and all(cell.is_list for cell in sequence.cells):
        return types[0] == "builtins.list"
    return None


MODEL = SortModel(attribute=attribute, method=method)
