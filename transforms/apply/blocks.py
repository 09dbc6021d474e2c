"""Lays out a block in which statements are added, replaced, deleted or put under a new header."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile

import libcst as cst

from torch_migrate.transforms.apply import comments

Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
Line = Statement | cst.EmptyLine  # To libcst, a comment on a line of its own is an empty line.


@dataclass
class Fate:
    """What becomes of one statement."""

    node: ast.stmt | None  # None for a statement that no edit concerns.
    statement: cst.BaseSmallStatement | cst.BaseCompoundStatement  # With the edits inside it made.
    instead: list[Line] | None = None
    before: list[Line] = field(default_factory=list)
    after: list[Line] = field(default_factory=list)
    is_deleted: bool = False  # `instead` then holds its comments, and a `pass` if its block needs one.
    needs_own_line: bool = False  # Code is added beside it, or a new header starts or ends with it.

    @property
    def is_changed(self) -> bool:
        return self.instead is not None or bool(self.before or self.after) or self.needs_own_line


@dataclass
class Row:
    """The lines for some neighbouring statements. `above` and `below` stay outside a header that encloses them."""

    nodes: list[ast.stmt | None]
    above: list[Line]
    body: list[Line]
    below: list[Line]

    @property
    def lines(self) -> list[Line]:
        return [*self.above, *self.body, *self.below]


def as_line(statement: cst.CSTNode) -> Statement:
    """A statement for use elsewhere, without what separated it from its neighbours."""
    if isinstance(statement, cst.BaseSmallStatement):
        return cst.SimpleStatementLine([statement.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
    assert isinstance(statement, cst.BaseCompoundStatement)
    return statement.with_changes(leading_lines=[])


def row_of_compound(fate: Fate) -> Row:
    assert isinstance(fate.statement, cst.BaseCompoundStatement)
    return Row([fate.node], [*fate.statement.leading_lines, *fate.before], _own_lines(fate), fate.after)


def rows_of_line(line: cst.SimpleStatementLine, fates: list[Fate], one_each: bool = False) -> list[Row]:
    """One row if its statements can stay on one line, or else a row for each."""
    joined = None if one_each else _on_one_line(fates)
    if joined is None:
        rows = [Row([fate.node], list(fate.before), _own_lines(fate), fate.after) for fate in fates]
        _end_with_semicolon(line.body[-1].semicolon, rows[-1])
    else:
        body: list[Line] = [cst.SimpleStatementLine(joined)] if joined else []
        rows = [Row([fate.node for fate in fates], list(fates[0].before), body, fates[-1].after)]
    rows[0].above[:0] = line.leading_lines
    _end_with(line.trailing_whitespace, rows, is_deleted=all(fate.is_deleted for fate in fates))
    return rows


def suite_on_one_line(suite: cst.SimpleStatementSuite, fates: list[Fate]) -> cst.SimpleStatementSuite | None:
    """The body of `if x: a; b`, if it can stay beside its header."""
    joined = _on_one_line(fates)
    return suite.with_changes(body=joined) if joined else None


def _own_lines(fate: Fate) -> list[Line]:
    return [as_line(fate.statement)] if fate.instead is None else list(fate.instead)


def _on_one_line(fates: list[Fate]) -> list[cst.BaseSmallStatement] | None:
    """The statements that are left, with their semicolons. None if any of them needs a line of its own."""
    joined: list[cst.BaseSmallStatement] = []
    semicolon: cst.Semicolon | cst.MaybeSentinel = cst.MaybeSentinel.DEFAULT
    for fate in fates:
        assert isinstance(fate.statement, cst.BaseSmallStatement)
        semicolon = fate.statement.semicolon
        match fate.instead:
            case _ if fate.needs_own_line:
                return None
            case None:
                joined.append(fate.statement)
            case [cst.SimpleStatementLine(body=[new], leading_lines=[])]:
                joined.append(new.with_changes(semicolon=semicolon))
            case [_, *_]:
                return None
    if joined:  # The line ends as it did.
        joined[-1] = joined[-1].with_changes(semicolon=semicolon)
    return joined


def _end_with_semicolon(semicolon: cst.Semicolon | cst.MaybeSentinel, row: Row) -> None:
    match row.body:
        case [cst.SimpleStatementLine(body=[statement]) as line]:
            row.body = [line.with_changes(body=[statement.with_changes(semicolon=semicolon)])]


def _end_with(ending: cst.TrailingWhitespace, rows: list[Row], is_deleted: bool) -> None:
    """Give what ended a line to the last statement that is left of it. Failing that, a comment gets its own line."""
    row = next((row for row in reversed(rows) if row.body), rows[-1])
    last = row.body[-1] if row.body else None
    if isinstance(last, cst.SimpleStatementLine) and not is_deleted:
        row.body[-1] = last.with_changes(trailing_whitespace=ending)
    elif ending.comment and not (is_deleted and comments.is_pragma(ending.comment.value)):
        statements = (at for at, line in enumerate(row.body) if not isinstance(line, cst.EmptyLine))
        row.body.insert(next(statements, len(row.body)), cst.EmptyLine(comment=ending.comment))


def without_empty_else(choice: cst.If) -> cst.If:
    """An `else` that holds only `pass` goes, unless it has a comment or the `if` is just as empty."""
    match choice.orelse, choice.body:
        case _, cst.IndentedBlock(body=[cst.SimpleStatementLine(body=[cst.Pass()])]):
            return choice
        case cst.Else() as clause, _ if " ".join(comments.code_of(clause).split()) == "else: pass":
            return choice.with_changes(orelse=None)
    return choice


def close_gaps(rows: list[Row]) -> None:
    """A function that is gone takes the blank lines below it along."""
    for row, following in zip(rows, rows[1:], strict=False):
        if isinstance(row.nodes[0], ast.FunctionDef) and not row.body:
            following.above = list(dropwhile(_is_blank, following.above))


def _is_blank(line: Line) -> bool:
    return isinstance(line, cst.EmptyLine) and line.comment is None


def span_of(first: ast.stmt, last: ast.stmt, rows: list[Row]) -> slice:
    """The rows for this run of statements."""
    start = next(at for at, row in enumerate(rows) if first in row.nodes)
    end = next(at for at, row in enumerate(rows) if last in row.nodes)
    return slice(start, end + 1)


def enclosed(rows: list[Row], header: cst.BaseCompoundStatement, indenter: Indenter) -> Row:
    lines = [line for row in rows for line in row.lines]
    above, below = rows[0].above, rows[-1].below
    statements, footer = assembled(lines[len(above) : len(lines) - len(below)])
    block = indenter.block(statements, footer)
    return Row([node for row in rows for node in row.nodes], above, [header.with_changes(body=block)], below)


def assembled(lines: Iterable[Line]) -> tuple[list[Statement], list[cst.EmptyLine]]:
    """As libcst wants them: each statement with the empty lines above it, and those that are left at the end."""
    statements: list[Statement] = []
    waiting: list[cst.EmptyLine] = []
    for line in lines:
        if isinstance(line, cst.EmptyLine):
            waiting.append(line)
        elif waiting:
            statements.append(line.with_changes(leading_lines=[*waiting, *line.leading_lines]))
            waiting = []
        else:
            statements.append(line)
    return statements, waiting


class Indenter(cst.CSTTransformer):
    """Puts statements in a new block. libcst indents most lines by itself; this sees to the rest.

    `margin` is their indentation so far, and `default_indent` that of the module that they were parsed in.
    """

    def __init__(self, margin: str, indent: str, default_indent: str) -> None:
        super().__init__()
        self._margins = [margin]
        self._indent = indent
        self._default_indent = default_indent

    def block(self, statements: Sequence[Statement], footer: Sequence[cst.EmptyLine]) -> cst.IndentedBlock:
        moved = cst.Module(statements, footer=footer).visit(self)
        return cst.IndentedBlock(moved.body, footer=moved.footer, indent=self._indent)

    def visit_IndentedBlock(self, node: cst.IndentedBlock) -> None:
        self._margins.append(self._margins[-1] + (node.indent or self._default_indent))

    def leave_IndentedBlock(self, original_node: cst.IndentedBlock, updated_node: cst.IndentedBlock) -> cst.BaseSuite:
        self._margins.pop()
        return updated_node

    def leave_EmptyLine(self, original_node: cst.EmptyLine, updated_node: cst.EmptyLine) -> cst.EmptyLine:
        if updated_node.comment is None and updated_node.indent:  # A blank line gains no spaces.
            as_it_was = cst.SimpleWhitespace(self._margins[-1] + updated_node.whitespace.value)
            return updated_node.with_changes(indent=False, whitespace=as_it_was)
        if updated_node.comment and not updated_node.indent:
            return updated_node.with_changes(whitespace=self._deeper(updated_node.whitespace))
        return updated_node

    def leave_ParenthesizedWhitespace(
        self, original_node: cst.ParenthesizedWhitespace, updated_node: cst.ParenthesizedWhitespace
    ) -> cst.ParenthesizedWhitespace:
        if updated_node.indent:
            return updated_node
        return updated_node.with_changes(last_line=self._deeper(updated_node.last_line))  # It began left of its block.

    def leave_SimpleWhitespace(
        self, original_node: cst.SimpleWhitespace, updated_node: cst.SimpleWhitespace
    ) -> cst.SimpleWhitespace:
        if "\n" not in updated_node.value:
            return updated_node
        return cst.SimpleWhitespace(updated_node.value.replace("\n", "\n" + self._indent))  # After a backslash.

    def _deeper(self, margin: cst.SimpleWhitespace) -> cst.SimpleWhitespace:
        return cst.SimpleWhitespace(self._indent + margin.value)
