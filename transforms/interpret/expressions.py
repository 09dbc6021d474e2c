"""The value of each kind of expression."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    LONGEST_TUPLE,
    NONE,
    SWITCH,
    TEXT,
    UNKNOWN,
    VERSION,
    Bounds,
    Sort,
    Value,
    boolean,
    inexact,
    literal,
    sequence_of,
    thing,
    tuple_of,
    unboxed,
)
from torch_migrate.transforms.interpret import attributes, calls, containers, definitions, items, narrowing, scopes
from torch_migrate.transforms.interpret.assignments import assign
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry

# Strings matter as keys, flags and the names of types. A longer one is a message or a path, and would only make calls
# with different ones look different. It is known to be some string.
LONGEST_TEXT = 39
_GIVE_PLAIN_BOOL = (ast.Is, ast.IsNot, ast.In, ast.NotIn)


def evaluate_parts(machine: Machine, node: ast.AST) -> Value:
    """For a kind of node that has no handler: the expressions in it still get their values."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            machine.evaluate(child)
    return UNKNOWN


def _constant(machine: Machine, node: ast.Constant) -> Value:
    const = node.value
    if isinstance(const, str):
        return literal(const) if len(const) <= LONGEST_TEXT else TEXT
    if isinstance(const, (int, float)):
        return literal(const)
    if const is None:
        return NONE
    return thing(shapes.ELLIPSIS) if const is Ellipsis else UNKNOWN


def _formatted(machine: Machine, node: ast.JoinedStr) -> Value:
    evaluate_parts(machine, node)
    return TEXT


def _name(machine: Machine, node: ast.Name) -> Value:
    return machine.env.get(node.id) or scopes.lookup(machine, node.id)


def _attribute(machine: Machine, node: ast.Attribute) -> Value:
    owner = machine.evaluate(node.value)
    if isinstance(node.value, ast.Name) and (assigned := machine.env.get(f"{node.value.id}.{node.attr}")):
        return assigned
    return attributes.attribute(machine, owner, node.attr)


def _subscript(machine: Machine, node: ast.Subscript) -> Value:
    owner, index = machine.evaluate(node.value), machine.evaluate(node.slice)
    return items.item(machine, owner, index, several=isinstance(node.slice, ast.Tuple))


def _slice(machine: Machine, node: ast.Slice) -> Value:
    start, stop, step = (machine.evaluate(part) if part else NONE for part in (node.lower, node.upper, node.step))
    is_whole = start is NONE and stop is NONE and step is NONE
    is_fixed = step is NONE and all(bound is NONE or bound.integer is not None for bound in (start, stop))
    bounds = Bounds(start.integer, stop.integer) if is_fixed else None
    return Value(Sort.OBJECT, refs=(shapes.WHOLE if is_whole else shapes.SLICE,), bounds=bounds)


# Calls.


def _call(machine: Machine, node: ast.Call) -> Value:
    func = node.func
    if not isinstance(func, ast.Attribute):
        callee = machine.evaluate(func)
        return calls.call_value(machine, callee, _arguments(machine, node))
    receiver = machine.evaluate(func.value)
    call = _arguments(machine, node)
    result = calls.call_method(machine, receiver, func, call)
    if not receiver.refs:
        _learn_from_method(machine, func, receiver, call, result)
    return result


def _learn_from_method(machine: Machine, func: ast.Attribute, receiver: Value, call: Call, result: Value) -> None:
    """A call that succeeded shows what its receiver was, and may have changed it."""
    before = registry.hooks.before_method(machine, receiver, func.attr, call)
    if before and receiver.sort is Sort.UNKNOWN:
        machine.values[func.value] = before
    if isinstance(func.value, ast.Name) and func.value.id in machine.env:
        after = registry.hooks.after_method(before or receiver, func.attr, call, result) or before
        if after:
            machine.env[func.value.id] = after


def _arguments(machine: Machine, node: ast.Call) -> Call:
    args: list[Value] = []
    spread = None
    for arg in node.args:
        if isinstance(arg, ast.Starred):
            packed = machine.evaluate(arg.value)
            fixed = containers.fixed_items(machine, packed)
            if fixed is None or spread:
                spread = items.element(machine, packed)
            else:
                args += fixed
        elif spread:  # Its position is not known.
            machine.evaluate(arg)
        else:
            args.append(machine.evaluate(arg))
    keywords: dict[str, Value] = {}
    starred = spread is not None
    for keyword in node.keywords:
        value = machine.evaluate(keyword.value)
        if keyword.arg:
            keywords[keyword.arg] = value
        else:
            starred = True  # Even where a `**kwargs` is known, the function may have added to it.
            if value.keys and value.items:
                keywords.update(zip(value.keys, value.items, strict=True))
    return Call(args, keywords, node, starred, spread)


# Operators.


def _binary(machine: Machine, node: ast.BinOp) -> Value:
    chain = [node]  # A long sum leans to the left: walk it without recursion.
    while isinstance(left := chain[-1].left, ast.BinOp):
        chain.append(left)
    value = machine.evaluate(left)
    for link in reversed(chain):
        right = machine.evaluate(link.right)
        value = machine.values[link] = registry.arithmetic(machine, link.op, unboxed(value), right)
    return value


