"""Keeps continuation lines aligned with their opening bracket when an edit moves that bracket.

Before the edits, the last leading space of each such line is swapped for a form feed. That moves nothing, libcst takes
it for whitespace, and a parsed text has none of its own. Afterwards those lines are indented anew.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from torch_migrate.transforms import lexing

MARK = "\f"
_TOKEN = re.compile(rf"{lexing.LITERAL.pattern}|(?P<open>[(\[{{])|(?P<close>[)\]}}])|\n(?P<margin>[ \t\f]*)")
_NOTHING_MORE = re.compile(r"[ \t]*[#\n\\]")


def mark(code: str) -> str:
    def marked(margin: str, aligned: str | None) -> str:
        return margin[:-1] + MARK if margin == aligned else margin

    return _with_margins(code, marked)


def restore(code: str) -> str:
    def restored(margin: str, aligned: str | None) -> str:
        return aligned if aligned and MARK in margin else margin

    return _with_margins(code, restored).replace(MARK, " ") if MARK in code else code


def _with_margins(code: str, change: Callable[[str, str | None], str]) -> str:
    """`change` is given each line's margin, and the one that would align it with the bracket that is open there."""
    pieces: list[str] = []
    brackets: list[str | None] = []  # For each that is open, the margin that lines up with it.
    tabs = width = done = 0  # The current line's leading tabs and its new length so far; and how much has been copied.
    for token in _TOKEN.finditer(code):
        new = token[0]
        if token["margin"] is not None:
            new = "\n" + change(token["margin"], brackets[-1] if brackets else None)
        piece = code[done : token.start()] + new
        pieces.append(piece)
        done = token.end()
        if "\n" in piece:
            line = piece.rpartition("\n")[2]
            tabs, width = len(line) - len(line.lstrip("\t")), len(line)
        else:
            width += len(piece)
        if token["open"]:
            is_hanging = _NOTHING_MORE.match(code, done)
            brackets.append(None if is_hanging else "\t" * tabs + " " * (width - tabs))
        elif token["close"] and brackets:
            brackets.pop()
    return "".join(pieces) + code[done:]
