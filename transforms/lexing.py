"""Tell code from strings and comments, in text that need not be valid Python 3.

`tokenize` cannot do this job: since Python 3.12 it stops at the first thing that the compiler would refuse.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

# A comment, or a string without its prefix.
LITERAL = re.compile(
    r"""\#[^\n]*"""
    r"""|'''[^'\\]*(?:(?:\\[\s\S]|'(?!''))[^'\\]*)*'''"""
    r'''|"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"""'''
    r"""|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'"""
    r'''|"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"'''
)
_STRUCTURE = re.compile(LITERAL.pattern + r"|\\\n|[][(){}\n]")


def is_comment(literal: str) -> bool:
    return literal.startswith("#")


def comments(text: str) -> list[str]:
    if "#" not in text:
        return []
    return [literal for literal in LITERAL.findall(text) if is_comment(literal)]


def _blank(match: re.Match[str]) -> str:
    filler = " " if is_comment(match[0]) else '"'
    return filler * len(match[0])


def code_only(text: str) -> str:
    """`text` at the same offsets, with comments as spaces and strings (their line breaks too) as runs of quotes."""
    return LITERAL.sub(_blank, text)


def map_literals(text: str, change: Callable[[str], str]) -> str:
    """Apply `change` to each string and comment."""
    return LITERAL.sub(lambda match: change(match[0]), text)


def logical_line_end(text: str, start: int) -> int:
    """The offset of the line break that ends the statement beginning at `start`, or the end of the text."""
    depth = 0
    for match in _STRUCTURE.finditer(text, start):
        token = match[0]
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth -= 1
        elif token == "\n" and depth <= 0:
            return match.start()
    return len(text)


def logical_lines(text: str) -> Iterator[str]:
    """Split at the line breaks that end a statement. Joining the pieces with line breaks gives `text` again."""
    start = 0
    while start <= len(text):
        end = logical_line_end(text, start)
        yield text[start:end]
        start = end + 1


def position(text: str, offset: int) -> tuple[int, int]:
    """The line (from 1) and column (from 0) of an offset."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset) - 1
