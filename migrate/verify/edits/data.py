"""A trial as plain data, which is all that passes to the process that runs it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from torch_migrate.transforms.model import Release

RESULT = "_result"  # Variables whose names start so hold the values of expressions.
REACHED = "_reached"  # A function that notes that a conditional piece of changed code ran, and returns its argument.
SQUARE = (4, 4)  # A matrix of this shape is made symmetric and positive definite.


@dataclass(frozen=True)
class Guess:
    """`kind` is tensor, array, number, boxed, constant, named, layer, model, optimizer, list, tuple or dict."""

    kind: str
    shape: tuple[int | None, ...] = ()  # Sizes of None are left to whoever makes the value.
    dtype: str = "float"
    variable: bool = False
    history: bool = False
    parameter: bool = False
    volatile: bool = False
    volatile_if: tuple[str, bool] | None = None  # The source of a test, and the answer that makes it volatile.
    strided: str = ""  # "always", or "today" for what was contiguous in 0.3.
    value: Any = None  # Of a constant; the dotted name of something named, or of a layer's class.
    items: tuple[Guess, ...] = ()
    signs: bool = False  # Its elements are 1 and -1.
    weak: bool = False  # Much that is wrong would agree on it: a single element, or no sign.
    unlikely: bool = False  # Its dtype is not the likeliest, so it proves nothing if today's torch refuses it.
    foreign: bool = False  # It may well be something else that has the same methods, so a difference proves nothing.


@dataclass(frozen=True)
class Operand:
    name: str
    source: str  # The user's code that it stands for.
    guesses: tuple[Guess, ...]
    temporary: bool = False  # Nothing else holds it, so what becomes of it does not matter.


@dataclass(frozen=True)
class Snippet:
    """Two programs over the same operands."""

    before: str
    after: str
    operands: tuple[Operand, ...]
    prelude: str = ""  # The imports and helpers of `after`.
    stored: tuple[str, ...] = ()  # The variables that it sets.
    marks: frozenset[int] = frozenset()  # The calls of REACHED that both sides have.


@dataclass(frozen=True)
class Trial:
    """The first snippet is the least code that holds the edit. The others add what consumes its value."""

    ladder: tuple[Snippet, ...]
    release: Release
    assumed: bool  # Its evidence may rule out some of the guesses.
    python2: bool = False  # `/` on integers floored.
    graphless: bool = False  # It is there to keep a graph from being built.
