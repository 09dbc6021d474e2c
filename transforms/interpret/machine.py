"""The state of one run of one frame."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import TypeVar

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.objects import BUILDS, TRAINS, Call, Case, Class, Frame, Input, Made, Slot, Super
from torch_migrate.transforms.domain.values import (
    NOTHING,
    UNKNOWN,
    Cell,
    Value,
    When,
    blurred,
    thing,
)
from torch_migrate.transforms.interpret.program import Program
from torch_migrate.transforms.models.protocol import Context

T = TypeVar("T")
Code = TypeVar("Code")

# The variables at one point of the code. A key such as "self.hidden" is an attribute that was just assigned.
Env = dict[str, Value]

# Each change of meaning that depends on what a value is was made by this release. In later code no rule asks what an
# unknown may be, or where it comes from, so the net is not spread and gaps are not marked.
NO_NET_SINCE = (1, 7)
# In a large group of such code, what may be more things than this is not followed into any of them. Their code is
# still run, for other callers or with unknown arguments.
MOST_FOLLOWED = 3


class Machine(Context):
    """It is the `Context` that models get, and what is not documented here is documented there.

    Python's operations are all defined in terms of one another. So they are only declared here, and `Interpreter` says
    which function does each.
    """

    def __init__(self, program: Program, frame: Frame) -> None:
        self.program = program
        self.frame = frame
        self.module = frame.module
        self.release = frame.module.era.release
        self.legacy = frame.module.era.legacy
        self.has_net = frame.module.era.release < NO_NET_SINCE

        self.env: Env = dict(frame.arguments)
        self.owners: dict[str, Frame] = {}  # Whose variable each name in a `global` or `nonlocal` statement is.
        self.unbound: set[str] = set()  # The names that were read while nothing had bound them.
        self.sharing = frame.function is None  # Other functions can see its variables.
        self.defining: Class | None = None  # The class whose body is running.

        self.statement: ast.stmt | None = None
        self.values = frame.values  # Where the value of each expression is recorded.
        self.ended = False  # Control does not get past the statement that just ran.
        self.unreached = False  # It is in a branch that the arguments rule out.
        self.graphless = False  # It is under `no_grad`.
        self.loop_exits: list[Env] = []  # The variables at each `break` and `continue` of the innermost loop.
        self.loop_ends: dict[tuple[ast.AST, Case], Env] = {}  # What each loop changed, the last time that it ran.
        self.case: Case = ()
        self.entered: set[object] = set()

        self.result = NOTHING
        self.yielded = NOTHING

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value:
        """The value of an expression, which is also recorded in `values`."""

    @abstractmethod
    def run(self, body: list[ast.stmt]) -> bool:
        """True if control reaches the end of the block."""

    # Control.

    def value_of(self, node: ast.AST) -> Value:
        """What `evaluate` found for it."""
        return self.values.get(node, UNKNOWN)

    def run_to_end(self, body: list[ast.stmt]) -> Env | None:
        """The variables at the end of the block, or None if control does not get there."""
        return self.env if self.run(body) else None

    def go_on(self, env: Env | None) -> None:
        """Carry on after a compound statement with these variables, if any path leads out of it."""
        self.ended = env is None
        if env is not None:
            self.env = env

    def in_branch(self, run: Callable[[Code], T], code: Code, refinements: Env, *, ruled_out: bool = False) -> T:
        """Run one arm of a choice on a copy of the variables. One that is ruled out leaves only its facts."""
        saved = self.env, self.values, self.unreached
        self.env = self.env | refinements
        if ruled_out:
            self.values, self.unreached = self.frame.unreached, True
        result = run(code)
        self.env, self.values, self.unreached = saved
        return result

    def returns(self, value: Value) -> None:
        if not self.unreached:
            self.result = join(self.result, value)

    def yields(self, value: Value) -> None:
        self.yielded = join(self.yielded, value)

    # Variables, and the places that outlive a run.

    def bind(self, name: str, value: Value) -> None:
        self.env[name] = value
        if self.unreached:
            return
        if name in self.owners:
            self.rebind(self.owners[name], name, volatility.stored(value))
        elif self.sharing and (self.frame.function or value.refs):
            self.write(self.frame.shared[name], volatility.stored(value))

    def publish(self, names: Iterable[str]) -> None:
        """Let functions see what these variables of the top level hold now.

        Scripts turn a list into an array and then into a tensor under one name. So a function sees a global that holds
        data only as it is when the function may run: during a call from the top level, and after the end.
        """
        for name in names:
            value = self.env.get(name)
            if value and "." not in name and value is not self.frame.imported.get(name):
                self.write(self.frame.shared[name], volatility.stored(value))

    def rebind(self, owner: Frame, name: str, value: Value) -> None:
        """Assign to a variable of another frame. From then on that frame, too, looks for it outside its `env`."""
        if name not in owner.rebound:
            owner.rebound[name] = Slot()
            self.program.stale[owner] = None
        self.write(owner.rebound[name], value)
        self.write(owner.shared[name], value)

    def start_sharing(self) -> None:
        """From here on, inner functions may read this function's variables."""
        if not self.sharing and self.frame.function and self.defining is None:
            self.sharing = True
            for name, value in self.env.items():
                self.write(self.frame.shared[name], value)

    def write(self, slot: Slot, value: Value) -> None:
        slot.write(value, self.program.stale)

    def keep(self, cell: Cell, key: str | None, value: Value) -> None:
        """Put a value into a container or an attribute."""
        if self.unreached:
            return
        if value.dtype == "bool" and value.const is not None:
            value = value._replace(const=None)  # A flag can be set from anywhere.
        self.program.contents[cell].put(key, volatility.stored(value), self.program.stale)
        if key is not None:
            self.note_name(key, value)

    def kept(self, cell: Cell, key: str | None) -> Value:
        return self.program.contents[cell].by_key[key].read(self.frame)

    def note_name(self, name: str, value: Value) -> None:
        if self.has_net and not self.unreached and (value.cells or value.suspicions):
            self.write(self.program.by_name[name], blurred(value))

    def under_name(self, name: str) -> Value:
        return self.program.by_name[name].read(self.frame) if self.has_net else UNKNOWN

    # Objects.

    def make(self, name: str, call: Call, node: ast.AST | None = None) -> Value:
        node = node or call.node or self.frame.node
        made = self.frame.made.get((node, name, self.case))
        if made is None:
            made = self.frame.made[node, name, self.case] = Made(name, node, call)
        made.call = call
        return thing(made)

    def followed(self, value: Value) -> Value:
        """The value as it is called or looked into."""
        if len(value.refs) <= 1 or self.has_net or not self.program.is_large:
            return value
        return value if value.is_object and len(value.refs) <= MOST_FOLLOWED else UNKNOWN

    def inside(self, wrapper: object, operation: Callable[[], Value]) -> Value:
        """Let an object pass an operation on to what it wraps.

        After `self.net = DataParallel(self.net)` it seems to wrap itself too. That adds nothing, and would never end.
        """
        if wrapper in self.entered:
            return NOTHING
        self.entered.add(wrapper)
        result = operation()
        self.entered.remove(wrapper)
        return result

    def any_object(self, name: str) -> Made:
        if name not in self.program.any_objects:
            self.program.any_objects[name] = Made(name, ast.Pass(), Call.of())
        return self.program.any_objects[name]

    def record_input(self, layer: Made, value: Value) -> None:
        layer.inputs.append(Input(self.frame, self.frame.runs, value))

    def classes_with_method(self, name: str) -> list[Class]:
        return self.program.methods.get(name, [])

    def parent_class(self) -> Value:
        function = self.frame.function
        if function is None or function.owner is None:
            return UNKNOWN
        instance = next(iter(self.frame.arguments.values()), UNKNOWN)
        return thing(Super(instance, after=function.owner))

    # What the running statement does to autograd.

    def trains(self) -> None:
        if not self.unreached:
            self._mark(TRAINS)
            self.frame.trains = True

    def builds(self) -> None:
        if not self.unreached and not self.graphless:
            self._mark(BUILDS)

    def leaves_graph(self) -> None:
        """It records a graph that outlives the call, so a later backward pass may need it."""
        if not self.unreached and not self.graphless:
            self._mark(BUILDS | TRAINS)
            self.frame.builds = True

    def uses_parameters(self, call: Call) -> None:
        if self.unreached or self.graphless:
            return
        volatile = volatility.of(call.values())
        if volatile is None or volatile.when is When.SOMETIMES:
            self.builds()
        elif volatile.when is When.INHERITED:
            self.frame.consumes = True
        elif self.statement:
            self.frame.consumers[self.statement] = volatile

    def _mark(self, effect: int) -> None:
        if self.statement:  # A lambda has none.
            self.frame.effects[self.statement] = self.frame.effects.get(self.statement, 0) | effect
