"""What is known of a value that may be either of two.

An unknown merged with a known value keeps the known facts, as merely possible. Facts that disagree become unknown, and
sorts that disagree become MIXED; either way, the suspicions among the tags remember what kind of tensor it may be.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import TypeVar

from torch_migrate.transforms.domain.values import (
    ELEMENT,
    FOREIGN,
    INTEGERS,
    LOADER,
    LONGEST_TUPLE,
    MAYBE_INTEGER,
    MAYBE_TENSOR,
    MIXED,
    NOTHING,
    NUMBER,
    NUMPY,
    OF_DTYPE,
    OF_KIND,
    OF_RANK,
    POSSIBLE,
    Shape,
    Sort,
    Value,
    Volatility,
    When,
    cells_in,
    inexact,
    leaves,
    possibly,
    sequence_of,
    tuple_of,
)

T = TypeVar("T")

# A registry of models or a list of callbacks can make one name stand for very many things, and a call runs each of
# them. Past this many, the later ones are forgotten, and the others are merely possible.
MOST_REFERENTS = 12

# This is the interpreter's inner loop: see the same in `values`.
_NOTHING, _UNKNOWN, _MIXED, _NONE, _NUMBER, _BOXED, _TEXT, _TENSOR, _ARRAY, _SEQUENCE, _MAPPING, _OBJECT = Sort


def either(a: bool | None, b: bool | None) -> bool | None:
    """`a or b`, where None is "not known"."""
    if a or b:
        return True
    if a is None or b is None:
        return None
    return False


def agreed(a: T, b: T) -> T | None:
    return a if a == b else None


def join_all(values: Iterable[Value]) -> Value:
    result = NOTHING
    for value in values:
        if value is not result:
            result = join(result, value)
    return result


def sequence_of_any(cases: Iterable[Value]) -> Value:
    """A sequence of unknown length and order, each item of which is one of these."""
    distinct = tuple_of(dict.fromkeys(cases)).items or ()
    sequence = sequence_of(join_all(distinct))
    return sequence._replace(cases=distinct) if 1 < len(distinct) <= LONGEST_TUPLE else sequence


def join(a: Value, b: Value) -> Value:
    """What is known of a value that may be either of these."""
    if a is b or b.sort is _NOTHING:
        return a
    if a.sort is _NOTHING:
        return b
    if a == b:
        return a
    if a.items or a.element or b.items or b.element:
        return _join_unequal(a, b)
    return _join_simple(a, b, a.gap and a.gap.place, b.gap and b.gap.place)


@lru_cache(maxsize=8192)
def _join_simple(a: Value, b: Value, *places: object) -> Value:
    """Each run of a function merges much the same as the last. All gaps are equal, so `places` tell those apart."""
    return _join_unequal(a, b)


def forget_joins() -> None:
    """Those that are remembered keep their analysis alive."""
    _join_simple.cache_clear()


def _join_unequal(a: Value, b: Value) -> Value:
    if a.sort is not b.sort:
        return _join_sorts(a, b)
    refs = a.refs if a.refs == b.refs else _union(a.refs, b.refs)
    cells = a.cells if a.cells == b.cells else _union(a.cells, b.cells)
    evidence = a.evidence if a.evidence is b.evidence else min(a.evidence, b.evidence)
    if len(refs) + len(cells) > MOST_REFERENTS:
        evidence, refs, cells = min(evidence, POSSIBLE), refs[:MOST_REFERENTS], cells[:MOST_REFERENTS]
    # Most fields agree, and are spared a call. They are in the order of `Value`, since keywords take twice as long.
    shape = a.shape if a.shape == b.shape else _join_shapes(a.shape, b.shape)
    dtype = a.dtype if a.dtype == b.dtype else _join_dtypes(a, b)
    device = a.device if a.device == b.device else None
    variable = a.variable if a.variable is b.variable else None
    history = a.history if a.history is b.history else either(a.history, b.history)
    tags = _join_tags(a, b)
    volatile = a.volatile if a.volatile is b.volatile else _join_volatility(a.volatile, b.volatile)
    const = a.const if a.const == b.const else None
    items, element = _join_contents(a, b)
    cases = a.cases if a.cases == b.cases else None
    keys = a.keys if a.keys == b.keys else None
    fields = a.fields if a.fields == b.fields else None
    bounds = a.bounds if a.bounds == b.bounds else None
    facts = a.sort, evidence, shape, dtype, device, variable, history, tags, volatile, const
    return tuple.__new__(Value, (*facts, items, element, cases, refs, cells, keys, fields, bounds, a.gap or b.gap))


def _union(a: tuple[T, ...], b: tuple[T, ...]) -> tuple[T, ...]:
    if not b or a == b:
        return a
    return a + tuple([each for each in b if each not in a])


def _join_sorts(a: Value, b: Value) -> Value:
    for one, other in ((a, b), (b, a)):
        if one.sort is _NONE:  # Code that goes on to use the value has ruled None out. A test of it has not.
            return other if other.truth is None else inexact(other)
    if a.sort is _MIXED or b.sort is _MIXED:
        return _conflict(a, b)
    for one, other in ((a, b), (b, a)):
        if one.sort is _UNKNOWN:
            return _with_unknown(other, one)
        starts_a_total = one.sort is _NUMBER and one.const == 0
        if starts_a_total and other.sort in (_TENSOR, _ARRAY):
            return other
    return NUMBER if a.is_number and b.is_number else _conflict(a, b)


def _with_unknown(value: Value, unknown: Value) -> Value:
    if unknown.tags & MAYBE_TENSOR and value.sort is not _TENSOR:
        return _conflict(value, unknown)  # Taking it for that sort would turn a tensor into something else.
    merged = possibly(value)._replace(
        volatile=_join_volatility(unknown.volatile, value.volatile),
        tags=(unknown.tags | value.tags) & ~FOREIGN,
        gap=unknown.gap or value.gap,
    )
    if value.sort is not _TENSOR:
        return merged
    # What is suspected of the unknown may contradict what is known of the tensor.
    news = unknown.suspicions & ~value.suspicions
    if news & OF_DTYPE:
        merged = merged._replace(dtype=None, tags=merged.tags | (news | value.suspicions) & OF_DTYPE)
    if news & OF_RANK:
        merged = merged._replace(shape=None, tags=merged.tags | value.suspicions & OF_RANK)
    if news & OF_KIND:
        merged = merged._replace(variable=None, tags=merged.tags | (news | value.suspicions) & OF_KIND)
    return merged._replace(tags=merged.tags & ~MAYBE_TENSOR)


def _conflict(a: Value, b: Value) -> Value:
    """It can still be called, and what is put into it later can still be found."""
    tags = a.suspicions | b.suspicions
    for side in (a, b):
        if not side.is_number:
            tags |= side.tags & (LOADER | NUMPY | ELEMENT)
    if not tags & MAYBE_TENSOR and _gives_no_tensor(a) and _gives_no_tensor(b):
        tags |= FOREIGN
    held = [*leaves(a), *leaves(b)]  # A helper often gives one tensor or a list of them, all made in the same way.
    return MIXED._replace(
        tags=tags,
        variable=reduce(agreed, (leaf.variable for leaf in held)),
        volatile=reduce(_join_volatility, (leaf.volatile for leaf in held)),
        refs=_union(a.refs, b.refs)[:MOST_REFERENTS],
        cells=_union(cells_in(a), cells_in(b))[:MOST_REFERENTS],
        gap=a.gap or b.gap,
    )


def _gives_no_tensor(value: Value) -> bool:
    return value.sort in (_NUMBER, _BOXED, _TEXT, _ARRAY) or bool(value.tags & FOREIGN)


def _join_shapes(a: Shape | None, b: Shape | None) -> Shape | None:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(map(agreed, a, b))


def _join_dtypes(a: Value, b: Value) -> str | None:
    """The 0 that a running total starts from takes the type of what is added to it."""
    if b.integer == 0:
        return a.dtype
    if a.integer == 0:
        return b.dtype
    return None


def _join_tags(a: Value, b: Value) -> int:
    tags = (a.tags | b.tags) & ~FOREIGN | a.tags & b.tags
    if a.sort is _TENSOR and a.shape != b.shape and a.rank != b.rank:
        tags |= (a.suspicions | b.suspicions) & OF_RANK
    if a.sort is _ARRAY and a.dtype != b.dtype and (a.dtype in INTEGERS or b.dtype in INTEGERS):
        return tags | MAYBE_INTEGER  # For the tensor that may be made of it.
    if a.sort is not _TENSOR and not tags & MAYBE_TENSOR:
        return tags
    in_doubt = 0
    if a.dtype is None or a.dtype != b.dtype:
        in_doubt |= OF_DTYPE
    if a.variable is None or a.variable != b.variable:
        in_doubt |= OF_KIND
    return tags & ~(OF_DTYPE | OF_KIND) | (a.suspicions | b.suspicions) & in_doubt


def _join_contents(a: Value, b: Value) -> tuple[tuple[Value, ...] | None, Value | None]:
    """The `items` and the `element` of the merged value."""
    if a.sort is not _SEQUENCE and not (a.items or a.element or b.items or b.element):
        return None, None
    if a.items is not None and b.items is not None and len(a.items) == len(b.items) and a.keys == b.keys:
        return tuple(map(join, a.items, b.items)), None
    return None, join_all([*(a.items or ()), *(b.items or ()), a.element or NOTHING, b.element or NOTHING])


def _join_volatility(a: Volatility | None, b: Volatility | None) -> Volatility | None:
    if a == b:
        return a
    sources = tuple(dict.fromkeys(source for each in (a, b) if each for source in each.sources))
    if a and b and (a.when, a.test, a.negated) == (b.when, b.test, b.negated):
        return a._replace(sources=sources, holds=agreed(a.holds, b.holds), presumed=a.presumed or b.presumed)
    return Volatility(When.SOMETIMES, sources)
