"""Which names some code still uses, which decides the imports that it can lose."""

from __future__ import annotations

import re

from torch_migrate.transforms import lexing
from torch_migrate.transforms.facts import doctests

_IMPORT = re.compile(r"\b(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*\)|(?:\\\n|[^\n;])*)")
_NAME = re.compile(r"(?<![\w.])\w+")
_TYPE_COMMENT = re.compile(r"#\s*type:")  # TorchScript looks its names up.
_TYPE = re.compile(r"\w+|[\w.]+\[[\w.,|\[\] ]+\]")


def names_used(code: str) -> set[str]:
    """Every name that it may read, also in f-strings, doctests, type comments, and strings that are just a type."""

    def unless_code(literal: re.Match[str]) -> str:
        text = literal[0]
        if lexing.is_comment(text):
            return text if _TYPE_COMMENT.match(text) else " "
        prefix = code[max(literal.start() - 2, 0) : literal.start()].lower()
        if prefix.rstrip("r").endswith("f") or _TYPE.fullmatch(text[1:-1]):
            return text
        return "\n".join(["", *doctests.code_in(text.strip("'\"")), ""])

    return set(_NAME.findall(_IMPORT.sub("", lexing.LITERAL.sub(unless_code, code))))
