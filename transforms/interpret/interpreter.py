"""One run of one frame: an interpreter that computes facts in place of values."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import NONE, Sort, Value, sequence_of, unboxed
from torch_migrate.transforms.interpret import attributes, calls, containers, expressions, items, statements
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry

_BOXED = Sort.BOXED  # It is read for every expression, and a global is several times quicker than an enum's member.


class Interpreter(Machine):
    def execute(self) -> Value:
        """What the frame's function returns."""
        node = self.frame.node
        if isinstance(node, ast.Lambda):
            return self.evaluate(node.body)
        if self.run(node.body):
            self.returns(NONE)
        return self.result if self.yielded.is_nothing else sequence_of(self.yielded)

    def evaluate(self, node: ast.expr) -> Value:
        handler = expressions.HANDLERS.get(type(node), expressions.evaluate_parts)
        value = self.values[node] = handler(self, node)
        return unboxed(value) if value.sort is _BOXED else value

    def run(self, body: list[ast.stmt]) -> bool:
        """The statements after a `return` are run too, since they are migrated too."""
        outer, has_ended = self.statement, False
        for node in body:
            self.statement, self.ended = node, False
            handler = statements.HANDLERS.get(type(node).__name__, expressions.evaluate_parts)
            handler(self, node)
            has_ended = has_ended or self.ended
        self.statement, self.ended = outer, False
        return not has_ended

    def call(self, callee: Value, call: Call) -> Value:
        return calls.call_value(self, callee, call)

    def attribute(self, owner: Value, name: str) -> Value:
        return attributes.attribute(self, owner, name)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        attributes.set_attribute(self, owner, name, value)

    def item(self, owner: Value, index: Value) -> Value:
        return unboxed(items.item(self, owner, index))

    def element(self, iterable: Value) -> Value:
        return items.element(self, iterable)

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        return registry.arithmetic(self, operator, left, right)

    def container(self, sort: Sort, node: ast.AST | None) -> Value:
        return containers.container(self, sort, node)

    def store(self, container: Value, value: Value, key: str | None = None) -> None:
        containers.store(self, container, value, key)

    def was_grown(self, container: Value) -> bool:
        return containers.was_grown(self, container)
