"""What is known of a value. `merging` says what is known of one that may be either of two.

Shapes and dtypes are those that the value has once the code is migrated.
"""

from __future__ import annotations

import ast
import enum
from collections.abc import Callable, Iterable
from typing import NamedTuple

from torch_migrate.transforms.domain.evidence import Evidence, Gap

Shape = tuple[int | None, ...]  # None is a size that is not known.

FLOATS = frozenset({"float", "double", "half"})
INTEGERS = frozenset({"long", "int", "short", "int8", "uint8"})
_LITERAL_DTYPES = {bool: "bool", int: "long", float: "float"}

# Code such as `x = [x]` in a loop would nest for ever. A sequence of this depth that is put into another one becomes an
# unknown, which may hold the tensors that it held.
DEEPEST_NESTING = 4
# Sequences whose items differ in kind are short. Of a longer one, only what all its items have in common is kept.
LONGEST_TUPLE = 24
# Strings matter as keys, flags and the names of types. A longer one is a message or a path, and would only make calls
# with different ones look different. It is known to be some string.
LONGEST_TEXT = 39


class Sort(enum.Enum):
    NOTHING = "nothing"  # No value has been seen yet.
    UNKNOWN = "unknown"
    MIXED = "mixed"  # It is of one sort here, and of another there.
    NONE = "None"
    NUMBER = "number"
    BOXED = "number in 0.3, 0-d tensor today"  # Only on the expression that makes it; afterwards it is a NUMBER.
    TEXT = "str"
    TENSOR = "tensor"
    ARRAY = "array"
    SEQUENCE = "sequence"
    MAPPING = "dict"
    OBJECT = "object"  # Modules, functions, classes and instances: see `refs`.

    __hash__ = object.__hash__  # Tables are keyed by sort, and an enum's own hash is written in Python.


# This module is the interpreter's inner loop, and before Python 3.12 `Sort.TENSOR` takes several times as long to
# read as a global does. Other modules use the properties of `Value`, or `Sort` itself.
_NOTHING, _UNKNOWN, _MIXED, _NONE, _NUMBER, _BOXED, _TEXT, _TENSOR, _ARRAY, _SEQUENCE, _MAPPING, _OBJECT = Sort
NO_EVIDENCE, POSSIBLE, INFERRED, PROVED = Evidence


class Tag(enum.IntFlag):
    """Things that may be so of a value. They add up when values merge."""

    LOADER = enum.auto()  # It came out of a data loader.
    NUMPY = enum.auto()  # It was made from a NumPy array. Of a number: it is one of NumPy's scalars.
    SAMPLED = enum.auto()  # It was drawn at random.
    FRESH = enum.auto()  # It was made since the enclosing layer was called.
    STRIDED = enum.auto()  # A transposed view, on every release.
    CARRIED = enum.auto()  # Computed from such a view: contiguous in 0.3, strided today.
    ELEMENT = enum.auto()  # Taken from a plain tensor of unknown rank, so perhaps a number in 0.3.
    PARAMETER = enum.auto()  # It is a trainable parameter itself, not something computed from one.
    SQUEEZED = enum.auto()  # It may be 0-d today: it was squeezed, or is a scalar on some path.
    SWITCH = enum.auto()  # It tells whether there is a GPU.
    REDUCED = enum.auto()  # A tensor of unknown rank lost its first or last dimension, perhaps its only one.
    VERSION = enum.auto()  # It comes from `torch.__version__`.
    WRAPPED = enum.auto()  # It is, or is computed from, a `Variable(...)` that needs no gradient.
    RECTIFIED = enum.auto()  # It is what ReLU gave, which today's backward pass needs unchanged.
    PIECE = enum.auto()  # It is one of the views that `chunk`, `split` or `unbind` gave.
    # The suspicions: what is left of a tensor's facts after they met others, or went through something not modelled.
    MAYBE_TENSOR = enum.auto()  # Its sort is not known, and it may be or hold one of the project's tensors.
    MAYBE_INTEGER = enum.auto()  # Its dtype is not known, and may be an integer one.
    MAYBE_MASK = enum.auto()  # Its dtype is not known, and may be bool.
    MAYBE_PLAIN = enum.auto()  # It is not known whether 0.3 had it as a Variable, and on some path it did not.
    MAYBE_VARIABLE = enum.auto()  # Likewise, and on some path it did.
    MAYBE_VECTOR = enum.auto()  # Its rank is not known, and on some path it has one dimension.
    # Unlike the others, this holds of a merged value only if it holds of both.
    FOREIGN = enum.auto()  # It is unknown, but comes from a library that gives no tensors.


