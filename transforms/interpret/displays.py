"""The tuples, lists, sets and dicts that are written out, and comprehensions."""

from __future__ import annotations

import ast
from functools import partial

from torch_migrate.transforms.domain.merging import sequence_of_any
from torch_migrate.transforms.domain.values import LONGEST_TUPLE, NOTHING, Sort, Value, tuple_of
from torch_migrate.transforms.interpret import cases, containers, items
from torch_migrate.transforms.interpret.assignments import assign
from torch_migrate.transforms.interpret.machine import Machine

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def tuple_display(machine: Machine, node: ast.Tuple | ast.List | ast.Set) -> Value:
    parts = []
    is_fixed = not isinstance(node, ast.Set)
    for part in node.elts:
        if isinstance(part, ast.Starred):
            is_fixed = False
            parts += items.cases(machine, machine.evaluate(part.value))
        else:
            parts.append(machine.evaluate(part))
    if is_fixed and len(parts) <= LONGEST_TUPLE:
        return tuple_of(parts)
    return sequence_of_any(parts)


def list_display(machine: Machine, node: ast.List | ast.Set) -> Value:
    return tuple_display(machine, node)._replace(cells=containers.cells_at(machine, node))


def dict_display(machine: Machine, node: ast.Dict) -> Value:
    made = containers.container(machine, Sort.MAPPING, node)
    for key, value in zip(node.keys, node.values, strict=True):
        found = machine.evaluate(value)
        if key is not None:
            containers.store(machine, made, found, machine.evaluate(key))
            continue
        for other_key, other in machine.entries(found):  # `**found`
            containers.store(machine, made, other, other_key)
    return made


def comprehension(machine: Machine, node: Comprehension) -> Value:
    first = node.generators[0]
    iterable = machine.evaluate(first.iter)
    each = cases.distinct(machine, node, items.cases(machine, iterable))
    results = cases.run_each(machine, node, each, partial(_result_for, machine, node))
    if isinstance(node, ast.DictComp):
        made = containers.container(machine, Sort.MAPPING, node)
        for key, value in results:
            containers.store(machine, made, value, key)
        return made
    values = [value for _, value in results]
    fixed = containers.fixed_items(machine, iterable)
    if fixed and len(node.generators) == 1 and not first.ifs and not isinstance(node, ast.SetComp):
        by_case = dict(zip(each, values, strict=True))
        sequence = tuple_of(by_case.get(item, values[0]) for item in fixed)  # Merged items have the one result.
    else:
        sequence = sequence_of_any(values)
    return sequence._replace(cells=containers.cells_at(machine, node))


def _result_for(machine: Machine, node: Comprehension, item: Value) -> tuple[Value, Value]:
    """The key, if it makes a dict, and the value."""
    outer, was_sharing = machine.env, machine.sharing
    machine.env = dict(outer)
    if machine.frame.function is None:
        machine.sharing = False  # Its variables are not the module's.
    for loop in node.generators:
        is_first = loop is node.generators[0]
        assign(machine, loop.target, item if is_first else items.element(machine, machine.evaluate(loop.iter)))
        for test in loop.ifs:
            machine.evaluate(test)
    if isinstance(node, ast.DictComp):
        result = machine.evaluate(node.key), machine.evaluate(node.value)
    else:
        result = NOTHING, machine.evaluate(node.elt)
    machine.env = outer
    machine.sharing = was_sharing or machine.sharing  # A lambda in it may have started that.
    return result
