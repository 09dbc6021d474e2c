"""How sure it is that a value belongs to pandas. Most frames reach a function as a parameter of unknown type."""

import ast

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset.edits import Edit
from torch_migrate.transforms.ruleset.rule import Report, fix


def may_be(value: ast.expr, member: str, facts: Facts) -> bool:
    """`value.member` may be pandas' own."""
    if facts.is_a(value, "pandas."):
        return True
    return facts[value].is_unknown and facts.imports.sees("pandas") and not facts.project.defines_method(member)


def doubt(value: ast.expr, facts: Facts) -> str | None:
    if facts.is_a(value, "pandas."):
        return None
    return "the file uses pandas, and the project has no such method"


def repair(node: ast.AST, value: ast.expr, message: str, facts: Facts, *edits: Edit) -> Report:
    return fix(node, message, doubt(value, facts), *edits)
