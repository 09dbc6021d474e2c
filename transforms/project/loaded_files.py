"""Finds the checkpoints that a module's calls of `torch.load` read."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from torch_migrate.transforms.project import loading
from torch_migrate.transforms.project.paths import Paths
from torch_migrate.transforms.project.strings import GAP
from torch_migrate.transforms.stored import Checkpoints, Stored


class Loaded(NamedTuple):
    files: tuple[Stored, ...] = ()
    is_named: bool = False  # The code shows at least a part of the file's name, whether or not there is such a file.
    is_fixed: bool = False  # It can read no other files than these.


class LoadedFiles:
    """`others` are the texts of the files that it is joined to, which may declare its options."""

    def __init__(self, path: str, text: str, tree: ast.Module, others: Iterable[str], checkpoints: Checkpoints) -> None:
        self._path = path
        self._checkpoints = checkpoints
        self._paths = Paths(path, text, tree, others)
        self._found: dict[ast.expr, Loaded] = {}

    def of(self, file: ast.expr) -> Loaded:
        """For the first argument of a load."""
        if file not in self._found:
            self._found[file] = self._find(file)
        return self._found[file]

    def outdated(self) -> list[Stored]:
        """A few of those in the whole project."""
        return [file for file in self._checkpoints.matching(".*") if file.is_outdated]

    def _find(self, file: ast.expr) -> Loaded:
        paths = self._paths.values(file)
        named = [path for path in paths if posixpath.basename(path).strip(GAP)]
        matches = [self._files(path) for path in named if GAP not in path]
        is_fixed = len(matches) == len(paths) and all(matches)
        if not any(matches):  # A pattern may match the files of other programs, so it comes second.
            matches = [self._files(path) for path in named if GAP in path]
        files = {each.path: each for found in matches for each in found}
        return Loaded(tuple(files.values()), bool(named), is_fixed)

    def _files(self, path: str) -> list[Stored]:
        if path.startswith(GAP):  # It may be in any folder.
            tail = re.sub(rf"^{GAP}+/?", "", path)
            return self._checkpoints.matching(_pattern(tail, start="(.*/)?" if path.lstrip(GAP)[0] == "/" else ".*"))
        for place in loading.places(path, self._path):
            if GAP in place:
                found = self._checkpoints.matching(_pattern(place))
            else:
                found = [file] if (file := self._checkpoints.at(place)) else []
            if found:
                return found
        return []


def _pattern(path: str, start: str = "") -> str:
    return start + ".*".join(map(re.escape, re.split(f"{GAP}+", path)))
