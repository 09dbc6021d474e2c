"""Runs the body of a short loop or of a comprehension once for each of a few different items.

`for name, value in options.items()` and `[wrap(x) for x in (images, labels)]` would otherwise blur what they pass on.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TypeVar

from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.values import Value, known
from torch_migrate.transforms.interpret.machine import Machine

T = TypeVar("T")

# Past any of these, the body runs once, with the items merged. That loses precision and nothing else.
MOST_CASES = 12
MOST_LINES = 12
DEEPEST = 2


def distinct(machine: Machine, loop: ast.stmt | ast.expr, items: list[Value]) -> list[Value]:
    """The cases to run: one or more."""
    found = list(dict.fromkeys(items))
    is_small = len(found) <= MOST_CASES and (loop.end_lineno or 0) - loop.lineno <= MOST_LINES
    merge_well = all(item.is_number for item in found) or all(item.is_object for item in found)
    if is_small and not merge_well and len(machine.case) < DEEPEST and not machine.unreached:
        return found
    return [known(join_all(found))]


def run_each(machine: Machine, loop: ast.AST, cases: list[Value], run: Callable[[Value], T]) -> list[T]:
    """Each case has its own values and makes its own objects, as a call of a function does."""
    if len(cases) == 1:
        return [run(cases[0])]
    frame = machine.frame
    values, outer_case, consumers = machine.values, machine.case, frame.consumers
    results, consumed = [], []
    for position, case in enumerate(cases):
        machine.case, frame.consumers = (*outer_case, position), {}
        if position:
            machine.values = frame.later_cases[loop, machine.case] = {}
        results.append(run(case))
        consumed.append(frame.consumers)
    machine.values, machine.case, frame.consumers = values, outer_case, consumers
    for statement, volatile in consumed[0].items():  # A statement may go under `no_grad` only if it may in every case.
        if all(statement in others for others in consumed):
            consumers[statement] = volatile
    return results
