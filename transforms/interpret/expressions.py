"""The value of each kind of expression."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    BOOL,
    MAPPING_,
    NONE,
    NONE_,
    NUMBER_,
    OBJECT_,
    PARAMETER,
    SEQUENCE_,
    SWITCH,
    TENSOR_,
    TEXT,
    TEXT_,
    UNKNOWN,
    UNKNOWN_,
    VERSION,
    Value,
    join_all,
    sequence_of,
    thing,
    tuple_of,
)
from torch_migrate.transforms.interpret import calls, heap, narrowing
from torch_migrate.transforms.models import arrays, library, tensors
from torch_migrate.transforms.project import version_checks

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

LONGEST_TUPLE = 24
_NUMBER_TYPES = {bool: "bool", int: "long", float: "float"}


def _constant(m: Machine, node: ast.Constant) -> Value:
    const = node.value
    if dtype := _NUMBER_TYPES.get(type(const)):
        return Value(NUMBER_, True, None, dtype, None, None, None, 0, None, const)
    if isinstance(const, str):
        return Value(TEXT_, const=const) if len(const) < 40 else TEXT
    return NONE if const is None else thing(shapes.ELLIPSIS) if const is ... else UNKNOWN


def _name(m: Machine, node: ast.Name) -> Value:
    return m.env.get(node.id) or heap.lookup(m, node.id)


def _attribute(m: Machine, node: ast.Attribute) -> Value:
    owner = m.evaluate(node.value)
    if type(node.value) is ast.Name and (assigned := m.env.get(f"{node.value.id}.{node.attr}")):
        return assigned
    return heap.attribute(m, owner, node.attr)


def _call(m: Machine, node: ast.Call) -> Value:
    func = node.func
    target = m.evaluate(func.value if isinstance(func, ast.Attribute) else func)
    given = _arguments(m, node)
    if not isinstance(func, ast.Attribute):
        return calls.call(m, target, given)
    result = calls.method(m, target, func.attr, given, func)
    if isinstance(func.value, ast.Name) and func.value.id in m.env:
        narrowing.after_method(m, func.value.id, target, func.attr, given, result)
    if target.sort is UNKNOWN_ and calls.shows_tensor(m, target, func.attr, given):
        m.values[func.value] = target._replace(sort=TENSOR_)
    return result


def _arguments(m: Machine, node: ast.Call) -> Call:
    args: list[Value] = []
    keywords: dict[str, Value] = {}
    spread, starred = None, False
    for arg in node.args:
        if isinstance(arg, ast.Starred):
            packed = m.evaluate(arg.value)
            if packed.items is not None and not starred and not m.was_grown(packed):
                args += packed.items
            else:
                spread, starred = m.element(packed), True
        elif starred:
            m.evaluate(arg)
        else:
            args.append(m.evaluate(arg))
    for keyword in node.keywords:
        value = m.evaluate(keyword.value)
        if keyword.arg:
            keywords[keyword.arg] = value
        else:
            starred = True  # Even where a `**kwargs` is known, the function may have added to it.
            if value.sort is MAPPING_ and value.items and value.const:
                keywords.update(zip(value.const, value.items, strict=True))
    return Call(args, keywords, node, starred, spread)


def arithmetic(m: Machine, op: type[ast.AST], a: Value, b: Value) -> Value:
    if a.sort is TEXT_:
        return TEXT
    if a.sort is NUMBER_ and b.sort is NUMBER_:
        return library.number_arithmetic(op, a, b, m.python2)
    if a.sort is SEQUENCE_ and op in (ast.Add, ast.Mult):
        if op is ast.Add and a.items and b.items and not a.refs and len(a.items + b.items) <= LONGEST_TUPLE:
            return tuple_of(a.items + b.items)
        parts = [a, b] if op is ast.Add else [a]
        return sequence_of(
            join_all(m.element(part) for part in parts if part.items != () or m.was_grown(part))
        )._replace(refs=a.refs)
    if a.sort is TENSOR_ or b.sort is TENSOR_:
        if (a.volatile and b.tags & PARAMETER) or (b.volatile and a.tags & PARAMETER):
            m.uses_parameters(Call([a, b], {}))
        elif (a.history or b.history) and not (a.volatile or b.volatile):
            m.builds()
        return tensors.arithmetic(m, op, a, b)
    if a.sort is ARRAY_ or b.sort is ARRAY_:
        return arrays.arithmetic(op, a, b)
    if a.sort is UNKNOWN_ or b.sort is UNKNOWN_:
        variable = a.variable if b.variable is None else b.variable
        dtype = "float" if "float" in (a.dtype, b.dtype) else None
        return UNKNOWN._replace(dtype=dtype, variable=variable, volatile=volatility.of([a, b]), tags=a.tags | b.tags)
    return UNKNOWN


def _binary(m: Machine, node: ast.BinOp) -> Value:
    chain = [node]  # A long sum leans to the left: walk it without recursion.
    while isinstance(left := chain[-1].left, ast.BinOp):
        chain.append(left)
    value = m.evaluate(left)
    for link in reversed(chain):
        value = m.values[link] = arithmetic(m, type(link.op), heap.unboxed(value), m.evaluate(link.right))
    return value


def _unary(m: Machine, node: ast.UnaryOp) -> Value:
    x = m.evaluate(node.operand)
    if isinstance(node.op, ast.Not):
        return BOOL._replace(const=None if x.truth is None else not x.truth, tags=x.tags & SWITCH)
    if x.sort is NUMBER_:
        return x._replace(const=-x.const if isinstance(node.op, ast.USub) and x.const is not None else None)
    return tensors.pointwise(x, x.dtype) if x.sort is TENSOR_ else x


def _boolean(m: Machine, node: ast.BoolOp) -> Value:
    values = [m.evaluate(part) for part in node.values]
    return join_all(values)._replace(const=None, tags=max(value.tags & SWITCH for value in values))


def _version_test(m: Machine, node: ast.Compare) -> Value | None:
    """`torch.__version__ >= "0.4"`, with the answer that 0.3 gave."""
    answer = version_checks.answer_on_legacy(node)
    if answer is None:
        return None
    if not any(m.values.get(inner, UNKNOWN).refs == ("torch.__version__",) for inner in ast.walk(node.left)):
        return None
    return BOOL._replace(const=answer, tags=VERSION)


def _compare(m: Machine, node: ast.Compare) -> Value:
    sides = [m.evaluate(side) for side in (node.left, *node.comparators)]
    if m.legacy and not sides[0].is_number and (answer := _version_test(m, node)):
        return answer
    if len(sides) == 2 and not isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
        for x, other in (sides, sides[::-1]):
            if x.sort is TENSOR_ and other.sort not in (NONE_, OBJECT_, TEXT_):
                return tensors.pointwise(x, "bool", other)
        for x in sides:
            if x.sort is ARRAY_:
                return x._replace(dtype="bool")
        if any(side.is_unknown for side in sides):
            return UNKNOWN._replace(dtype="bool")
    return BOOL._replace(tags=max(side.tags & SWITCH for side in sides))


def _conditional(m: Machine, node: ast.IfExp) -> Value:
    m.evaluate(node.test)
    decided, refinements = narrowing.test(m, node.test)
    results = []
    for arm, taken in ((node.body, True), (node.orelse, False)):
        with m.branch(decided is (not taken), refinements[taken]):
            results.append(m.evaluate(arm))
    if decided is None:
        return volatility.across_branches(node.test, results[0], results[1])
    if m.values[node.test].tags & VERSION:
        return results[not decided]
    return volatility.in_one_branch(node.test, results[0], results[1], decided)


def _subscript(m: Machine, node: ast.Subscript) -> Value:
    return heap.subscript(m, m.evaluate(node.value), m.evaluate(node.slice), isinstance(node.slice, ast.Tuple))


def _slice(m: Machine, node: ast.Slice) -> Value:
    parts = [m.evaluate(part) if part else NONE for part in (node.lower, node.upper, node.step)]
    if all(part is NONE for part in parts):
        return Value(OBJECT_, const=(None, None), refs=(shapes.WHOLE,))
    fixed = parts[2] is NONE and all(part is NONE or part.integer is not None for part in parts)
    return Value(OBJECT_, const=(parts[0].const, parts[1].const) if fixed else None, refs=(shapes.SLICE,))


def _sequence(m: Machine, node: ast.Tuple | ast.List | ast.Set) -> Value:
    items = [m.element(m.evaluate(e.value)) if isinstance(e, ast.Starred) else m.evaluate(e) for e in node.elts]
    loose = len(items) > LONGEST_TUPLE or any(isinstance(e, ast.Starred) for e in node.elts)
    value = sequence_of(join_all(items)) if loose else tuple_of(items)
    return value if isinstance(node, ast.Tuple) else value._replace(refs=m.container(SEQUENCE_, node).refs)


def _dict(m: Machine, node: ast.Dict) -> Value:
    made = m.container(MAPPING_, node)
    for key, value in zip(node.keys, node.values, strict=True):
        found = m.evaluate(value)
        m.store(made, key and m.evaluate(key).const, found if key else UNKNOWN)
    return made


def _comprehension(m: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    outer, sharing = m.env, m.sharing
    m.env, m.sharing = dict(outer), sharing and m.frame.function is not None
    for loop in node.generators:
        m.assign(loop.target, m.element(m.evaluate(loop.iter)))
        for test in loop.ifs:
            m.evaluate(test)
    if isinstance(node, ast.DictComp):
        m.evaluate(node.key)
        value = m.container(MAPPING_, node)
        m.store(value, None, m.evaluate(node.value))
    else:
        value = sequence_of(m.evaluate(node.elt))._replace(refs=m.container(SEQUENCE_, node).refs)
    m.env, m.sharing = outer, sharing or m.sharing and m.frame.function is not None
    return value


def _yield(m: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    value = m.evaluate(node.value) if node.value else NONE
    m.yields(value if isinstance(node, ast.Yield) else m.element(value))
    return UNKNOWN


def _walrus(m: Machine, node: ast.NamedExpr) -> Value:
    value = m.evaluate(node.value)
    m.assign(node.target, value)
    return value


def _formatted(m: Machine, node: ast.JoinedStr) -> Value:
    other(m, node)
    return TEXT


def other(m: Machine, node: ast.AST) -> Value:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            m.evaluate(child)
    return UNKNOWN


HANDLERS: dict[type[ast.AST], Callable[[Machine, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Dict: _dict,
    ast.NamedExpr: _walrus,
    ast.JoinedStr: _formatted,
    ast.Lambda: lambda m, node: thing(m.define(node)),
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _sequence),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
}