# Plain ints: arithmetic on enum members is too slow for the interpreter's inner loop.
_TAGS = list(map(int, Tag))
LOADER, NUMPY, SAMPLED, FRESH, STRIDED, CARRIED, ELEMENT, PARAMETER, SQUEEZED, SWITCH, REDUCED, VERSION = _TAGS[:12]
WRAPPED, RECTIFIED, PIECE = _TAGS[12:15]
MAYBE_TENSOR, MAYBE_INTEGER, MAYBE_MASK, MAYBE_PLAIN, MAYBE_VARIABLE, MAYBE_VECTOR, FOREIGN = _TAGS[15:]
OF_DTYPE, OF_KIND = MAYBE_INTEGER | MAYBE_MASK, MAYBE_PLAIN | MAYBE_VARIABLE
OF_RANK = SQUEEZED | MAYBE_VECTOR
ORIGIN = LOADER | NUMPY | SAMPLED | FRESH | WRAPPED  # The tags that pass to whatever is computed from a tensor.


class When(enum.Enum):
    ALWAYS = "always"
    IF = "if"  # When `Volatility.test` holds.
    SOMETIMES = "sometimes"  # On a condition that cannot be written down here.
    INHERITED = "inherited"  # As the caller's argument was.


class Volatility(NamedTuple):
    when: When
    sources: tuple[ast.AST, ...] = ()  # The places that made the data volatile.
    test: ast.expr | None = None
    negated: bool = False  # It is volatile when `test` fails.
    holds: bool | None = None  # What the condition is in this calling context, if that is known.
    presumed: bool = False  # Data that was a Variable already was let through as it was.


class Cell:
    """The identity of one list or dict, or of the attributes of an object. What is put in is filed under it."""

    __slots__ = ("is_list",)

    def __init__(self, is_list: bool = False) -> None:
        self.is_list = is_list  # It is written as one, so it is no set, queue or iterator.


class Bounds(NamedTuple):
    """Those of a slice with no step. None is a bound that is left out."""

    start: int | None
    stop: int | None


