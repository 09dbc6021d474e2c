"""The simple statements, and the table of what runs each kind of statement."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from torch_migrate.transforms.domain.values import UNKNOWN
from torch_migrate.transforms.interpret import containers, control, definitions, imports, items, loops, scopes
from torch_migrate.transforms.interpret.assignments import assign
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry


def _expression(machine: Machine, node: ast.Expr) -> None:
    machine.evaluate(node.value)


def _assign(machine: Machine, node: ast.Assign) -> None:
    value = machine.evaluate(node.value)
    for target in node.targets:
        assign(machine, target, value)
    first = node.targets[0]
    if isinstance(first, ast.Tuple):
        _learn_from_unpacking(machine, first, node.value)
    elif isinstance(first, ast.Name) and first.id == "__all__" and isinstance(node.value, ast.List | ast.Tuple):
        listed = node.value.elts
        machine.program.exports[machine.module] = {name.value for name in listed if isinstance(name, ast.Constant)}


def _learn_from_unpacking(machine: Machine, targets: ast.Tuple, source: ast.expr) -> None:
    """The number of targets for `x.name` or `x.name()` may show something about x."""
    if isinstance(source, ast.Call):
        source = source.func
    if not isinstance(source, ast.Attribute) or not isinstance(source.value, ast.Name):
        return
    owner = machine.env.get(source.value.id)
    if owner is None or any(isinstance(target, ast.Starred) for target in targets.elts):
        return
    if shown := registry.hooks.after_unpacking(owner, source.attr, len(targets.elts)):
        machine.env[source.value.id] = shown


def _annotated(machine: Machine, node: ast.AnnAssign) -> None:
    definitions.resolve_annotation(machine, node.annotation)
    if node.value:
        assign(machine, node.target, machine.evaluate(node.value))


def _augmented(machine: Machine, node: ast.AugAssign) -> None:
    before, change = machine.evaluate(node.target), machine.evaluate(node.value)
    if before.is_sequence and before.cells:  # A list grows in place.
        containers.store(machine, before, items.element(machine, change))
    elif not before.is_mapping:
        after = machine.arithmetic(node.op, before, change)
        assign(machine, node.target, after._replace(const=None))  # It is nearly always a counter, in a loop.
    machine.values[node.target] = before  # The rules ask what it was as an operand.


def _outer_variables(machine: Machine, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        owner = scopes.owner_of(machine, name, is_global=isinstance(node, ast.Global))
        if owner is not machine.frame:
            machine.owners[name] = owner
            before = scopes.lookup(machine, name)
            if before is not UNKNOWN:  # It keeps this value on the paths that do not assign to it.
                machine.env[name] = before


def _delete(machine: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        machine.evaluate(target)
        if isinstance(target, ast.Subscript):
            containers.disorder(machine, machine.value_of(target.value))


# By the name of the node's class, since Python 3.10 has no `ast.TryStar`.
HANDLERS: dict[str, Callable[[Machine, Any], None]] = {
    "AnnAssign": _annotated,
    "Assign": _assign,
    "AsyncFor": loops.loop,
    "AsyncFunctionDef": definitions.function_statement,
    "AsyncWith": control.with_statement,
    "AugAssign": _augmented,
    "Break": loops.leave_loop,
    "ClassDef": definitions.class_statement,
    "Continue": loops.leave_loop,
    "Delete": _delete,
    "Expr": _expression,
    "For": loops.loop,
    "FunctionDef": definitions.function_statement,
    "Global": _outer_variables,
    "If": control.if_statement,
    "Import": imports.import_statement,
    "ImportFrom": imports.from_statement,
    "Match": control.match_statement,
    "Nonlocal": _outer_variables,
    "Raise": control.raise_statement,
    "Return": control.return_statement,
    "Try": control.try_statement,
    "TryStar": control.try_statement,
    "While": loops.loop,
    "With": control.with_statement,
}
