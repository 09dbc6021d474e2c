"""The user's own tests around a piece of code: for a library's release, and for a GPU."""

from __future__ import annotations

import ast
import enum
import re

from torch_migrate.transforms.domain.values import SWITCH
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.words import words_of
from torch_migrate.transforms.project import version_checks

_ERRORS_OF_ABSENCE = ("ImportError", "ModuleNotFoundError", "AttributeError")
# A user's switch comes from the command line or a configuration, so its name is all that there is to go by.
_SWITCH_WORD = re.compile(r"(use|no|n|num|is|has|on|with|multi)?(cuda|gpu|cpu|device)(s|ids?|num|mode)?|cu")


class Guard(enum.IntEnum):
    """What the code does on a release that lacks a name. Only NONE is false."""

    NONE = 0  # It fails.
    SKIPS = 1  # It goes on without it.
    FALLS_BACK = 2  # Other code does its job.


def version_guard(node: ast.AST, name: str, facts: Facts) -> Guard:
    """How the code around `node` allows for the absence of `name`: see `version_checks.asks_about`."""
    guard, inner = Guard.NONE, node
    for outer in facts.ancestors(node):
        if isinstance(outer, ast.If | ast.IfExp) and version_checks.asks_about(outer.test, name):
            if outer.orelse and inner is not outer.test:
                return Guard.FALLS_BACK
            guard = Guard.SKIPS
        elif isinstance(outer, ast.Try) and not name.startswith("."):
            if _tries_another(outer, node):
                return Guard.FALLS_BACK
            if _catches(outer, *_ERRORS_OF_ABSENCE):
                guard = Guard.SKIPS
        inner = outer
    return guard


def has_fallback(node: ast.AST, name: str, facts: Facts) -> bool:
    """Other code does the job where `name` has changed, so this needs no repair.

    That is never so of torch's own names: a test that was written for 0.4 may send today's torch down either branch.
    """
    return not name.startswith("torch.") and version_guard(node, name, facts) is Guard.FALLS_BACK


def _catches(attempt: ast.Try, *errors: str) -> bool:
    caught = " ".join(ast.unparse(handler.type) for handler in attempt.handlers if handler.type)
    return any(error in caught for error in errors)


def _tries_another(attempt: ast.Try, node: ast.AST) -> bool:
    if not isinstance(node, ast.alias):
        is_one_assignment = len(attempt.body) == 1 and isinstance(attempt.body[0], ast.Assign)
        return is_one_assignment and _catches(attempt, "AttributeError")
    bound = []
    for part in ast.walk(attempt):
        if isinstance(part, ast.alias):
            bound.append(syntax.local_name(part))
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            bound.append(part.id)
    return bound.count(syntax.local_name(node)) > 1


def is_behind_gpu_switch(node: ast.AST, facts: Facts) -> bool:
    """The user's own code decides whether this runs on a GPU."""
    inner = node
    for outer in facts.ancestors(node):
        if isinstance(outer, ast.FunctionDef) and outer.name == "cuda":
            return True
        if any(_is_switch(test, facts) for test in _tests_before(inner, outer, facts)):
            return True
        inner = outer
    return False


def _tests_before(inner: ast.AST, outer: ast.AST, facts: Facts) -> list[ast.expr]:
    """The tests in `outer` that decide whether its child `inner` runs."""
    if isinstance(outer, ast.BoolOp):
        return [value for value in outer.values if value is not inner]
    tests = []
    if isinstance(outer, ast.If | ast.IfExp | ast.While) and inner is not outer.test:
        tests.append(outer.test)
    if isinstance(inner, ast.stmt) and not isinstance(outer, ast.Module | ast.ClassDef):
        block = facts.block(inner)
        for earlier in block[: block.index(inner)]:
            if isinstance(earlier, ast.Assert) or (isinstance(earlier, ast.If) and _leaves(earlier.body[-1])):
                tests.append(earlier.test)
    return tests


def _leaves(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call) and syntax.last_name(statement.value.func) in ("exit", "_exit")
    return isinstance(statement, ast.Raise | ast.Return)


def _is_switch(test: ast.expr, facts: Facts) -> bool:
    for node in ast.walk(test):
        if facts[node].tags & SWITCH:
            return True
        match node:
            case ast.Name(word) | ast.Attribute(attr=word) | ast.Constant(str(word)) if _names_a_switch(word):
                return True
    return False


def _names_a_switch(name: str) -> bool:
    return any(map(_SWITCH_WORD.fullmatch, words_of(name)))
