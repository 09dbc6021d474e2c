"""Where a project puts something else in the place of a library's function, as `mock.patch` does."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from torch_migrate.transforms import lexing
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.nodes import walk
from torch_migrate.transforms.project.modules import Module, Project

_BY_NAME = ("patch", "object", "setattr", "spy")  # `object` is that of `patch.object`.
_CALL_BY_NAME = re.compile(rf"\b(?:{'|'.join(_BY_NAME)})\s*\(")


class Patch(NamedTuple):
    owner: str  # The last name of the module whose attribute is replaced.
    name: str
    place: str


_FOUND: WeakKeyDictionary[Project, dict[str, list[Patch]]] = WeakKeyDictionary()  # By name: many files ask the same.


class Patches:
    """All the project's files count, since a test may name what it patches without importing it."""

    def __init__(self, module: Module) -> None:
        self._module = module

    def place(self, dotted: str) -> str:
        """Where it is replaced, in its own module or as this file imports it, or ''."""
        home, _, name = dotted.rpartition(".")
        owners = {home.rpartition(".")[2], self._module.stem.rpartition("/")[2], "__main__"}
        project = self._module.project
        found = _FOUND.setdefault(project, {})
        if name not in found:
            found[name] = [patch for module in project.files.values() for patch in _patches_of(name, module)]
        return next((patch.place for patch in found[name] if patch.owner in owners), "")


def _patches_of(name: str, module: Module) -> Iterator[Patch]:
    if not _may_patch(name, module.raw):
        return
    try:
        nodes = walk(module.parsed.tree)
    except SourceError:
        return  # It is reported when its own turn comes.
    imported_as = {node.asname: node.name for node in nodes if isinstance(node, ast.alias) and node.asname}
    for node in nodes:
        if isinstance(node, ast.expr) and (target := _target(node)).endswith(f".{name}"):
            owner = target.split(".")[-2]
            yield Patch(imported_as.get(owner, owner).rpartition(".")[2], name, f"{module.path}:{node.lineno}")


def _may_patch(name: str, text: str) -> bool:
    """Only to spare most files the parsing: the name is assigned to, or ends a string in a statement that may patch."""
    if name not in text:
        return False
    if re.search(rf"\.{name}(?<!\bself\.{name})\s*=(?!=)", text):
        return True
    ends_string = re.compile(rf"""{name}['"]""")
    if not ends_string.search(text) or not _CALL_BY_NAME.search(text):
        return False
    return any(map(_CALL_BY_NAME.search, filter(ends_string.search, lexing.logical_lines(text))))


def _target(node: ast.expr) -> str:
    """The dotted name that this replaces, or at least the end of it; or ''."""
    match node:
        case ast.Attribute(owner, name, ast.Store()):
            return f"{syntax.last_name(owner)}.{name}"
        case ast.Call(function, [ast.Constant(str(dotted)), *_]) if syntax.last_name(function) in _BY_NAME:
            return dotted
        case ast.Call(function, [owner, ast.Constant(str(name)), *_]) if syntax.last_name(function) in _BY_NAME:
            return f"{syntax.last_name(owner)}.{name}"
    return ""