class Value(NamedTuple):
    """A field that is None is not known, or does not apply to the sort."""

    sort: Sort
    evidence: Evidence = PROVED  # For all of the facts below.
    shape: Shape | None = None
    dtype: str | None = None  # Of a number: "long", "float" or "bool".
    device: str | None = None  # "cpu" or "gpu".
    # Whether 0.3 had it as an `autograd.Variable` (True) or as a plain tensor (False). Today they are one class.
    # Of an unknown value: which of the two it is, should it be a tensor.
    variable: bool | None = None
    history: bool | None = None  # It may be part of an autograd graph.
    tags: int = 0
    volatile: Volatility | None = None  # None if it is not known to be volatile.
    const: bool | int | float | str | None = None  # The literal that it equals.
    items: tuple[Value, ...] | None = None  # What a sequence of known length, or a `**kwargs`, was made with.
    element: Value | None = None  # What any other sequence or `**kwargs` was made with.
    cases: tuple[Value, ...] | None = None  # The values that `element` sums up, where they can still be told apart.
    refs: tuple[object, ...] = ()  # The things that an OBJECT may be: see `objects`.
    cells: tuple[Cell, ...] = ()  # The lists or dicts that it may be. A tuple has none.
    keys: tuple[str, ...] | None = None  # Of a `**kwargs`: the key of each item.
    fields: tuple[str, ...] | None = None  # Of a named tuple: the name of each item.
    bounds: Bounds | None = None  # Of a slice.
    gap: Gap | None = None  # Of an unknown, or of a tensor whose dtype or kind is not known.

    @property
    def is_proved(self) -> bool:
        return self.evidence is PROVED

    @property
    def is_tensor(self) -> bool:
        return self.sort is _TENSOR

    @property
    def is_array(self) -> bool:
        return self.sort is _ARRAY

    @property
    def is_number(self) -> bool:
        return self.sort is _NUMBER or self.sort is _BOXED

    @property
    def is_sequence(self) -> bool:
        return self.sort is _SEQUENCE

    @property
    def is_mapping(self) -> bool:
        return self.sort is _MAPPING

    @property
    def is_object(self) -> bool:
        return self.sort is _OBJECT

    @property
    def is_none(self) -> bool:
        return self.sort is _NONE

    @property
    def is_nothing(self) -> bool:
        return self.sort is _NOTHING

    @property
    def is_unknown(self) -> bool:
        return self.sort is _UNKNOWN or self.sort is _MIXED or self.sort is _NOTHING

    @property
    def may_be_tensor(self) -> bool:
        return self.sort is _TENSOR or self.is_unknown

    @property
    def is_identified(self) -> bool:
        """It is known which objects, lists or dicts it may be."""
        return bool(self.refs or self.cells)

    @property
    def is_empty_tuple(self) -> bool:
        return self.sort is _SEQUENCE and self.items == () and not self.cells and self.is_proved

    @property
    def is_scalar(self) -> bool:
        """It is 0-d today. In 0.3 it had shape (1,)."""
        return self.sort is _TENSOR and self.shape == ()

    @property
    def is_column(self) -> bool:
        """Its shape is proved to be (n, 1), where n is not known."""
        return self.sort is _TENSOR and self.is_proved and self.shape == (None, 1)

    @property
    def is_mask(self) -> bool:
        return self.sort is _TENSOR and self.dtype == "bool"

    @property
    def suspicions(self) -> int:
        """The tags of a value of which all that is known is that it may be, or hold, this one."""
        sort = self.sort
        if sort is _TENSOR or self.tags & MAYBE_TENSOR:
            return self._own_suspicions()
        found = self.element.suspicions if self.element else 0
        for item in self.items or ():
            found |= item.suspicions
        return found

    def _own_suspicions(self) -> int:
        found = MAYBE_TENSOR | self.tags & (STRIDED | CARRIED)
        if self.shape is None:
            found |= self.tags & OF_RANK
        elif len(self.shape) < 2:
            found |= MAYBE_VECTOR | self.tags & SQUEEZED if self.shape else SQUEEZED
        if self.dtype is None:
            found |= self.tags & OF_DTYPE
        elif self.dtype in INTEGERS:
            found |= MAYBE_INTEGER
        elif self.dtype == "bool":
            found |= MAYBE_MASK
        if self.variable is None:
            return found | self.tags & OF_KIND
        return found | (MAYBE_VARIABLE if self.variable else MAYBE_PLAIN)

    def may_be(self, suspicion: int) -> bool:
        """On some path it is such a tensor. That it is not known to be one is not enough."""
        return self.may_be_tensor and bool(self.suspicions & suspicion)

    @property
    def only_wrapped(self) -> bool:
        """Nothing but `Variable(...)` made it a Variable, so once migrated it will look like a plain tensor."""
        return self.sort is _TENSOR and bool(self.variable and self.tags & WRAPPED) and not self.history

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def integer(self) -> int | None:
        """The literal that it equals, if that is an int and not a bool."""
        if self.sort is _NUMBER and type(self.const) is int:
            return self.const
        return None

    @property
    def text(self) -> str | None:
        """The literal that it equals, if that is a string."""
        return self.const if isinstance(self.const, str) else None

    @property
    def truth(self) -> bool | None:
        """What `bool()` of it gives."""
        if self.const is not None:
            return bool(self.const)
        if self.sort is _NONE and self.is_proved:
            return False
        if self.keys is not None:
            return bool(self.keys)
        if self.fields or self.bounds:
            return True
        return None


_POSITIONS = {name: position for position, name in enumerate(Value._fields)}


def _replaced(value: Value, **changes: object) -> Value:
    """A named tuple's own `_replace` looks for every field among the changes, which takes three times as long."""
    fields: list[object] = list(value)
    for name in changes:
        fields[_POSITIONS[name]] = changes[name]
    return tuple.__new__(Value, fields)


Value._replace = _replaced  # type: ignore[method-assign, assignment]

NOTHING = Value(Sort.NOTHING)
UNKNOWN = Value(Sort.UNKNOWN, NO_EVIDENCE)
NO_TENSOR = Value(Sort.UNKNOWN, NO_EVIDENCE, tags=FOREIGN)
MIXED = Value(Sort.MIXED, NO_EVIDENCE)
NONE = Value(Sort.NONE)
NUMBER = Value(Sort.NUMBER)
INT = Value(Sort.NUMBER, dtype="long")
FLOAT = Value(Sort.NUMBER, dtype="float")
BOOL = Value(Sort.NUMBER, dtype="bool")
TEXT = Value(Sort.TEXT)
ARRAY = Value(Sort.ARRAY)
SOME_TENSOR = Value(Sort.TENSOR, INFERRED)

# Calling the class with keywords takes twice as long as calling this, and most expressions make a value.
_new = Value.__new__
# And a tuple is made in a third of that time.
_BEFORE_REFS, _AFTER_REFS = Value(_OBJECT)[: _POSITIONS["refs"]], Value(_OBJECT)[_POSITIONS["refs"] + 1 :]


def literal(const: bool | int | float | str) -> Value:
    if isinstance(const, str):
        return _new(Value, _TEXT, const=const)
    return _new(Value, _NUMBER, dtype=_LITERAL_DTYPES[type(const)], const=const)


def text_of(const: str) -> Value:
    return literal(const) if len(const) <= LONGEST_TEXT else TEXT


