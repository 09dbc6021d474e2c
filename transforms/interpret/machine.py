"""One run of one frame: an interpreter that computes facts in place of values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.objects import (
    BUILDS,
    TRAINS,
    Call,
    Class,
    Frame,
    Function,
    FunctionNode,
    Made,
    Super,
)
from torch_migrate.transforms.domain.values import (
    BOXED_,
    NONE,
    NOTHING,
    NOTHING_,
    NUMBER_,
    UNKNOWN,
    Value,
    When,
    join,
    sequence_of,
    thing,
)
from torch_migrate.transforms.interpret import calls, expressions, heap, statements

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.solver import Analysis

_EXPRESSIONS = expressions.HANDLERS
_STATEMENTS = statements.HANDLERS
_OTHER: Callable[[Machine, Any], Value] = expressions.other


class Machine:
    def __init__(self, analysis: Analysis, frame: Frame) -> None:
        self.analysis = analysis
        self.any_layer = analysis.any_layer
        self.frame: Frame = frame
        self.legacy: bool = frame.module.era.legacy
        self.python2 = frame.module.floors_division
        self.values = frame.values
        self.env = dict(frame.arguments)
        self.globals: set[str] = set()
        self.sharing = frame.function is None  # Inner functions can see its variables.
        self.defining: Class | None = None
        self.statement: ast.stmt | None = None
        self.ended = False  # Control does not get past the statement that just ran.
        self.unreached = False
        self.graphless = False
        self.loop_exits: list[statements.Env] = []
        self.loop_depth = 0
        self.result = NOTHING
        self.yielded = NOTHING

    arithmetic = expressions.arithmetic
    assign = statements.assign
    attribute = heap.attribute
    call = calls.call
    container = heap.container
    element = heap.element
    set_attribute = heap.set_attribute
    store = heap.store
    was_grown = heap.was_grown

    def subscript(self, value: Value, index: Value) -> Value:
        return heap.unboxed(heap.subscript(self, value, index))

    def execute(self) -> Value:
        node = self.frame.node
        if isinstance(node, ast.Lambda):
            return self.evaluate(node.body)
        if self.run(node.body):
            self.returns(NONE)
        return self.result if self.yielded.sort is NOTHING_ else sequence_of(self.yielded)

    def evaluate(self, node: ast.expr) -> Value:
        value = self.values[node] = _EXPRESSIONS.get(type(node), _OTHER)(self, node)
        return value._replace(sort=NUMBER_) if value[0] is BOXED_ else value

    def run(self, body: list[ast.stmt]) -> bool:
        """True if control reaches the end of the block."""
        outer, ended = self.statement, False
        for node in body:
            self.statement, self.ended = node, False
            _STATEMENTS.get(type(node).__name__, _OTHER)(self, node)
            ended = ended or self.ended
        self.statement, self.ended = outer, False
        return not ended

    def go_on(self, env: statements.Env | None) -> None:
        self.ended = env is None
        self.env = self.env if env is None else env

    @contextmanager
    def branch(self, ruled_out: bool, refinements: dict[str, Value]) -> Iterator[None]:
        """Run one arm of a choice on a copy of the variables. One that is ruled out leaves only its facts."""
        saved = self.env, self.values, self.unreached
        self.env = {**self.env, **refinements}
        if ruled_out:
            self.values, self.unreached = self.frame.unreached, True
        try:
            yield
        finally:
            self.env, self.values, self.unreached = saved

    def bind(self, name: str, value: Value) -> None:
        self.env[name] = value
        if self.unreached:
            return
        if name in self.globals:
            self.analysis.module_frame(self.frame.module).shared[name].write(
                volatility.stored(value), self.analysis.stale
            )
        elif self.sharing:
            self.frame.shared[name].write(volatility.stored(value), self.analysis.stale)

    def bind_import(self, name: str, value: Value) -> None:
        if self.frame.function is None and self.defining is None:
            self.env[name] = self.frame.imported[name] = value
        else:
            self.bind(name, value)

    def share(self) -> None:
        """From here on, inner functions may read this function's variables."""
        if not self.sharing and self.frame.function and self.defining is None:
            self.sharing = True
            for name, value in self.env.items():
                self.frame.shared[name].write(value, self.analysis.stale)

    def define(self, node: FunctionNode) -> Function:
        function = self.frame.made.get(node)
        if not isinstance(function, Function):
            function = self.frame.made[node] = Function(node, self.frame, self.defining)
            self.analysis.functions.setdefault(node, function)
        spec = node.args
        named = zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False)
        for arg, default in (*named, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True)):
            if default:
                function.defaults[arg.arg] = self.evaluate(default)
        self.share()
        return function

    def make(self, name: str, call: Call, node: ast.AST | None = None) -> Value:
        """An object of a class from outside the project."""
        node = node or call.node or self.frame.node
        made = self.frame.made.get((node, name))
        if not isinstance(made, Made):
            made = self.frame.made[node, name] = Made(name, node, call)
        made.call = call
        return thing(made)

    def parent_class(self) -> Value:
        function = self.frame.function
        if function is None or function.owner is None:
            return UNKNOWN
        return thing(Super(next(iter(self.frame.arguments.values()), UNKNOWN), function.owner))

    def returns(self, value: Value) -> None:
        if not self.unreached:
            self.result = join(self.result, value)

    def yields(self, value: Value) -> None:
        self.yielded = join(self.yielded, value)

    def _mark(self, effect: int) -> None:
        if self.statement and not self.unreached:
            self.frame.effects[self.statement] = self.frame.effects.get(self.statement, 0) | effect

    def trains(self) -> None:
        self._mark(TRAINS)
        self.frame.trains = self.frame.trains or not self.unreached

    def builds(self, escapes: bool = False) -> None:
        if not self.graphless:
            self._mark(BUILDS | TRAINS if escapes else BUILDS)
            self.frame.builds = self.frame.builds or (escapes and not self.unreached)

    def uses_parameters(self, call: Call) -> None:
        """These arguments meet trainable parameters, which records a graph unless one of them was volatile."""
        volatile = volatility.of(call.values())
        if self.graphless or self.unreached:
            return
        if volatile is None or volatile.when is When.SOMETIMES:
            self.builds()
        elif volatile.when is When.INHERITED:
            self.frame.consumes = True
        elif self.statement:
            self.frame.consumers[self.statement] = volatile
