"""Which files have other facts in one analysis than in another, where the two share those files' syntax trees."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from torch_migrate.transforms.domain.objects import Frame, Made
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.interpret.solver import Analysis


def files_that_differ(one: Analysis, other: Analysis, paths: Collection[str]) -> set[str]:
    """Those of these paths in which something has another value or effect, or runs in only one of the two."""
    found: set[str] = set()
    for node in one.frames.keys() | other.frames.keys():
        frames, others = one.frames.get(node, []), other.frames.get(node, [])
        path = (frames or others)[0].module.path
        if path not in paths or path in found:
            continue
        if len(frames) != len(others) or not all(map(_run_alike, frames, others)):
            found.add(path)
    return found


def _run_alike(one: Frame, other: Frame) -> bool:
    if one.effects != other.effects or one.consumers.keys() != other.consumers.keys():
        return False
    if one.later_cases.keys() != other.later_cases.keys():
        return False
    pairs = [(one.values, other.values), (one.unreached, other.unreached)]
    pairs += [(values, other.later_cases[case]) for case, values in one.later_cases.items()]
    return all(_hold_alike(*pair) for pair in pairs)


def _hold_alike(one: Mapping[Any, Value], other: Mapping[Any, Value]) -> bool:
    if one.keys() != other.keys():
        return False
    return all(value == other[node] or _likeness(value) == _likeness(other[node]) for node, value in one.items())


def _likeness(value: Value) -> object:
    """Each analysis has its own objects, lists and dicts, so these count only by their kind."""
    volatile = value.volatile and value.volatile._replace(sources=(), test=None)
    plain = value._replace(volatile=volatile, items=None, element=None, cases=None, refs=(), cells=())
    parts = (value.items or (), value.cases or (), (value.element,) if value.element else ())
    return plain, len(value.cells), list(map(_kind, value.refs)), [list(map(_likeness, part)) for part in parts]


def _kind(ref: object) -> object:
    if isinstance(ref, Made):
        return ref.name, ref.moved, ref.called
    return ref if isinstance(ref, str) else type(ref)
