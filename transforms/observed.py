"""What a run of the old code showed, as plain data that the application hands to the transforms."""

from __future__ import annotations

import ast
import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Span = tuple[int, int, int, int]  # Where `ast` says that a node starts and ends, in `Parsed.text`.

DIFFERENCE_RULE = "run-difference"


def span_of(node: ast.expr | ast.stmt) -> Span:
    return node.lineno, node.col_offset, node.end_lineno or node.lineno, node.end_col_offset or 0


class Seen(str, enum.Enum):
    TENSOR = "tensor"
    ARRAY = "array"
    NUMBER = "number"
    TEXT = "string"
    SEQUENCE = "sequence"
    NONE = "None"
    OTHER = "object"
    MANY = "many"  # The expression took more forms than are recorded, so they show nothing.


class Form(NamedTuple):
    """One value without its numbers, as the release that it was seen on had it."""

    kind: Seen
    shape: tuple[int | None, ...] | None = None  # A size above 1 is None, since it depends on the data.
    dtype: str | None = None  # As `Value` names them.
    device: str | None = None
    variable: bool | None = None  # None on a release that has only one kind of tensor.
    volatile: bool = False
    history: bool = False
    items: tuple[Form, ...] = ()  # The forms of the first few items of a sequence.

    def __str__(self) -> str:
        """Such as "a float Variable of rank 2"."""
        if self.kind is Seen.NONE:
            return "None"
        if self.shape is None:
            return _with_article(self.kind.value)
        noun = {True: "Variable", False: "plain tensor", None: self.kind.value}[self.variable]
        size = "one element" if self.shape == (1,) else f"rank {len(self.shape)}"
        return _with_article(" ".join(filter(None, ["volatile" * self.volatile, self.dtype, noun, "of", size])))


def _with_article(words: str) -> str:
    return f"{'an' if words[0] in 'aio' else 'a'} {words}"


class Operand(NamedTuple):
    """A part of an expression at fault, or that expression itself. A form is None on a side that did not get there."""

    span: Span
    old: Form | None
    new: Form | None
    is_whole: bool = False  # Its elements are whole numbers, whatever its dtype.


@dataclass(frozen=True)
class Fault:
    """A place at which the migrated code departs from the old, or at which the old code itself crashes."""

    description: str  # With the old and the new value.
    error: str = ""  # The message of the crash, if there was one.
    result: Operand | None = None
    operands: tuple[Operand, ...] = ()
    is_old: bool = False  # It is the old code that crashes, so its repair goes to both sides.
    attempt: int | None = 0  # Which of the rewrites that could be right to make. None, or past the last, makes none.


@dataclass(frozen=True)
class Observations:
    """Of one file."""

    forms: Mapping[Span, tuple[Form, ...]] = field(default_factory=dict)
    faults: Mapping[Span, Fault] = field(default_factory=dict)
