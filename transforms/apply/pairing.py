"""Finds the libcst node, or twin, of each `ast` node.

Rules match on `ast`, and libcst makes their edits. The two trees are walked in step, and only along the paths that
lead to an edit. That is quicker than comparing positions, for which libcst has to write the code out.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import libcst as cst

from torch_migrate.transforms.apply.excerpts import Excerpt, Shown

Pairs = Iterable[tuple[ast.AST | None, Any]]  # A pair whose node is None is left out.

# The children that both trees keep in a field of the same name.
_SAME_FIELDS: dict[type[ast.AST], tuple[str, ...]] = {
    ast.AnnAssign: ("target", "value"),
    ast.Assert: ("test", "msg"),
    ast.AsyncFor: ("target", "iter"),
    ast.Attribute: ("value",),
    ast.AugAssign: ("target", "value"),
    ast.BinOp: ("left", "right"),
    ast.DictComp: ("key", "value"),
    ast.ExceptHandler: ("type",),
    ast.Expr: ("value",),
    ast.For: ("target", "iter"),
    ast.GeneratorExp: ("elt",),
    ast.If: ("test",),
    ast.IfExp: ("test", "body", "orelse"),
    ast.Lambda: ("body",),
    ast.ListComp: ("elt",),
    ast.Match: ("subject",),
    ast.NamedExpr: ("target", "value"),
    ast.Raise: ("exc",),
    ast.Return: ("value",),
    ast.SetComp: ("elt",),
    ast.Slice: ("lower", "upper", "step"),
    ast.Starred: ("value",),
    ast.Subscript: ("value",),
    ast.While: ("test",),
    ast.Yield: ("value",),
    ast.comprehension: ("target", "iter"),
    ast.keyword: ("value",),
    ast.match_case: ("guard",),
}


def pair(excerpt: Excerpt, module: cst.Module, paths: set[ast.AST]) -> Iterator[tuple[ast.AST, cst.CSTNode]]:
    """The excerpt's statements, and the children of every node in `paths`, each with its twin."""
    lines: Sequence[Any] = module.body
    if excerpt.is_wrapped:
        lines = lines[0].body.body
    waiting = list(_statements(excerpt.statements, lines))
    while waiting:
        node, twin = waiting.pop()
        if node is None:
            continue
        yield node, twin
        if node in paths:
            waiting += [(getattr(node, field), getattr(twin, field)) for field in _SAME_FIELDS.get(type(node), ())]
            waiting += _in_expression(node, twin) if isinstance(node, ast.expr) else _in_other(node, twin)
            waiting += _in_blocks(node, twin, excerpt)


def _zip(nodes: Sequence[ast.AST | None], twins: Iterable[Any]) -> Pairs:
    return zip(nodes, twins, strict=True)


def _statements(shown: Shown, lines: Sequence[Any]) -> Pairs:
    twins: list[cst.CSTNode] = []
    for line in lines:
        twins += line.body if isinstance(line, cst.SimpleStatementLine) else [line]
    return _zip(shown, twins)


def _in_blocks(node: ast.AST, twin: Any, excerpt: Excerpt) -> Pairs:
    if isinstance(node, ast.expr):  # The `body` of a lambda is no block.
        return
    for field in ("body", "orelse", "finalbody"):
        if not (block := getattr(node, field, None)):
            continue
        clause = getattr(twin, field)
        if isinstance(clause, cst.If):  # An `elif`.
            yield block[0], clause
            continue
        suite = clause if field == "body" else clause.body
        yield from _statements(excerpt.blocks.get(block[0], block), suite.body)
    for field in ("handlers", "cases"):
        yield from _zip(getattr(node, field, ()), getattr(twin, field, ()))


def _in_expression(node: ast.expr, twin: Any) -> Pairs:
    match node:
        case ast.Call():
            yield node.func, twin.func
            yield from _arguments([*node.args, *node.keywords], twin.args)
        case ast.Subscript():
            yield from _indices(node.slice, twin.slice)
        case ast.List() | ast.Tuple() | ast.Set():
            yield from _zip(node.elts, map(_item, twin.elements))
        case ast.Dict():
            yield from _zip(node.keys, (getattr(element, "key", None) for element in twin.elements))
            yield from _zip(node.values, (element.value for element in twin.elements))
        case ast.UnaryOp():
            yield node.operand, twin.expression
        case ast.BoolOp():  # libcst nests `a or b or c` to the left.
            for value in reversed(node.values[1:]):
                yield value, twin.right
                twin = twin.left
            yield node.values[0], twin
        case ast.Compare():
            yield node.left, twin.left
            yield from _zip(node.comparators, (comparison.comparator for comparison in twin.comparisons))
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            clause = twin.for_in
            for generator in node.generators:
                yield generator, clause
                clause = clause.inner_for_in
        case ast.JoinedStr():
            yield from _fields(node, _parts_of_string(twin))
        case ast.FormattedValue():
            yield node.value, twin.expression
            if isinstance(node.format_spec, ast.JoinedStr):
                yield from _fields(node.format_spec, twin.format_spec or ())
        case ast.Lambda():
            yield node.args, twin.params
        case ast.Await():
            yield node.value, twin.expression
        case ast.YieldFrom():
            yield node.value, twin.value.item


