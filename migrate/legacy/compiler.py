"""Compile old source so that it means what it did: Python 2's division, and generators that end on StopIteration."""

from __future__ import annotations

import ast
import difflib
import re
import sys
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from torch_migrate.sources.syntax import ALREADY_CONVERTED, Repair, dialect, repair
from torch_migrate.transforms.model import Dialect, SourceError

compiled_files: set[str] = set()
_python2_files: set[str] = set()
_IMPORT = re.compile(r"\s*(from \S+ )?import ")


def _is_integral(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iub")


class Classic:
    """Python 2's `/` and `.next()`. Compiled code reaches it as a builtin."""

    NAME = "__classic_division__"
    key: Any = np.s_

    @staticmethod
    def divide(left: Any, right: Any) -> Any:
        return left // right if _is_integral(left) and _is_integral(right) else left / right

    @staticmethod
    def update(left: Any, right: Any) -> Any:
        if _is_integral(left) and _is_integral(right):
            left //= right
        else:
            left /= right
        return left

    @staticmethod
    def update_item(owner: Any, key: Any, right: Any) -> None:
        owner[key] = Classic.update(owner[key], right)

    @staticmethod
    def update_attribute(owner: Any, name: str, right: Any) -> None:
        setattr(owner, name, Classic.update(getattr(owner, name), right))

    @staticmethod
    def advance(owner: Any) -> Any:
        return next(owner) if hasattr(owner, "__next__") and not hasattr(owner, "next") else owner.next()


def _helper(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(Classic.NAME, ast.Load()), name, ast.Load())


class _ClassicDivision(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Div):
            return node
        return ast.copy_location(ast.Call(_helper("divide"), [node.left, node.right], []), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Div):
            return node
        target = node.target
        if isinstance(target, ast.Name):
            value = ast.Call(_helper("update"), [ast.Name(target.id, ast.Load()), node.value], [])
            return ast.copy_location(ast.Assign([target], value), node)
        if isinstance(target, ast.Attribute):
            call = ast.Call(_helper("update_attribute"), [target.value, ast.Constant(target.attr), node.value], [])
        else:
            key = ast.Subscript(_helper("key"), target.slice, ast.Load())
            call = ast.Call(_helper("update_item"), [target.value, key, node.value], [])
        return ast.copy_location(ast.Expr(call), node)


class _ClassicNext(ast.NodeTransformer):
    """Every iterator of Python 2 had `.next()`. Only at run time is it known whether the owner is an iterator."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "next" and not node.args and not node.keywords:
            return ast.copy_location(ast.Call(_helper("advance"), [node.func.value], []), node)
        return node


def _own_nodes(function: ast.FunctionDef) -> Iterator[ast.AST]:
    pending: list[ast.AST] = list(function.body)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef):
            pending.extend(ast.iter_child_nodes(node))


def _end_generators_quietly(tree: ast.Module) -> None:
    """Until Python 3.7, a StopIteration that escaped from a generator simply ended it."""
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in _own_nodes(function)):
            start = 0 if ast.get_docstring(function) is None else 1
            handler = ast.ExceptHandler(ast.Name("StopIteration", ast.Load()), None, [ast.Return(None)])
            guarded = ast.Try(function.body[start:], [handler], [], [])
            function.body[start:] = [ast.copy_location(guarded, function.body[start])]


def _has_true_division(tree: ast.Module) -> bool:
    futures = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    return any(alias.name == "division" for node in futures for alias in node.names)


def _restore_line_numbers(tree: ast.Module, original: str, converted: str) -> None:
    """Converting Python 2 may add imports, or drop them."""
    before, after = original.split("\n"), converted.split("\n")
    numbers = [1]
    for _, start, end, first, last in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        line, surplus = start + 1, (last - first) - (end - start)
        while surplus < 0 and _IMPORT.match(before[line - 1]):
            line, surplus = line + 1, surplus + 1
        for text in after[first:last]:
            numbers.append(max(numbers[-1], min(line, end)))
            if surplus > 0 and _IMPORT.match(text):  # An import that was added has no line of its own.
                surplus -= 1
            else:
                line += 1
    for node in ast.walk(tree):
        if "lineno" in vars(node):  # Columns no longer fit the user's text, so they go.
            start, end = numbers[vars(node)["lineno"]], numbers[vars(node)["end_lineno"]]
            vars(node).update(lineno=start, end_lineno=end, col_offset=-1, end_col_offset=-1)


def _why_python2(text: str) -> str:
    """One process is one Python, so what a Python 2 script loads is Python 2, unless it is written for Python 3."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    if script not in _python2_files or dialect(text, lambda: repair(text)) is Dialect.THREE:
        return ""
    return "the script that loads it is"


def _repaired(text: str) -> Repair:
    if text.endswith(ALREADY_CONVERTED):
        return Repair(text, ast.Module([], []), python2=True)
    return repair(text, python2_because=_why_python2(text))


def compile_source(text: str, filename: str) -> CodeType:
    """Compile code of 2017, with its line numbers. After `install`, its `import torch` gives the old torch."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    try:
        repaired = _repaired(text)
    except SourceError as error:
        raise SyntaxError(error.message, (filename, error.line or 1, 1, None)) from None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Old code is full of "\d" and `is 0`.
        tree = ast.parse(repaired.text, filename)
        if repaired.python2:
            _python2_files.add(filename)
            _restore_line_numbers(tree, text, repaired.text)
            _ClassicNext().visit(tree)
        if repaired.python2 and not _has_true_division(tree):
            _ClassicDivision().visit(tree)
        if "yield" in text:
            _end_generators_quietly(tree)
        compiled_files.add(filename)
        return compile(ast.fix_missing_locations(tree), filename, "exec", dont_inherit=True)
