"""The functions that pass values on, alone or in iterators. An iterator counts as a sequence."""

from __future__ import annotations

import ast
from collections.abc import Callable

from torch_migrate.transforms.domain.merging import join, join_all, sequence_of_any
from torch_migrate.transforms.domain.objects import Bound, Call
from torch_migrate.transforms.domain.values import (
    INT,
    NO_TENSOR,
    NOTHING,
    NUMBER,
    NUMPY,
    UNKNOWN,
    Value,
    inexact,
    sequence_of,
    thing,
    tuple_of,
    whole_number,
)
from torch_migrate.transforms.models.library import Model
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.python import sequences


def _needs_first(model: Callable[[Context, Value, Call], Value]) -> Model:
    """Give the model its first argument. Where that is hidden in `*args`, the result is unknown."""
    return lambda context, call: model(context, call.args[0], call) if call.args else UNKNOWN


def zipped(context: Context, call: Call) -> Value:
    if call.starred:
        row = call.spread or UNKNOWN  # `zip(*rows)` turns rows into columns.
        if items := context.fixed_items(row):
            return tuple_of(map(sequence_of, items))
        return sequence_of(sequence_of(context.element(row)))
    columns = [context.fixed_items(column) or () for column in call.args]
    if (columns and all(columns)) or any(column.is_empty_tuple for column in call.args):
        return tuple_of(map(tuple_of, zip(*columns, strict=False)))
    return product(context, call)


def product(context: Context, call: Call) -> Value:
    if call.starred or "repeat" in call.keywords:
        return sequence_of(chained(context, call))
    return sequence_of(tuple_of(map(context.element, call.args)))


@_needs_first
def combinations(context: Context, iterable: Value, call: Call) -> Value:
    return sequence_of(sequence_of(context.element(iterable)))


@_needs_first
def repeated(context: Context, item: Value, call: Call) -> Value:
    return sequence_of(item)


@_needs_first
def some_of(context: Context, iterable: Value, call: Call) -> Value:
    """A part of it, or all of it many times."""
    return sequence_of_any(context.cases(iterable)) if iterable.is_sequence else iterable


@_needs_first
def next_of(context: Context, iterator: Value, call: Call) -> Value:
    return join(context.element(iterator), call.get(1) or NOTHING)


@_needs_first
def length(context: Context, sized: Value, call: Call) -> Value:
    if sized.shape and sized.is_proved:
        return whole_number(sized.shape[0])
    return INT


@_needs_first
def one_element(context: Context, iterable: Value, call: Call) -> Value:
    return context.element(iterable)


@_needs_first
def enumerated(context: Context, iterable: Value, call: Call) -> Value:
    return sequence_of_any(tuple_of([INT, case]) for case in context.cases(iterable) or [UNKNOWN])


def chained(context: Context, call: Call) -> Value:
    iterables = [*call.args, call.spread] if call.spread else call.args
    return sequence_of_any(case for iterable in iterables for case in context.cases(iterable))


@_needs_first
def flattened(context: Context, iterables: Value, call: Call) -> Value:
    return sequence_of(context.element(context.element(iterables)))


@_needs_first
def mapped(context: Context, function: Value, call: Call) -> Value:
    if len(call.args) == 2 and (items := context.fixed_items(call.args[1])):
        return tuple_of(context.call(function, Call.of(item)) for item in items)
    elements = [context.element(iterable) for iterable in call.args[1:]]
    return sequence_of(context.call(function, Call.of(*elements)))


@_needs_first
def filtered(context: Context, test: Value, call: Call) -> Value:
    item = context.element(call.args[-1])
    if test.refs:
        context.call(test, Call.of(item))
    return sequence_of(item)


@_needs_first
def reduced(context: Context, function: Value, call: Call) -> Value:
    """Two rounds show what it is given: the start, and then its own result."""
    item = context.element(call.value(1))
    start = call.get(2) or item
    total = join(start, context.call(function, Call.of(start, item)))
    return join(total, context.call(function, Call.of(total, item)))


@_needs_first
def summed(context: Context, iterable: Value, call: Call) -> Value:
    start = call.get(1) or whole_number(0)
    return context.arithmetic(ast.Add(), start, context.element(iterable))


@_needs_first
def extreme(context: Context, first: Value, call: Call) -> Value:
    chosen = join_all(call.args) if len(call.args) > 1 else context.element(first)
    sequences.apply_key(context, call, chosen)
    return chosen._replace(const=None)


@_needs_first
def absolute(context: Context, number: Value, call: Call) -> Value:
    return inexact(number)


@_needs_first
def rounded(context: Context, number: Value, call: Call) -> Value:
    if len(call.args) == 1:
        return INT
    return NUMBER._replace(tags=number.tags & NUMPY) if number.is_number else NUMBER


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


def decorator_that_keeps(context: Context, call: Call) -> Value:
    """`functools.wraps(f)`. For all that matters here, it does to a function what `copy` does."""
    return thing("copy.copy")


def thread(context: Context, call: Call) -> Value:
    """`Thread(target=f, args=...)`, whose call is taken to be made at once."""
    given = call.keywords.get("args", tuple_of([]))
    items = context.fixed_items(given)
    inner = Call([], {}, starred=True, spread=context.element(given)) if items is None else Call.of(*items)
    if "kwargs" in call.keywords:
        named = {key.text: value for key, value in context.entries(call.keywords["kwargs"]) if key.text}
        inner = inner._replace(keywords=named, starred=True)
    context.call(call.value(1, "target"), inner)
    return NO_TENSOR
