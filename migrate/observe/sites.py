"""The places of the old code whose values are watched. Each has one number, in every version of the code."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from torch_migrate.observe.pairing import own_parts
from torch_migrate.pipeline import migrator_for
from torch_migrate.sources.document import Document
from torch_migrate.sources.project import Project
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.model import Parsed, SourceError
from torch_migrate.verify.workspace import Program

Node = ast.expr | ast.stmt

_WATCHED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.Compare, ast.UnaryOp)
# What these fields hold is no value of the program's, or cannot stand in a call.
_NOT_VALUES = {"annotation", "returns", "decorator_list", "bases", "pattern", "type_params"}
_STAND_INS = "__torch_migrate_"  # What the names for a notebook's magics and cell breaks start with.
_DEEPEST = 25  # Probes inside one another. Old parsers overflow at about 90 brackets.


class File(NamedTuple):
    """One version of a file."""

    name: str  # In the project.
    document: Document
    parsed: Parsed
    tree: Tree


class Site(NamedTuple):
    """An expression, or a statement that writes into a value, which is then watched after it."""

    path: Path  # In the program.
    node: Node


class Sites:
    """It needs a deep stack. A file that cannot be parsed has no sites."""

    def __init__(self, project: Project, program: Program) -> None:
        self.files: dict[Path, File] = {}
        self.all: list[Site] = []
        modules = migrator_for(project, ()).project.files
        for path in program.code:
            name = name_in(project, program, path)
            if name not in modules:
                continue
            try:
                parsed, document = modules[name].parsed, project.sources[name].document()
            except SourceError:
                continue
            project.sources[name].content = document.data  # What is seen holds only for this very text.
            tree = Tree(parsed.tree)
            self.files[path] = File(name, document, parsed, tree)
            self.all += (Site(path, node) for node in _watched(tree))
        self.numbers: dict[ast.AST, int] = {site.node: number for number, site in enumerate(self.all)}

    def inside(self, node: ast.AST) -> list[int]:
        """The outermost sites within a node, without those of the statements under it."""
        found = []
        for part in own_parts(node):
            found += [self.numbers[part]] if part in self.numbers else self.inside(part)
        return found

    def within(self, node: ast.AST) -> list[int]:
        """The same, at any depth."""
        found = self.inside(node)
        for site in found:  # It grows while it is walked.
            found += self.inside(self.all[site].node)
        return found

    def around(self, number: int) -> Iterator[Node]:
        """From the inside out: the sites that hold this one, and then its statement."""
        path, node = self.all[number]
        for outer in self.files[path].tree.ancestors(node) if isinstance(node, ast.expr) else ():
            if isinstance(outer, ast.stmt):
                yield outer
                return
            if isinstance(outer, ast.expr) and outer in self.numbers:
                yield outer


def name_in(project: Project, program: Program, path: Path) -> str:
    """Empty if the file is not part of the project."""
    location = program.folder / path
    return location.relative_to(project.root).as_posix() if location.is_relative_to(project.root) else ""


def written_by(statement: ast.AST) -> ast.expr | None:
    """The `x` of `x += 1` and `x[i] = 0`, if reading it once more does no harm."""
    if isinstance(statement, ast.AugAssign):
        target: ast.expr = statement.target
    elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript):
        target = statement.targets[0]
    else:
        return None
    while isinstance(target, ast.Subscript):
        target = target.value
    return target if isinstance(_root(target), ast.Name) else None


def _root(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node


def values_in(node: ast.AST, depth: int = 0) -> Iterator[ast.expr]:
    """The expressions in a node that a probe can stand around."""
    if isinstance(node, ast.JoinedStr) or depth > _DEEPEST:  # Before Python 3.12, `ast` misplaces an f-string's parts.
        return
    for field, held in ast.iter_fields(node):
        for child in () if field in _NOT_VALUES else held if isinstance(held, list) else [held]:
            if not isinstance(child, ast.AST):
                continue
            if isinstance(child, ast.expr) and field != "func" and _can_be_passed(child):
                yield child
            yield from values_in(child, depth + isinstance(child, ast.expr))


def _can_be_passed(node: ast.expr) -> bool:
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return is_read and not isinstance(node, ast.Starred | ast.Slice | ast.Tuple | ast.GeneratorExp)


def _watched(tree: Tree) -> Iterator[Node]:
    imported = {syntax.local_name(alias) for alias in tree.aliases}
    for node in values_in(tree.tree):
        name = syntax.variable_name(_root(node.func if isinstance(node, ast.Call) else node))
        only_names_something = name in imported and not isinstance(node, ast.Call)
        is_literal = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
        if isinstance(node, _WATCHED) and not (only_names_something or is_literal or name.startswith(_STAND_INS)):
            yield node
    yield from (node for node in tree.nodes if isinstance(node, ast.stmt) and written_by(node))
