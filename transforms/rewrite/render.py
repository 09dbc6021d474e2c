"""Composes edits into new text. Only the spans of edited nodes are touched, innermost first."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from torch_migrate.transforms.analysis.facts import Facts
from torch_migrate.transforms.rewrite import precedence, templates
from torch_migrate.transforms.rewrite.edits import (
    Arguments,
    Code,
    Delete,
    Edit,
    Enclose,
    Helper,
    Insert,
    Operator,
    Rename,
    Replace,
    Splice,
)
from torch_migrate.transforms.rewrite.spelling import Speller
from torch_migrate.transforms.rewrite.templates import Piece
from torch_migrate.transforms.rewrite.text import Text, comments, indent

_KEYWORD = re.compile(r"(\w+)=(?!=)")
_TOP_LEVEL = re.compile(r"(torch|numpy)\.(\w+|Tensor\.\w+)")
_SIGN = re.compile(r"(?:[\s)\\]|#[^\n]*)*([-+*/%@&|^<>]+)")


@dataclass
class Site:
    """A span of the old text, and what is to stand there. Of two with one span, the deeper is the inner."""

    start: int
    end: int
    depth: float
    produce: Callable[[], str]


class Renderer:
    def __init__(self, facts: Facts, text: Text, edits: Iterable[Edit]) -> None:
        self.facts = facts
        self.text = text
        self.speller = Speller(facts)
        self.done: set[int] = set()  # The ids of the edits that are in the output; an outer edit can swallow an inner.
        self.pieces: dict[ast.AST, Piece] = {}
        self.sites: list[Site] = []
        self._edits: dict[ast.AST, list[Edit]] = {}
        self._unfolded: set[ast.stmt] = set()
        self._deleted: set[ast.stmt] = set()
        for edit in edits:
            self._plan(edit)
        for node in self._edits:
            own = self._has_own_parentheses(node)
            self.add(text.start(node) - own, text.end(node) + own, self.depth(node), partial(self._in_place, node, own))

    def add(self, start: int, end: int, depth: float, produce: Callable[[], str]) -> None:
        self.sites.append(Site(start, end, depth, produce))

    def depth(self, node: ast.AST) -> int:
        return sum(1 for _ in self.facts.ancestors(node))

    def module(self) -> str:
        self.sites.sort(key=lambda site: (site.start, site.end > site.start, -site.end, site.depth))
        self._starts = [site.start for site in self.sites]
        return self._splice(0, len(self.text.code), -1)

    def _splice(self, start: int, end: int, depth: float) -> str:
        """The old text of a span, with the outermost of the sites in it filled in."""
        parts, at = [], start
        for index in range(bisect_left(self._starts, start), len(self.sites)):
            site = self.sites[index]
            if site.start > end:
                break
            if site.start >= at and site.end <= end and site.depth > depth:
                parts += self.text.code[at : site.start], site.produce()
                at = site.end
        return "".join(parts) + self.text.code[at:end]

    # Statements

    def _plan(self, edit: Edit) -> None:
        if isinstance(edit, Replace | Rename | Arguments):
            self._edits.setdefault(edit.node, []).append(edit)
            if isinstance(edit, Replace) and isinstance(edit.node, ast.stmt) and "\n" in edit.code.template:
                self.unfold(edit.node)
        elif isinstance(edit, Operator):
            left = edit.node.left if isinstance(edit.node, ast.BinOp) else edit.node.target
            sign = _SIGN.match(self.text.code, self.text.end(left))
            assert sign
            self.add(*sign.span(1), self.depth(edit.node) + 0.5, partial(self._verbatim, edit))
        elif isinstance(edit, Splice):
            end = self.text.end(edit.node)
            start = end if edit.after else self.text.start(edit.node)
            self.add(start, end, self.depth(edit.node) - 0.2, partial(self._verbatim, edit))
        elif isinstance(edit, Insert):
            self.insert(edit.node, partial(self._lines, edit, edit.code), edit.after)
        elif isinstance(edit, Delete):
            self.done.add(id(edit))
            self.delete(edit.node)
        elif isinstance(edit, Enclose):
            self.unfold(edit.node)
            self.unfold(edit.last)
            start, end = self.text.statement_start(edit.node), self._end_of(edit.last)
            depth = self.depth(edit.node) - 0.5 - (end - start) / len(self.text.code) / 4
            self.add(start, end, depth, partial(self._enclose, edit, start, end, depth))

    def _verbatim(self, edit: Operator | Splice) -> str:
        self.done.add(id(edit))
        return edit.text

    def _lines(self, edit: Edit, code: Code) -> str:
        self.done.add(id(edit))
        return self.fill(code, edit.node).text

    def _enclose(self, edit: Enclose, start: int, end: int, depth: float) -> str:
        body = f"\n{self.margin(edit.node)}{self._splice(start, end, depth)}"
        return self._lines(edit, edit.header) + indent(body, self.text.unit)

    def insert(self, node: ast.stmt, produce: Callable[[], str], after: bool) -> None:
        self.unfold(node)
        margin, depth = self.margin(node), self.depth(node) - 0.9
        if after:
            self.add(self._end_of(node), self._end_of(node), depth, lambda: f"\n{margin}{produce()}")
        else:
            start = self.text.statement_start(node)
            self.add(start, start, depth, lambda: f"{produce()}\n{margin}")

    def delete(self, node: ast.stmt) -> None:
        if node in self._deleted:
            return
        self._deleted.add(node)
        text, block, depth = self.text, self.facts.block(node), self.depth(node) - 0.1
        start, end = text.statement_start(node), text.end(node)
        place = block.index(node)
        remarks = comments(text.code[start : self._end_of(node)])
        parent = self.facts.parents[node]
        is_last = all(other in self._deleted for other in block) and parent is not self.facts.tree
        if (
            is_last
            and isinstance(parent, ast.If)
            and block is parent.orelse
            and len(block) == 1
            and not comments(text.code[self._end_of(parent.body[-1]) : self._end_of(node)])
        ):
            self.add(self._end_of(parent.body[-1]), self._end_of(node), depth, str)
        elif is_last:
            self.add(start, end, depth, lambda: "pass")
        elif self._shares_line(node, block[place + 1 : place + 2]):
            self.add(start, text.start(block[place + 1]), depth, str)
        elif not text.starts_line(start):
            self.add(text.end(block[place - 1]), end, depth, str)
        elif remarks and not isinstance(node, ast.Import | ast.ImportFrom):
            self.add(start, self._end_of(node), depth, lambda: f"\n{self.margin(node)}".join(remarks))
        else:
            stop = min(text.line_end(end) + 1, len(text.code))
            if isinstance(node, ast.FunctionDef) and place + 1 < len(block):
                stop += len(re.match(r"(?:[ \t]*\n)*", text.code[stop : stop + 200])[0])  # type: ignore[index]
            self.add(text.line_start(start), stop, depth, str)

    def _shares_line(self, node: ast.stmt, following: list[ast.stmt]) -> bool:
        return bool(following) and not self.text.starts_line(self.text.statement_start(following[0]))

    def _end_of(self, node: ast.stmt) -> int:
        """Past its comment, unless another statement follows on the line."""
        block = self.facts.block(node)
        end = self.text.end(node)
        return end if self._shares_line(node, block[block.index(node) + 1 :][:1]) else self.text.line_end(end)

    def margin(self, node: ast.stmt) -> str:
        """The indentation that the statement has, or would have on a line of its own."""
        start = self.text.statement_start(self.facts.block(node)[0])
        parent = self.facts.parents[node]
        if self.text.starts_line(start) or isinstance(parent, ast.Module):
            return self.text.margin(start)
        return self.text.margin(self.text.start(parent)) + self.text.unit

    def unfold(self, node: ast.stmt) -> None:
        """Give each statement of a one-line body, or of a line with semicolons, a line of its own."""
        text, block = self.text, self.facts.block(node)
        first = block.index(node)
        while first and not text.starts_line(text.statement_start(block[first])):
            first -= 1
        for place in range(first, len(block)):
            start = text.statement_start(block[place])
            if text.starts_line(start):
                if place > first:
                    return
            elif block[place] not in self._unfolded:
                self._unfolded.add(block[place])
                gap = text.end(block[place - 1]) if place else text.code.rindex(":", 0, start) + 1
                self.add(gap, start, self.depth(node), partial("\n{}".format, self.margin(node)))

    # Expressions

    def _has_own_parentheses(self, node: ast.AST) -> bool:
        """`(a * b).sum()`: they go if what replaces `a * b` does not need them."""
        if (
            not isinstance(self.facts.parents[node], ast.Attribute)
            or not isinstance(node, ast.expr)
            or node.lineno != node.end_lineno
        ):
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
        """Keep the comments that stood between dropped parts of an expression."""
        old = self.text.of(node)
        lost = [comment for comment in comments(old) if comment not in new] if "\n" in old else []
        if not lost:
            return new
        margin = self.text.margin(self.text.start(node))
        if isinstance(node, ast.stmt):
            return "".join(f"{comment}\n{margin}" for comment in lost) + new
        return "(" + "".join(f"\n{margin}{self.text.unit}{line}" for line in (*lost, new)) + f"\n{margin})"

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
        own = self._splice(start, end, depth)
        rename = next((edit for edit in edits if isinstance(edit, Rename)), None)
        if rename is None:
            return own
        self.done.add(id(rename))
        if isinstance(rename.node, ast.Attribute):
            return own[: -len(rename.node.attr)] + rename.name
        return re.sub(rf"\b{rename.node.name}\b", rename.name, own, count=1)

    def _call(self, node: ast.Call, changes: list[Arguments], depth: int) -> str:
        """libcst is given just the argument list, with a name standing in for each value."""
        from torch_migrate.transforms.rewrite import lists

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
            values.append("" if number in drop else self._splice(text.start(value), text.end(value), depth))
            skeleton += f"{text.code[at : text.start(value)]}_value{number}_"
            at = text.end(value)
        added = []
        for code in (Code(code) if isinstance(code, str) else code for change in changes for code in change.add):
            keyword = _KEYWORD.match(code.template)
            added.append((keyword[1] if keyword else "", f"_value{len(values)}_"))
            value_code = Code(code.template[keyword.end() if keyword else 0 :], *code.holes)
            values.append(self.fill(value_code, node).placed(precedence.LAMBDA, True))
        names = {place[part]: name for change in changes for part, name in change.name.items()}
        edited = lists.edit_arguments(skeleton + text.code[at : text.end(node)], drop, names, added)
        return self._splice(text.start(node), opening, depth) + re.sub(
            r"_value(\d+)_", lambda m: values[int(m[1])], edited[1:]
        )

    def fill(self, code: Code, at: ast.AST) -> Piece:
        template, layout = code.template, templates.layout(code.template)
        if layout.precedence is None:
            return self._hole(code.holes[int(template[1:])], at)
        template = template.replace('"', self._quote(at)) if '"""' not in template else template
        if "\n" in template and isinstance(at, ast.stmt):
            template = indent(template.replace("    ", self.text.unit), self.margin(at))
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
        return "'" if self.text.of(string).endswith('"') else '"'
