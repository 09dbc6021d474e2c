"""What is known of a value, and how two such beliefs merge.

The lattice is optimistic: an unknown value merged with a known one keeps the known facts and loses `sure`.
That flag is what separates a safe edit from an assumed one. Facts that disagree become unknown, and kinds
that disagree become MIXED. Shapes and dtypes are those that the value has once the code is migrated.
"""

from __future__ import annotations

import ast
import enum
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Shape = tuple[int | None, ...]

FLOATS = frozenset({"float", "double", "half"})
INTEGERS = frozenset({"long", "int", "short", "int8", "uint8"})
MOST_REFERENTS = 12
DEEPEST_NESTING = 3


class Sort(enum.Enum):
    NOTHING = "nothing"  # No value has been seen yet.
    UNKNOWN = "unknown"
    MIXED = "mixed"
    NONE = "None"
    NUMBER = "number"
    BOXED = "number in 0.3, 0-d tensor today"  # Only on the expression that makes it; afterwards it is a NUMBER.
    TEXT = "str"
    TENSOR = "tensor"
    ARRAY = "array"
    SEQUENCE = "sequence"
    MAPPING = "dict"
    OBJECT = "object"  # Modules, functions, classes and instances: see `refs`.


NOTHING_, UNKNOWN_, MIXED_, NONE_, NUMBER_, BOXED_, TEXT_, TENSOR_, ARRAY_, SEQUENCE_, MAPPING_, OBJECT_ = Sort


class Tag(enum.IntFlag):
    """Things that may be so of a value. They add up when values merge."""

    LOADER = enum.auto()  # It came out of a data loader.
    NUMPY = enum.auto()  # It was made from a NumPy array.
    SAMPLED = enum.auto()  # It was drawn at random.
    FRESH = enum.auto()  # It was made since the enclosing layer was called.
    STRIDED = enum.auto()  # A transposed view, on every release.
    CARRIED = enum.auto()  # Computed from such a view: contiguous in 0.3, strided today.
    ELEMENT = enum.auto()  # Taken from a plain tensor of unknown rank, so perhaps a number in 0.3.
    PARAMETER = enum.auto()
    SQUEEZED = enum.auto()  # It may be 0-d today: it was squeezed, or is a scalar on some path.
    SWITCH = enum.auto()  # It tells whether there is a GPU.
    REDUCED = (
        enum.auto()
    )  # A tensor of unknown rank lost its first or last dimension, which may have been its only one.
    VERSION = enum.auto()  # It comes from `torch.__version__`.
    WRAPPED = enum.auto()  # It is, or is computed from, a `Variable(...)` that needs no gradient.


# Plain ints: arithmetic on enum members is too slow for the interpreter's inner loop.
LOADER, NUMPY, SAMPLED, FRESH, STRIDED, CARRIED, ELEMENT, PARAMETER, SQUEEZED, SWITCH, REDUCED, VERSION, WRAPPED = map(
    int, Tag
)
ORIGIN = LOADER | NUMPY | SAMPLED | FRESH | WRAPPED


class When(enum.Enum):
    ALWAYS = "always"
    IF = "if"  # When `Volatility.test` holds.
    SOMETIMES = "sometimes"  # On a condition that cannot be written down here.
    INHERITED = "inherited"  # As the caller's argument was.


class Volatility(NamedTuple):
    when: When
    sources: tuple[ast.AST, ...] = ()
    test: ast.expr | None = None
    negated: bool = False
    holds: bool | None = None  # What the condition is in this calling context, if that is known.


class Value(NamedTuple):
    sort: Sort
    sure: bool = True
    shape: Shape | None = None
    dtype: str | None = None  # For a number: "long", "float" or "bool".
    device: str | None = None  # "cpu" or "gpu"
    variable: bool | None = None  # In 0.3: a Variable, or a plain tensor. Of an unknown: which, if it is a tensor.
    history: bool | None = None  # It may be part of an autograd graph.
    tags: int = 0
    volatile: Volatility | None = None
    const: Any = None
    items: tuple[Value, ...] | None = None  # Of a sequence of known length.
    element: Value | None = None  # Of any other sequence.
    refs: tuple[Any, ...] = ()  # What an OBJECT may be; the cells behind a list or a dict.

    @property
    def is_tensor(self) -> bool:
        return self.sort is TENSOR_

    @property
    def is_number(self) -> bool:
        return self.sort is NUMBER_ or self.sort is BOXED_

    @property
    def is_unknown(self) -> bool:
        return self.sort is UNKNOWN_ or self.sort is MIXED_ or self.sort is NOTHING_

    @property
    def may_be_tensor(self) -> bool:
        return self.sort is TENSOR_ or self.is_unknown

    @property
    def is_scalar(self) -> bool:
        """It is 0-d today. In 0.3 it had shape (1,)."""
        return self.sort is TENSOR_ and self.shape == ()

    @property
    def is_column(self) -> bool:
        """Its shape is sure to be (n, 1), where n is not known."""
        return self.sort is TENSOR_ and self.sure and self.shape == (None, 1)

    @property
    def is_mask(self) -> bool:
        return self.sort is TENSOR_ and self.dtype == "bool"

    @property
    def only_wrapped(self) -> bool:
        """Nothing but `Variable(...)` made it a Variable, so once migrated it will look like a plain tensor."""
        return self.sort is TENSOR_ and bool(self.variable and self.tags & WRAPPED) and not self.history

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def integer(self) -> int | None:
        return self.const if self.sort is NUMBER_ and type(self.const) is int else None

    @property
    def truth(self) -> bool | None:
        if self.sort is NONE_ and self.sure:
            return False
        return None if self.const is None else bool(self.const)


