"""Follows a project's symbolic links as an import would. Code outside the project is read, and never written."""

from __future__ import annotations

import itertools
import os
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from torch_migrate import folders
from torch_migrate.sources.discovery import Tree, is_foreign

# Most links lead to data. A folder is taken for that if there is no Python file among this many of its entries.
_GLIMPSE = 200


@dataclass
class Linked:
    """Paths are relative to the root. What is outside the tree has the path of the first link that leads to it."""

    targets: dict[str, str] = field(default_factory=dict)  # Of the links to what has another path already.
    code: list[str] = field(default_factory=list)  # The modules outside the tree.


def follow(tree: Tree) -> Linked:
    found = Linked()
    outside: dict[Path, str] = {}
    waiting = deque(sorted(tree.links))
    while waiting:
        path = waiting.popleft()
        real = Path(os.path.realpath(tree.root / path))
        known = outside.get(real, _path_in(tree, real))
        if known is not None:
            found.targets[path] = known
        elif path.endswith(".py") and os.path.isfile(real):
            outside[real] = path
            found.code.append(path)
        elif not tree.root.is_relative_to(real) and _has_code(real):
            outside[real] = path
            waiting += (f"{path}/{entry.name}" for entry in folders.entries(real) if _may_be_imported(entry))
    return found


def _path_in(tree: Tree, real: Path) -> str | None:
    if not real.is_relative_to(tree.root):
        return None
    path = "/".join(real.relative_to(tree.root).parts)
    return path if path in tree.code or path in tree.folders else None


def _may_be_imported(entry: os.DirEntry[str]) -> bool:
    return entry.name.endswith(".py") or (os.path.isdir(entry.path) and not is_foreign(entry.name, entry.path))


def _has_code(folder: Path) -> bool:
    """In it, or in a folder just below it."""
    if os.path.isfile(folder / "__init__.py"):
        return True
    entries = folders.entries(folder, _GLIMPSE)
    below = (
        inner for entry in entries if _may_be_imported(entry) for inner in folders.entries(Path(entry.path), _GLIMPSE)
    )
    return any(entry.name.endswith(".py") for entry in itertools.chain(entries, below))