def whole_number(const: int | None) -> Value:
    return _new(Value, _NUMBER, dtype="long", const=const)


def boolean(const: bool | None = None, tags: int = 0) -> Value:
    return _new(Value, _NUMBER, dtype="bool", const=const, tags=tags)


def thing(referent: object) -> Value:
    return tuple.__new__(Value, (*_BEFORE_REFS, (referent,), *_AFTER_REFS))


def tuple_of(items: Iterable[Value]) -> Value:
    return _new(Value, _SEQUENCE, items=tuple(map(_shallow, items)))


def sequence_of(element: Value) -> Value:
    return _new(Value, _SEQUENCE, element=_shallow(element))


def keywords_of(named: dict[str, Value]) -> Value:
    """The dict that a function gets as its `**kwargs`."""
    return _new(Value, _MAPPING, keys=tuple(named), items=tuple(map(_shallow, named.values())))


def suspected(suspicions: int) -> Value:
    """An unknown that may be, or hold, a tensor of which these are true."""
    return _new(Value, _UNKNOWN, NO_EVIDENCE, tags=suspicions) if suspicions else UNKNOWN


def blurred(value: Value) -> Value:
    """An unknown that may be, or hold, whatever tensors this value is or holds."""
    return _new(Value, _UNKNOWN, NO_EVIDENCE, tags=value.suspicions, cells=cells_in(value))


def cells_in(value: Value) -> tuple[Cell, ...]:
    """Its own, and those of all that it was made with."""
    if not value.items and not value.element:
        return value.cells
    found = list(value.cells)
    for part in value.items or ():
        found += cells_in(part)
    if value.element:
        found += cells_in(value.element)
    return tuple(dict.fromkeys(found))


def _shallow(value: Value) -> Value:
    if (value.items or value.element) and _depth(value) >= DEEPEST_NESTING:
        return blurred(value)
    return value


def _depth(value: Value) -> int:
    if parts := value.items or value.cases:
        return 1 + max(map(_depth, parts))
    if value.element:
        return 1 + _depth(value.element)
    return 0


def known(value: Value) -> Value:
    """For a place that is read before anything was seen to be written to it."""
    return UNKNOWN if value.sort is _NOTHING else value


def unboxed(value: Value) -> Value:
    return value._replace(sort=_NUMBER) if value.sort is _BOXED else value


def inexact(value: Value) -> Value:
    """Some value like this one: its literal, keys, fields and bounds are forgotten."""
    return value._replace(const=None, keys=None, fields=None, bounds=None)


def lowered(value: Value, evidence: Evidence) -> Value:
    """The same facts, on no more than this evidence."""
    if value.evidence <= evidence or value.sort is _NOTHING:
        return value
    if value.sort is _NONE:
        return UNKNOWN
    if value.items:  # They keep their names.
        return value._replace(evidence=evidence)
    return value._replace(evidence=evidence, const=None, keys=None, bounds=None)


def inferred(value: Value) -> Value:
    """It is this in nearly all code."""
    return lowered(value, INFERRED)


def possibly(value: Value) -> Value:
    """It is this, or something unknown."""
    return lowered(value, POSSIBLE)


def as_sure_as(source: Value, value: Value) -> Value:
    """What is taken from a value has no better evidence than that value."""
    if source.evidence is PROVED:
        return value
    return lowered(value, max(source.evidence, POSSIBLE))


def as_tensor(value: Value) -> Value:
    """An unknown that is used as only a tensor can be."""
    if value.sort is _TENSOR:
        return value
    return value._replace(
        sort=_TENSOR, evidence=INFERRED, tags=value.tags & ~(MAYBE_TENSOR | FOREIGN), refs=(), cells=()
    )


def deeply(value: Value, change: Callable[[Value], Value]) -> Value:
    """Apply `change` to a value or, if it is a sequence, to what it holds."""
    if value.sort is not _SEQUENCE:
        return change(value)
    items, element = value.items, value.element
    if items:
        items = tuple(deeply(item, change) for item in items)
    if element:
        element = deeply(element, change)
    return value._replace(items=items, element=element, cases=None)


def leaves(value: Value) -> list[Value]:
    """The value itself or, if it is a sequence, all that it was made with."""
    if value.sort is not _SEQUENCE:
        return [value]
    found = []
    for item in value.items or ():
        found += leaves(item)
    if value.element:
        found += leaves(value.element)
    return found


def holds_graph(value: Value) -> bool:
    """Keeping it may keep an autograd graph alive."""
    if value.sort is _SEQUENCE:
        return any(map(holds_graph, leaves(value)))
    return bool(value.history) and not value.volatile and not value.tags & PARAMETER
