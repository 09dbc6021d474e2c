"""A project inside another, such as a Git submodule, has the outer one as its context if that imports it."""

from __future__ import annotations

import os
from pathlib import Path

from torch_migrate.sources import discovery, journal, limits, linked
from torch_migrate.sources.files import SourceFile, size_of_project
from torch_migrate.transforms.model import Options


def widened(root: Path) -> Path:
    """The root of the outermost project whose code takes from this one's; or else `root` itself."""
    if os.path.lexists(root / journal.NAME):
        return root  # A run that was killed is finished where it began.
    widest = inner = root
    while outer := discovery.enclosing_root(inner):
        if _is_imported_in(outer, widest):
            widest = outer
        inner = outer
    return widest


def _is_imported_in(outer: Path, inner: Path) -> bool:
    from torch_migrate.transforms.project.modules import Project

    tree = discovery.Tree(outer)
    tree.scan([""])
    if size_of_project(outer, tree.code) > limits.MAX_PROJECT_BYTES:
        return False  # It would be refused, and a project of its own is the way out of that.
    links = linked.follow(tree).targets
    prefix = inner.relative_to(outer).as_posix() + "/"
    project = Project((SourceFile(path, outer, links=links) for path in sorted(tree.code)), (), Options(), None)
    users = (module for path, module in project.files.items() if not path.startswith(prefix))
    return any(other.path.startswith(prefix) for user in users for other in user.imports)
