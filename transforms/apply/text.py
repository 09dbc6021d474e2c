"""Positions, lines and layout habits of a module's text."""

from __future__ import annotations

import ast
import re
from collections import Counter
from functools import cached_property
from itertools import accumulate
from typing import Any

STRING_OR_COMMENT = re.compile(
    r"#[^\n]*|'''(?s:\\.|.)*?'''|\"\"\"(?s:\\.|.)*?\"\"\"|'(?s:\\.|[^'\\\n])*'|\"(?s:\\.|[^\"\\\n])*\""
)
_FIRST_BLOCK = re.compile(
    r"^(?:def|class|for|if|elif|else|while|with|try|\))[^\n]*:[ \t]*(?:#.*)?\n(?:[ \t]*(?:#.*)?\n)*([ \t]+)[^\s#]",
    re.MULTILINE,
)


def comments(code: str) -> list[str]:
    return [match[0] for match in STRING_OR_COMMENT.finditer(code) if match[0][0] == "#"] if "#" in code else []


def lost_comments(old: str, new: str) -> list[str]:
    return list((Counter(comments(old)) - Counter(comments(new))).elements()) if "#" in old else []


def without_comments(code: str, unwanted: list[str]) -> str:
    """Drop the last occurrence of each."""
    for comment in unwanted:
        last = [match for match in STRING_OR_COMMENT.finditer(code) if match[0] == comment][-1]
        code = code[: last.start()].rstrip() + code[last.end() :]
    return code


def indent(code: str, unit: str) -> str:
    """Indent every line but the first, except blank lines and those inside a string."""
    pattern = re.compile(STRING_OR_COMMENT.pattern + r"|\n(?![ \t]*\n)[ \t]*")
    return pattern.sub(lambda match: "\n" + unit + match[0][1:] if match[0][0] == "\n" else match[0], code)


class Text:
    def __init__(self, code: str) -> None:
        self.code = code
        self.lines = code.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def column(self, line: int, byte_offset: int) -> int:
        """`ast` counts UTF-8 bytes; everything else here counts characters."""
        text = self.lines[line - 1]
        return (
            byte_offset
            if text.isascii()
            else len(text.encode(errors="surrogatepass")[:byte_offset].decode(errors="replace"))
        )

    def start(self, node: Any) -> int:
        return self.starts[node.lineno - 1] + self.column(node.lineno, node.col_offset)  # type: ignore[no-any-return]

    def end(self, node: Any) -> int:
        return self.starts[node.end_lineno - 1] + self.column(node.end_lineno, node.end_col_offset)  # type: ignore[no-any-return]

    def of(self, node: ast.AST) -> str:
        return self.code[self.start(node) : self.end(node)]

    def statement_start(self, node: ast.stmt) -> int:
        decorators = getattr(node, "decorator_list", None)
        return self.code.rindex("@", 0, self.start(decorators[0])) if decorators else self.start(node)

    def line_start(self, offset: int) -> int:
        return self.code.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.code.find("\n", offset)
        return len(self.code) if end < 0 else end

    def margin(self, offset: int) -> str:
        line = self.code[self.line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip())]

    def starts_line(self, offset: int) -> bool:
        start = self.line_start(offset)
        if self.code[start:offset].strip():
            return False
        return not self.code.endswith("\\\n", 0, start) or start - 1 in self._comment_ends

    @cached_property
    def _comment_ends(self) -> set[int]:
        """A backslash at the end of a comment continues nothing."""
        return {match.end() for match in STRING_OR_COMMENT.finditer(self.code) if match[0][0] == "#"}

    def is_parenthesized(self, node: ast.AST) -> bool:
        before, after = self.start(node) - 1, self.end(node)
        while before > 0 and self.code[before] in " \t\n":
            before -= 1
        while after < len(self.code) and self.code[after] in " \t\n":
            after += 1
        return before >= 0 and self.code[before] == "(" and self.code[after : after + 1] == ")"

    @cached_property
    def quote(self) -> str:
        return "'" if self.code.count("'") > self.code.count('"') - 3 * self.code.count('"""') else '"'

    @cached_property
    def unit(self) -> str:
        """One level of indentation."""
        first = _FIRST_BLOCK.search(self.code)
        return first[1] if first and len(first[1]) <= 8 else "    "

    def unit_at(self, margin: str) -> str:
        """One level more than `margin`. Spaces before a tab would not count."""
        return "\t" if "\t" in margin else self.unit
