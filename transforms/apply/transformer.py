"""The libcst transformer that makes every edit.

An expression is edited on leaving it, so edits compose from the inside out. Statements are added, replaced, deleted
and enclosed on leaving their block.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Any

import libcst as cst

from torch_migrate.transforms.apply import blocks, comments, enclosures, excerpts, expressions, pairing, parentheses
from torch_migrate.transforms.apply.blocks import Fate, Line, Row
from torch_migrate.transforms.apply.changes import AddLines, Change, Changes, ImportNames
from torch_migrate.transforms.apply.excerpts import Excerpt
from torch_migrate.transforms.apply.spelling import Speller
from torch_migrate.transforms.apply.templates import Templates
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.apply.walking import CodeTransformer
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.ruleset.edits import Arguments, Delete, Enclose, Insert, holes


class EditTransformer(CodeTransformer):
    """Makes the changes to one module. `wanted` are nodes without an edit that will be asked for all the same.

    A `node` is always of `ast`, and its `twin` is the same code as libcst parsed it.
    """

    def __init__(
        self, tree: Tree, text: Text, speller: Speller, changes: Iterable[Change], wanted: Sequence[ast.AST] = ()
    ) -> None:
        super().__init__()
        self._tree = tree
        self._text = text
        self._changes = Changes(changes)
        self.excerpts = excerpts.choose(tree, text, self._changes, wanted)
        self.templates = Templates(tree, text, speller, self)
        # An edit is not made if one around it leaves out the code that it is in.
        self.made: set[Change] = {change for change in self._changes if isinstance(change, Delete)}
        self.written: dict[ast.AST, Sequence[cst.CSTNode]] = {}  # What each edited or carried-over node became.

        self._changing = self._with_ancestors(change.node for change in self._changes)
        self._paths = self._changing | self._with_ancestors([*self._changes.holes, *wanted])
        self._modules: dict[excerpts.Span, cst.Module] = {}
        self._twins: dict[ast.AST, cst.CSTNode] = {}
        self._nodes: dict[cst.CSTNode, ast.AST] = {}
        self._results: dict[ast.AST, cst.CSTNode] = {}  # Each node that has been left, without outer parentheses.
        self._replaced: dict[ast.AST, list[Line]] = {}  # What stands for each statement that is replaced.
        self._dropped: set[cst.CSTNode] = set()  # The arguments that a call loses.
        self._fitter = expressions.Fitter(tree, text, self._changes, self._twins)

    def render(self, excerpt: Excerpt) -> str:
        """The excerpt's new text."""
        return excerpt.restored(self._module(excerpt).visit(self).code)

    def rewritten(self, node: ast.AST) -> cst.CSTNode:
        """A node with the edits to it and in it, without the parentheses that stood around it."""
        if node not in self._twins:
            self._module(self._excerpt_of(node))
        if node in self._changing and node not in self._results:
            self._twins[node].visit(self)
        result = self._results.get(node) or parentheses.without_outer(self._twins[node])
        self.written.setdefault(node, [result])
        return result

    def rewritten_lines(self, node: ast.stmt) -> list[Line]:
        """The same for a statement, which may have become several."""
        result = self.rewritten(node)
        return self._replaced.get(node) or [blocks.as_line(result)]

    def moved_lines(self, node: ast.stmt) -> list[Line]:
        """The same, below the comments that were about it."""
        return [*comments.as_lines(comments.about(node, self._text)), *self.rewritten_lines(node)]

    def check_complete(self) -> None:
        """Once all is rendered, an edit that was not made must have given way to another. None may just be missed."""
        for change in self._changes:
            if change not in self.made and not self._has_given_way(change):
                raise LookupError(f"libcst did not reach a node of type {type(change.node).__name__}")

    def close(self) -> None:
        """Its templates refer back to it, which would leave all its trees to the cycle collector."""
        del self.templates

    def _has_given_way(self, change: Change) -> bool:
        around = (change.node, *self._tree.ancestors(change.node))
        if isinstance(change, Enclose):  # Its statements need their header for as long as they are there.
            return any(map(self._changes.is_deleted, around))
        return any(other is not change for node in around for other in self._changes.to(node))

    def _module(self, excerpt: Excerpt) -> cst.Module:
        if excerpt.span not in self._modules:
            module = self._modules[excerpt.span] = excerpt.parsed()
            for node, twin in pairing.pair(excerpt, module, self._paths):
                self._twins[node], self._nodes[twin] = twin, node
        return self._modules[excerpt.span]

    def _excerpt_of(self, node: ast.AST) -> Excerpt:
        offset = self._text.start(self._tree.statement(node))
        return next(excerpt for excerpt in self.excerpts if excerpt.holds(offset))

    def _with_ancestors(self, nodes: Iterable[ast.AST]) -> set[ast.AST]:
        found: set[ast.AST] = set()
        for node in nodes:
            while node not in found and node in self._tree.parents:
                found.add(node)
                node = self._tree.parents[node]
        return found

    # The walk

    def on_visit(self, twin: cst.CSTNode) -> bool:
        """Go in only where there is an edit whose result will be used. A template asks for its holes by itself."""
        if twin in self._dropped:
            return False
        node = self._nodes.get(twin)
        if node is None:
            return super().on_visit(twin)
        if isinstance(node, ast.arg | ast.comprehension):  # Their twins also hold a default, or the next `for`.
            return True
        if node not in self._changing or node in self._results:
            return False
        if not self._changes.to(node):
            return True
        if edits := self._changes.of_kind(node, Arguments):
            arguments = cst.ensure_type(twin, cst.Call).args
            self._dropped.update(arguments[position] for position in expressions.dropped_positions(edits))
        return not self._changes.replacement(node) and not self._changes.is_deleted(node)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        twin, node = original_node, self._nodes.get(original_node)
        if node is None:
            return self._leave_unpaired(twin, updated_node)
        if node not in self._changing or twin in self._dropped:
            return updated_node
        if node not in self._results:
            self._edit(node, parentheses.without_outer(updated_node))
        result = self._results[node]
        if not isinstance(node, ast.expr) or not isinstance(result, cst.BaseExpression):
            return result
        if self._changes.to(node):
            return self._fitter.fitted(result, node, twin)
        return parentheses.inside(result, *parentheses.outer(twin))

    def _leave_unpaired(self, twin: cst.CSTNode, updated: Any) -> cst.CSTNode:
        kind = type(twin)
        if kind is cst.IndentedBlock or kind is cst.Module:
            return self._leave_block(twin, updated)
        if kind is cst.SimpleStatementSuite:
            return self._leave_one_line_body(twin, updated)
        result: cst.CSTNode = updated
        return result

    # One node

    def _edit(self, node: ast.AST, updated: cst.CSTNode) -> None:
        """A node gets at most one replacement, or else its smaller changes, and then whatever wraps it."""
        self._results[node] = updated
        if replacement := self._changes.replacement(node):
            self.made.add(replacement)
            if isinstance(node, ast.stmt):
                self.written[node] = self._replaced[node] = self.templates.lines(replacement.code, node)
                return
            self._results[node] = self.templates.expression(replacement.code, replacement.node)
        elif self._changes.empties_else(node):
            self._results[node] = blocks.without_empty_else(cst.ensure_type(updated, cst.If))
        elif self._changes.to(node):
            self._results[node] = self._with_small_changes(node, updated)
        for wrapper in self._changes.wrappers(node):
            self.made.add(wrapper)
            self._results[node] = self.templates.expression(wrapper.code, wrapper.node)
        if self._changes.to(node):
            self.written[node] = [self._results[node]]

    def _with_small_changes(self, node: ast.AST, twin: cst.CSTNode) -> cst.CSTNode:
        if edits := self._changes.of_kind(node, Arguments):
            self.made.update(edits)
            return expressions.with_arguments(cst.ensure_type(twin, cst.Call), edits, self.templates)
        by_kind: dict[type, Change] = {}  # Two rules may ask for the same change. The first of each kind wins.
        for change in self._changes.to(node):
            if isinstance(change, expressions.InPlace):
                by_kind.setdefault(type(change), change)
        for change in by_kind.values():
            self.made.add(change)
            twin = expressions.changed(twin, change)
        return twin

    # Blocks

    def _leave_block(self, twin: Any, updated: cst.IndentedBlock | cst.Module) -> cst.CSTNode:
        lines = list(map(self._fates, twin.body, updated.body))
        if not any(fate.is_changed for fates in lines for fate in fates):
            return updated
        rows: list[Row] = []
        for line, fates in zip(updated.body, lines, strict=True):
            if isinstance(line, cst.SimpleStatementLine):
                rows += blocks.rows_of_line(line, fates)
            else:
                rows.append(blocks.row_of_compound(fates[0]))
        statements, left_over = self._assembled(rows)
        return updated.with_changes(body=statements, footer=[*left_over, *updated.footer])

    def _leave_one_line_body(self, twin: Any, updated: cst.SimpleStatementSuite) -> cst.BaseSuite:
        """The `a; b` of `if x: a; b` gets a block of its own, if it has to."""
        fates = self._fates(twin, updated)
        if suite := blocks.suite_on_one_line(updated, fates):
            return suite
        line = cst.SimpleStatementLine(updated.body, trailing_whitespace=updated.trailing_whitespace)
        statements, left_over = self._assembled(blocks.rows_of_line(line, fates, one_each=True))
        first = self._nodes[twin.body[0]]
        header = self._tree.statement(self._tree.parents[first])
        return cst.IndentedBlock(statements, footer=left_over, indent=self._text.indent_below(header))

    def _fates(self, twin: Any, updated: Any) -> list[Fate]:
        """Of the statements on one line, or of a compound one."""
        if isinstance(twin, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            return list(map(self._fate, twin.body, updated.body))
        return [self._fate(twin, updated)]

    def _fate(self, twin: cst.CSTNode, updated: Any) -> Fate:
        node = self._nodes.get(twin)
        if not isinstance(node, ast.stmt):
            return Fate(None, updated)
        fate = Fate(node, updated, needs_own_line=node in self._changes.ends_of_enclosures)
        for change in self._changes.to(node):
            if isinstance(change, Insert | AddLines):
                self.made.add(change)
                if isinstance(change, Insert) and self._changes.repeats_another(change):
                    continue
                lines = change.lines if isinstance(change, AddLines) else self.templates.lines(change.code, node)
                (fate.after if change.after else fate.before).extend(lines)
                is_below_line = isinstance(change, AddLines) and change.after  # A helper, after the line's last import.
                fate.needs_own_line = fate.needs_own_line or not is_below_line
        if self._changes.is_deleted(node):
            fate.is_deleted, fate.instead = True, self._remains(node, twin)
        elif node in self._replaced or self._changes.of_kind(node, ImportNames):
            fate.instead = comments.kept_among(self.rewritten_lines(node), comments.code_of(blocks.as_line(twin)))
        return fate

    def _remains(self, node: ast.stmt, twin: cst.CSTNode) -> list[Line]:
        """What is left of a deleted statement: its comments, and `pass` if its block would be empty."""
        moved = (line for statement in self._changes.moved_out_of(node) for line in self.moved_lines(statement))
        remarks = comments.missing(comments.code_of(blocks.as_line(twin)), comments.code_of(*moved))
        lines: list[Line] = [*comments.as_lines(remark for remark in remarks if not comments.is_pragma(remark))]
        block = self._tree.block(node)
        if node is block[-1] and block is not self._tree.tree.body and self._changes.empties(block):
            lines.append(cst.SimpleStatementLine([cst.Pass()]))
        return lines

    def _assembled(self, rows: list[Row]) -> tuple[list[blocks.Statement], list[cst.EmptyLine]]:
        blocks.close_gaps(rows)
        nodes = [node for row in rows for node in row.nodes if node]
        edits = [edit for node in nodes for edit in self._changes.of_kind(node, Enclose)]
        block = self._tree.block(edits[0].node) if edits else []
        done = set()
        for start, end, edit in enclosures.nested(edits, block):
            likeness = start, end, edit.header.template, *map(ast.dump, holes(edit))
            if likeness not in done:  # Two rules that ask for the same header get one.
                done.add(likeness)
                span = blocks.span_of(block[start], block[end], rows)
                rows[span] = [self._enclosed(rows[span], edit)]
            self.made.add(edit)
        return blocks.assembled(line for row in rows for line in row.lines)

    def _enclosed(self, rows: list[Row], edit: Enclose) -> Row:
        default_indent = self._module(self._excerpt_of(edit.node)).default_indent
        indenter = blocks.Indenter(self._text.margin(edit.node), self._text.indent_below(edit.node), default_indent)
        return blocks.enclosed(rows, self.templates.header(edit.header, edit.node), indenter)