def _in_other(node: ast.AST, twin: Any) -> Pairs:
    match node:
        case ast.Assign():
            yield from _zip(node.targets, (target.target for target in twin.targets))
            yield node.value, twin.value
        case ast.AnnAssign() | ast.arg() if node.annotation:
            yield node.annotation, twin.annotation.annotation
        case ast.Delete():
            targets = twin.target
            is_list = isinstance(targets, cst.Tuple) and not targets.lpar
            yield from _zip(node.targets, map(_item, targets.elements) if is_list else [targets])
        case ast.Raise() if node.cause:
            yield node.cause, twin.cause.item
        case ast.With() | ast.AsyncWith():
            for item, item_twin in zip(node.items, twin.items, strict=True):
                yield item.context_expr, item_twin.item
                if item.optional_vars:
                    yield item.optional_vars, item_twin.asname.name
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield from _zip(node.decorator_list, (decorator.decorator for decorator in twin.decorators))
            yield node.args, twin.params
            if node.returns:
                yield node.returns, twin.returns.annotation
        case ast.ClassDef():
            yield from _zip(node.decorator_list, (decorator.decorator for decorator in twin.decorators))
            yield from _arguments([*node.bases, *node.keywords], [*twin.bases, *twin.keywords])
        case ast.arguments():
            yield from _parameters(node, twin)
        case ast.comprehension():
            yield from _zip(node.ifs, (condition.test for condition in twin.ifs))


def in_source_order(arguments: Iterable[ast.expr | ast.keyword]) -> list[ast.expr | ast.keyword]:
    """`ast` keeps keywords apart, although `*args` may follow one."""
    return sorted(arguments, key=lambda argument: (argument.lineno, argument.col_offset))


def _arguments(arguments: list[ast.expr | ast.keyword], twins: Sequence[cst.Arg]) -> Pairs:
    for argument, twin in zip(in_source_order(arguments), twins, strict=True):
        yield argument, twin if isinstance(argument, ast.keyword | ast.Starred) else twin.value


def _item(element: cst.BaseElement) -> cst.CSTNode:
    return element if isinstance(element, cst.StarredElement) else element.value


def _indices(index: ast.expr, elements: Sequence[Any]) -> Pairs:
    """To `ast`, `x[a, b]` has a tuple for its index. That tuple has no twin, so its items are paired directly."""
    first = elements[0]
    is_one = len(elements) == 1 and not isinstance(first.comma, cst.Comma) and not getattr(first.slice, "star", None)
    indices = index.elts if isinstance(index, ast.Tuple) and not is_one else [index]
    for node, element in zip(indices, elements, strict=True):
        yield node, element.slice if isinstance(node, ast.Slice | ast.Starred) else element.slice.value


def _parts_of_string(twin: cst.BaseExpression) -> Iterator[cst.BaseFormattedStringContent]:
    if isinstance(twin, cst.ConcatenatedString):
        yield from _parts_of_string(twin.left)
        yield from _parts_of_string(twin.right)
    elif isinstance(twin, cst.FormattedString):
        yield from twin.parts


def _fields(string: ast.JoinedStr, parts: Iterable[cst.BaseFormattedStringContent]) -> Pairs:
    fields = [value for value in string.values if isinstance(value, ast.FormattedValue)]
    return _zip(fields, (part for part in parts if isinstance(part, cst.FormattedStringExpression)))


def _parameters(node: ast.arguments, twin: cst.Parameters) -> Pairs:
    positional = [*twin.posonly_params, *twin.params]
    yield from _zip([*node.posonlyargs, *node.args], positional)
    yield from _zip(node.defaults, (parameter.default for parameter in positional if parameter.default))
    yield from _zip(node.kwonlyargs, twin.kwonly_params)
    yield from _zip(node.kw_defaults, (parameter.default for parameter in twin.kwonly_params))
    yield node.vararg, twin.star_arg
    yield node.kwarg, twin.star_kwarg
