"""Which names some code still uses, which decides the imports that it can lose."""

from __future__ import annotations

import re

from torch_migrate.transforms import lexing

_IMPORT = re.compile(r"\b(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*\)|(?:\\\n|[^\n;])*)")
_NAME = re.compile(r"(?<![\w.])\w+")


def names_used(code: str) -> set[str]:
    """Every name that the code may read. An f-string, or a string that is just a name, counts as code."""

    def unless_code(literal: re.Match[str]) -> str:
        if lexing.is_comment(literal[0]):
            return " "
        prefix = code[max(literal.start() - 2, 0) : literal.start()].lower()
        is_code = prefix.rstrip("r").endswith("f") or literal[0][1:-1].isidentifier()
        return literal[0] if is_code else " "

    return set(_NAME.findall(_IMPORT.sub("", lexing.LITERAL.sub(unless_code, code))))
