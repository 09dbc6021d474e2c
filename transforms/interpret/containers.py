"""What lists, tuples and dicts hold.

A value knows what its container was made with. What is put in later is kept under the container's `Cell`, for the whole
program and without regard to order.
"""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain import shapes
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.values import NOTHING, Cell, Sort, Value, as_sure_as, known, sequence_of, tuple_of
from torch_migrate.transforms.interpret.machine import Machine

_SLICES = ((shapes.SLICE,), (shapes.WHOLE,))


def cells_at(machine: Machine, node: ast.AST | None) -> tuple[Cell, ...]:
    """The `cells` of the list or dict that is made at this node."""
    if node is None:
        return (Cell(),)
    if node not in machine.frame.cells:
        machine.frame.cells[node] = Cell()
    return (machine.frame.cells[node],)


def container(machine: Machine, sort: Sort, node: ast.AST | None) -> Value:
    return Value(sort, cells=cells_at(machine, node))


def store(machine: Machine, box: Value, value: Value, key: str | None = None) -> None:
    for cell in box.cells:
        contents = machine.program.contents[cell]
        machine.keep(contents.everything, value)
        if box.is_mapping:
            machine.keep(contents.by_key[key], value)


def _stored(machine: Machine, box: Value) -> Value:
    found = NOTHING
    for cell in box.cells:
        found = join(found, machine.program.contents[cell].everything.read(machine.frame))
    return found


def _stored_under(machine: Machine, mapping: Value, key: str | None) -> Value:
    return join_all(machine.program.contents[cell].by_key[key].read(machine.frame) for cell in mapping.cells)


def was_grown(machine: Machine, box: Value) -> bool:
    return bool(box.cells) and _stored(machine, box) is not NOTHING


def fixed_items(machine: Machine, sequence: Value) -> tuple[Value, ...] | None:
    """Its items, if their number and order are known."""
    if sequence.items is None or was_grown(machine, sequence):
        return None
    return sequence.items


def element(machine: Machine, sequence: Value) -> Value:
    others = join(sequence.element or NOTHING, _stored(machine, sequence))
    return known(as_sure_as(sequence, join(join_all(sequence.items or ()), others)))


def item_at(machine: Machine, sequence: Value, position: int | None) -> Value:
    items = fixed_items(machine, sequence)
    if items and position is not None and -len(items) <= position < len(items):
        return as_sure_as(sequence, items[position])
    return element(machine, sequence)


def item_of_sequence(machine: Machine, sequence: Value, index: Value) -> Value:
    if index.refs not in _SLICES:
        return item_at(machine, sequence, index.integer)
    items = fixed_items(machine, sequence)
    if items and index.bounds:
        return tuple_of(items[index.bounds.start : index.bounds.stop])
    return sequence_of(element(machine, sequence))


def item_of_mapping(machine: Machine, mapping: Value, key: Value) -> Value:
    if key.text is None:
        return known(_stored(machine, mapping))
    return known(join(_stored_under(machine, mapping, key.text), _stored_under(machine, mapping, None)))
