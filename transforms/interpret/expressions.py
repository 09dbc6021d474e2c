"""The value of each kind of expression."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.merging import join, join_all
from torch_migrate.transforms.domain.objects import Call, Function
from torch_migrate.transforms.domain.values import (
    NONE,
    NOTHING,
    SWITCH,
    TEXT,
    UNKNOWN,
    VERSION,
    Bounds,
    Sort,
    Value,
    boolean,
    inexact,
    inferred,
    literal,
    text_of,
    thing,
    unboxed,
)
from torch_migrate.transforms.interpret import (
    attributes,
    calls,
    definitions,
    displays,
    items,
    narrowing,
    scopes,
)
from torch_migrate.transforms.interpret.assignments import assign
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry
from torch_migrate.transforms.nodes import children

_GIVE_PLAIN_BOOL = (ast.Is, ast.IsNot, ast.In, ast.NotIn)


def evaluate_parts(machine: Machine, node: ast.AST) -> Value:
    """For a kind of node that has no handler: the expressions in it still get their values."""
    for child in children(node):
        if isinstance(child, ast.expr):
            machine.evaluate(child)
    return UNKNOWN


def _constant(machine: Machine, node: ast.Constant) -> Value:
    if isinstance(node.value, bool):  # A value of its own: `narrowing` tells a flag that was passed in by identity.
        return literal(node.value)
    return _value_of_constant(node.value)


@lru_cache(maxsize=4096, typed=True)  # Code has few different literals, and a lookup is quicker than making a value.
def _value_of_constant(const: object) -> Value:
    if isinstance(const, str):
        return text_of(const)
    if isinstance(const, (int, float)):
        return literal(const)
    if const is None:
        return NONE
    return thing(shapes.ELLIPSIS) if const is Ellipsis else UNKNOWN


def _formatted(machine: Machine, node: ast.JoinedStr) -> Value:
    parts = [machine.evaluate(part).text for part in node.values]
    return TEXT if None in parts else text_of("".join(filter(None, parts)))


def _field(machine: Machine, node: ast.FormattedValue) -> Value:
    evaluate_parts(machine, node)
    value = machine.value_of(node.value)
    is_plain = node.conversion == -1 and node.format_spec is None
    return value if is_plain and value.text is not None else TEXT


def _name(machine: Machine, node: ast.Name) -> Value:
    name = node.id
    value = machine.env.get(name)
    if value is None:
        value = scopes.lookup(machine, name)
        if value is UNKNOWN:
            machine.unbound.add(name)
    elif name in machine.frame.rebound:
        value = join(value, machine.frame.rebound[name].read(machine.frame))
    return value


def _attribute(machine: Machine, node: ast.Attribute) -> Value:
    owner = machine.evaluate(node.value)
    if isinstance(node.value, ast.Name) and (assigned := machine.env.get(f"{node.value.id}.{node.attr}")):
        return assigned
    return attributes.attribute(machine, owner, node.attr)


def _subscript(machine: Machine, node: ast.Subscript) -> Value:
    owner, index = machine.evaluate(node.value), machine.evaluate(node.slice)
    is_tuple = (
        bool(index.items) and not index.cells and not isinstance(node.slice, ast.Subscript)
    )  # Not a list's slice.
    return items.item(machine, owner, index, several=is_tuple or isinstance(node.slice, ast.Tuple))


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
    if func.attr == "startswith" and machine.legacy and (answer := registry.hooks.version_prefix(receiver, call)):
        return answer
    result = calls.call_method(machine, receiver, func, call)
    if not receiver.refs:
        _learn_from_method(machine, func, receiver, call, result)
    return result


def _learn_from_method(machine: Machine, func: ast.Attribute, receiver: Value, call: Call, result: Value) -> None:
    """A call that succeeded shows what its receiver was, and may have changed it."""
    before = registry.hooks.before_method(machine, receiver, func.attr, call)
    if before:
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
            fixed = machine.fixed_items(packed)
            if fixed is None or spread:
                each = registry.hooks.unpacked(machine, packed, items.element(machine, packed))
                spread = join(spread or NOTHING, each)
            else:
                args += fixed
        elif spread:  # Its position is not known.
            spread = join(spread, machine.evaluate(arg))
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
            keywords |= _named_entries(machine, value)
    call = Call(args, keywords, node, starred, spread)
    if machine.frame.function is None and any(isinstance(ref, Function) for arg in call.values() for ref in arg.refs):
        machine.publish(list(machine.env))  # A function that is passed on may be called out of sight.
    return call


def _named_entries(machine: Machine, unpacked: Value) -> dict[str, Value]:
    """What `**unpacked` passes. What was put into a dict may not be there yet."""
    found = {}
    for key, value in machine.entries(unpacked):
        if key.text is not None:
            found[key.text] = value if key.text in (unpacked.keys or ()) else inferred(value)
    return found


# Operators.


def _binary(machine: Machine, node: ast.BinOp) -> Value:
    chain = [node]  # A long sum leans to the left: walk it without recursion.
    while isinstance(left := chain[-1].left, ast.BinOp):
        chain.append(left)
    value = machine.evaluate(left)
    for link in reversed(chain):
        right = machine.evaluate(link.right)
        value = machine.values[link] = machine.arithmetic(link.op, unboxed(value), right)
    return value


def _unary(machine: Machine, node: ast.UnaryOp) -> Value:
    operand = machine.evaluate(node.operand)
    if isinstance(node.op, ast.Not):
        truth = operand.truth
        return boolean(None if truth is None else not truth, tags=operand.tags & (SWITCH | VERSION))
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


# The rest.


def _lambda(machine: Machine, node: ast.Lambda) -> Value:
    return thing(definitions.define(machine, node))


def _yield(machine: Machine, node: ast.Yield) -> Value:
    machine.yields(machine.evaluate(node.value) if node.value else NONE)
    return registry.unknowns.named(machine, registry.sequences.SENT)


def _yield_from(machine: Machine, node: ast.YieldFrom) -> Value:
    machine.yields(items.element(machine, machine.evaluate(node.value)))
    return UNKNOWN


def _awaited(machine: Machine, node: ast.Await) -> Value:
    return machine.evaluate(node.value)


def _walrus(machine: Machine, node: ast.NamedExpr) -> Value:
    value = machine.evaluate(node.value)
    assign(machine, node.target, value)
    return value


HANDLERS: dict[type[ast.AST], Callable[[Machine, Any], Value]] = {
    ast.Attribute: _attribute,
    ast.Await: _awaited,
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: displays.dict_display,
    ast.DictComp: displays.comprehension,
    ast.FormattedValue: _field,
    ast.GeneratorExp: displays.comprehension,
    ast.IfExp: _conditional,
    ast.JoinedStr: _formatted,
    ast.Lambda: _lambda,
    ast.List: displays.list_display,
    ast.ListComp: displays.comprehension,
    ast.Name: _name,
    ast.NamedExpr: _walrus,
    ast.Set: displays.list_display,
    ast.SetComp: displays.comprehension,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: displays.tuple_display,
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
    ast.YieldFrom: _yield_from,
}
