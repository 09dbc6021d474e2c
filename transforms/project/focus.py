"""The part of a project that can bear on a few of its files.

Values reach a file's functions only from code that names something of that file, or names something that does, and so
on. When an editor asks about one file, the rest need not be run, and most of it need not be parsed.

That holds for nearly all values, but not for one that the other code leaves in an attribute. So it is done only where
it saves much time.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable

from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.project.modules import Module

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Characters: about 5,000 lines, which are analysed in a few tenths of a second.
WORTH_SPARING = 200_000


def focus_on(group: Collection[Module], targets: Collection[Module]) -> Focus | None:
    """None if the whole group is to be analysed, since that costs little more."""
    size = _size(group)
    least_spared = max(WORTH_SPARING, size // 2)
    if size - _size(targets) < least_spared:
        return None
    focus = Focus(group, targets)
    return focus if size - _size(focus.modules) >= least_spared else None


def is_large(group: Iterable[Module]) -> bool:
    """It may be analysed in part."""
    return _size(group) >= WORTH_SPARING


def _size(modules: Iterable[Module]) -> int:
    return sum(len(module.raw) for module in modules)


class Focus:
    """`modules` are to be run; of their functions, those for which `includes` holds."""

    def __init__(self, group: Iterable[Module], targets: Collection[Module]) -> None:
        self.modules = list(targets)
        self._lines: dict[Module, list[range]] = {}
        self._targets = set(targets)
        importers = [module for module in group if module not in self._targets and module.reaches(self._targets)]
        names = {name for module in targets for node in _body(module) for name in _defines(node)}
        while names:
            pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b")
            names = set()
            for module in importers:
                if pattern.search(module.raw):
                    names |= self._take(module, pattern)

    def _take(self, module: Module, pattern: re.Pattern[str]) -> set[str]:
        """Take in its top-level statements that match, and give the names that they define."""
        if module not in self._lines:
            self.modules.append(module)
        taken = self._lines.setdefault(module, [])
        body = _body(module)
        lines = module.parsed.text.split("\n") if body else []
        names: set[str] = set()
        for node in body:
            span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            if span not in taken and pattern.search("\n".join(lines[span.start - 1 : span.stop - 1])):
                taken.append(span)
                names.update(_defines(node))
        return names

    def includes(self, module: Module, line: int) -> bool:
        return module in self._targets or any(line in span for span in self._lines.get(module, ()))


def _body(module: Module) -> list[ast.stmt]:
    try:
        return module.parsed.tree.body
    except SourceError:
        return []


def _defines(node: ast.stmt) -> list[str]:
    if isinstance(node, _DEFINITIONS):
        return [node.name]
    if isinstance(node, ast.Assign):
        return [name.id for target in node.targets for name in ast.walk(target) if isinstance(name, ast.Name)]
    return [name for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt) for name in _defines(child)]
