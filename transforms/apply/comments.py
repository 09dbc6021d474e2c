"""Sees to it that an edit neither loses a comment nor doubles one."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import TypeVar, cast

import libcst as cst

from torch_migrate.transforms import lexing
from torch_migrate.transforms.apply import parentheses
from torch_migrate.transforms.apply.text import Text

Node = TypeVar("Node", bound=cst.CSTNode)

_NO_MODULE = cst.Module(body=[])
# It is about the line that it stands on, so it goes when that is deleted.
_PRAGMA = re.compile(r"#\s*(?:noqa|type:|pylint:|isort:|pyright:|pragma)[^#]*", re.IGNORECASE)


def code_of(*nodes: cst.CSTNode) -> str:
    return "".join(map(_NO_MODULE.code_for_node, nodes))


def missing(old: str, new: str) -> list[str]:
    """The comments of `old` that `new` lacks."""
    return list((Counter(lexing.comments(old)) - Counter(lexing.comments(new))).elements())


def is_pragma(comment: str) -> bool:
    return _PRAGMA.fullmatch(comment) is not None


def about(statement: ast.stmt, text: Text) -> list[str]:
    """The comments on the lines just above it, and the one beside it. One in a statement's own block is not counted."""
    earlier = (line.strip() for line in reversed(text.lines[: statement.lineno - 1]))
    above = list(takewhile(lambda line: line.startswith("#"), earlier))[::-1] if text.starts_line(statement) else []
    beside = text.code[text.end(statement) :].partition("\n")[0].strip()
    if beside.startswith("#") and not hasattr(statement, "body"):
        return [*above, beside]
    return above


def as_lines(comments: Iterable[str]) -> list[cst.EmptyLine]:
    return [cst.EmptyLine(comment=cst.Comment(comment)) for comment in comments]


def kept_in(expression: cst.BaseExpression, old: str, margin: str, indent: str) -> cst.BaseExpression:
    """A new expression with just the comments of the `old` code, on a line that is indented by `margin`.

    One that stood between dropped parts goes above it, in parentheses. One in a part that is written twice stays once.
    """
    new = code_of(expression)
    if missing(new, old):
        expression = _Ration(lexing.comments(old)).of(expression)
    lost = missing(old, new)
    if not lost:
        return expression
    inner = cst.SimpleWhitespace(margin + indent)
    lines = [line.with_changes(indent=False, whitespace=inner) for line in as_lines(lost)]
    opening = cst.LeftParen(cst.ParenthesizedWhitespace(empty_lines=lines, last_line=inner))
    closing = cst.RightParen(cst.ParenthesizedWhitespace(last_line=cst.SimpleWhitespace(margin)))
    return parentheses.inside(expression, [opening], [closing])


def kept_among(lines: Sequence[Node], old: str) -> list[Node | cst.EmptyLine]:
    """The same for statements, above which a lost comment goes. A comment of their template stays."""
    if not lexing.comments(old):
        return list(lines)
    new = code_of(*lines)
    ration = _Ration([*lexing.comments(old), *set(lexing.comments(new)).difference(lexing.comments(old))])
    rationed = map(ration.of, lines)
    return [*as_lines(missing(old, new)), *rationed]


class _Ration(cst.CSTTransformer):
    """Drops each comment that comes more often than it does in `allowed`."""

    def __init__(self, allowed: list[str]) -> None:
        super().__init__()
        self._left = Counter(allowed)

    def of(self, node: Node) -> Node:
        return cast(Node, node.visit(self))

    def _is_surplus(self, comment: cst.Comment | None) -> bool:
        if comment is None:
            return False
        self._left[comment.value] -= 1
        return self._left[comment.value] < 0

    def leave_TrailingWhitespace(
        self, original_node: cst.TrailingWhitespace, updated_node: cst.TrailingWhitespace
    ) -> cst.TrailingWhitespace:
        return cst.TrailingWhitespace() if self._is_surplus(updated_node.comment) else updated_node

    def leave_EmptyLine(
        self, original_node: cst.EmptyLine, updated_node: cst.EmptyLine
    ) -> cst.EmptyLine | cst.RemovalSentinel:
        return cst.RemoveFromParent() if self._is_surplus(updated_node.comment) else updated_node
