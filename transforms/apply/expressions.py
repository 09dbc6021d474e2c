"""Makes the edits that change one node in its place: an expression, a parameter, or part of a statement."""

from __future__ import annotations

import ast
import re

import libcst as cst

from torch_migrate.transforms.apply import comments, lists, pairing, parentheses, precedence
from torch_migrate.transforms.apply.changes import Change, Changes, ImportNames
from torch_migrate.transforms.apply.precedence import Place
from torch_migrate.transforms.apply.templates import Templates
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.facts import doctests
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.ruleset.edits import (
    AddItems,
    AddParameters,
    Arguments,
    Code,
    Decorate,
    Examples,
    Operator,
    Rename,
)

InPlace = Rename | Operator | AddItems | AddParameters | Decorate | Examples | ImportNames

_KEYWORD = re.compile(r"(\w+)=(?!=)")
_WORD_CHARACTER = re.compile(r"\w")


def changed(twin: cst.CSTNode, change: Change) -> cst.CSTNode:
    match change, twin:
        case Rename(), cst.Attribute():
            return twin.with_changes(attr=cst.Name(change.name))
        case Rename(), cst.Param():
            return twin.with_changes(name=cst.Name(change.name))
        case Operator(), cst.BinaryOperation() | cst.AugAssign():
            return twin.with_changes(operator=_operator(change.text, twin.operator))
        case AddItems(), cst.Tuple():
            return lists.with_items(twin, change.source)
        case AddParameters(), cst.Parameters():
            return lists.with_parameters(twin, change.source)
        case Decorate(), cst.FunctionDef():
            return twin.with_changes(decorators=[cst.Decorator(cst.Name(change.name)), *twin.decorators])
        case Examples(), cst.SimpleString():
            body = twin.raw_value
            return twin.with_changes(value=twin.value.replace(body, doctests.changed(body, change.lines), 1))
        case Examples(), _:
            return twin  # A docstring in several pieces keeps its examples, and so the imports that they use.
        case ImportNames(), cst.Import() | cst.ImportFrom():
            return lists.with_names(twin, change.changed, change.added)
    raise TypeError(f"{type(change).__name__} cannot be made to {type(twin).__name__}")


def _operator(sign: str, old: cst.BaseBinaryOp | cst.BaseAugOp) -> cst.CSTNode:
    """`sign` is that of the binary operator, also for an augmented assignment."""
    new: cst.CSTNode
    if isinstance(old, cst.BaseAugOp):
        line = cst.ensure_type(cst.parse_statement(f"a {sign}= b"), cst.SimpleStatementLine)
        new = cst.ensure_type(line.body[0], cst.AugAssign).operator
    else:
        new = cst.ensure_type(cst.parse_expression(f"a {sign} b"), cst.BinaryOperation).operator
    space_before, space_after = old.children
    return new.with_changes(whitespace_before=space_before, whitespace_after=space_after)


def dropped_positions(edits: list[Arguments]) -> set[int]:
    return {_positions(edit.node)[argument] for edit in edits for argument in edit.drop}


def with_arguments(call: cst.Call, edits: list[Arguments], templates: Templates) -> cst.Call:
    """All the edits to one call are made together, since they go by the positions of its old arguments."""
    node = edits[0].node
    keywords = {_positions(node)[argument]: name for edit in edits for argument, name in edit.name.items()}
    added = []
    for code in (code for edit in edits for code in edit.add):
        template, holes = (code, ()) if isinstance(code, str) else (code.template, code.holes)
        keyword = _KEYWORD.match(template)
        if keyword:
            added.append(
                lists.argument(templates.expression(Code(template[keyword.end() :], *holes), node), keyword[1])
            )
        else:
            added.append(lists.argument(templates.expression(Code(template, *holes), node)))
    return lists.with_arguments(call, dropped_positions(edits), keywords, added)


def _positions(call: ast.Call) -> dict[ast.AST, int]:
    """Of each argument, and of the value of each that has a keyword or a star."""
    found: dict[ast.AST, int] = {}
    for position, argument in enumerate(pairing.in_source_order([*call.args, *call.keywords])):
        found[argument] = position
        if isinstance(argument, ast.keyword | ast.Starred):
            found[argument.value] = position
    return found


class Fitter:
    """Fits a new expression into the place of an old one, with the parentheses and the comments that it needs."""

    def __init__(self, tree: Tree, text: Text, changes: Changes, twins: dict[ast.AST, cst.CSTNode]) -> None:
        self._tree = tree
        self._text = text
        self._changes = changes
        self._twins = twins

    def fitted(self, new: cst.BaseExpression, node: ast.expr, old: cst.BaseExpression) -> cst.BaseExpression:
        left, right = parentheses.outer(old)
        if left and self._may_lose_parentheses(node):
            left, right = left[:-1], right[1:]
        if not left:
            new = precedence.placed(new, self._place(node))
            if self._would_run_into_keyword(new, node, pairs=len(parentheses.outer(old)[0])):
                new = parentheses.added(new)
        statement = self._tree.statement(node)
        if self._may_have_comments(statement):
            new = comments.kept_in(new, self._text.of(node), self._text.margin(node), self._text.indent_below(node))
        return parentheses.inside(new, left, right)

    def _may_have_comments(self, statement: ast.stmt) -> bool:
        """On any line but its last, which is outside every expression."""
        return any("#" in line for line in self._text.lines[statement.lineno - 1 : (statement.end_lineno or 0) - 1])

    def _may_lose_parentheses(self, node: ast.expr) -> bool:
        """Those of `(a * b).sum()` were there for the old expression, and go if the new one does not need them.

        An operand's are the author's choice, unless it is about to be put in others.
        """
        start, end = self._text.start(node), self._text.end(node)
        is_tight = self._text.code[start - 1] == "(" and self._text.code[end] == ")"
        if not is_tight or node.lineno != node.end_lineno:
            return False
        parent = self._tree.parents[node]
        if isinstance(parent, ast.BinOp | ast.Compare):
            return bool(self._changes.wrappers(node))
        return isinstance(parent, ast.Attribute)

    def _place(self, node: ast.expr) -> Place:
        place = precedence.place_of(node, self._tree.parents[node])
        if node.lineno == node.end_lineno:  # What it becomes has no line break outside brackets of its own.
            return place._replace(in_brackets=True)
        inner: ast.AST = node
        while not place.in_brackets and isinstance(inner, ast.expr):
            outer = self._tree.parents[inner]
            twin = self._twins.get(outer)
            is_parenthesized = isinstance(twin, cst.BaseExpression) and bool(twin.lpar)
            place = place._replace(in_brackets=is_parenthesized or precedence.is_bracketed(inner, outer))
            inner = outer
        return place

    def _would_run_into_keyword(self, new: cst.BaseExpression, node: ast.expr, pairs: int) -> bool:
        """As `x` would in `[Variable(x)for x in xs]`."""
        start, end = self._text.start(node) - pairs, self._text.end(node) + pairs
        follows_word = start > 0 and _WORD_CHARACTER.match(self._text.code, start - 1)
        precedes_word = _WORD_CHARACTER.match(self._text.code, end)
        if not follows_word and not precedes_word:
            return False
        code = comments.code_of(new)
        return bool(
            (follows_word and _WORD_CHARACTER.match(code)) or (precedes_word and _WORD_CHARACTER.match(code[-1]))
        )
