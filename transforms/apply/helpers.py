"""Defines the helpers that edits use, each below the imports that precede its first use."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import libcst as cst

from torch_migrate.transforms.apply import top_level
from torch_migrate.transforms.apply.blocks import Line
from torch_migrate.transforms.apply.changes import AddLines
from torch_migrate.transforms.apply.spelling import Speller
from torch_migrate.transforms.apply.templates import Templates
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.facts.syntax import Import
from torch_migrate.transforms.facts.tree import Tree, is_cell_break
from torch_migrate.transforms.ruleset.edits import Code

_AROUND_DEFINITION = 2  # Blank lines, as PEP 8 has them.
_AROUND_ASSIGNMENT = 1


class Definition(NamedTuple):
    lines: list[Line]
    earlier: list[ast.stmt]  # The top-level statements before its first use.


def definitions(tree: Tree, speller: Speller, templates: Templates) -> list[Definition]:
    """Spelling them may add to the speller's needs."""
    found = []
    for helper, (name, at) in list(speller.helpers.items()):
        earlier = top_level.statements_before(at, tree)
        source = helper.source.strip().replace("$name", name)
        found.append(Definition(templates.lines(Code(source), tree.tree.body[len(earlier)]), earlier))
    return found


def placed(found: list[Definition], tree: Tree, text: Text) -> Iterator[AddLines]:
    by_import: dict[ast.stmt | None, list[Definition]] = {}
    for definition in found:
        imports = [node for node in definition.earlier if isinstance(node, Import)]
        by_import.setdefault(imports[-1] if imports else None, []).append(definition)
    for last_import, together in by_import.items():
        lines = list(together[0].lines)
        for definition in together[1:]:
            lines += [*_blank(_AROUND_DEFINITION), *definition.lines]
        gap = _AROUND_DEFINITION if isinstance(lines[0], cst.FunctionDef | cst.ClassDef) else _AROUND_ASSIGNMENT
        if last_import is None:
            first = top_level.first_statement(min((each.earlier for each in together), key=len), tree)
            yield AddLines(first, [*_blank(gap), *lines, *_blank(gap)], after=False)
            continue
        following = tree.tree.body[tree.tree.body.index(last_import) + 1]
        if not text.starts_line(following):
            yield AddLines(following, lines, after=False)
            continue
        lacking = _gap_above(following, gap) - _blank_lines_below(last_import, text)
        yield AddLines(last_import, [*_blank(gap), *lines, *_blank(lacking)], after=True)


def _gap_above(following: ast.stmt, otherwise: int) -> int:
    if is_cell_break(following):
        return 0
    return _AROUND_DEFINITION if isinstance(following, ast.FunctionDef | ast.ClassDef) else otherwise


def _blank_lines_below(statement: ast.stmt, text: Text) -> int:
    return len(list(takewhile(lambda line: not line, text.lines[statement.end_lineno :])))


def _blank(count: int) -> list[Line]:
    return [cst.EmptyLine(indent=False) for _ in range(count)]
