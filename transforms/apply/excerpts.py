"""Cuts out the lines that libcst has to see, and puts them back.

libcst is too slow to be given whole files, and does not give every file back as it was. So it gets excerpts: runs of
neighbouring statements, in whose blocks whatever has no edit is folded into a one-line placeholder.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import libcst as cst

from torch_migrate.transforms.apply import alignment
from torch_migrate.transforms.apply.changes import Changes
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.ruleset.edits import Delete, Enclose, Replace

_FOLD = "__torch_migrate_fold_{}__"
_FOLDED_LINE = re.compile(r"^[ \t]*" + _FOLD.format(r"(\d+)") + "\n", re.MULTILINE)
_WRAPPER = "if True:\n"  # Indented lines parse only under a header.

Span = tuple[int, int]
Shown = list[ast.stmt | None]  # A block as libcst sees it. None is a placeholder.


@dataclass(frozen=True)
class Excerpt:
    span: Span
    source: str  # It parses as a module.
    is_wrapped: bool  # `statements` stand under a header that is not the user's.
    statements: Shown
    blocks: Mapping[ast.stmt, Shown]  # The blocks within, by their first statement.
    folds: list[str]  # The text of each placeholder.

    def parsed(self) -> cst.Module:
        return _parse(self.source, self.span)

    def holds(self, offset: int) -> bool:
        return self.span[0] <= offset < self.span[1]

    def restored(self, new_source: str) -> str:
        """The text that is to take the place of `span`."""
        if self.is_wrapped:
            new_source = new_source.removeprefix(_WRAPPER)
        return _FOLDED_LINE.sub(lambda line: self.folds[int(line[1])], alignment.restore(new_source))


@lru_cache(maxsize=4)  # The trial of each edit in one long statement asks for that statement again.
def _parse(source: str, span: Span) -> cst.Module:
    """`span` keeps two excerpts with the same text apart, since nodes are told apart by identity."""
    # libcst would take a backslash that ends the last comment for a continuation, and drop the line break.
    return cst.parse_module(source).with_changes(has_trailing_newline=True)


def spliced(code: str, new: Mapping[Span, str]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(new):
        pieces += code[done:start], new[start, end]
        done = end
    return "".join(pieces) + code[done:]


def choose(tree: Tree, text: Text, changes: Changes, wanted: Iterable[ast.AST]) -> list[Excerpt]:
    """The excerpts that hold these changes, the code that they carry over, and the `wanted` nodes."""
    selection = _Selection(tree, text, changes)
    for node in (*changes.holes, *wanted):
        selection.add(tree.statement(node), in_full=isinstance(node, ast.stmt))
    for change in changes:
        statement = tree.statement(change.node)
        if isinstance(change, Enclose):
            selection.add(change.node, change.last, in_full=True)
        elif isinstance(change, Replace | Delete) and change.node is statement:
            selection.add(statement, in_full=True)  # Its comments are to outlive it.
        else:
            selection.add(statement)
        if isinstance(change, Delete):
            block, parent = tree.block(statement), tree.parents[statement]
            if isinstance(parent, ast.If) and changes.empties_else(parent):
                selection.add(parent)
            if isinstance(statement, ast.FunctionDef) and statement is not block[-1]:
                selection.add(statement, block[block.index(statement) + 1])  # The blank lines below it go too.
    return selection.excerpts()


class _Selection:
    """The statements that libcst must see."""

    def __init__(self, tree: Tree, text: Text, changes: Changes) -> None:
        self._changes = changes
        self._tree = tree
        self._text = text
        self._runs: dict[Span, list[ast.stmt]] = {}
        self._shown: set[ast.AST] = set()  # The chosen statements, and all that stands around them.
        self._in_full: set[ast.stmt] = set()

    def add(self, first: ast.stmt, last: ast.stmt | None = None, *, in_full: bool = False) -> None:
        """Choose a statement, or a run of them. Of a compound one that is just its headers, unless `in_full`."""
        block = self._tree.block(first)
        start, end = block.index(first), block.index(last or first) + 1
        self._shown.update(block[start:end], self._tree.ancestors(first))
        if in_full:
            self._in_full.update(block[start:end])
        if self._text.is_elif(first) or not self._text.starts_line(block[0]):  # It does not parse without its header.
            self.add(self._tree.statement(self._tree.parents[first]))
            return
        while not self._text.starts_line(block[start]):
            start -= 1
        while end < len(block) and not self._text.starts_line(block[end]):
            end += 1
        self._runs[self._text.lines_of(block[start], block[end - 1])] = block[start:end]

    def excerpts(self) -> list[Excerpt]:
        """In the order of the source. No two overlap."""
        merged: list[list[ast.stmt]] = []
        reached = 0
        for start, end in sorted(self._runs, key=lambda span: (span[0], -span[1])):
            run = self._runs[start, end]
            continues_last = (
                start == reached and bool(merged) and self._tree.block(run[0]) is self._tree.block(merged[-1][0])
            )
            if start >= reached and not continues_last:
                merged.append(list(run))
            elif end > reached:  # It overlaps or continues the last, so it is in the same block.
                merged[-1] += [statement for statement in run if statement not in merged[-1]]
            reached = max(reached, end)
        return [self._cut(run) for run in merged]

    def _cut(self, run: list[ast.stmt]) -> Excerpt:
        code, margin = self._text.code, self._text.margin(run[0])
        start, end = span = self._text.lines_of(run[0], run[-1])
        blocks: dict[ast.stmt, Shown] = {}
        hidden: list[list[ast.stmt]] = []
        for statement in run:
            self._fold(statement, blocks, hidden)

        folds: list[str] = []
        source, done = "", start
        for folded in sorted(hidden, key=lambda folded: folded[0].lineno):
            fold_start, fold_end = self._text.lines_of(folded[0], folded[-1])
            source += code[done:fold_start] + self._text.margin(folded[0]) + _FOLD.format(len(folds)) + "\n"
            folds.append(code[fold_start:fold_end])
            done = fold_end
        source += code[done:end]
        source = source.removesuffix("\n") + "\n"
        statements: Shown = [*run]
        if any(map(self._changes.is_deleted, run)):  # An empty fold keeps libcst from filling the wrapper with `pass`.
            source += margin + _FOLD.format(len(folds)) + "\n"
            folds.append("")
            statements.append(None)
        return Excerpt(
            span=span,
            source=alignment.mark(_WRAPPER + source if margin else source),
            is_wrapped=bool(margin),
            statements=statements,
            blocks=blocks,
            folds=folds,
        )

    def _fold(self, statement: ast.stmt, blocks: dict[ast.stmt, Shown], hidden: list[list[ast.stmt]]) -> None:
        """Decide what is seen of each block in a statement. A block that is not in `blocks` is seen in full."""
        if statement in self._in_full:
            return
        for block in _blocks_of(statement):
            if not self._text.starts_line(block[0]):
                continue
            shown = blocks[block[0]] = []
            for is_needed, lines in groupby(self._lines(block), self._is_needed):
                statements = [inner for line in lines for inner in line]
                if not is_needed:
                    shown.append(None)
                    hidden.append(statements)
                    continue
                shown += statements
                for inner in statements:
                    self._fold(inner, blocks, hidden)

    def _lines(self, block: list[ast.stmt]) -> list[list[ast.stmt]]:
        """Its statements, with those that semicolons join kept together."""
        lines: list[list[ast.stmt]] = []
        for statement in block:
            if self._text.starts_line(statement):
                lines.append([])
            lines[-1].append(statement)
        return lines

    def _is_needed(self, line: Collection[ast.stmt]) -> bool:
        return any(statement in self._shown or self._text.is_elif(statement) for statement in line)


def _blocks_of(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for field in ("body", "orelse", "finalbody"):
        if block := getattr(node, field, None):
            yield block
    for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield clause.body
