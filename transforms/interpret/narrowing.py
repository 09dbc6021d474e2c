"""What a test, or a method call that succeeded, shows about a variable."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import dtypes
from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    ARRAY,
    ARRAY_,
    LOADER,
    MIXED_,
    NONE_,
    NUMPY,
    SEQUENCE_,
    TENSOR_,
    UNKNOWN,
    UNKNOWN_,
    VERSION,
    Value,
    sequence_of,
)
from torch_migrate.transforms.interpret import calls

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

Refinements = dict[bool, dict[str, Value]]
_NOTHING_SHOWN: Refinements = {True: {}, False: {}}
_SEQUENCES = frozenset({"builtins.list", "builtins.tuple"})
_RESHAPING = frozenset({"unsqueeze_", "squeeze_", "resize_", "resize_as_", "t_", "transpose_", "requires_grad_"})


def test(m: Machine, node: ast.expr) -> tuple[bool | None, Refinements]:
    """Whether an evaluated test is decided by this call's arguments, and what each outcome shows."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return _negated(*test(m, node.operand))
    if m.values.get(node, UNKNOWN).tags & VERSION:
        return m.values[node].truth, _NOTHING_SHOWN
    if isinstance(node, ast.Name):
        value = m.values.get(node, UNKNOWN)
        is_flag = node.id in m.frame.arguments and (value.dtype == "bool" or value.sort is NONE_)
        return value.truth if is_flag and m.frame.arguments[node.id] is value else None, _NOTHING_SHOWN
    if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Name):
        callee = m.values.get(node.func, UNKNOWN).refs
        if callee == ("torch.is_tensor",):
            return _has_type(m, node.args[0], ["torch.Tensor"])
        if callee == ("builtins.isinstance",) and len(node.args) == 2:
            return _has_type(m, node.args[0], _types(m, node.args[1]))
        if m.frame.function and len(node.args) == 1 and len(callee) == 1 and (types := m.analysis.predicate(callee[0])):
            return _has_type(m, node.args[0], types)
    if (
        isinstance(node, ast.Compare)
        and len(node.ops) == 1
        and isinstance(node.ops[0], ast.Eq | ast.Is | ast.NotEq | ast.IsNot)
    ):
        left = node.left
        match left:
            case ast.Call(func, [ast.Name() as name]) if m.values.get(func, UNKNOWN).refs == ("builtins.type",):
                shown = _has_type(m, name, _types(m, node.comparators[0]))
                return shown if isinstance(node.ops[0], ast.Eq | ast.Is) else _negated(*shown)
    return None, _NOTHING_SHOWN


def _negated(decided: bool | None, shown: Refinements) -> tuple[bool | None, Refinements]:
    return None if decided is None else not decided, {True: shown[False], False: shown[True]}


def _types(m: Machine, node: ast.expr) -> list[object]:
    value = m.values.get(node, UNKNOWN)
    return [part.refs[0] if part.refs else None for part in value.items or (value,)]


def _has_type(m: Machine, name: ast.Name, types: list[object]) -> tuple[bool | None, Refinements]:
    value = m.values.get(name, UNKNOWN)
    if types == [VARIABLE] or types == ["torch.Tensor"]:
        variable = types == [VARIABLE] if m.legacy else None
        shown = (value if value.is_tensor else Value(TENSOR_, tags=value.tags, volatile=value.volatile))._replace(
            variable=variable
        )
        decided = None if value.is_unknown else value.is_tensor
        if value.is_tensor and m.legacy:
            decided = None if value.variable is None else value.variable == variable
        rest = value._replace(variable=not variable) if value.is_tensor and m.legacy else value
    elif types and set(types) <= _SEQUENCES:
        shown = value if value.sort is SEQUENCE_ else sequence_of(value if value.sort is UNKNOWN_ else UNKNOWN)
        decided, rest = (
            (None if value.is_unknown or (value.sort is SEQUENCE_ and len(types) < 2) else value.sort is SEQUENCE_),
            value,
        )
    elif "numpy.ndarray" in types and all(str(kind).startswith("numpy.") for kind in types):
        shown = value if value.sort is ARRAY_ else ARRAY._replace(tags=value.tags & (LOADER | NUMPY))
        decided, rest = None if value.is_unknown else value.sort is ARRAY_, value
    elif (
        len(types) == 1
        and isinstance(types[0], str)
        and types[0].startswith("torch.nn.")
        and types[0] != "torch.nn.Parameter"
    ):
        return None, {True: {name.id: m.make(types[0], Call([], {}), name)}, False: {}}
    elif len(types) == 1 and isinstance(types[0], str) and dtypes.TYPE_NAME.fullmatch(types[0]) and not value.is_tensor:
        return None, {True: {name.id: Value(TENSOR_)}, False: {}}
    else:
        return None, _NOTHING_SHOWN
    return decided if value.sure else None, {True: {name.id: shown}, False: {name.id: rest}}


def after_method(m: Machine, name: str, receiver: Value, method: str, given: Call, result: Value) -> None:
    if receiver.sort in (UNKNOWN_, MIXED_) and calls.shows_tensor(m, receiver, method, given):
        receiver = m.env[name] = receiver._replace(sort=TENSOR_)
    if receiver.sort is not TENSOR_:
        return
    if method == "backward" and not given.args and receiver.shape is None:
        m.env[name] = receiver._replace(shape=(), variable=True, history=True)
    elif method in _RESHAPING and result.sort is TENSOR_:
        m.env[name] = result
    elif method.endswith("_") and result.tags & ~receiver.tags:
        m.env[name] = receiver._replace(tags=result.tags)
