"""Positions, lines and layout habits of a module's text."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from itertools import accumulate

from torch_migrate.transforms import lexing

Placed = ast.expr | ast.stmt | ast.keyword | ast.alias | ast.arg  # The nodes that have a position.

# A block's header at the top level, and the indentation of the first statement under it.
_FIRST_BLOCK = re.compile(
    r"^(?:def|class|for|if|elif|else|while|with|try|\))[^\n]*:[ \t]*(?:#.*)?\n(?:[ \t]*(?:#.*)?\n)*([ \t]+)[^\s#]",
    re.MULTILINE,
)
_WIDEST_INDENT = 8  # Anything wider is a continuation line that was taken for a block.


class Text:
    """An offset counts characters from the start of `code`."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.lines = code.split("\n")
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def column(self, line: int, byte_offset: int) -> int:
        """`ast` counts UTF-8 bytes; everything else here counts characters."""
        text = self.lines[line - 1]
        if text.isascii():
            return byte_offset
        return len(text.encode(errors="surrogatepass")[:byte_offset].decode(errors="replace"))

    def start(self, node: Placed) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Placed) -> int:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, byte_offset: int) -> int:
        return self._line_offsets[line - 1] + self.column(line, byte_offset)

    def of(self, node: Placed) -> str:
        return self.code[self.start(node) : self.end(node)]

    def lines_of(self, first: ast.stmt, last: ast.stmt) -> tuple[int, int]:
        """The offsets of the whole lines that these statements and those between them stand on."""
        end = lexing.logical_line_end(self.code, self.end(last))
        return self._line_start(self._statement_start(first)), min(end + 1, len(self.code))

    def margin(self, node: Placed) -> str:
        """The indentation of the line on which it starts."""
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def starts_line(self, node: ast.stmt) -> bool:
        """It does not follow a semicolon or a header's colon."""
        offset = self._statement_start(node)
        start = self._line_start(offset)
        if self.code[start:offset].strip():
            return False
        return not self.code.endswith("\\\n", 0, start) or start - 1 in self._comment_ends

    def is_elif(self, node: ast.AST) -> bool:
        return isinstance(node, ast.If) and self.code.startswith("elif", self.start(node))

    def _statement_start(self, node: ast.stmt) -> int:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.decorator_list:
            return self.code.rindex("@", 0, self.start(node.decorator_list[0]))
        return self.start(node)

    def _line_start(self, offset: int) -> int:
        return self.code.rfind("\n", 0, offset) + 1

    @cached_property
    def _comment_ends(self) -> set[int]:
        """A backslash at the end of a comment continues nothing."""
        return {literal.end() for literal in lexing.LITERAL.finditer(self.code) if lexing.is_comment(literal[0])}

    @cached_property
    def quote(self) -> str:
        """The one that it prefers, docstrings apart."""
        double = self.code.count('"') - 3 * self.code.count('"""')
        return "'" if self.code.count("'") > double else '"'

    def quote_inside(self, string: ast.JoinedStr, at: Placed) -> str:
        """The quote that does not end the f-string. That may be one of several side by side, each with its own."""
        literals = lexing.LITERAL.finditer(self.code, self.start(string), self.end(string))
        own = next((literal[0] for literal in literals if literal.end() > self.start(at)), "")
        return "'" if own.endswith('"') else '"'

    def indent_below(self, node: Placed) -> str:
        """What one more level adds to the indentation of its line. Spaces after a tab would not line up."""
        return "\t" if "\t" in self.margin(node) else self._indent

    @cached_property
    def _indent(self) -> str:
        first = _FIRST_BLOCK.search(self.code)
        return first[1] if first and len(first[1]) <= _WIDEST_INDENT else "    "
