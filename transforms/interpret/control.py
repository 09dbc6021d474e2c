"""The statements that branch and jump."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.objects import Call, Instance
from torch_migrate.transforms.domain.values import NONE, VERSION, Value
from torch_migrate.transforms.interpret import assignments, expressions, narrowing
from torch_migrate.transforms.interpret.machine import Env, Machine
from torch_migrate.transforms.models import registry

_RAISED = "<raised>"  # Every exception is kept as if under this name.


def merge(a: Env | None, b: Env | None, test: ast.expr | None = None) -> Env | None:
    """The variables where two paths meet. None is a path that does not get there. `a` is the one where `test` held."""
    if a is None:
        return b
    if b is None:
        return a
    merged = dict(a)
    for name, value in b.items():
        other = a.get(name)
        if other is None:
            merged[name] = value
        elif other is not value:
            merged[name] = volatility.across_branches(test, other, value) if test else join(other, value)
    if len(merged) > min(len(a), len(b)):  # Some name is bound on one path only.
        for name in a.keys() ^ b.keys():
            if "." in name:  # On the other path, the attribute has whatever it had before.
                del merged[name]
    return merged


def if_statement(machine: Machine, node: ast.If) -> None:
    condition = machine.evaluate(node.test)
    test = narrowing.test(machine, node.test)
    if_true = machine.in_branch(machine.run_to_end, node.body, test.if_true, ruled_out=test.outcome is False)
    if_false = machine.in_branch(machine.run_to_end, node.orelse, test.if_false, ruled_out=test.outcome is True)
    if test.outcome is None:
        merged = merge(if_true, if_false, node.test)
        if merged and if_true and if_false:
            _presume_wrapped(merged, test.if_true, if_true, if_false)
            _presume_wrapped(merged, test.if_false, if_false, if_true)
        machine.go_on(merged)
        return
    if if_true and if_false and not condition.tags & VERSION:
        _note_volatile_on(node.test, if_true, if_false, test.outcome)
    machine.go_on(if_true if test.outcome else if_false)


def _presume_wrapped(merged: Env, shown: Env, after: Env, after_other: Env) -> None:
    """For a branch in which the test showed a value to be a Variable, and which leaves it alone."""
    for name, value in shown.items():
        if value.variable and not value.history and after.get(name) is value and name in after_other:
            merged[name] = volatility.wrapped_unless_variable(merged[name], after_other[name])


def _note_volatile_on(test: ast.expr, if_true: Env, if_false: Env, outcome: bool) -> None:
    """Other calls take the other branch. So what is volatile in just one of them is volatile on the test."""
    actual = if_true if outcome else if_false
    for name in if_true.keys() & if_false.keys():
        if if_true[name].volatile != if_false[name].volatile:
            actual[name] = volatility.in_one_branch(test, if_true[name], if_false[name], outcome)


def match_statement(machine: Machine, node: ast.Match) -> None:
    machine.evaluate(node.subject)
    end: Env | None = machine.env
    for case in node.cases:
        end = merge(end, machine.in_branch(machine.run_to_end, case.body, refinements={}))
    machine.go_on(end)


def try_statement(machine: Machine, node: ast.Try) -> None:
    entry = dict(machine.env)
    end = machine.run_to_end(node.orelse) if machine.run(node.body) else None
    partway = merge(entry, machine.env) or entry  # The exception may come at any point of the body.
    for handler in node.handlers:
        machine.env = dict(partway)
        end = merge(end, _run_handler(machine, handler))
    machine.env = end or partway
    gets_past = machine.run(node.finalbody) and end is not None
    machine.ended = not gets_past


def _run_handler(machine: Machine, handler: ast.ExceptHandler) -> Env | None:
    imported = dict(machine.frame.imported)
    if handler.type:
        machine.evaluate(handler.type)
    if handler.name:
        machine.bind(handler.name, registry.unknowns.named(machine, _RAISED))
    end = machine.run_to_end(handler.body)
    machine.frame.imported.update(imported)  # An import in a handler is a fallback, so the body's counts.
    return end


def with_statement(machine: Machine, node: ast.With | ast.AsyncWith) -> None:
    was_graphless = machine.graphless
    for item in node.items:
        manager = item.context_expr
        value = _entered(machine, machine.evaluate(manager))
        if item.optional_vars:
            assignments.assign(machine, item.optional_vars, value)
        if isinstance(manager, ast.Call) and registry.hooks.disables_grad(machine.value_of(manager.func)):
            machine.graphless = True
    machine.ended = not machine.run(node.body)
    machine.graphless = was_graphless


def _entered(machine: Machine, manager: Value) -> Value:
    if manager.is_sequence:  # A generator under `contextmanager`.
        return machine.element(manager)
    if any(isinstance(ref, Instance) and ref.cls.member("__enter__") for ref in manager.refs):
        return machine.call(machine.attribute(manager, "__enter__"), Call.of())
    return manager


def return_statement(machine: Machine, node: ast.Return) -> None:
    machine.returns(machine.evaluate(node.value) if node.value else NONE)
    machine.ended = True


def raise_statement(machine: Machine, node: ast.Raise) -> None:
    expressions.evaluate_parts(machine, node)
    if node.exc:
        machine.note_name(_RAISED, machine.value_of(node.exc))
    machine.ended = True
