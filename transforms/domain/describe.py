"""Facts in words, for people who doubt a finding."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Bound, Class, Function, Instance, Made
from torch_migrate.transforms.domain.values import Sort, Tag, Value, When


def describe(value: Value) -> str:
    if value.sort is Sort.OBJECT:
        words = [" or ".join(dict.fromkeys(map(_referent, value.refs)))]
    elif value.sort is Sort.TENSOR:
        words = [{True: "Variable", False: "plain tensor", None: "tensor"}[value.variable]]
    elif value.sort is Sort.SEQUENCE and value.items is not None:
        words = ["(" + "; ".join(map(describe, value.items)) + ")"]
    elif value.sort is Sort.SEQUENCE and value.element:
        words = [f"sequence of ({describe(value.element)})"]
    else:
        words = [value.sort.value]
    if value.shape is not None:
        words.append("shape (" + ", ".join("?" if size is None else str(size) for size in value.shape) + ")")
    words += filter(None, [value.dtype, value.device, "has history" if value.history else None])
    words += [tag.name.lower().replace("_", " ") for tag in Tag if value.tags & tag and tag.name]
    if volatile := value.volatile:
        test = volatile.test and ("not " * volatile.negated + ast.unparse(volatile.test))
        words.append(f"volatile if {test}" if volatile.when is When.IF else f"volatile ({volatile.when.value})")
    return ("" if value.sure or value.is_unknown else "probably ") + ", ".join(words)


def _referent(ref: object) -> str:
    if isinstance(ref, Made):
        return f"{ref.name} object"
    if isinstance(ref, Instance):
        return f"{ref.cls.node.name} object"
    if isinstance(ref, Class):
        return f"class {ref.node.name}"
    if isinstance(ref, Function):
        return f"function {getattr(ref.node, 'name', 'lambda')}"
    return (
        _referent(ref.target)
        if isinstance(ref, Bound)
        else str(ref)
        if isinstance(ref, str)
        else type(ref).__name__.lower()
    )
