"""Keeps continuation lines aligned with their opening bracket when an edit moves that bracket.

Before the edits, the last leading space of each such line is swapped for a form feed. That moves nothing, Python and
libcst take it for whitespace, and a parsed text has none of its own. Afterwards those lines are indented anew.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from torch_migrate.transforms.apply.text import STRING_OR_COMMENT

MARK = "\f"
_TOKEN = re.compile(rf"{STRING_OR_COMMENT.pattern}|(?P<open>[(\[{{])|(?P<close>[)\]}}])|(?P<margin>\n[ \t\f]*)")
_NOTHING_MORE = re.compile(r"[ \t]*[#\n\\]")


def mark(code: str, spans: Iterable[tuple[int, int]]) -> str:
    """Mark the aligned lines in these spans, each of which starts outside any bracket or string."""
    places = []
    for start, end in spans:
        wanted: list[str | None] = []
        for token in _TOKEN.finditer(code, start, end):
            if token["open"]:
                wanted.append(_margin(code[code.rfind("\n", 0, token.start()) + 1 : token.end()], code, token.end()))
            elif token["close"]:
                del wanted[-1:]
            elif token["margin"] and wanted and wanted[-1] == token[0][1:] and token[0].endswith(" "):
                places.append(token.end() - 1)
    cuts = sorted(set(places))
    return MARK.join(code[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(code)], strict=True))


def restore(code: str) -> str:
    if MARK not in code:
        return code
    parts: list[str] = []
    line, at = "", 0
    wanted: list[str | None] = []
    for token in _TOKEN.finditer(code):
        new = token[0]
        if token["margin"] and MARK in new:
            new = "\n" + (wanted[-1] if wanted and wanted[-1] else new[1:].replace(MARK, " "))
        parts += code[at : token.start()], new
        line = (line + code[at : token.start()] + new).rpartition("\n")[2]
        at = token.end()
        if token["open"]:
            wanted.append(_margin(line, code, at))
        elif token["close"]:
            del wanted[-1:]
    return ("".join(parts) + code[at:]).replace(MARK, " ")


def _margin(line: str, code: str, at: int) -> str | None:
    """The indentation that lines up with the end of `line`, which is a bracket. None if nothing follows it at `at`."""
    if _NOTHING_MORE.match(code, at):
        return None
    tabs = len(line) - len(line.lstrip("\t"))
    return line[:tabs] + " " * (len(line) - tabs)
