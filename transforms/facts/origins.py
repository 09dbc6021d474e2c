"""Where a value of which too little is known comes from, in words."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.evidence import Cause
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import Origin

_LONGEST_CODE = 40  # Characters. The report gives each origin one line.
_PHRASES = {
    Cause.CALL: "what `{}` gives",
    Cause.PARAMETER: "what is passed as `{}`",
    Cause.UNSET: "what `{}` holds",
    Cause.CONFLICT: "which of several things `{}` is",
    Cause.LIMIT: "what `{}` leads to, which is too much to follow",
    Cause.DATA: "what kind of tensor `{}` is",
}


def of(node: ast.expr, facts: Facts) -> Origin:
    gap = facts[node].gap
    if gap is None:
        return Origin(_PHRASES[Cause.DATA].format(_brief(node)), facts.path, node.lineno)
    return Origin(_PHRASES[gap.cause].format(_brief(gap.node)), gap.module.path, gap.node.lineno)


def _brief(node: ast.AST) -> str:
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.Call):
        return f"{_brief(node.func)}()"
    code = ast.unparse(node).partition("\n")[0]
    return code if len(code) <= _LONGEST_CODE else f"{code[: _LONGEST_CODE - 3]}..."
