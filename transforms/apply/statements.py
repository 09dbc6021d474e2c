"""Where new text goes in a module: spans that are replaced, and statements that are added, removed or unfolded."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from torch_migrate.transforms.apply import alignment
from torch_migrate.transforms.apply.text import Text, comments
from torch_migrate.transforms.facts import Facts

_PRAGMA = re.compile(r"#\s*(?:noqa|type:|pylint:|isort:|pyright:|pragma)[^#]*", re.IGNORECASE)
_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")

Line = tuple[ast.stmt, ...]  # The statements of one logical line.


@dataclass
class Site:
    """A span of the old text, and what is to stand there. Of two with one span, the deeper is the inner."""

    start: int
    end: int
    depth: float
    produce: Callable[[], str]


class Statements:
    def __init__(self, facts: Facts, text: Text) -> None:
        self.facts = facts
        self.text = text
        self._sites: list[Site] = []
        self._reshaped: dict[Line, bool] = {}  # Those whose layout changes, and whether they are unfolded.
        self._deleted: set[ast.stmt] = set()
        self._aligned: set[ast.stmt] = set()
        self._code = text.code

    def add(self, start: int, end: int, depth: float, produce: Callable[[], str]) -> None:
        self._sites.append(Site(start, end, depth, produce))

    def depth(self, node: ast.AST) -> int:
        return sum(1 for _ in self.facts.ancestors(node))

    def module(self) -> str:
        """The new text. More can be added afterwards, and it can be asked for again."""
        sites = [*self._sites, *(site for line in self._reshaped for site in self._lay_out(line))]
        self._ordered = sorted(sites, key=lambda site: (site.start, site.end > site.start, -site.end, site.depth))
        self._starts = [site.start for site in self._ordered]
        self._code = alignment.mark(self.text.code, map(self._own_span, self._aligned))
        return alignment.restore(self.splice(0, len(self._code), -1))

    def splice(self, start: int, end: int, depth: float) -> str:
        """The old text of a span, with the outermost of the sites in it filled in."""
        parts: list[str] = []
        at = start
        for index in range(bisect_left(self._starts, start), len(self._ordered)):
            site = self._ordered[index]
            if site.start > end:
                break
            if site.start >= at and site.end <= end and site.depth > depth:
                parts += self.marked(at, site.start), site.produce()
                at = site.end
        return "".join(parts) + self.marked(at, end)

    def marked(self, start: int, end: int) -> str:
        """The old text of a span, as it is to be copied: see `alignment`."""
        return self._code[start:end]

    def keep_aligned(self, node: ast.AST) -> None:
        """If an edit here shifts an opening bracket, the lines that were aligned with it follow."""
        statement = self.facts.statement(node)
        if statement.lineno != statement.end_lineno:
            self._aligned.add(statement)

    def _own_span(self, node: ast.stmt) -> tuple[int, int]:
        body = getattr(node, "body", None)
        return self.text.statement_start(node), self.text.statement_start(body[0]) if body else self.text.end(node)

    def insert(self, node: ast.stmt, produce: Callable[[], str], after: bool) -> None:
        self.unfold(node)
        margin, depth = self.margin(node), self.depth(node) - 0.9
        if after:
            self.add(self.end_of(node), self.end_of(node), depth, lambda: f"\n{margin}{produce()}")
        else:
            start = self.text.statement_start(node)
            self.add(start, start, depth, lambda: f"{produce()}\n{margin}")

    def delete(self, node: ast.stmt) -> None:
        self._deleted.add(node)
        self._reshaped.setdefault(self._line_of(node), False)
        if self._remarks(node):
            self.unfold(node)

    def unfold(self, node: ast.stmt) -> None:
        """Give each statement of a one-line body, or of a line with semicolons, a line of its own."""
        line = self._line_of(node)
        self._reshaped[line] = True
        if len(line) > 1 or not self._starts_line(node):
            for statement in line:
                self.keep_aligned(statement)

    def end_of(self, node: ast.stmt) -> int:
        """Past its comment, unless another statement follows on the line."""
        end = self.text.end(node)
        return self.text.line_end(end) if self._line_of(node)[-1] is node else end

    def margin(self, node: ast.stmt) -> str:
        """The indentation that the statement has, or would have on a line of its own."""
        start = self.text.statement_start(self.facts.block(node)[0])
        parent = self.facts.parents[node]
        if self.text.starts_line(start) or isinstance(parent, ast.Module):
            return self.text.margin(start)
        outer = self.text.margin(self.text.start(getattr(parent, "pattern", parent)))
        return outer + self.text.unit_at(outer)

    def _starts_line(self, node: ast.stmt) -> bool:
        return self.text.starts_line(self.text.statement_start(node))

    def _line_of(self, node: ast.stmt) -> Line:
        block = self.facts.block(node)
        first = last = block.index(node)
        while first and not self._starts_line(block[first]):
            first -= 1
        while last + 1 < len(block) and not self._starts_line(block[last + 1]):
            last += 1
        return tuple(block[first : last + 1])

    def _remarks(self, node: ast.stmt) -> list[str]:
        """The comments that must outlive a deleted statement. One that ends a shared line stays where it is."""
        inner = comments(self.text.code[self.text.statement_start(node) : self.text.end(node)])
        shares = len(self._line_of(node)) > 1 or not self._starts_line(node)
        found = (
            inner
            if shares and not inner
            else comments(self.text.code[self.text.statement_start(node) : self.end_of(node)])
        )
        return [remark for remark in found if not _PRAGMA.fullmatch(remark)]

    def _stand_in(self, node: ast.stmt) -> str:
        """What is left of a deleted statement: its comments, and `pass` if its block would be empty."""
        block = self.facts.block(node)
        is_needed = node is block[-1] and block is not self.facts.tree.body and self._deleted.issuperset(block)
        return f"\n{self.margin(node)}".join([*self._remarks(node), *(["pass"] if is_needed else [])])

    def _lay_out(self, line: Line) -> Iterator[Site]:
        text, depth = self.text, self.depth(line[0])
        stand_ins = {node: self._stand_in(node) for node in line if node in self._deleted}
        kept = [node for node in line if stand_ins.get(node) != ""]
        if not kept:
            yield self._without(line)
            return
        if stand_ins and (site := self._without_else(line)):
            yield site
            return
        end = None  # Of the last statement that was kept.
        for node in kept:
            start = text.statement_start(node)
            following = line[0] if end is None else next(other for other in line if text.start(other) >= end)
            opening = text.statement_start(following)
            if self._reshaped[line] and not text.starts_line(opening):
                gap = text.code.rindex(":", 0, opening) + 1 if end is None else end
                # The break after a colon is outside whatever is put before or around the first statement.
                yield Site(gap, opening, depth - 0.95 * (end is None), partial("\n{}".format, self.margin(node)))
            if opening < start:
                yield Site(opening, start, depth - 0.1, str)
            end = text.end(node)
            if node in stand_ins:
                stop = self.end_of(node) if self._remarks(node) else end
                yield Site(start, stop, depth - 0.1, partial(str, stand_ins[node]))
        if kept[-1] is not line[-1]:
            ends_in_comment = stand_ins.get(kept[-1], "pass").rpartition("\n")[2].strip() != "pass"
            stop = text.end(line[-1])
            trailing = comments(text.code[stop : text.line_end(stop)])
            if ends_in_comment:
                rest = "".join(f"\n{self.margin(line[0])}{remark}" for remark in trailing)
                yield Site(text.end(kept[-1]), text.line_end(stop), depth - 0.1, partial(str, rest))
            else:
                yield Site(text.end(kept[-1]), stop, depth - 0.1, str)

    def _without(self, line: Line) -> Site:
        """Nothing is left of the line's statements."""
        text, last, depth = self.text, line[-1], self.depth(line[0]) - 0.1
        start, end = text.statement_start(line[0]), self.end_of(last)
        for remark in comments(text.code[text.end(last) : end]):
            if not _PRAGMA.fullmatch(remark):
                return Site(start, end, depth, partial(str, remark))
        stop = min(end + 1, len(text.code))
        if isinstance(last, ast.FunctionDef) and last is not self.facts.block(last)[-1]:
            stop = _BLANK_LINES.match(text.code, stop).end()  # type: ignore[union-attr]
        return Site(text.line_start(start), stop, depth, str)

    def _without_else(self, line: Line) -> Site | None:
        """An `else` that would hold only `pass` goes."""
        parent = self.facts.parents[line[0]]
        if not isinstance(parent, ast.If) or parent.orelse != list(line) or not self._deleted.issuperset(line):
            return None
        start, end = self.end_of(parent.body[-1]), self.end_of(line[-1])
        if comments(self.text.code[start:end]) or parent.body[-1] in self._deleted:
            return None
        return Site(start, end, self.depth(line[0]) - 0.1, str)
