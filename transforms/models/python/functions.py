"""The functions that pass values on, alone or in iterators. An iterator counts as a sequence."""

from __future__ import annotations

import ast
from collections.abc import Callable

from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Bound, Call
from torch_migrate.transforms.domain.values import (
    INT,
    NUMBER,
    UNKNOWN,
    Value,
    inexact,
    possibly,
    sequence_of,
    tuple_of,
    whole_number,
)
from torch_migrate.transforms.models.library import Model
from torch_migrate.transforms.models.protocol import Context


def _needs_first(model: Callable[[Context, Value, Call], Value]) -> Model:
    """Give the model its first argument. Where that is hidden in `*args`, the result is unknown."""
    return lambda context, call: model(context, call.args[0], call) if call.args else UNKNOWN


def zipped(context: Context, call: Call) -> Value:
    if not call.starred:
        return sequence_of(tuple_of(map(context.element, call.args)))
    row = call.spread or UNKNOWN  # `zip(*rows)` turns rows into columns.
    if row.items:
        return tuple_of(map(sequence_of, row.items))
    return sequence_of(sequence_of(context.element(row)))


@_needs_first
def product(context: Context, first: Value, call: Call) -> Value:
    return zipped(context, call)


@_needs_first
def one_element(context: Context, iterable: Value, call: Call) -> Value:
    return context.element(iterable)


@_needs_first
def enumerated(context: Context, iterable: Value, call: Call) -> Value:
    return sequence_of(tuple_of([INT, context.element(iterable)]))


@_needs_first
def chained(context: Context, first: Value, call: Call) -> Value:
    return sequence_of(join_all(map(context.element, call.args)))


@_needs_first
def mapped(context: Context, function: Value, call: Call) -> Value:
    elements = [context.element(iterable) for iterable in call.args[1:]]
    return sequence_of(context.call(function, Call.of(*elements)))


@_needs_first
def filtered(context: Context, test: Value, call: Call) -> Value:
    return sequence_of(context.element(call.args[-1]))


@_needs_first
def summed(context: Context, iterable: Value, call: Call) -> Value:
    start = call.get(1) or whole_number(0)
    return context.arithmetic(ast.Add(), start, context.element(iterable))


@_needs_first
def extreme(context: Context, first: Value, call: Call) -> Value:
    if len(call.args) > 1:
        return inexact(join_all(call.args))
    return inexact(context.element(first))


@_needs_first
def absolute(context: Context, number: Value, call: Call) -> Value:
    return inexact(number)


@_needs_first
def rounded(context: Context, number: Value, call: Call) -> Value:
    return NUMBER if len(call.args) > 1 else INT


@_needs_first
def attribute_by_name(context: Context, owner: Value, call: Call) -> Value:
    name = call.value(1).text
    if name is None:
        return UNKNOWN
    return possibly(context.attribute(owner, name))  # It may be missing, and the default be given.


@_needs_first
def partial(context: Context, function: Value, call: Call) -> Value:
    if not function.is_object:
        return UNKNOWN
    args, keywords = tuple(call.args[1:]), tuple(call.keywords.items())
    bound = [Bound(ref, args, keywords) for ref in function.refs if not _is_bound_twice(ref)]
    return function._replace(refs=tuple(bound))


def _is_bound_twice(ref: object) -> bool:
    """`f = partial(f, x)` in a loop would nest for ever. Such a function is forgotten when it is bound a third time."""
    return isinstance(ref, Bound) and isinstance(ref.target, Bound)


def parent_class(context: Context, call: Call) -> Value:
    return context.parent_class()
