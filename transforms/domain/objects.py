"""The things that names refer to, and the mutable places that hold values.

An OBJECT's `refs` hold the `Function`, `Class`, `Instance`, `Super`, `Bound` and `Made` of this module, a project's
`Module`, or a string: the dotted name of something outside the project.
"""

from __future__ import annotations

import ast
import enum
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.values import NOTHING, UNKNOWN, Cell, Value, Volatility, cells_in, inferred
from torch_migrate.transforms.project.modules import Module

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# What running a statement does to autograd. These are bits, since it may do both.
BUILDS = 1  # It may record a graph that is not volatile.
TRAINS = 2  # It runs a backward pass, or keeps a graph for one.


class Slot:
    """A place that only ever widens. Whoever read it runs again when it does. Until it is written, it is `NOTHING`."""

    __slots__ = ("readers", "value")

    def __init__(self) -> None:
        self.value = NOTHING
        self.readers: dict[Frame, None] = {}  # A set that keeps its order, so that every run is the same.

    def read(self, reader: Frame) -> Value:
        self.readers[reader] = None
        return self.value

    def write(self, value: Value, stale: dict[Frame, None]) -> None:
        """If this adds anything, the readers are added to `stale`."""
        if value is self.value:
            return
        widened = join(self.value, value)
        if widened is not self.value and widened != self.value:
            self.value = widened
            stale.update(self.readers)


class Contents:
    """What is put into one list or dict after it was made, or into the attributes of one object."""

    __slots__ = ("by_key", "inner", "listers", "other_keys", "searchers", "suspicions")

    def __init__(self) -> None:
        self.by_key: defaultdict[str | None, Slot] = defaultdict(Slot)  # None is any key that is not a known string.
        self.other_keys = Slot()  # What those other keys are.
        self.listers: dict[Frame, None] = {}  # The frames that went through all the keys, and must hear of a new one.
        # A summary of it all, for the frames that only search it for tensors. It changes far less often than the slots.
        self.suspicions = 0
        self.inner: dict[Cell, None] = {}  # The lists and dicts in it.
        self.searchers: dict[Frame, None] = {}

    def put(self, key: str | None, value: Value, stale: dict[Frame, None]) -> None:
        """The frames to which this adds anything are added to `stale`."""
        slot = self.by_key[key]
        before = slot.value
        if before is NOTHING:
            stale.update(self.listers)
        slot.write(value, stale)
        if slot.value is before:
            return
        suspicions, cells = slot.value.suspicions, cells_in(slot.value)
        if suspicions & ~self.suspicions or any(cell not in self.inner for cell in cells):
            self.suspicions |= suspicions
            self.inner.update(dict.fromkeys(cells))
            stale.update(self.searchers)


# Which case of each enclosing loop is running, where a loop runs once for each of a few different items.
Case = tuple[int, ...]


class Frame:
    """One module body, or one function with one set of arguments, and what was found by running it."""

    def __init__(self, module: Module, node: ast.Module | FunctionNode, function: Function | None = None) -> None:
        self.module = module
        self.node = node
        self.function = function
        self.arguments: dict[str, Value] = {}
        self.running = False
        self.runs = 0

        # What its latest run found.
        self.values: dict[ast.AST, Value] = {}
        self.later_cases: dict[tuple[ast.AST, Case], dict[ast.AST, Value]] = {}  # `values` has each loop's first case.
        self.unreached: dict[ast.AST, Value] = {}  # The values in branches that these arguments rule out.
        self.callees: dict[Frame, None] = {}
        self.effects: dict[ast.stmt, int] = {}
        self.consumers: dict[ast.stmt, Volatility] = {}  # Statements that feed volatile data to parameters.

        # What other frames see of it.
        self.shared: defaultdict[str, Slot] = defaultdict(Slot)  # Its variables.
        self.rebound: dict[str, Slot] = {}  # What other functions assign to them, through `global` and `nonlocal`.
        self.wanted: dict[str, None] = {}  # Of a module: the variables that other frames have read.
        self.imported: dict[str, Value] = {}  # Of a module: the names that its top level imports.
        self.result = Slot()
        self.trains = False  # It runs a backward pass.
        self.builds = False  # It leaves a graph behind, in an attribute.
        self.consumes = False  # It feeds its caller's volatile data to parameters.

        # Each expression makes one object, however often it runs. Otherwise the facts would never stop changing.
        self.functions: dict[FunctionNode, Function] = {}
        self.made: dict[tuple[ast.AST, str, Case], Made] = {}
        self.cells: dict[tuple[object, Case], Cell] = {}

    def start_run(self) -> None:
        self.running = True
        self.runs += 1
        for found in (self.values, self.later_cases, self.unreached, self.callees, self.effects, self.consumers):
            found.clear()


class Binding(enum.Enum):
    """What a function becomes when it is read from a class or from an instance."""

    INSTANCE = enum.auto()
    STATIC = enum.auto()
    CLASS = enum.auto()
    PROPERTY = enum.auto()


