"""The things that names refer to, and the mutable places that hold values."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from torch_migrate.transforms.domain.values import NOTHING, NOTHING_, Value, Volatility, join

if TYPE_CHECKING:
    from torch_migrate.transforms.project.modules import Module

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# What running a statement does to autograd.
BUILDS = 1  # It may record a graph that is not volatile.
TRAINS = 2  # It runs a backward pass, or keeps a graph for one.

# An OBJECT's `refs` hold the classes below, a project's Module, or the dotted name of something outside the project.


class Slot:
    """A place that only ever widens. Whoever read it runs again when it does."""

    __slots__ = ("readers", "value")

    def __init__(self) -> None:
        self.value = NOTHING
        self.readers: dict[Frame, None] = {}

    def read(self, reader: Frame) -> Value:
        self.readers[reader] = None
        return self.value

    def write(self, value: Value, stale: dict[Frame, None]) -> None:
        widened = value if self.value.sort is NOTHING_ else join(self.value, value)
        if widened is not self.value and widened != self.value:
            self.value = widened
            stale.update(self.readers)


class Cell(dict[object, Slot]):
    """The slots of a container, of an instance or of a scope, made on demand."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__
    __ne__ = object.__ne__

    def __missing__(self, key: object) -> Slot:
        slot = self[key] = Slot()
        return slot


class Frame:
    """One module body, or one function with one set of arguments, and what was found by running it."""

    def __init__(self, module: Module, node: ast.Module | FunctionNode, function: Function | None = None) -> None:
        self.module = module
        self.node = node
        self.function = function
        self.arguments: dict[str, Value] = {}
        self.values: dict[ast.AST, Value] = {}
        self.unreached: dict[ast.AST, Value] = {}  # In branches that these arguments rule out.
        self.shared = Cell()  # Its variables, as inner functions see them.
        self.imported: dict[str, Value] = {}
        self.made: dict[object, object] = {}  # One object for each expression, however often it runs.
        self.result = Slot()
        self.callees: dict[Frame, None] = {}
        self.effects: dict[ast.stmt, int] = {}
        self.consumers: dict[ast.stmt, Volatility] = {}  # Statements that feed volatile data to parameters.
        self.trains = False
        self.builds = False  # It leaves a graph behind, in an attribute.
        self.consumes = False
        self.running = False
        self.runs = 0


@dataclass(eq=False)
class Function:
    node: FunctionNode
    scope: Frame  # Where it was defined.
    owner: Class | None = None
    binding: str = "instance"  # Or "static", "class" or "property".
    defaults: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    module: Module
    bases: list[object] = field(default_factory=list)
    lineage: list[Class] = field(default_factory=list)  # Itself, then the project's classes that it derives from.
    outside_bases: list[str] = field(default_factory=list)
    members: dict[str, Value] = field(default_factory=dict)
    attributes: Cell = field(default_factory=Cell)  # Of all its instances.
    moved: bool = False  # An instance is sent to a GPU.

    def derive_from(self, bases: list[object]) -> None:
        self.bases = bases
        self.lineage = [self]
        for cls in self.lineage:
            self.lineage.extend(base for base in cls.bases if isinstance(base, Class) and base not in self.lineage)
        self.outside_bases = [base for cls in self.lineage for base in cls.bases if isinstance(base, str)]

    def inherits(self, prefix: str) -> bool:
        return any(base.startswith(prefix) for base in self.outside_bases)

    def member(self, name: str, after: Class | None = None) -> Value | None:
        lineage = self.lineage
        for cls in lineage[lineage.index(after) + 1 :] if after in lineage else lineage:
            if name in cls.members:
                return cls.members[name]
        return None


@dataclass(frozen=True)
class Instance:
    cls: Class


@dataclass(frozen=True)
class Super:
    instance: Value
    after: Class


@dataclass(frozen=True)
class Bound:
    """A function with its first arguments given: a method, or a `functools.partial`."""

    target: object
    args: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(eq=False)
class Made:
    """What a call of something outside the project made: a layer, an optimizer, a loader."""

    name: str
    node: ast.AST
    call: Call
    moved: bool = False
    called: bool = False
    inputs: list[tuple[Frame, int, Value]] = field(default_factory=list)  # Of a layer: who gave it what, in which run.


class Call(NamedTuple):
    args: list[Value]
    keywords: dict[str, Value]
    node: ast.Call | None = None
    starred: bool = False  # More arguments may be hidden in `*args` or `**kwargs`.
    spread: Value | None = None  # Each item of a `*args` of unknown length.

    def get(self, index: int, *names: str) -> Value | None:
        if 0 <= index < len(self.args):
            return self.args[index]
        return next((self.keywords[name] for name in names if name in self.keywords), None)

    def integer(self, index: int, *names: str) -> int | None:
        value = self.get(index, *names)
        return value.integer if value else None

    def flag(self, index: int, name: str, default: bool) -> bool | None:
        value = self.get(index, name)
        if value is None:
            return None if self.starred else default
        return value.truth

    def values(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    def rest(self) -> Call:
        return self._replace(args=self.args[1:])
