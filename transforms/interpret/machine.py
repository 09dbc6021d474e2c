"""The state of one run of one frame."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Callable
from typing import TypeVar

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.objects import BUILDS, TRAINS, Call, Class, Frame, Input, Made, Slot, Super
from torch_migrate.transforms.domain.values import NOTHING, UNKNOWN, Value, When, holds_graph, known, thing
from torch_migrate.transforms.interpret.program import Program
from torch_migrate.transforms.models.protocol import Context

T = TypeVar("T")
Code = TypeVar("Code")

# The variables at one point of the code. A key such as "self.hidden" is an attribute that was just assigned.
Env = dict[str, Value]


class Machine(Context):
    """It is the `Context` that models get, and what is not documented here is documented there.

    Python's operations are all defined in terms of one another. So they are only declared here, and `Interpreter` says
    which function does each.
    """

    def __init__(self, program: Program, frame: Frame) -> None:
        self.program = program
        self.frame = frame
        self.module = frame.module
        self.legacy = frame.module.era.legacy

        self.env: Env = dict(frame.arguments)
        self.globals: set[str] = set()  # The names in a `global` statement.
        self.sharing = frame.function is None  # Other functions can see its variables.
        self.defining: Class | None = None  # The class whose body is running.

        self.statement: ast.stmt | None = None
        self.values = frame.values  # Where the value of each expression is recorded.
        self.ended = False  # Control does not get past the statement that just ran.
        self.unreached = False  # It is in a branch that the arguments rule out.
        self.graphless = False  # It is under `no_grad`.
        self.loop_exits: list[Env] = []  # The variables at each `break` and `continue` of the innermost loop.
        self.loop_depth = 0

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
        if name in self.globals:
            self.write(self.program.module_frame(self.module).shared[name], volatility.stored(value))
        elif self.sharing:
            self.write(self.frame.shared[name], volatility.stored(value))

    def start_sharing(self) -> None:
        """From here on, inner functions may read this function's variables."""
        if not self.sharing and self.frame.function and self.defining is None:
            self.sharing = True
            for name, value in self.env.items():
                self.write(self.frame.shared[name], value)

    def write(self, slot: Slot, value: Value) -> None:
        slot.write(value, self.program.stale)

    def keep(self, slot: Slot, value: Value) -> None:
        """Put a value into a container or an attribute."""
        if self.unreached:
            return
        if value.dtype == "bool" and value.const is not None:
            value = value._replace(const=None)  # A flag can be set from anywhere.
        self.write(slot, volatility.stored(value))

    def keep_in_attribute(self, slot: Slot, value: Value) -> None:
        """An attribute outlives the call, and so does a graph that is kept in one."""
        if holds_graph(value):
            self.leaves_graph()
        self.keep(slot, value)

    # Objects.

    def make(self, name: str, call: Call, node: ast.AST | None = None) -> Value:
        node = node or call.node or self.frame.node
        made = self.frame.made.get((node, name))
        if made is None:
            made = self.frame.made[node, name] = Made(name, node, call)
        made.call = call
        return thing(made)

    def any_object(self, name: str) -> Made:
        if name not in self.program.any_objects:
            self.program.any_objects[name] = Made(name, ast.Pass(), Call.of())
        return self.program.any_objects[name]

    def shared_attribute(self, class_name: str, name: str) -> Value:
        return known(self.program.shared_attributes[class_name, name].read(self.frame))

    def set_shared_attribute(self, class_name: str, name: str, value: Value) -> None:
        self.keep_in_attribute(self.program.shared_attributes[class_name, name], value)

    def declare_shared_attribute(self, class_name: str, name: str, value: Value) -> None:
        self.write(self.program.shared_attributes[class_name, name], value)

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
