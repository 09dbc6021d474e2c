"""Where a project puts something else in the place of a library's function, as `mock.patch` does."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.model import Parsed, SourceError
from torch_migrate.transforms.project.modules import Module

_BY_NAME = ("patch", "object", "setattr", "spy")  # `object` is that of `patch.object`.


class Patch(NamedTuple):
    owner: str  # The last name of the module whose attribute is replaced.
    name: str
    line: int


class Patches:
    """All the project's files count, since a test may name what it patches without importing it."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._places: dict[str, str] = {}

    def place(self, dotted: str) -> str:
        """Where it is replaced, in its own module or as this file imports it, or ''."""
        if dotted not in self._places:
            self._places[dotted] = next(self._find(dotted), "")
        return self._places[dotted]

    def _find(self, dotted: str) -> Iterator[str]:
        home, _, name = dotted.rpartition(".")
        owners = {home.rpartition(".")[2], self._module.stem.rpartition("/")[2], "__main__"}
        # Only to spare most files the parsing: the name must end a string, or be assigned to.
        may_patch = re.compile(rf"""{name}(?:['"]|\s*=(?!=))""")
        for module in self._module.project.files.values():
            if may_patch.search(module.raw):
                with suppress(SourceError):  # It is reported when its own turn comes.
                    found = (patch for patch in _patches(module.parsed) if patch.name == name and patch.owner in owners)
                    yield from (f"{module.path}:{patch.line}" for patch in found)


@lru_cache(maxsize=64)  # Many files ask about the same few.
def _patches(parsed: Parsed) -> list[Patch]:
    nodes = list(ast.walk(parsed.tree))
    imported_as = {node.asname: node.name for node in nodes if isinstance(node, ast.alias) and node.asname}
    found = []
    for node in nodes:
        if isinstance(node, ast.expr) and "." in (target := _target(node)):
            *_, owner, name = target.split(".")
            found.append(Patch(imported_as.get(owner, owner).rpartition(".")[2], name, node.lineno))
    return found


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
