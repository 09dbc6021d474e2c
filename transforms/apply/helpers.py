"""Defines the helpers that edits use: below a file's imports, or in a notebook's first cell of Python."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import libcst as cst

from torch_migrate.transforms.apply import top_level
from torch_migrate.transforms.apply.blocks import Line
from torch_migrate.transforms.apply.changes import AddLines, Change
from torch_migrate.transforms.apply.templates import Templates
from torch_migrate.transforms.apply.text import Placed, Text
from torch_migrate.transforms.facts.syntax import Import
from torch_migrate.transforms.facts.tree import Tree, is_cell_break, is_magic
from torch_migrate.transforms.model import CELL_BREAK
from torch_migrate.transforms.ruleset.edits import Code, Helper, Insert

_AROUND_DEFINITION = 2  # Blank lines, as PEP 8 has them.
_AROUND_ASSIGNMENT = 1


class Spot(NamedTuple):
    """Above or below a top-level statement."""

    statement: ast.stmt
    is_below: bool


class Definition(NamedTuple):
    lines: list[Line]
    spot: Spot


def definition(helper: Helper, name: str, first_use: Placed, tree: Tree, templates: Templates) -> Definition:
    """Spelling it may add to the needs of the templates' speller."""
    earlier = top_level.statements_before(first_use, tree)
    user = tree.tree.body[len(earlier)]
    spot = _spot(helper, earlier, tree)
    # A function's names are looked up when it is called, so a later cell may be the one that imports them.
    at = user if helper.is_function else _statement_after(spot, tree)
    return Definition(templates.lines(Code(helper.source.strip().replace("$name", name)), at), spot)


def _spot(helper: Helper, earlier: list[ast.stmt], tree: Tree) -> Spot:
    """`earlier` are the statements before its first use."""
    body = tree.tree.body
    if helper.is_definition:  # A variable is evaluated where it stands, so it stays as late as it can.
        earlier = top_level.within_first_cell(earlier)
    imports = [node for node in earlier if isinstance(node, Import)]
    if helper.is_function and imports and _is_amid_imports(imports[-1], body):
        return _above_imports(imports[-1], body)
    if imports:
        return Spot(imports[-1], is_below=True)
    if earlier and is_cell_break(body[len(earlier)]) and is_magic(earlier[-1]):
        return Spot(earlier[-1], is_below=True)
    return Spot(top_level.first_statement(earlier, tree), is_below=False)


def _is_amid_imports(statement: ast.stmt, body: list[ast.stmt]) -> bool:
    return isinstance(body[body.index(statement) + 1], Import)


def _above_imports(statement: ast.stmt, body: list[ast.stmt]) -> Spot:
    """Above all the imports that stand together with this one, but for those from `__future__`."""
    position = body.index(statement) + 1
    while position and isinstance(body[position - 1], Import) and not _is_from_future(body[position - 1]):
        position -= 1
    return Spot(body[position], is_below=False)


def _is_from_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _statement_after(spot: Spot, tree: Tree) -> ast.stmt:
    if not spot.is_below:
        return spot.statement
    return tree.tree.body[tree.tree.body.index(spot.statement) + 1]


def placed(found: list[Definition], tree: Tree, text: Text, new_imports: list[Change]) -> Iterator[AddLines]:
    below_new_import = {change.node for change in new_imports if isinstance(change, Insert) and not change.after}
    by_spot: dict[Spot, list[Line]] = {}
    for each in found:
        if each.spot in by_spot:
            by_spot[each.spot] += _blank(_AROUND_DEFINITION)
        by_spot.setdefault(each.spot, []).extend(each.lines)
    for spot, lines in by_spot.items():
        gap = _AROUND_DEFINITION if isinstance(lines[0], cst.FunctionDef | cst.ClassDef) else _AROUND_ASSIGNMENT
        following = _statement_after(spot, tree)
        if not text.starts_line(following):
            yield AddLines(following, lines, after=False)
        elif spot.is_below:
            lacking = _gap_above(following, gap) - _blank_lines_below(spot.statement, text)
            yield AddLines(spot.statement, [*_blank(gap), *lines, *_blank(lacking)], after=True)
        elif _is_at_top(following, text) and following not in below_new_import:
            yield AddLines(following, [*lines, *_blank(gap)], after=False)
        else:
            lacking = gap if following in below_new_import else gap - _blank_lines_above(following, text)
            yield AddLines(following, [*_blank(lacking), *lines, *_blank(gap)], after=False)


def _is_at_top(statement: ast.stmt, text: Text) -> bool:
    """Of its file or its cell."""
    return statement.lineno == 1 or text.lines[statement.lineno - 2] == CELL_BREAK


def _gap_above(following: ast.stmt, otherwise: int) -> int:
    if is_cell_break(following):
        return 0
    return _AROUND_DEFINITION if isinstance(following, ast.FunctionDef | ast.ClassDef) else otherwise


def _blank_lines_below(statement: ast.stmt, text: Text) -> int:
    return len(list(takewhile(lambda line: not line, text.lines[statement.end_lineno :])))


def _blank_lines_above(statement: ast.stmt, text: Text) -> int:
    return len(list(takewhile(lambda line: not line, reversed(text.lines[: statement.lineno - 1]))))


def _blank(count: int) -> list[Line]:
    return [cst.EmptyLine(indent=False) for _ in range(count)]