NOTHING = Value(NOTHING_)
UNKNOWN = Value(UNKNOWN_, False)
MIXED = Value(MIXED_, False)
NONE = Value(NONE_)
NUMBER = Value(NUMBER_)
INT = Value(NUMBER_, dtype="long")
FLOAT = Value(NUMBER_, dtype="float")
BOOL = Value(NUMBER_, dtype="bool")
TEXT = Value(TEXT_)
ARRAY = Value(ARRAY_)
SOME_TENSOR = Value(TENSOR_, False)


def thing(referent: object) -> Value:
    return Value(OBJECT_, refs=(referent,))


def depth(value: Value) -> int:
    if value.items:
        return 1 + max(map(depth, value.items))
    return 1 + depth(value.element) if value.element else 0


def _shallow(value: Value) -> Value:
    nested = value.sort is SEQUENCE_ and depth(value) >= DEEPEST_NESTING
    return Value(SEQUENCE_, element=UNKNOWN) if nested else value


def tuple_of(items: Iterable[Value]) -> Value:
    return Value(SEQUENCE_, items=tuple(map(_shallow, items)))


def sequence_of(element: Value) -> Value:
    return Value(SEQUENCE_, element=_shallow(element))


def unsure(value: Value) -> Value:
    if not value.sure or value.sort is NOTHING_:
        return value
    return UNKNOWN if value.sort is NONE_ else value._replace(sure=False, const=value.const if value.items else None)


def deeply(value: Value, change: Callable[[Value], Value]) -> Value:
    """Apply `change` to a value or, if it is a sequence, to what it holds."""
    if value.sort is not SEQUENCE_:
        return change(value)
    items = value.items and tuple(deeply(item, change) for item in value.items)
    return value._replace(items=items, element=value.element and deeply(value.element, change))


def leaves(value: Value) -> list[Value]:
    if value.sort is not SEQUENCE_:
        return [value]
    parts = [*(value.items or ()), *([value.element] if value.element else [])]
    return [leaf for part in parts for leaf in leaves(part)]


def join_all(values: Iterable[Value]) -> Value:
    result = NOTHING
    for value in values:
        result = join(result, value)
    return result


def join(a: Value, b: Value) -> Value:
    if a is b or b.sort is NOTHING_:
        return a
    if a.sort is NOTHING_:
        return b
    if a.sort is not b.sort:
        return _join_sorts(a, b)
    if a == b:
        return a
    refs = a.refs + tuple(ref for ref in b.refs if ref not in a.refs) if b.refs else a.refs
    items, element = _join_contents(a, b) if a.sort is SEQUENCE_ or (a.items and a.const == b.const) else (None, None)
    return Value(
        a.sort,
        a.sure and b.sure and len(refs) <= MOST_REFERENTS,
        _join_shapes(a.shape, b.shape),
        a.dtype if a.dtype == b.dtype or _is_zero(b) else b.dtype if _is_zero(a) else None,
        a.device if a.device == b.device else None,
        a.variable if a.variable == b.variable else None,
        a.history if a.history == b.history else (a.history or b.history or None),
        a.tags
        | b.tags
        | (
            SQUEEZED
            if a.sort is TENSOR_ and (a.shape == ()) != (b.shape == ()) and a.shape is not None and b.shape is not None
            else 0
        ),
        _join_volatility(a.volatile, b.volatile),
        a.const if a.const == b.const else None,
        items,
        element,
        refs[:MOST_REFERENTS],
    )


def _is_zero(value: Value) -> bool:
    """The 0 that a running total starts from. It takes the type of what is added to it."""
    return value.integer == 0


def _join_sorts(a: Value, b: Value) -> Value:
    if a.sort is MIXED_ or b.sort is MIXED_:
        return MIXED
    for one, other in ((a, b), (b, a)):
        if one.sort is NONE_:
            return other if other.const is None else other._replace(const=None)
    for one, other in ((a, b), (b, a)):
        if one.sort is UNKNOWN_:
            volatile = _join_volatility(one.volatile, other.volatile)
            return unsure(other)._replace(volatile=volatile, tags=one.tags | other.tags)
        if one.sort is NUMBER_ and one.const == 0 and other.sort in (TENSOR_, ARRAY_):
            return other
    return NUMBER if a.is_number and b.is_number else MIXED


def _join_shapes(a: Shape | None, b: Shape | None) -> Shape | None:
    if a is None or b is None or len(a) != len(b):
        return None
    return a if a == b else tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def _join_contents(a: Value, b: Value) -> tuple[tuple[Value, ...] | None, Value | None]:
    if a.items is not None and b.items is not None and len(a.items) == len(b.items):
        return tuple(map(join, a.items, b.items)), None
    return None, join_all([*(a.items or ()), *(b.items or ()), a.element or NOTHING, b.element or NOTHING])


def _join_volatility(a: Volatility | None, b: Volatility | None) -> Volatility | None:
    if a == b:
        return a
    sources = tuple(dict.fromkeys((a.sources if a else ()) + (b.sources if b else ())))
    if a and b and (a.when, a.test, a.negated) == (b.when, b.test, b.negated):
        return a._replace(sources=sources, holds=a.holds if a.holds == b.holds else None)
    return Volatility(When.SOMETIMES, sources)
