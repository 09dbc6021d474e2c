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

from torch_migrate.transforms.domain.classes import STATE_DICT
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.model import Parsed

OBJECT_METHODS = frozenset({"parameters", "state_dict", "load_state_dict", "train", "eval", "zero_grad", "forward"})
_MAKES_OBJECT = re.compile(r"(?!\w*Tensor$|Variable$|Parameter$|OrderedDict$|Counter$)[A-Z]\w*|parse_args|numpy")
# What is saved is traced through this many variables. They may be assigned from one another, so there must be an end.
_MOST_VARIABLES = 4


class Save(NamedTuple):
    place: str
    path: str  # As it is written.
    file_name: str | None
    keys: frozenset[object] | None  # If it writes a dict that is spelled out.
    pickled: str  # The first thing in it that is neither a tensor nor plain data, or ''.
    variable: str  # What it writes, if that is just a variable of unknown kind.


def file_name(path: ast.expr | None) -> str | None:
    """The last part of a path, where that is a literal."""
    match path:
        case ast.Call(ast.Attribute(attr="join"), [*_, last]):
            return file_name(last)
        case ast.Constant(str(text)):
            return posixpath.basename(text)
    return None


def saves_near(facts: Facts) -> list[Save]:
    """Its own first; then those in files that it is joined to by imports, and in folders above or below it."""
    readers = (_Reader(path, _outline(parsed), facts) for path, parsed in facts.project.files_that_may_save())
    return [save for reader in readers for save in reader.saves()]


class _Outline(NamedTuple):
    calls: list[ast.Call]
    assigned: dict[str, list[ast.expr]]
    functions: list[ast.FunctionDef]


@lru_cache(maxsize=16)  # Every `torch.load` of a project asks about the same few files.
def _outline(parsed: Parsed) -> _Outline:
    outline = _Outline(calls=[], assigned={}, functions=[])
    for node in ast.walk(parsed.tree):
        if isinstance(node, ast.Call):
            outline.calls.append(node)
        elif isinstance(node, ast.FunctionDef):
            outline.functions.append(node)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            outline.assigned.setdefault(node.targets[0].id, []).append(node.value)
    return outline


class _Reader:
    """Of one file. `facts` may be those of another, and then know nothing of its nodes."""

    def __init__(self, path: str, outline: _Outline, facts: Facts) -> None:
        self._path = path
        self._outline = outline
        self._facts = facts

    def saves(self) -> Iterator[Save]:
        for call in filter(self._is_save, self._outline.calls):
            payload, path = syntax.argument(call, 0, "obj"), syntax.argument(call, 1, "f")
            if payload is None:
                continue
            dicts: list[ast.expr] = [source for source in self._sources(payload) if isinstance(source, ast.Dict)]
            for saved in dicts or [payload]:
                yield Save(
                    place=f"{self._path}:{call.lineno}",
                    path=ast.unparse(path) if path else "",
                    file_name=file_name(path),
                    keys=_keys(saved),
                    pickled=self._pickled(saved, 0),
                    variable=syntax.variable_name(saved) if self._facts[saved].is_unknown else "",
                )

    def _is_save(self, call: ast.Call) -> bool:
        match call.func:
            case ast.Attribute(ast.Name("torch"), "save"):
                return True
        return self._facts.callee(call) == "torch.save"

    def _sources(self, node: ast.expr) -> list[ast.expr]:
        """What a variable is assigned, or what the calls of its function pass for it."""
        if not isinstance(node, ast.Name):
            return []
        for function in self._outline.functions:
            parameters = [arg.arg for arg in function.args.args]
            if node.id in parameters and function.lineno <= node.lineno <= (function.end_lineno or 0):
                calls = (call for call in self._outline.calls if syntax.variable_name(call.func) == function.name)
                passed = (syntax.argument(call, parameters.index(node.id), node.id) for call in calls)
                return [argument for argument in passed if argument]
        values = self._outline.assigned.get(node.id, [])
        earlier = [value for value in values if value.lineno < node.lineno]
        last = max(earlier, key=lambda value: value.lineno, default=None)
        if isinstance(last, ast.Call) and any(syntax.same(node, arg) for arg in last.args):
            return [last]  # As in `state = asdict(state)`, after which the earlier values are gone.
        return values

    def _pickled(self, node: ast.expr, variables: int) -> str:
        parts = _parts(node)
        if parts is not None:
            return next(filter(None, (self._pickled(part, variables) for part in parts)), "")
        if self._is_object(node):
            return ast.unparse(node)
        value = self._facts[node]
        may_hold_one = value.is_unknown or value.sort in (Sort.MAPPING, Sort.SEQUENCE)
        if not may_hold_one or variables >= _MOST_VARIABLES:
            return ""
        if any(self._pickled(source, variables + 1) for source in self._sources(node)):
            return ast.unparse(node)
        return ""

    def _is_object(self, node: ast.expr) -> bool:
        value = self._facts[node]
        if value.sort is Sort.ARRAY:
            return True
        if value.sort is Sort.OBJECT:
            return any(made.name != STATE_DICT for made in self._facts.made(node)) or bool(self._facts.classes(node))
        if not value.is_unknown:
            return False
        if isinstance(node, ast.Call):
            return bool(_MAKES_OBJECT.fullmatch(syntax.method_name(node) or syntax.variable_name(node.func)))
        if not isinstance(node, ast.Name | ast.Attribute):
            return False
        calls = (call for call in self._outline.calls if syntax.method_name(call) in OBJECT_METHODS)
        return any(syntax.same(node, syntax.receiver(call)) for call in calls)


def _keys(saved: ast.expr) -> frozenset[object] | None:
    if not isinstance(saved, ast.Dict):
        return None
    return frozenset(key.value for key in saved.keys if isinstance(key, ast.Constant))


def _parts(node: ast.expr) -> list[ast.expr] | None:
    """What it is put together from, or chosen among, if that is written out."""
    match node:
        case ast.Dict():
            return node.values
        case ast.List() | ast.Tuple():
            return node.elts
        case ast.IfExp():
            return [node.body, node.orelse]
    return None
