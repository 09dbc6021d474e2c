"""The edits of one module, by node, with the two kinds that only its imports need."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from torch_migrate.transforms.apply.blocks import Line
from torch_migrate.transforms.facts.syntax import Import
from torch_migrate.transforms.ruleset.edits import Delete, Edit, Enclose, Insert, Replace, holes, is_wrapper


@dataclass(frozen=True, eq=False)
class ImportNames:
    """Drop (None) or replace the names of an import, by position, and add others."""

    node: Import
    changed: Mapping[int, str | None]
    added: Sequence[str]


@dataclass(frozen=True, eq=False)
class AddLines:
    """Add lines that are already made, such as a helper's."""

    node: ast.stmt
    lines: Sequence[Line]
    after: bool


Change = Edit | ImportNames | AddLines
C = TypeVar("C", bound=Change)


class Changes:
    def __init__(self, changes: Iterable[Change]) -> None:
        self._all = list(changes)
        self._by_node: dict[ast.AST, list[Change]] = {}
        for change in self._all:
            self._by_node.setdefault(change.node, []).append(change)
        enclosures = [change for change in self._all if isinstance(change, Enclose)]
        self.ends_of_enclosures = {end for edit in enclosures for end in (edit.node, edit.last)}
        self.holes = [hole for change in self._all if isinstance(change, Edit) for hole in holes(change)]

    def __iter__(self) -> Iterator[Change]:
        return iter(self._all)

    def to(self, node: ast.AST) -> Sequence[Change]:
        return self._by_node.get(node, ())

    def of_kind(self, node: ast.AST, kind: type[C]) -> list[C]:
        return [change for change in self.to(node) if isinstance(change, kind)]

    def replacement(self, node: ast.AST) -> Replace | None:
        """Of several, the first wins."""
        return next((edit for edit in self.of_kind(node, Replace) if not is_wrapper(edit)), None)

    def wrappers(self, node: ast.AST) -> list[Replace]:
        """Two rules that ask for the same wrapper get one."""
        by_template: dict[str, Replace] = {}
        for edit in filter(is_wrapper, self.of_kind(node, Replace)):
            by_template.setdefault(edit.code.template, edit)
        return list(by_template.values())

    def repeats_another(self, insert: Insert) -> bool:
        """Several edits that need the same line, such as a variable's definition, get one."""
        wanted = insert.after, insert.code.template, insert.code.holes
        others = self.of_kind(insert.node, Insert)
        first = next(each for each in others if (each.after, each.code.template, each.code.holes) == wanted)
        return first is not insert

    def moved_out_of(self, outer: ast.stmt) -> list[ast.stmt]:
        """The statements of its body that an edit puts somewhere else."""
        return [statement for statement in getattr(outer, "body", ()) if statement in self.holes]

    def is_deleted(self, node: ast.AST) -> bool:
        return any(isinstance(change, Delete) for change in self.to(node))

    def empties(self, block: list[ast.stmt]) -> bool:
        return bool(block) and all(map(self.is_deleted, block))

    def empties_else(self, node: ast.AST) -> bool:
        return isinstance(node, ast.If) and self.empties(node.orelse)
