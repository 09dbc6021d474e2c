"""Jupyter shows a cell's last expression only if it is at the top level. One that went under a `with` gets a name."""

from __future__ import annotations

import ast
import itertools
import re

from torch_migrate.sources.syntax import parse_as_python3
from torch_migrate.transforms.lexing import code_only
from torch_migrate.transforms.project.strings import last_name

# These give None, so there was nothing to show.
_CALLED_FOR_EFFECT = {"print", "pprint", "display", "show", "append", "extend", "backward", "save", "savefig"}


def shows_result(cell: str) -> bool:
    """`cell` is plain Python."""
    tree = parse_as_python3(cell)
    if not tree or not tree.body or code_only(cell).rstrip().endswith(";"):
        return False
    return isinstance(tree.body[-1], ast.Expr)


def still_shown(old: str, new: str, notebook: str) -> str:
    """The new text of a cell, such that it shows what the old one did. `notebook` has the names that are taken."""
    if new.count("with ") <= old.count("with ") or not shows_result(old):
        return new
    tree = parse_as_python3(new)
    if not tree or not tree.body or not isinstance(last := tree.body[-1], ast.With):
        return new
    inner: ast.stmt = last
    while isinstance(inner, ast.With):
        inner = inner.body[-1]
    if not isinstance(inner, ast.Expr):
        return new
    if isinstance(inner.value, ast.Call) and last_name(inner.value.func) in _CALLED_FOR_EFFECT:
        return new
    name = _unused_name(notebook)
    lines = new.split("\n")
    line = lines[inner.lineno - 1].encode()
    lines[inner.lineno - 1] = f"{line[: inner.col_offset].decode()}{name} = {line[inner.col_offset :].decode()}"
    _realign(lines, inner, len(f"{name} = "))
    lines.insert(last.end_lineno or len(lines), name)
    return "\n".join(lines)


def _unused_name(notebook: str) -> str:
    names = itertools.chain(["result", "cell_result"], (f"cell_result_{number}" for number in itertools.count(2)))
    return next(name for name in names if not re.search(rf"\b{name}\b", notebook))


def _realign(lines: list[str], statement: ast.Expr, shift: int) -> None:
    """Lines that were aligned with a bracket of the first one move with it. Those of a string must stay."""
    first, end = statement.lineno - 1, statement.end_lineno or 0
    code = code_only("\n".join(lines[first:end])).split("\n")
    if len(code) == end - first and not code[0].rstrip().endswith(("(", "[", "{", "\\")):
        lines[first + 1 : end] = [" " * shift + line if line else line for line in lines[first + 1 : end]]
