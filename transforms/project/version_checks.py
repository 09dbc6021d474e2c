"""Recognises the tests by which code asks which release it is running on.

Code that asks was written for more than one release. So a newer idiom beside such a test does not date the file, and an
old name behind one may need no repair.
"""

from __future__ import annotations

import ast
import re

_MAY_ASK = re.compile(r"hasattr\(|version|torch_?0_?4|(?-i:\bPY[23]\b)", re.IGNORECASE)
# The bare word "version" may as well be that of the user's model or data.
_NAMES_A_RELEASE = re.compile(r"version_info|__version__|\bPY[23]\b")
_ABSENCE = re.compile("ImportError|ModuleNotFoundError|AttributeError")
_LONGEST_ATTEMPT = 2  # Statements. A longer `try` that catches everything is not there to test for one name.
_LATER_THAN_LEGACY = re.compile(r"0\.4|\(0, 4|['\"(]1[.,]")


def may_ask(code: str) -> bool:
    """Whether this text looks like a test of some release. It need not parse."""
    return _MAY_ASK.search(code) is not None


def allows_for_absence(node: ast.AST) -> bool:
    """Whether the code inside `node` may be there for some releases only."""
    if isinstance(node, ast.If | ast.IfExp):
        return may_ask(ast.unparse(node.test))
    if isinstance(node, ast.BoolOp):
        return may_ask(ast.unparse(node.values[0]))
    if isinstance(node, ast.Try):
        caught = [ast.unparse(handler.type) if handler.type else "" for handler in node.handlers]
        is_short = len(node.body) <= _LONGEST_ATTEMPT
        return any(_ABSENCE.search(name) or (is_short and name in ("", "Exception")) for name in caught)
    return False


def asks_about(test: ast.expr, name: str) -> bool:
    """Whether the outcome of `test` may tell if `name` exists.

    `name` is dotted, like `numpy.int`. One with no package, like `.item`, is an attribute of anything.
    """
    code = ast.unparse(test)
    if not may_ask(code):
        return False
    package, _, path = name.partition(".")
    if package == "torch":
        return "torch" in code.lower()
    if "hasattr(" in code:
        return repr(path) in code or repr(path.rpartition(".")[2]) in code
    asks_torch = "torch." in code
    return bool(package) and not asks_torch and _NAMES_A_RELEASE.search(code) is not None


def answer_on_legacy(comparison: ast.Compare) -> bool | None:
    """What 0.3 answered to `VERSION >= "0.4"` and the like, given that the left side is torch's version."""
    if len(comparison.ops) > 1 or not isinstance(comparison.ops[0], ast.GtE | ast.Lt):
        return None
    if not _LATER_THAN_LEGACY.search(ast.unparse(comparison.comparators[0])):
        return None
    return isinstance(comparison.ops[0], ast.Lt)
