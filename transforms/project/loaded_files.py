"""Finds the checkpoints that a module's calls of `torch.load` read."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from torch_migrate.transforms.project import loading
from torch_migrate.transforms.project.strings import GAP, Strings, last_name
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
        self._paths = _Paths(path, text, tree, others)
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
        matches = [self._files(path) for path in named]
        is_fixed = all(GAP not in path for path in paths) and all(matches)
        return Loaded(tuple({each.path: each for found in matches for each in found}.values()), bool(named), is_fixed)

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


class _Paths(Strings):
    """Also sees through `open`, and knows the defaults of command-line options."""

    def __init__(self, path: str, text: str, tree: ast.Module, others: Iterable[str]) -> None:
        super().__init__(text, loading.given_names(path))
        self._tree = tree
        self._texts = [text, *others]

    def _values(self, node: ast.expr) -> Iterator[str]:
        match node:
            case ast.Call(func=ast.Attribute(value=path, attr="open"), args=[ast.Constant(value="rb")] | []):
                yield from self.values(path)
            case ast.Call(func=function, args=[path, *_]) if last_name(function) == "open":
                yield from self.values(path)
            case ast.Name() if node in self._handles:
                yield from self.values(self._handles[node])
            case ast.Attribute(attr=name) if defaults := self._defaults(name):
                yield from defaults
                yield GAP  # It may be given another.
            case _:
                yield from super()._values(node)

    @cached_property
    def _handles(self) -> dict[ast.expr, ast.expr]:
        """For each mention of the `f` of a `with ... as f`, within its block, what was opened."""
        found: dict[ast.expr, ast.expr] = {}
        for block in (node for node in ast.walk(self._tree) if isinstance(node, ast.With)):
            opened = {item.optional_vars.id: item for item in block.items if isinstance(item.optional_vars, ast.Name)}
            names = (node for statement in block.body for node in ast.walk(statement) if isinstance(node, ast.Name))
            found |= {name: opened[name.id].context_expr for name in names if name.id in opened}
        return found

    def _defaults(self, option: str) -> list[str]:
        """From the first file that declares it."""
        spellings = (option, option.replace("_", "-"))
        for text in self._texts:
            if "add_argument" not in text or not any(spelling in text for spelling in spellings):
                continue
            strings = Strings(text, {})
            found = (node for node in strings.nodes_near("add_argument") if isinstance(node, ast.Call))
            calls = [call for call in found if _declares(call, option)]
            defaults = [keyword.value for call in calls for keyword in call.keywords if keyword.arg == "default"]
            if calls:
                return [value for default in defaults for value in strings.values(default) if value.strip(GAP)]
        return []


def _declares(node: ast.Call, option: str) -> bool:
    if last_name(node.func) != "add_argument":
        return False
    names = [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg == "dest")]
    texts = (name.value for name in names if isinstance(name, ast.Constant) and isinstance(name.value, str))
    return any(text.lstrip("-").replace("-", "_") == option for text in texts)
