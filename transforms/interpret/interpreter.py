"""One run of one frame: an interpreter that computes facts in place of values."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from torch_migrate.transforms.domain import sightings
from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.objects import Call, Instance
from torch_migrate.transforms.domain.values import NONE, UNKNOWN, Sort, Value, sequence_of, suspected, unboxed
from torch_migrate.transforms.interpret import attributes, calls, containers, expressions, gaps, items, statements
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry

_BOXED = Sort.BOXED  # It is read for every expression, and a global is several times quicker than an enum's member.


class Interpreter(Machine):
    def execute(self) -> Value:
        """What the frame's function returns."""
        node = self.frame.node
        if isinstance(node, ast.Module):
            self._run_module(node)
            return NONE
        self._take_arguments(node.args)
        if isinstance(node, ast.Lambda):
            return self.evaluate(node.body)
        if self.run(node.body):
            self.returns(NONE)
        return self.result if self.yielded.is_nothing else sequence_of(self.yielded)

    def _run_module(self, node: ast.Module) -> None:
        self.program.publishers[self.frame] = self.publish
        self.run(node.body)
        self.publish(list(self.env))
        del self.program.publishers[self.frame]

    def _take_arguments(self, parameters: ast.arguments) -> None:
        if self.has_net:
            gaps.mark_parameters(self, parameters)
        if parameters.kwarg:  # It is a new dict, to which the function may add.
            name = parameters.kwarg.arg
            self.env[name] = self.env[name]._replace(cells=containers.cells_at(self, parameters.kwarg))

    def evaluate(self, node: ast.expr) -> Value:
        handler = expressions.HANDLERS.get(type(node), expressions.evaluate_parts)
        value = handler(self, node)
        if self.has_net and value.dtype is None and not value.refs:  # Most values are spared the call.
            value = gaps.marked(self, node, value)
        self.values[node] = value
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

    def cases(self, iterable: Value) -> list[Value]:
        return items.cases(self, iterable)

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        return calls.arithmetic(self, operator, left, right)

    def namespace(self, owner: Value) -> Value:
        return attributes.namespace(self, owner)

    def attribute_names(self, owner: Value) -> list[str]:
        return attributes.attribute_names(self, owner)

    def container(self, sort: Sort, place: object) -> Value:
        return containers.container(self, sort, place)

    def store(self, container: Value, value: Value, key: Value = UNKNOWN) -> None:
        containers.store(self, container, value, key)

    def disorder(self, sequence: Value) -> None:
        containers.disorder(self, sequence)

    def fixed_items(self, sequence: Value) -> tuple[Value, ...] | None:
        return containers.fixed_items(self, self._as_builtin(sequence))

    def entries(self, mapping: Value) -> list[tuple[Value, Value]]:
        mapping = self._as_builtin(mapping)
        if mapping.is_mapping:
            return containers.entries(self, mapping)
        return [(UNKNOWN, suspected(self.suspicions([mapping])))]

    def suspicions(self, values: Iterable[Value]) -> int:
        return containers.suspicions(self, values)

    def _as_builtin(self, value: Value) -> Value:
        if len(value.refs) == 1 and isinstance(value.refs[0], Instance):
            return registry.records.as_builtin(self, value.refs[0]) or value
        return value


class ObservingInterpreter(Interpreter):
    """For code that was watched while it ran."""

    def evaluate(self, node: ast.expr) -> Value:
        value = super().evaluate(node)
        if self.values[node].sort is _BOXED:
            return value
        if variants := self.program.sightings.unaided.get(node):
            value = self.values[node] = sightings.unaided(value, variants)
        seen = self.program.sightings.seen.get(node)
        if seen is None:
            return unboxed(value)
        if value.sort is Sort.MIXED and node in self.program.sightings.unconflicted:
            value = value._replace(sort=Sort.UNKNOWN)
        settled = self.values[node] = sightings.settled(node, value, seen)
        if isinstance(node, ast.Name) and node.id in self.env and settled.sort is not value.sort:
            self.env[node.id] = settled  # For the lines below that the run did not reach.
        if settled.sort is Sort.UNKNOWN and seen.sort is Sort.UNKNOWN:
            self.values[node] = seen  # It is no tensor itself, though it may give some.
        return unboxed(settled)


class DoubtingInterpreter(ObservingInterpreter):
    """For the last run that a frame may have. Whatever it reads may yet change, so no tensor's facts are proved."""

    def evaluate(self, node: ast.expr) -> Value:
        value = super().evaluate(node)
        if value.is_tensor and isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
            value = self.values[node] = join(value, gaps.at_limit(self, node, suspicions=0))
        return value
