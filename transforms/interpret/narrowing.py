"""What a test shows about a variable, and whether this call's arguments decide it."""

from __future__ import annotations

import ast
from typing import NamedTuple

from torch_migrate.transforms.domain.objects import Function
from torch_migrate.transforms.domain.values import UNKNOWN, VERSION
from torch_migrate.transforms.interpret.machine import Env, Machine
from torch_migrate.transforms.models import registry


class Test(NamedTuple):
    outcome: bool | None = None  # None if it may go either way.
    if_true: Env = {}  # The variables of which more is known then.
    if_false: Env = {}

    def negated(self) -> Test:
        outcome = None if self.outcome is None else not self.outcome
        return Test(outcome, if_true=self.if_false, if_false=self.if_true)


_SHOWS_NOTHING = Test()


def test(machine: Machine, node: ast.expr) -> Test:
    """The test must have been evaluated."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return test(machine, node.operand).negated()
    value = machine.value_of(node)
    if value.tags & VERSION or _is_flag(machine, node):
        return Test(value.truth)
    if isinstance(node, ast.Call):
        return _predicate(machine, node)
    if isinstance(node, ast.Compare):
        return _comparison(machine, node)
    return _SHOWS_NOTHING


def _is_flag(machine: Machine, node: ast.expr) -> bool:
    """It is a parameter that still holds the bool or the None that was passed. The solver keeps such calls apart."""
    if not isinstance(node, ast.Name):
        return False
    value = machine.value_of(node)
    return machine.frame.arguments.get(node.id) is value and (value.dtype == "bool" or value.is_none)


def _predicate(machine: Machine, node: ast.Call) -> Test:
    """`isinstance(x, T)`, or a function that stands for it."""
    callees = machine.value_of(node.func).refs
    if len(callees) != 1 or not node.args or not isinstance(node.args[0], ast.Name):
        return _SHOWS_NOTHING
    callee, variable = callees[0], node.args[0]
    if callee == "builtins.isinstance" and len(node.args) == 2:
        return _has_type(machine, variable, _types(machine, node.args[1]))
    if isinstance(callee, str) and callee in registry.TYPE_PREDICATES:
        return _has_type(machine, variable, [registry.TYPE_PREDICATES[callee]])
    if isinstance(callee, Function) and len(node.args) == 1 and machine.frame.function:
        return _has_type(machine, variable, _types_accepted(callee))
    return _SHOWS_NOTHING


def _comparison(machine: Machine, node: ast.Compare) -> Test:
    """`x is None`, and `type(x) == T`."""
    match node:
        case ast.Compare(left=variable, ops=[ast.Is() | ast.IsNot() as operator], comparators=[ast.Constant(None)]):
            if _is_flag(machine, variable) and machine.value_of(variable).is_none:
                return Test(isinstance(operator, ast.Is))
        case ast.Compare(left=ast.Call(func=func, args=[ast.Name() as variable]), ops=[operator], comparators=[types]):
            if machine.value_of(func).refs != ("builtins.type",):
                return _SHOWS_NOTHING
            if isinstance(operator, ast.Eq | ast.Is):
                return _has_type(machine, variable, _types(machine, types))
            if isinstance(operator, ast.NotEq | ast.IsNot):
                return _has_type(machine, variable, _types(machine, types)).negated()
    return _SHOWS_NOTHING


def _types(machine: Machine, node: ast.expr) -> list[object]:
    """What a type, or each of a tuple of types, refers to. None is one that is not known."""
    value = machine.value_of(node)
    return [part.refs[0] if part.refs else None for part in value.items or (value,)]


def _types_accepted(function: Function) -> list[object]:
    """Those of a one-line test such as `def is_listy(x): return isinstance(x, (list, tuple))`."""
    if isinstance(function.node, ast.Lambda):
        return []
    match function.node.body:
        case [ast.Return(value=result)] | [_, ast.Return(value=result)]:  # There may be a docstring.
            match result:
                case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(), ast.Tuple(elts=types)]):
                    return [f"builtins.{each.id}" if isinstance(each, ast.Name) else None for each in types]
    return []


def _has_type(machine: Machine, variable: ast.Name, types: list[object]) -> Test:
    value = machine.value_of(variable)
    shown = registry.type_test(machine, variable, value, types)
    if shown is None:
        return _SHOWS_NOTHING
    if_false = {variable.id: shown.if_false} if shown.if_false else {}
    if value.is_proved:
        return Test(shown.outcome, if_true={variable.id: shown.if_true}, if_false=if_false)
    if shown.outcome:  # It fails the test only where it is not what it is believed to be.
        if_false = {variable.id: UNKNOWN._replace(gap=value.gap, volatile=value.volatile)}
    return Test(None, if_true={variable.id: shown.if_true}, if_false=if_false)