def _unary(machine: Machine, node: ast.UnaryOp) -> Value:
    operand = machine.evaluate(node.operand)
    if isinstance(node.op, ast.Not):
        truth = operand.truth
        return boolean(None if truth is None else not truth, tags=operand.tags & SWITCH)
    model = registry.SORTS[operand.sort].unary
    return model(operand, node.op) if model else operand


def _boolean(machine: Machine, node: ast.BoolOp) -> Value:
    operands = [machine.evaluate(operand) for operand in node.values]
    return inexact(join_all(operands))._replace(tags=_switch_tag(operands))


def _switch_tag(operands: list[Value]) -> int:
    """A test that involves whether there is a GPU tells that too."""
    return SWITCH if any(operand.tags & SWITCH for operand in operands) else 0


def _compare(machine: Machine, node: ast.Compare) -> Value:
    sides = [machine.evaluate(side) for side in (node.left, *node.comparators)]
    may_test_version = machine.legacy and not sides[0].is_number
    if may_test_version and (answer := registry.hooks.version_test(node, machine.values)):
        return answer
    may_be_overloaded = len(sides) == 2 and not isinstance(node.ops[0], _GIVE_PLAIN_BOOL)
    if may_be_overloaded and (result := registry.compare(*sides)):
        return result
    return boolean(tags=_switch_tag(sides))


def _conditional(machine: Machine, node: ast.IfExp) -> Value:
    condition = machine.evaluate(node.test)
    test = narrowing.test(machine, node.test)
    if_true = machine.in_branch(machine.evaluate, node.body, test.if_true, ruled_out=test.outcome is False)
    if_false = machine.in_branch(machine.evaluate, node.orelse, test.if_false, ruled_out=test.outcome is True)
    if test.outcome is None:
        return volatility.across_branches(node.test, if_true, if_false)
    if condition.tags & VERSION:  # No call takes the other branch.
        return if_true if test.outcome else if_false
    return volatility.in_one_branch(node.test, if_true, if_false, test.outcome)


# Displays and comprehensions.


def _tuple(machine: Machine, node: ast.Tuple | ast.List | ast.Set) -> Value:
    parts = []
    has_star = False
    for part in node.elts:
        if isinstance(part, ast.Starred):
            has_star = True
            parts.append(items.element(machine, machine.evaluate(part.value)))
        else:
            parts.append(machine.evaluate(part))
    if has_star or len(parts) > LONGEST_TUPLE:
        return sequence_of(join_all(parts))
    return tuple_of(parts)


def _list(machine: Machine, node: ast.List | ast.Set) -> Value:
    return _tuple(machine, node)._replace(cells=containers.cells_at(machine, node))


def _dict(machine: Machine, node: ast.Dict) -> Value:
    made = containers.container(machine, Sort.MAPPING, node)
    for key, value in zip(node.keys, node.values, strict=True):
        found = machine.evaluate(value)
        if key is None:  # `**other`
            containers.store(machine, made, UNKNOWN)
        else:
            containers.store(machine, made, found, machine.evaluate(key).text)
    return made


def _comprehension(machine: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    outer, was_sharing = machine.env, machine.sharing
    machine.env = dict(outer)
    if machine.frame.function is None:
        machine.sharing = False  # Its variables are not the module's.
    for loop in node.generators:
        assign(machine, loop.target, items.element(machine, machine.evaluate(loop.iter)))
        for test in loop.ifs:
            machine.evaluate(test)
    if isinstance(node, ast.DictComp):
        machine.evaluate(node.key)
        value = containers.container(machine, Sort.MAPPING, node)
        containers.store(machine, value, machine.evaluate(node.value))
    else:
        value = sequence_of(machine.evaluate(node.elt))._replace(cells=containers.cells_at(machine, node))
    machine.env = outer
    machine.sharing = was_sharing or machine.sharing  # A lambda in it may have started that.
    return value


# The rest.


def _lambda(machine: Machine, node: ast.Lambda) -> Value:
    return thing(definitions.define(machine, node))


def _yield(machine: Machine, node: ast.Yield) -> Value:
    machine.yields(machine.evaluate(node.value) if node.value else NONE)
    return UNKNOWN


def _yield_from(machine: Machine, node: ast.YieldFrom) -> Value:
    machine.yields(items.element(machine, machine.evaluate(node.value)))
    return UNKNOWN


def _walrus(machine: Machine, node: ast.NamedExpr) -> Value:
    value = machine.evaluate(node.value)
    assign(machine, node.target, value)
    return value


HANDLERS: dict[type[ast.AST], Callable[[Machine, Any], Value]] = {
    ast.Attribute: _attribute,
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.DictComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.IfExp: _conditional,
    ast.JoinedStr: _formatted,
    ast.Lambda: _lambda,
    ast.List: _list,
    ast.ListComp: _comprehension,
    ast.Name: _name,
    ast.NamedExpr: _walrus,
    ast.Set: _list,
    ast.SetComp: _comprehension,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: _tuple,
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
    ast.YieldFrom: _yield_from,
}
