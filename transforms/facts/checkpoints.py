"""What a project's `torch.save` calls write.

The script that loads a checkpoint seldom imports the one that saved it, so their facts never meet. This reads the
syntax of every file that saves, and adds the facts of the file at hand.
"""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from torch_migrate.transforms.domain.objects import Instance, Made
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.model import Parsed, SourceError
from torch_migrate.transforms.models import layers
from torch_migrate.transforms.project.modules import Module

OBJECT_METHODS = frozenset({"parameters", "state_dict", "load_state_dict", "train", "eval", "zero_grad", "forward"})
_MAKES_OBJECT = re.compile(r"(?!\w*Tensor$|Variable$|Parameter$|OrderedDict$|Counter$)[A-Z]\w*|parse_args|numpy")
_DEEPEST = 4


class Save(NamedTuple):
    place: str
    path: str  # As it is written.
    file_name: str | None
    keys: frozenset[object] | None  # If it writes a dict that is spelled out.
    pickled: str  # The first thing in it that is neither a tensor nor plain data, or ''.
    variable: str  # What it writes, if that is just a variable of unknown kind.


def file_name(path: ast.expr | None) -> str | None:
    """The last part of a path, where that is a literal."""
    if isinstance(path, ast.Call) and path.args:
        return file_name(path.args[-1] if syntax.method_name(path) == "join" else None)
    return posixpath.basename(path.value) if isinstance(path, ast.Constant) and isinstance(path.value, str) else None


def saves_near(facts: Facts) -> list[Save]:
    """Its own first; then those in files that it is joined to by imports, and in folders above or below it."""
    here = facts.module
    group, folder = here.project.group(here.path), posixpath.join(here.folder, "")
    found: list[Save] = []
    for module in sorted(here.project.files.values(), key=lambda other: other is not here):
        near = module.path.startswith(folder) or folder.startswith(posixpath.join(module.folder, "")) or module in group
        if near and module.source and ".save(" in module.source.raw and module.mentions_torch:
            try:
                found += _Reader(module, facts).saves()
            except SourceError:
                continue  # It is reported when its own turn comes.
    return found


@lru_cache(maxsize=16)
def _outline(parsed: Parsed) -> tuple[list[ast.Call], dict[str, list[ast.expr]], list[ast.FunctionDef]]:
    """Its calls, what is assigned to each name, and its functions."""
    calls, functions = [], []
    assigned: dict[str, list[ast.expr]] = {}
    for node in ast.walk(parsed.tree):
        if isinstance(node, ast.Call):
            calls.append(node)
        elif isinstance(node, ast.FunctionDef):
            functions.append(node)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            assigned.setdefault(node.targets[0].id, []).append(node.value)
    return calls, assigned, functions


class _Reader:
    def __init__(self, module: Module, facts: Facts) -> None:
        self.module, self.facts = module, facts
        self.calls, self.assigned, self.functions = _outline(module.parsed)

    def saves(self) -> Iterator[Save]:
        for call in self.calls:
            is_save = self.facts.callee(call) == "torch.save" or (
                syntax.method_name(call) == "save" and getattr(syntax.receiver(call), "id", "") == "torch"
            )
            if is_save and (payload := syntax.argument(call, 0, "obj")):
                place, path = f"{self.module.path}:{call.lineno}", syntax.argument(call, 1, "f")
                dicts: list[ast.expr] = [part for part in self._sources(payload) if isinstance(part, ast.Dict)]
                for source in dicts or [payload]:
                    keys = (
                        frozenset(getattr(key, "value", None) for key in source.keys)
                        if isinstance(source, ast.Dict)
                        else None
                    )
                    variable = getattr(source, "id", "") if self.facts[source].is_unknown else ""
                    written = ast.unparse(path) if path else ""
                    yield Save(place, written, file_name(path), keys, self._pickled(source, 0), variable)

    def _sources(self, node: ast.expr) -> list[ast.expr]:
        """What a variable is assigned, or what the calls of its function pass for it."""
        if not isinstance(node, ast.Name):
            return []
        for function in self.functions:
            names = [arg.arg for arg in function.args.args]
            if node.id in names and function.lineno <= node.lineno <= (function.end_lineno or 0):
                callers = (call for call in self.calls if getattr(call.func, "id", "") == function.name)
                return [arg for call in callers if (arg := syntax.argument(call, names.index(node.id), node.id))]
        values = self.assigned.get(node.id, [])
        last = max((value for value in values if value.lineno < node.lineno), key=lambda v: v.lineno, default=None)
        is_converted = isinstance(last, ast.Call) and any(syntax.same(node, arg) for arg in last.args)
        return [last] if last and is_converted else values  # As in `state = asdict(state)`.

    def _pickled(self, node: ast.expr, depth: int) -> str:
        if isinstance(node, ast.Dict | ast.List | ast.Tuple | ast.IfExp):
            parts = (
                [node.body, node.orelse]
                if isinstance(node, ast.IfExp)
                else node.values
                if isinstance(node, ast.Dict)
                else node.elts
            )
            return next(filter(None, (self._pickled(part, depth) for part in parts)), "")
        if self._is_object(node):
            return ast.unparse(node)
        if depth < _DEEPEST and self.facts[node].is_unknown | (self.facts[node].sort in (Sort.MAPPING, Sort.SEQUENCE)):
            return ast.unparse(node) if any(self._pickled(part, depth + 1) for part in self._sources(node)) else ""
        return ""

    def _is_object(self, node: ast.expr) -> bool:
        value = self.facts[node]
        if value.sort in (Sort.OBJECT, Sort.ARRAY):
            made = (ref for ref in value.refs if isinstance(ref, Made) and ref.name != layers.STATE_DICT)
            return value.sort is Sort.ARRAY or any(made) or any(isinstance(ref, Instance) for ref in value.refs)
        if not value.is_unknown:
            return False
        if isinstance(node, ast.Call):
            return bool(_MAKES_OBJECT.fullmatch(syntax.method_name(node) or getattr(node.func, "id", "")))
        receivers = (syntax.receiver(call) for call in self.calls if syntax.method_name(call) in OBJECT_METHODS)
        return isinstance(node, ast.Name | ast.Attribute) and any(syntax.same(node, other) for other in receivers)
