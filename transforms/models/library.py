"""The tables in which a library is described. Whatever a table leaves out is left to `unknowns`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from typing import NamedTuple

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import UNKNOWN, Sort, Value
from torch_migrate.transforms.models.protocol import Context

# What a call of one function gives.
Model = Callable[[Context, Call], Value]
# The same for a family of functions. The string is the part of the name that tells them apart.
FamilyModel = Callable[[Context, str, Call], Value]


def gives(value: Value) -> Callable[..., Value]:
    """A model that does not look at its arguments."""
    return lambda *_: value


def first_argument(context: Context, call: Call) -> Value:
    """The model of a function whose result is, for all that matters here, what it was given."""
    return call.value(0)


def makes_object(context: Context, name: str, call: Call) -> Value:
    """The model of a family of classes, whose pattern captures the whole dotted name."""
    return context.make(name, call)


def _no_answer(*_: object) -> None:
    return None


_unknown = gives(UNKNOWN)


class SortModel(NamedTuple):
    """What the values of one sort do. Each function gets the value after the context."""

    attribute: Callable[[Context, Value, str], Value] = _unknown
    method: Callable[[Context, Value, str, Call], Value] = _unknown
    element: Callable[[Context, Value], Value] = _unknown  # What a loop over it gives.
    item: Callable[[Context, Value, Value, bool], Value] = _unknown  # The flag: the index is written as a tuple.
    unary: Callable[[Value, ast.unaryop], Value] | None = None  # `-x`, `+x` and `~x`. None: they change no fact.


class ObjectModel(NamedTuple):
    """What the objects of a class do. Each function gets the object after the context."""

    call: Callable[[Context, Made, Call], Value] = _unknown
    attribute: Callable[[Context, Made, str], Value] = _unknown
    set_attribute: Callable[[Context, Made, str, Value], None] = _no_answer
    method: Callable[[Context, Made, str, Call], Value] = _unknown
    element: Callable[[Context, Made], Value] = _unknown  # What a loop over it gives.
    item: Callable[[Context, Made, Value], Value] | None = None  # What indexing it gives. None: the same as a loop.
    # As a rule, `x.name(...)` calls the attribute if that is known to be callable, and `method` is asked otherwise.
    methods_come_first: bool = False


class TypeTest(NamedTuple):
    """What `isinstance(x, ...)` shows about x."""

    outcome: bool | None  # None if it may go either way.
    if_true: Value
    if_false: Value | None = None  # None: nothing is shown.


class Library(NamedTuple):
    """Names are dotted and canonical. A pattern must match a whole name, and the first that does is taken."""

    packages: tuple[str, ...] = ()  # The top-level names that it is imported by.

    # Its names.
    canonical: Callable[[str], str] | None = None  # One spelling for a thing that has several.
    from_star: Callable[[str, str], str | None] = _no_answer  # What a name is after `from package import *`.
    constants: Mapping[str, Value] = {}
    functions: Mapping[str, Model] = {}
    families: Mapping[str, FamilyModel] = {}  # By a pattern with one group, for the names that `functions` lacks.

    # What it makes.
    sorts: Mapping[Sort, SortModel] = {}
    objects: Mapping[str, ObjectModel] = {}  # By a pattern for the name of the class.

    # The libraries are asked these in turn. One that answers None leaves it to the next.
    arithmetic: Callable[[Context, ast.operator, Value, Value], Value | None] | None = None
    compare: Callable[[Value, Value], Value | None] | None = None  # `==`, `<` and the like; not `is` or `in`.
    # It gets the tested variable, its value, and the referent of each type that it is tested for.
    type_test: Callable[[Context, ast.Name, Value, list[object]], TypeTest | None] | None = None
    type_predicates: Mapping[str, str] = {}  # Functions that are `isinstance` for one type, and that type.
