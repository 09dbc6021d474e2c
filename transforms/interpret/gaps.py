"""Marks a value of which too little is known with the place at which knowledge ran out."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.evidence import Cause, Gap
from torch_migrate.transforms.domain.values import FOREIGN, Sort, Value, suspected
from torch_migrate.transforms.interpret.machine import Machine

_TENSOR = Sort.TENSOR  # It is read for most expressions, and a global is quicker than a property.
_UNKNOWN_SORTS = (Sort.UNKNOWN, Sort.MIXED)
# The functions of these give what they are given, in some form, so an unknown result has its argument's origin.
_PASSING_ON = ("builtins.", "torch.", "copy.")


def marked(machine: Machine, node: ast.expr, value: Value) -> Value:
    """The value of this expression. It has the gap of an operand if one has a gap, and otherwise a new one."""
    if value.gap or not machine.has_net or not _lacks_knowledge(value):
        return value
    for operand in _operands(machine, node):
        if gap := machine.value_of(operand).gap:
            return value._replace(gap=gap)
    return value._replace(gap=_new_gap(machine, node, value))


def _lacks_knowledge(value: Value) -> bool:
    if value.sort is _TENSOR:
        return value.dtype is None
    return value.sort in _UNKNOWN_SORTS and not value.tags & FOREIGN


def _operands(machine: Machine, node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return [node.value]
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if not isinstance(node, ast.Call):
        return []
    if any(isinstance(ref, str) and ref.startswith(_PASSING_ON) for ref in machine.value_of(node.func).refs):
        return node.args
    return [node.func.value if isinstance(node.func, ast.Attribute) else node.func]


def _new_gap(machine: Machine, node: ast.expr, value: Value) -> Gap:
    if value.is_tensor:
        return Gap(Cause.DATA, machine.module, node)
    if value.sort is Sort.MIXED:
        return Gap(Cause.CONFLICT, machine.module, node)
    return Gap(Cause.CALL if isinstance(node, ast.Call) else Cause.UNSET, machine.module, node)


def mark_parameters(machine: Machine, parameters: ast.arguments) -> None:
    for parameter in (*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs):
        value = machine.env[parameter.arg]
        if not value.gap and _lacks_knowledge(value):
            machine.env[parameter.arg] = value._replace(gap=Gap(Cause.PARAMETER, machine.module, parameter))


def at_limit(machine: Machine, node: ast.expr | ast.stmt, suspicions: int) -> Value:
    """The unknown that a value is merged with where the analysis gives up."""
    return suspected(suspicions)._replace(gap=Gap(Cause.LIMIT, machine.module, node))
