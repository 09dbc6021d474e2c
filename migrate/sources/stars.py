"""Take the parentheses off `(*items)`, which meant `*items` until Python 3.9 and no longer parses."""

from __future__ import annotations

import re

from torch_migrate.transforms.lexing import code_only, position
from torch_migrate.transforms.model import Finding, Kind

RULE = "starred-parentheses"
# They are an item of a display or an argument, so they follow a bracket or a comma.
_BEFORE = re.compile(r"[([{,]\s*(?=\(\s*\*(?!\*))")
_PUNCTUATION = re.compile(r"[][(){},]")
_MESSAGE = "a starred expression can no longer stand alone in parentheses"


def unwrap(text: str) -> tuple[str, tuple[Finding, ...]]:
    """The findings are placed in the new text."""
    findings = []
    while pair := _first_pair(code_only(text)):
        start, end = pair
        text = text[:start] + text[start + 1 : end] + text[end + 1 :]
        place = (*position(text, start), *position(text, end - 1))
        findings.append(Finding(RULE, Kind.SAFE, *place, _MESSAGE, "remove them", True, True))
    return text, tuple(findings)


def _first_pair(code: str) -> tuple[int, int] | None:
    """The offsets of two such parentheses."""
    for match in _BEFORE.finditer(code):
        depth = 0
        for bracket in _PUNCTUATION.finditer(code, match.end()):
            depth += (bracket[0] in "([{") - (bracket[0] in ")]}")
            if depth == 1 and bracket[0] == ",":
                break  # It is a tuple.
            if depth == 0:
                return match.end(), bracket.start()
    return None