@dataclass(eq=False)
class Function:
    node: FunctionNode
    scope: Frame  # Where it was defined.
    owner: Class | None = None  # The class in whose body it stands.
    binding: Binding = Binding.INSTANCE
    defaults: dict[str, Value] = field(default_factory=dict)
    positional: list[str] = field(default_factory=list)  # The names of the parameters that can be given by position.

    @property
    def name(self) -> str:
        return "lambda" if isinstance(self.node, ast.Lambda) else self.node.name


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    module: Module
    bases: list[object] = field(default_factory=list)
    lineage: list[Class] = field(default_factory=list)  # Itself, then the project's classes that it derives from.
    outside_bases: list[str] = field(default_factory=list)  # Those of its whole lineage.
    members: dict[str, Value] = field(default_factory=dict)  # What its own body binds.
    cell: Cell = field(default_factory=Cell)  # The attributes of all its instances.
    fields: tuple[str, ...] = ()  # Of a named tuple or a data class.
    moved: bool = False  # An instance is sent to a GPU.

    def derive_from(self, bases: list[object]) -> None:
        self.bases = bases
        self.lineage = [self]
        for cls in self.lineage:  # It grows while it is walked.
            self.lineage.extend(base for base in cls.bases if isinstance(base, Class) and base not in self.lineage)
        self.outside_bases = [base for cls in self.lineage for base in cls.bases if isinstance(base, str)]

    def inherits(self, prefix: str | tuple[str, ...]) -> bool:
        """It derives from an outside class whose dotted name starts so."""
        return any(base.startswith(prefix) for base in self.outside_bases)

    def member(self, name: str, after: Class | None = None) -> Value | None:
        """With `after`, it is looked up as `super()` does in that class."""
        lineage = self.lineage
        if after is not None and after in lineage:
            lineage = lineage[lineage.index(after) + 1 :]
        for cls in lineage:
            if name in cls.members:
                return cls.members[name]
        return None


class Instance(NamedTuple):
    """Any instance of a class of the project. They are not told apart."""

    cls: Class


class Super(NamedTuple):
    """What `super()` gives in a method of the class `after`."""

    instance: Value
    after: Class


class Bound(NamedTuple):
    """A function with its first arguments given: a method, or a `functools.partial`."""

    target: object
    args: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()

    def completed(self, call: Call) -> Call:
        """The call that its target gets."""
        whole = call.after(*self.args)
        return whole._replace(keywords=dict(self.keywords) | call.keywords) if self.keywords else whole


class Input(NamedTuple):
    """What a layer was applied to, and in which run of which frame."""

    frame: Frame
    run: int
    value: Value


@dataclass(eq=False)
class Made:
    """What a call of something outside the project made: a layer, an optimizer, a loader."""

    name: str  # The dotted name of its class.
    node: ast.AST  # Where it is made.
    call: Call  # What it is made with.
    moved: bool = False  # It is sent to a GPU.
    called: bool = False
    cell: Cell = field(default_factory=Cell)  # The attributes that the project gives it.
    inputs: list[Input] = field(default_factory=list)  # Kept only for the layers whose rules ask.


class Call(NamedTuple):
    """The arguments of a call."""

    args: list[Value]
    keywords: dict[str, Value]
    node: ast.Call | None = None  # None if the call is not written down, like that of a property.
    starred: bool = False  # More arguments may be hidden in `*args` or `**kwargs`.
    spread: Value | None = None  # Each item of a `*args` of unknown length.

    @staticmethod
    def of(*args: Value) -> Call:
        """A call that is not written down."""
        return Call(list(args), {})

    def get(self, index: int, *names: str) -> Value | None:
        """The argument that is given at this position, or under one of these names."""
        if 0 <= index < len(self.args):
            return self.args[index]
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        return None

    def value(self, index: int, *names: str) -> Value:
        """The same, for an argument that the call must have: one that cannot be found is in `*args`, or unknown."""
        return self.get(index, *names) or inferred(self.spread or UNKNOWN)

    def integer(self, index: int, *names: str, default: int | None = None) -> int | None:
        """None if it is given, but is no literal."""
        value = self.get(index, *names)
        return default if value is None else value.integer

    def flag(self, index: int, name: str, default: bool) -> bool | None:
        """None if its truth is not known."""
        value = self.get(index, name)
        if value is not None:
            return value.truth
        return None if self.starred else default

    def values(self) -> list[Value]:
        written = [*self.args, *self.keywords.values()]
        return [*written, self.spread] if self.spread else written

    def after(self, *first: Value) -> Call:
        """The call with these arguments put before its own."""
        return Call([*first, *self.args], self.keywords, self.node, self.starred, self.spread)

    def rest(self) -> Call:
        """The call without its first argument."""
        return self._replace(args=self.args[1:])
