"""What lists, tuples and dicts hold.

A value knows what its container was made with. What is put in later is kept under the container's `Cell`, for the whole
program and without regard to order.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.values import (
    NOTHING,
    TEXT,
    UNKNOWN,
    Cell,
    Sort,
    Value,
    as_sure_as,
    cells_in,
    inexact,
    known,
    literal,
    sequence_of,
    tuple_of,
)
from torch_migrate.transforms.interpret.machine import Machine

# In a large project nearly every container leads to every other. The search for tensors stops after this many. What
# comes out is then just unknown, and is reported as undecided where that matters.
MOST_CELLS = 16
_SLICES = ((shapes.SLICE,), (shapes.WHOLE,))


def cells_at(machine: Machine, place: object) -> tuple[Cell, ...]:
    """The `cells` of the list or dict that is made at this place. One that has no place takes the statement's."""
    key = (place or machine.statement, machine.case)
    if key not in machine.frame.cells:
        machine.frame.cells[key] = Cell(is_list=isinstance(place, ast.List | ast.ListComp))
    return (machine.frame.cells[key],)


def container(machine: Machine, sort: Sort, place: object) -> Value:
    return Value(sort, cells=cells_at(machine, place))


def store(machine: Machine, box: Value, value: Value, key: Value = UNKNOWN) -> None:
    name = None if box.is_sequence else key.text
    for cell in box.cells:
        machine.keep(cell, name, value)
        if name is None and not box.is_sequence and not machine.unreached:
            machine.write(machine.program.contents[cell].other_keys, inexact(volatility.stored(key)))
    if name is not None and not box.cells:
        machine.note_name(name, value)


def _stored(machine: Machine, box: Value, key: str | None = None) -> Value:
    found = NOTHING
    for cell in box.cells:
        found = join(found, machine.kept(cell, key))
    return found


def all_stored(machine: Machine, cell: Cell) -> Iterator[tuple[str | None, Value]]:
    contents = machine.program.contents[cell]
    contents.listers[machine.frame] = None
    for key, slot in list(contents.by_key.items()):
        if slot.value is not NOTHING:
            yield key, slot.read(machine.frame)


def suspicions(machine: Machine, values: Iterable[Value]) -> int:
    """Those of an unknown that may be any of these values, or anything in them."""
    if not machine.has_net:
        return 0
    found = 0
    waiting: list[Cell] = []
    for value in values:
        found |= value.suspicions
        waiting += cells_in(value)
    seen: set[Cell] = set()
    while waiting and len(seen) < MOST_CELLS:
        cell = waiting.pop()
        if cell not in seen:
            seen.add(cell)
            contents = machine.program.contents[cell]
            contents.searchers[machine.frame] = None
            found |= contents.suspicions
            waiting += contents.inner
    return found


# Sequences.


def fixed_items(machine: Machine, sequence: Value) -> tuple[Value, ...] | None:
    """Its items, if their number and order are known."""
    if sequence.items is None or not sequence.is_sequence or _stored(machine, sequence) is not NOTHING:
        return None
    if sequence.is_proved:
        return sequence.items
    return tuple(as_sure_as(sequence, item) for item in sequence.items)


def disorder(machine: Machine, sequence: Value) -> None:
    """Its items are moved or removed, so any of them may be in any place."""
    if sequence.is_sequence and sequence.items:
        store(machine, sequence, join_all(sequence.items))


def cases(machine: Machine, sequence: Value) -> list[Value]:
    """What its items may be, told apart as far as they can be. Of one that is seen to hold nothing, there are none."""
    made_with = sequence.items or sequence.cases or (sequence.element or NOTHING,)
    found = (*made_with, _stored(machine, sequence))
    return [as_sure_as(sequence, case) for case in found if case is not NOTHING]


def element(machine: Machine, sequence: Value) -> Value:
    others = join(sequence.element or NOTHING, _stored(machine, sequence))
    return known(as_sure_as(sequence, join(join_all(sequence.items or ()), others)))


def item_at(machine: Machine, sequence: Value, position: int | None) -> Value:
    items = fixed_items(machine, sequence)
    if items and position is not None and -len(items) <= position < len(items):
        return items[position]
    return element(machine, sequence)


def item_of_sequence(machine: Machine, sequence: Value, index: Value) -> Value:
    if index.refs not in _SLICES:
        return item_at(machine, sequence, index.integer)
    items = fixed_items(machine, sequence)
    if items and index.bounds:
        return tuple_of(items[index.bounds.start : index.bounds.stop])
    return sequence_of(element(machine, sequence))


# Dicts.


def entries(machine: Machine, mapping: Value) -> list[tuple[Value, Value]]:
    """Each key that is a known string, with its value. One more pair stands for all the other keys."""
    found = _made_with(mapping)
    for cell in mapping.cells:
        for key, value in all_stored(machine, cell):
            found[key] = join(found.get(key, NOTHING), value)
    return [(_key(machine, mapping, name), as_sure_as(mapping, value)) for name, value in found.items()]


def _made_with(mapping: Value) -> dict[str | None, Value]:
    """What was passed to a `**kwargs`."""
    if mapping.keys and mapping.items:
        return dict(zip(mapping.keys, mapping.items, strict=True))
    if mapping.items or mapping.element:
        return {None: join_all([*(mapping.items or ()), mapping.element or NOTHING])}
    return {}


def _key(machine: Machine, mapping: Value, name: str | None) -> Value:
    if name is not None:
        return literal(name)
    keys = join_all(machine.program.contents[cell].other_keys.read(machine.frame) for cell in mapping.cells)
    return TEXT if keys is NOTHING else keys


def item_of_mapping(machine: Machine, mapping: Value, key: Value) -> Value:
    """`NOTHING` if nothing is seen to be put under this key."""
    if key.text is None and not key.is_number:
        return join_all(value for _, value in entries(machine, mapping))
    made_with = _made_with(mapping)
    found = join(made_with.get(None, NOTHING), _stored(machine, mapping))
    if key.text is not None:
        if found is not NOTHING and _key(machine, mapping, None).is_number:
            found = NOTHING
        found = join_all([made_with.get(key.text, NOTHING), _stored(machine, mapping, key.text), found])
    return as_sure_as(mapping, found)
