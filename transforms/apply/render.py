"""Composes edits into new text. Only the spans of edited nodes are touched, innermost first."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import partial

from torch_migrate.transforms.apply import precedence, templates
from torch_migrate.transforms.apply.spelling import Speller
from torch_migrate.transforms.apply.statements import Statements
from torch_migrate.transforms.apply.templates import Piece
from torch_migrate.transforms.apply.text import (
    STRING_OR_COMMENT,
    Text,
    comments,
    indent,
    lost_comments,
    without_comments,
)
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset.edits import (
    AddItems,
    AddParameters,
    Arguments,
    Code,
    Decorate,
    Delete,
    Edit,
    Enclose,
    Helper,
    Insert,
    Operator,
    Rename,
    Replace,
)

_KEYWORD = re.compile(r"(\w+)=(?!=)")
_TOP_LEVEL = re.compile(r"(torch|numpy)\.(\w+|Tensor\.\w+)")
_SIGN = re.compile(r"(?:[\s)\\]|#[^\n]*)*([-+*/%@&|^<>]+)")


class Renderer(Statements):
    def __init__(self, facts: Facts, text: Text, edits: Iterable[Edit]) -> None:
        super().__init__(facts, text)
        self.speller = Speller(facts)
        self.done: set[int] = set()  # The ids of the edits that are in the output; an outer edit can swallow an inner.
        self.pieces: dict[ast.AST, Piece] = {}
        self._edits: dict[ast.AST, list[Edit]] = {}
        for edit in edits:
            self._plan(edit)
        for node in self._edits:
            own = self._has_own_parentheses(node)
            self.add(text.start(node) - own, text.end(node) + own, self.depth(node), partial(self._in_place, node, own))

    def _plan(self, edit: Edit) -> None:
        if isinstance(edit, Replace | Rename | Arguments | Operator | AddItems | AddParameters):
            self.keep_aligned(edit.node)
        if isinstance(edit, Replace | Rename | Arguments):
            self._edits.setdefault(edit.node, []).append(edit)
            if (
                isinstance(edit, Replace)
                and isinstance(edit.node, ast.stmt)
                and ("\n" in edit.code.template or comments(self.text.of(edit.node)))
            ):
                self.unfold(edit.node)
        elif isinstance(edit, Operator):
            left = edit.node.left if isinstance(edit.node, ast.BinOp) else edit.node.target
            sign = _SIGN.match(self.text.code, self.text.end(left))
            assert sign
            self.add(*sign.span(1), self.depth(edit.node) + 0.5, partial(self._verbatim, edit, edit.text))
        elif isinstance(edit, AddItems | AddParameters):
            last = edit.node.elts[-1] if isinstance(edit, AddItems) else edit.node.args[-1]
            end = self.text.end(last)
            self.add(end, end, self.depth(last) - 0.2, partial(self._verbatim, edit, f", {edit.source}"))
        elif isinstance(edit, Decorate):
            self.insert(edit.node, partial(self._verbatim, edit, f"@{edit.name}"), after=False)
        elif isinstance(edit, Insert):
            self.insert(edit.node, partial(self._lines, edit, edit.code), edit.after)
        elif isinstance(edit, Delete):
            self.done.add(id(edit))
            self.delete(edit.node)
        elif isinstance(edit, Enclose):
            self.unfold(edit.node)
            self.unfold(edit.last)
            start, end = self.text.statement_start(edit.node), self.end_of(edit.last)
            depth = self.depth(edit.node) - 0.5 - (end - start) / len(self.text.code) / 4
            self.add(start, end, depth, partial(self._enclose, edit, start, end, depth))

    def _verbatim(self, edit: Edit, text: str) -> str:
        self.done.add(id(edit))
        return text

    def _lines(self, edit: Edit, code: Code) -> str:
        self.done.add(id(edit))
        return self.fill(code, edit.node).text

    def _enclose(self, edit: Enclose, start: int, end: int, depth: float) -> str:
        body = f"\n{self.margin(edit.node)}{self.splice(start, end, depth)}"
        return self._lines(edit, edit.header) + indent(body, self.text.unit_at(self.margin(edit.node)))

    # Expressions

    def _has_own_parentheses(self, node: ast.AST) -> bool:
        """`(a * b).sum()`: they go if what replaces `a * b` does not need them."""
        parent = self.facts.parents[node]
        if not isinstance(node, ast.expr) or node.lineno != node.end_lineno:
            return False
        # An operand's are the author's choice, unless it is about to be put in others.
        is_wrapped = any(isinstance(edit, Replace) and node in edit.code.holes for edit in self._edits[node])
        if not isinstance(parent, ast.Attribute) and not (is_wrapped and isinstance(parent, ast.BinOp | ast.Compare)):
            return False
        start, end = self.text.start(node), self.text.end(node)
        return self.text.code[start - 1 : start] == "(" and self.text.code[end : end + 1] == ")"

    def _in_place(self, node: ast.AST, replaces_parentheses: bool) -> str:
        piece, parent = self.piece(node), self.facts.parents[node]
        if not isinstance(node, ast.expr) or (not replaces_parentheses and self.text.is_parenthesized(node)):
            new = piece.text
        else:
            new = piece.placed(precedence.needed(node, parent), any(self._in_brackets(node)))
        return self._with_comments(node, new)

    def _in_brackets(self, node: ast.AST) -> Iterable[bool]:
        while isinstance(node, ast.expr | ast.keyword):
            parent = self.facts.parents[node]
            yield precedence.is_bracketed(node, parent) or (
                isinstance(parent, ast.expr) and self.text.is_parenthesized(parent)
            )
            node = parent

    def _with_comments(self, node: ast.AST, new: str) -> str:
        """Keep the comments that stood between dropped parts of an expression, and copy none with a repeated part."""
        old = self.text.of(node)
        lost = lost_comments(old, new)
        new = without_comments(new, [copy for copy in lost_comments(new, old) if copy in self.text.code])
        if not lost:
            return new
        margin = self.text.margin(self.text.start(node))
        if isinstance(node, ast.stmt):
            return "".join(f"{comment}\n{margin}" for comment in lost) + new
        return "(" + "".join(f"\n{margin}{self.text.unit_at(margin)}{line}" for line in (*lost, new)) + f"\n{margin})"

    def piece(self, node: ast.AST) -> Piece:
        """What a node becomes: at most one replacement, then whatever wraps it."""
        if node in self.pieces:
            return self.pieces[node]
        edits = self._edits.get(node, [])
        replacements = [edit for edit in edits if isinstance(edit, Replace)]
        wrappers = [edit for edit in replacements if node in edit.code.holes]
        whole = next((edit for edit in replacements if edit not in wrappers), None)
        if whole:
            result = self.fill(whole.code, node)
            self.done.add(id(whole))
        else:
            own = self._own(node, edits)
            result = Piece(own, precedence.of(node, own))
        applied = set()
        for wrapper in wrappers:
            if wrapper.code.template not in applied:
                applied.add(wrapper.code.template)
                self.pieces[node] = result
                result = self.fill(wrapper.code, node)
                self.done.add(id(wrapper))
        self.pieces[node] = result
        return result

    def _own(self, node: ast.AST, edits: list[Edit]) -> str:
        start, end, depth = self.text.start(node), self.text.end(node), self.depth(node)
        changes = [edit for edit in edits if isinstance(edit, Arguments)]
        if changes:
            self.done.update(map(id, changes))
            return self._call(changes[0].node, changes, depth)
        own = self.splice(start, end, depth)
        rename = next((edit for edit in edits if isinstance(edit, Rename)), None)
        if rename is None:
            return own
        self.done.add(id(rename))
        if isinstance(rename.node, ast.Attribute):
            return own[: -len(rename.node.attr)] + rename.name
        return re.sub(rf"\b{rename.node.arg}\b", rename.name, own, count=1)

    def _call(self, node: ast.Call, changes: list[Arguments], depth: int) -> str:
        """libcst is given just the argument list, with a name standing in for each value."""
        from torch_migrate.transforms.apply import lists

        text = self.text
        items = sorted([*node.args, *node.keywords], key=text.start)
        inner = [item.value if isinstance(item, ast.keyword | ast.Starred) else item for item in items]
        place = {part: at for parts in (items, inner) for at, part in enumerate(parts)}
        at = text.end(node.func)
        opening = at + re.match(r"(?:[\s)\\]|#[^\n]*)*", text.code[at : text.end(node)]).end()  # type: ignore[union-attr]
        drop = {place[part] for change in changes for part in change.drop}
        values, skeleton, at = [], "f", opening
        if inner and text.start(inner[0]) == opening:  # A lone generator shares the call's parentheses.
            values, skeleton, at = [self.piece(inner[0]).text], "f(_value0_)", text.end(node)
        for number, value in enumerate(inner if not values else ()):
            values.append("" if number in drop else self.splice(text.start(value), text.end(value), depth))
            skeleton += f"{self.marked(at, text.start(value))}_value{number}_"
            at = text.end(value)
        added = []
        for code in (Code(code) if isinstance(code, str) else code for change in changes for code in change.add):
            keyword = _KEYWORD.match(code.template)
            added.append((keyword[1] if keyword else "", f"_value{len(values)}_"))
            value_code = Code(code.template[keyword.end() if keyword else 0 :], *code.holes)
            values.append(self.fill(value_code, node).placed(precedence.LAMBDA, True))
        names = {place[part]: name for change in changes for part, name in change.name.items()}
        edited = lists.edit_arguments(skeleton + self.marked(at, text.end(node)), drop, names, added)
        return self.splice(text.start(node), opening, depth) + re.sub(
            r"_value(\d+)_", lambda m: values[int(m[1])], edited[1:]
        )

    def fill(self, code: Code, at: ast.AST) -> Piece:
        template, layout = code.template, templates.layout(code.template)
        if layout.precedence is None:
            return self._hole(code.holes[int(template[1:])], at)
        template = template.replace('"', self._quote(at)) if '"""' not in template else template
        if "\n" in template and isinstance(at, ast.stmt):
            template = indent(template.replace("    ", self.text.unit_at(self.margin(at))), self.margin(at))
        places = iter(layout.places)

        def substitute(marker: re.Match[str]) -> str:
            needed, bracketed = next(places)
            if marker[1]:
                hole = code.holes[int(marker[1])]
                piece = self._hole(hole, at)
                return piece.text if isinstance(hole, ast.stmt) else piece.placed(needed, bracketed)
            helper = next((hole for hole in code.holes if isinstance(hole, Helper) and hole.name == marker[2]), None)
            if helper:
                return self.speller.helper(helper, at)
            # A name that was imported with `from` is replaced in kind, unless by one at the top of torch or NumPy.
            bare = isinstance(at, ast.Name) and marker[0] == template and not _TOP_LEVEL.fullmatch(marker[2])
            return self.speller.spell(marker[2], at, bare)

        return Piece(templates.MARKER.sub(substitute, template), layout.precedence)

    def _hole(self, hole: ast.AST | Helper | Code, at: ast.AST) -> Piece:
        if isinstance(hole, Code):
            return self.fill(hole, at)
        return Piece(self.speller.helper(hole, at)) if isinstance(hole, Helper) else self.piece(hole)

    def _quote(self, at: ast.AST) -> str:
        string = next((outer for outer in self.facts.ancestors(at) if isinstance(outer, ast.JoinedStr)), None)
        if string is None:
            return self.text.quote
        # It may be one of several literals side by side, each with its own quotes.
        literals = STRING_OR_COMMENT.finditer(self.text.code, self.text.start(string), self.text.end(string))
        own = next((literal[0] for literal in literals if literal.end() > self.text.start(at)), "")
        return "'" if own.endswith('"') else '"'
