"""What assigning a value to each kind of target does."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.values import Value, sequence_of, tuple_of
from torch_migrate.transforms.interpret import attributes, gaps, items
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry


def assign(machine: Machine, target: ast.expr, value: Value) -> None:
    value = machine.values[target] = gaps.marked(machine, target, value)
    if isinstance(target, ast.Name):
        machine.bind(target.id, value)
    elif isinstance(target, ast.Attribute):
        _to_attribute(machine, target, value)
    elif isinstance(target, ast.Subscript):
        _to_item(machine, target, value)
    elif isinstance(target, ast.Tuple | ast.List):
        for part, item in zip(target.elts, _unpacked(machine, target.elts, value), strict=True):
            assign(machine, part.value if isinstance(part, ast.Starred) else part, item)


def _to_attribute(machine: Machine, target: ast.Attribute, value: Value) -> None:
    owner = machine.evaluate(target.value)
    attributes.set_attribute(machine, owner, target.attr, value)
    if not isinstance(target.value, ast.Name):
        return
    path = f"{target.value.id}.{target.attr}"
    if changed := registry.hooks.after_setting_attribute(owner, target, value):
        machine.env[target.value.id] = changed
    elif value.is_tensor and not owner.is_tensor:
        machine.env[path] = value  # Until the end of this call, it is this value and no other.
    else:
        machine.env.pop(path, None)


def _to_item(machine: Machine, target: ast.Subscript, value: Value) -> None:
    owner, key = machine.evaluate(target.value), machine.evaluate(target.slice)
    stored = items.element(machine, value) if isinstance(target.slice, ast.Slice) else value
    items.set_item(machine, owner, key, stored)
    if isinstance(target.value, ast.Name) and (changed := registry.hooks.after_setting_item(owner, value)):
        machine.env[target.value.id] = changed


def _unpacked(machine: Machine, targets: list[ast.expr], value: Value) -> list[Value]:
    """The value for each target."""
    star = next((position for position, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    fixed = machine.fixed_items(value)
    if fixed is not None and star is None and len(fixed) == len(targets):
        return list(fixed)
    if fixed is not None and star is not None and len(fixed) >= len(targets) - 1:
        after_star = len(targets) - star - 1
        end = len(fixed) - after_star
        return [*fixed[:star], tuple_of(fixed[star:end]), *fixed[end:]]
    each = items.element(machine, value)
    return [sequence_of(each) if position == star else each for position in range(len(targets))]
