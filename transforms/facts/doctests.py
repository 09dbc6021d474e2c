"""The examples in docstrings. `doctest` runs them with their module's names."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_PROMPT = re.compile(r"^[ \t]*(?:>>>|\.\.\.) +(?P<code>.*)", re.MULTILINE)


class Line(NamedTuple):
    code: str  # After its prompt.
    tree: ast.Module | None  # None unless it is a statement by itself.


def docstring(node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> ast.Constant | None:
    match node.body:
        case [ast.Expr(ast.Constant(str()) as literal), *_]:
            return literal
    return None


def code_in(text: str) -> list[str]:
    """Each line of the examples."""
    return _PROMPT.findall(text) if ">>>" in text else []


def changed(text: str, new_code: Mapping[str, str]) -> str:
    """With other code after some prompts."""
    return _PROMPT.sub(lambda line: line[0].removesuffix(line["code"]) + new_code.get(line["code"], line["code"]), text)


def lines(text: str) -> Iterator[Line]:
    for code in code_in(text):
        try:
            yield Line(code, ast.parse(code))
        except (SyntaxError, ValueError):
            yield Line(code, None)
