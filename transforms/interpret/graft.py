"""Makes an old syntax tree equal to a new one, keeping as many of its nodes as it can."""

from __future__ import annotations

import ast
from typing import Any

from torch_migrate.transforms.domain.objects import FunctionNode
from torch_migrate.transforms.model import Parsed


def graft(old: Parsed, new: Parsed) -> set[ast.AST]:
    """Change `old.tree` in place, and give the functions, and perhaps the module, whose own code differed."""
    grafter = _Grafter(old.text, new.text)
    grafter.field(old.tree, new.tree, scope=old.tree)
    return grafter.changed


def likeness(item: object) -> str:
    """Two items with the same likeness are taken for one: definitions go by their name, the rest by all they hold."""
    if name := _defined_name(item):
        return name
    return ast.dump(item) if isinstance(item, ast.AST) else repr(item)


def _defined_name(item: object) -> str | None:
    if isinstance(item, ast.FunctionDef | ast.ClassDef):
        return f"{type(item).__name__} {item.name}"
    return None


class _Grafter:
    """Each method gives what is to stand in the place of `old`. `scope` is the function or module that it is in."""

    def __init__(self, old_text: str, new_text: str) -> None:
        self._old_lines, self._new_lines = old_text.split("\n"), new_text.split("\n")
        self.changed: set[ast.AST] = set()

    def field(self, old: object, new: object, scope: ast.AST) -> object:
        if isinstance(old, list) and isinstance(new, list):
            return self._list(old, new, scope)
        if type(old) is type(new):
            if isinstance(old, ast.AST) and isinstance(new, ast.AST):
                return self._node(old, new, scope)
            if old == new:
                return old
        self.changed.add(scope)
        return new

    def _node(self, old: ast.AST, new: ast.AST, scope: ast.AST) -> ast.AST:
        if isinstance(old, ast.stmt) and isinstance(new, ast.stmt) and self._is_written_alike(old, new):
            _move(old, new.lineno - old.lineno)
            return old
        for position in old._attributes:
            setattr(old, position, getattr(new, position))
        scope_of_body = scope
        if isinstance(old, FunctionNode) and isinstance(new, FunctionNode):
            scope_of_body = old
            if ast.dump(old.args) != ast.dump(new.args):
                self.changed.add(old)
        for name in old._fields:
            grafted = self.field(getattr(old, name), getattr(new, name), scope_of_body if name == "body" else scope)
            setattr(old, name, grafted)
        return old

    def _list(self, old: list[object], new: list[object], scope: ast.AST) -> list[object]:
        if list(map(_defined_name, old)) == list(map(_defined_name, new)):
            return [self.field(before, after, scope) for before, after in zip(old, new, strict=True)]
        self.changed.add(scope)
        unused: dict[str, list[object]] = {}
        for item in reversed(old):
            unused.setdefault(likeness(item), []).append(item)
        grafted = []
        for item in new:
            alike = unused.get(likeness(item))
            grafted.append(self.field(alike.pop(), item, scope) if alike else item)
        return grafted

    def _is_written_alike(self, old: ast.stmt, new: ast.stmt) -> bool:
        same_columns = (old.col_offset, old.end_col_offset) == (new.col_offset, new.end_col_offset)
        return same_columns and _lines_of(old, self._old_lines) == _lines_of(new, self._new_lines)


def _lines_of(node: ast.stmt, lines: list[str]) -> list[str]:
    first = node.lineno
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.decorator_list:
        first = node.decorator_list[0].lineno
    return lines[first - 1 : node.end_lineno]


def _move(statement: ast.stmt, lines: int) -> None:
    """A new line moves all the code below it, so this reads `vars` itself: `ast.increment_lineno` is much slower."""
    if lines == 0:
        return
    nodes: list[Any] = [statement]
    for node in nodes:  # It grows while it is walked.
        fields = vars(node)
        for value in fields.values():
            if isinstance(value, list):
                nodes += [item for item in value if isinstance(item, ast.AST)]
            elif isinstance(value, ast.AST):
                nodes.append(value)
        if "lineno" in fields:
            node.lineno += lines
            node.end_lineno += lines
