"""Facts in words, for people who doubt a finding."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Bound, Class, Function, Instance, Made
from torch_migrate.transforms.domain.values import INFERRED, POSSIBLE, Shape, Tag, Value, Volatility, When

_HEDGES = {INFERRED: "probably ", POSSIBLE: "possibly "}
_TENSORS = {True: "Variable", False: "plain tensor", None: "tensor"}


def describe(value: Value) -> str:
    words = [_sort(value)]
    if value.shape is not None:
        words.append(_shape(value.shape))
    if value.dtype:
        words.append(value.dtype)
    if value.device:
        words.append(value.device)
    if value.history:
        words.append("has history")
    words += [name.lower() for name, tag in Tag.__members__.items() if value.tags & tag]
    if value.volatile:
        words.append(_volatility(value.volatile))
    text = ", ".join(words)
    return f"{_HEDGES.get(value.evidence, '')}{text}"


def _sort(value: Value) -> str:
    if value.is_object:
        return " or ".join(dict.fromkeys(map(_referent, value.refs)))
    if value.is_tensor:
        return _TENSORS[value.variable]
    if value.is_sequence and value.items is not None:
        return f"({'; '.join(map(describe, value.items))})"
    if value.is_sequence and value.element:
        return f"sequence of ({describe(value.element)})"
    return value.sort.value


def _shape(shape: Shape) -> str:
    sizes = ["?" if size is None else str(size) for size in shape]
    return f"shape ({', '.join(sizes)})"


def _volatility(volatile: Volatility) -> str:
    if volatile.when is not When.IF or volatile.test is None:
        return f"volatile ({volatile.when.value})"
    test = ast.unparse(volatile.test)
    return f"volatile if not {test}" if volatile.negated else f"volatile if {test}"


def _referent(ref: object) -> str:
    if isinstance(ref, str):
        return ref
    if isinstance(ref, Made):
        return f"{ref.name} object"
    if isinstance(ref, Instance):
        return f"{ref.cls.node.name} object"
    if isinstance(ref, Class):
        return f"class {ref.node.name}"
    if isinstance(ref, Function):
        return f"function {ref.name}"
    if isinstance(ref, Bound):
        return _referent(ref.target)
    return type(ref).__name__.lower()
