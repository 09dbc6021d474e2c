"""Which requirements files speak for which code, and which of them get what is missing."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from torch_migrate.requirements.documents import Document
from torch_migrate.sources import pins
from torch_migrate.sources.project import Project

DEFAULT = "requirements.txt"

_FOR_DEVELOPERS = re.compile(r"(?<![a-z])(dev|test|doc|lint|opt|extra|ci(?![a-z])|build)", re.IGNORECASE)
_PREFERRED = re.compile(r"(requirements|environment|base|common|main|default)\.\w+")
_PACKAGE_FILES = ("setup.py", "setup.cfg", "pyproject.toml")


def folders_above(path: str) -> Iterator[str]:
    """From its own up to the root, which is ''."""
    while path:
        path = posixpath.dirname(path)
        yield path


def near_the_code(project: Project) -> list[str]:
    """The requirements files in or above a folder with code, and any that were asked for."""
    found = set(project.requirements)
    for folder in {folder for path in project.sources for folder in folders_above(path)}:
        for place in (folder, posixpath.join(folder, "requirements")):
            paths = (posixpath.join(place, name) for name in _names_in(project.root / place))
            found.update(filter(pins.is_requirements_file, paths))
    return sorted(path for path in found if os.path.isfile(project.root / path))


def not_excluded(project: Project, paths: Iterable[str]) -> set[str]:
    """Of these requirements files, which need not exist. A link is left out too: writing would replace it."""
    return {path for path in paths if not project.is_excluded(path) and not os.path.islink(project.root / path)}


def is_package_file(path: str) -> bool:
    return posixpath.basename(path) in _PACKAGE_FILES


def is_for_pip(path: str) -> bool:
    return path.endswith((".txt", ".in"))


def lists_something(document: Document) -> bool:
    """A setup.cfg that only configures a linter does not."""
    listing = document.listing
    return is_for_pip(document.path) or bool(listing.slot or listing.conda_slot)


def receivers(documents: list[Document]) -> list[Document]:
    """Of one folder's files, those that each stand for a way to install it. One comes after those it may include."""
    usable = [each for each in documents if lists_something(each)]
    usable = [each for each in usable if not _FOR_DEVELOPERS.search(posixpath.basename(each.path))]
    usable.sort(key=lambda each: not _PREFERRED.fullmatch(posixpath.basename(each.path)))
    chosen = [each for each in usable if is_package_file(each.path)]
    for endings in ((".in",), (".txt",), (".yml", ".yaml"), ("Pipfile",)):
        chosen += [each for each in usable if each.path.endswith(endings)][:1]
    return chosen


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
