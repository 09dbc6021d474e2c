"""What the migrated code imports from outside the project."""

from __future__ import annotations

import ast
import enum
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from torch_migrate.requirements import distributions
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.project.modules import Module, Project
from torch_migrate.transforms.rules.stack.dead_package import STAND_IN

_NOT_FOR_EVERYONE = re.compile(r"TYPE_CHECKING|version|platform|os\.name|PY[23]|find_spec|available")
_IMPORT_FAILURES = re.compile(r"ImportError|ModuleNotFoundError|\b(Base)?Exception\b")
# What these import is needed to build the package or its manual, and not to run it.
_BUILD_SCRIPTS = re.compile(r"(^|/)(setup\.py|docs?/(.*/)?conf\.py)$")


class Need(enum.IntEnum):
    OPTIONAL = enum.auto()  # The code goes on without it.
    ON_USE = enum.auto()  # In a function, on a condition, or with a stand-in that raises once it is called.
    ALWAYS = enum.auto()


@dataclass(frozen=True)
class Import:
    module: str  # The top-level one, which a package provides.
    dotted: str
    path: str
    node: ast.stmt
    need: Need


def of(project: Project) -> list[Import]:
    """Optional ones are left out. It needs a deep stack."""
    own_names = {part for module in project.files.values() for part in module.stem.split("/")}
    found = []
    for path, file in project.files.items():
        if _BUILD_SCRIPTS.search(path):
            continue
        for each in _in_file(file):
            if each.need is Need.OPTIONAL or each.module in distributions.STANDARD_LIBRARY:
                continue
            if not _is_own(each, file, own_names):
                found.append(each)
        file.release()
    return found


def _is_own(found: Import, file: Module, own_names: set[str]) -> bool:
    """Any file may be on the path, but one that is named for a known package counts only where it is sure to be."""
    if distributions.provider(found.module) is None:
        return found.module in own_names or _is_extension(found.module, file)
    home = file.project.find(file, found.module)
    if home is None or home.source is None:  # A folder with no `__init__.py` yields to an installed package.
        return False
    return not file.project.has_init(posixpath.dirname(home.stem))


def _is_extension(module: str, file: Module) -> bool:
    """It is built by a setup.py of the project's."""
    scripts = (other for path, other in file.project.files.items() if posixpath.basename(path) == "setup.py")
    return any(re.search(rf"Extension\(\s*(name\s*=\s*)?['\"]{module}\b", script.raw) for script in scripts)


def _in_file(file: Module) -> Iterator[Import]:
    try:
        tree = file.parsed.tree
    except (SourceError, RecursionError):
        return  # It has an error of its own.
    for node, need in _statements(tree, Need.ALWAYS):
        for dotted in _names(node):
            parts = dotted.split(".")
            length = 2 if parts[0] in distributions.NAMESPACES else 1
            yield Import(".".join(parts[:length]), dotted, file.path, node, need)


def _names(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if node.level:
        return []
    return [f"{node.module}.{alias.name}" for alias in node.names]


def _statements(node: ast.AST, need: Need) -> Iterator[tuple[ast.Import | ast.ImportFrom, Need]]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node, need
        return
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child, min(need, _need_inside(node, child)))


def _need_inside(node: ast.AST, child: ast.AST) -> Need:
    if isinstance(node, ast.Try) and child not in node.finalbody:
        return _need_under(node)
    if isinstance(node, ast.With) and "suppress" in ast.unparse(node.items[0]):
        return Need.OPTIONAL
    if isinstance(node, ast.If):
        test = ast.unparse(node.test)
        if _NOT_FOR_EVERYONE.search(test):
            return Need.OPTIONAL
        return Need.ALWAYS if "__name__" in test else Need.ON_USE
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return Need.ON_USE
    return Need.ALWAYS


def _need_under(attempt: ast.Try) -> Need:
    for handler in attempt.handlers:
        if handler.type and not _IMPORT_FAILURES.search(ast.unparse(handler.type)):
            continue
        has_stand_in = f"{STAND_IN.name.lstrip('_')}(" in ast.unparse(handler)
        return Need.ON_USE if has_stand_in else Need.OPTIONAL
    return Need.ALWAYS
