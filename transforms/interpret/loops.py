"""Loops, which run until a round changes no variable."""

from __future__ import annotations

import ast
from functools import partial

from torch_migrate.transforms.domain.merging import join
from torch_migrate.transforms.domain.values import UNKNOWN, Value
from torch_migrate.transforms.interpret import assignments, cases, containers, gaps, items
from torch_migrate.transforms.interpret.control import merge
from torch_migrate.transforms.interpret.machine import Env, Machine

Loop = ast.For | ast.AsyncFor | ast.While

# Nearly every loop settles in two rounds. After this many, each variable that it assigns may be anything that any of
# them is, and one more round runs with that.
MOST_ROUNDS = 5


def loop(machine: Machine, node: Loop) -> None:
    if isinstance(node, ast.While):
        _run_rounds(machine, node, [UNKNOWN])
        return
    iterable = machine.evaluate(node.iter)
    if iterable.is_empty_tuple:  # Such as an `*args`, or a default. Other calls may give it items.
        machine.in_branch(partial(_run_rounds, machine, node), [UNKNOWN], refinements={}, ruled_out=True)
        machine.ended = not machine.run(node.orelse)
    else:
        _run_rounds(machine, node, cases.distinct(machine, node, items.cases(machine, iterable)))


def _run_rounds(machine: Machine, node: Loop, each: list[Value]) -> None:
    outer_exits, entry = machine.loop_exits, dict(machine.env)
    # An inner loop starts where it last ended. Otherwise the rounds of nested loops would multiply.
    for name, value in machine.loop_ends.get((node, machine.case), {}).items():
        if name in entry:
            machine.env[name] = join(entry[name], value)
    if all(_round_changes(machine, node, each) for _ in range(MOST_ROUNDS)):
        _give_up(machine, node)
        _round_changes(machine, node, each)
    if not machine.unreached:
        changed = {name: value for name, value in machine.env.items() if value is not entry.get(name)}
        machine.loop_ends[node, machine.case] = changed
    machine.loop_exits = outer_exits
    gets_past = machine.run(node.orelse) or any(isinstance(inner, ast.Break) for inner in ast.walk(node))
    machine.ended = not gets_past


def _round_changes(machine: Machine, node: Loop, each: list[Value]) -> bool:
    """Run a round, and say whether the next would see anything new.

    The round may not run, may be cut short by `break` or `continue`, or may run to its end.
    """
    entry, machine.loop_exits = machine.env, []
    cases.run_each(machine, node, each, partial(_run_body, machine, node, entry))
    after = entry
    for env in machine.loop_exits:
        after = merge(after, env) or entry
    machine.env = after
    if any(name in after and name not in entry for name in machine.unbound):
        return True
    return any(after.get(name, value) is not value and after[name] != value for name, value in entry.items())


def _run_body(machine: Machine, node: Loop, entry: Env, item: Value) -> None:
    machine.env = dict(entry)
    if isinstance(node, ast.While):
        machine.evaluate(node.test)
    else:
        assignments.assign(machine, node.target, item)
    if machine.run(node.body):
        machine.loop_exits.append(machine.env)


def _give_up(machine: Machine, node: Loop) -> None:
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store))
    assigned = {name.id: machine.env[name.id] for name in names if name.id in machine.env}
    anything = gaps.at_limit(machine, node, containers.suspicions(machine, assigned.values()))
    for name, value in assigned.items():
        machine.env[name] = join(value, anything)


def leave_loop(machine: Machine, node: ast.Break | ast.Continue) -> None:
    if not machine.unreached:
        machine.loop_exits.append(machine.env)
    machine.ended = True
