"""Questions about imports that the rules of this topic share."""

from __future__ import annotations

import ast
import re

from torch_migrate.transforms.apply.spelling import local_name
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.ruleset.edits import Code, DropImport, Edit, Insert, Replace

Import = ast.Import | ast.ImportFrom
_RELEASE_TEST = re.compile(r"version_info|__version__|\bPY[23]\b|hasattr\(")


def imported(alias: ast.alias, facts: Facts) -> str:
    """The dotted name that it takes from outside the project, as written. '' if the project provides it."""
    statement = facts.parents[alias]
    if isinstance(statement, ast.ImportFrom):
        return f"{statement.module}.{alias.name}" if facts.name(statement) else ""
    return alias.name if facts.name(alias) else ""


def prefixes(dotted: str) -> list[str]:
    """`a.b.c`, `a.b` and `a`."""
    parts = dotted.split(".")
    return [".".join(parts[:length]) for length in range(len(parts), 0, -1)]


def comes_from_star(node: ast.Name, facts: Facts) -> bool:
    """Only a star import from outside the project binds it, so there is no import to repair."""
    analysis = facts.analysis
    stars = analysis.stars_of(facts.module)
    if facts.name(node) not in [f"{star}.{node.id}" for star in stars if isinstance(star, str)]:
        return False
    modules = [facts.module, *(star for star in stars if not isinstance(star, str))]
    return facts.is_imported(node) and not any(node.id in analysis.module_frame(m).imported for m in modules)


def has_fallback(node: ast.AST, facts: Facts) -> bool:
    """The author tests for the release, or tries one spelling and then another."""
    inner = node
    for outer in facts.ancestors(node):
        if isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            test = ast.unparse(outer.test)
            if outer.orelse and _RELEASE_TEST.search(test) and _is_about(test, node, facts):
                return True
        elif isinstance(outer, ast.Try) and _tries_another(outer, node):
            return True
        inner = outer
    return False


def _is_about(test: str, node: ast.AST, facts: Facts) -> bool:
    """A test of torch's release, or for some other attribute, says nothing of this name."""
    package, _, rest = facts.name(node.func if isinstance(node, ast.Call) else node).partition(".")
    if "hasattr(" in test:
        return repr(getattr(node, "attr", rest.rpartition(".")[2])) in test or repr(rest) in test
    return "torch." not in test or package == "torch"


def _tries_another(attempt: ast.Try, node: ast.AST) -> bool:
    if isinstance(node, ast.alias):
        bound = [
            local_name(part) if isinstance(part, ast.alias) else part.id
            for part in ast.walk(attempt)
            if isinstance(part, ast.alias) or (isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store))
        ]
        return bound.count(local_name(node)) > 1
    caught = " ".join(ast.unparse(handler.type) for handler in attempt.handlers if handler.type)
    return len(attempt.body) == 1 and isinstance(attempt.body[0], ast.Assign) and "AttributeError" in caught


def sees(package: str, facts: Facts) -> bool:
    """The module imports this package, itself or through a star import."""
    analysis = facts.analysis
    for module in (facts.module, *analysis.stars_of(facts.module)):
        if isinstance(module, str):
            if module.startswith("fastai.") and package in ("pandas", "sklearn", "matplotlib"):
                return True
        elif any(
            isinstance(ref, str) and package in prefixes(ref)
            for value in analysis.module_frame(module).imported.values()
            for ref in value.refs
        ):
            return True
    return False


def is_projects_method(name: str, facts: Facts) -> bool:
    return name in facts.analysis.methods


def bind_otherwise(statement: Import, aliases: list[ast.alias], code: Code) -> list[Edit]:
    """Take these names out of an import, and let `code` bind them."""
    if len(aliases) == len(statement.names):
        return [Replace(statement, code.template, *code.holes)]
    return [Insert(statement, code, after=True), *(DropImport(alias, rebound=True) for alias in aliases)]
