"""What a project's `torch.save` calls write.

The script that loads a checkpoint seldom imports the one that saved it, so their facts never meet. This reads the
syntax of every file that saves, and adds the facts of the file at hand.
"""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from torch_migrate.transforms.domain.classes import STATE_DICT
from torch_migrate.transforms.domain.objects import Instance
from torch_migrate.transforms.domain.values import NUMPY, Sort
from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.model import Parsed
from torch_migrate.transforms.nodes import walk
from torch_migrate.transforms.stored import OUTDATED_RULE as OUTDATED_RULE  # Rules take these two from here.
from torch_migrate.transforms.stored import Stored as Stored

OBJECT_METHODS = frozenset({"parameters", "state_dict", "load_state_dict", "train", "eval", "zero_grad", "forward"})
_MAKES_OBJECT = re.compile(r"(?!\w*Tensor$|Variable$|Parameter$|OrderedDict$|Counter$)[A-Z]\w*|parse_args|numpy")
# What is saved is traced through this many variables. They may be assigned from one another, so there must be an end.
_MOST_VARIABLES = 4


class File(NamedTuple):
    """What the code shows of the file that a save or a load is given."""

    name: str | None  # The last part of its path, where that is a literal.
    spellings: frozenset[object]  # Two that share one of these are the same file.


class Save(NamedTuple):
    place: str
    file: File
    keys: frozenset[object] | None  # If it writes a dict that is spelled out.
    pickled: str  # The first thing in it that is neither a tensor nor plain data, or ''.
    variable: str  # What it writes, if that is just a variable of unknown kind.


_SAVES: WeakKeyDictionary[Facts, list[Save]] = WeakKeyDictionary()  # Each load of a file asks for the same ones.


def saves_near(facts: Facts) -> list[Save]:
    """Its own first; then those in files that it is joined to by imports, and in folders above or below it."""
    if facts not in _SAVES:
        readers = _Readers(facts)
        _SAVES[facts] = [save for file in facts.project.files_that_may_save() for save in readers.of(*file).saves()]
    return _SAVES[facts]


def is_projects_method(name: str, facts: Facts) -> bool:
    """A file nearby defines it, and neither tensors nor plain data have it."""
    if operations.is_modelled(name.rstrip("_")) or any(hasattr(kind, name) for kind in (dict, list, str)):
        return False
    functions = (each for _, parsed in facts.project.files_near_with(name) for each in _outline(parsed).functions)
    return any(function.name == name for function in functions)


def file_of(path: ast.expr | None, facts: Facts) -> File:
    """For an expression of the file at hand."""
    return _Readers(facts).of(facts.path, facts.project.parsed).file(path)


class _Outline(NamedTuple):
    calls: dict[str, list[ast.Call]]  # By the last name of what is called.
    assigned: dict[str, list[ast.expr]]
    functions: list[ast.FunctionDef]
    save_names: set[str]  # The ways in which it may write `torch.save`.


_OUTLINES: WeakKeyDictionary[Parsed, _Outline] = (
    WeakKeyDictionary()
)  # Every file of a project asks about the same ones.


def _outline(parsed: Parsed) -> _Outline:
    if parsed not in _OUTLINES:
        _OUTLINES[parsed] = _read_outline(parsed)
    return _OUTLINES[parsed]


def _read_outline(parsed: Parsed) -> _Outline:
    outline = _Outline(calls={}, assigned={}, functions=[], save_names={"torch.save"})
    for node in walk(parsed.tree):
        match node:
            case ast.Call():
                outline.calls.setdefault(syntax.last_name(node.func), []).append(node)
            case ast.FunctionDef():
                outline.functions.append(node)
            case ast.Assign([ast.Name(name), *_], value) | ast.withitem(value, ast.Name(name)):
                outline.assigned.setdefault(name, []).append(value)
            case ast.alias("torch", str(name)):
                outline.save_names.add(f"{name}.save")
    return outline


def _opened(node: ast.expr) -> ast.expr:
    """The `path` of `open(path)`, and anything else as it is."""
    if isinstance(node, ast.Call) and syntax.variable_name(node.func) in ("open", "str") and node.args:
        return node.args[0]
    return node


def _file_name(path: ast.expr) -> str | None:
    match path:
        case ast.Call(ast.Attribute(attr="join"), [*_, last]) | ast.BinOp(_, ast.Div(), last):
            return _file_name(last)
        case ast.BinOp(_, ast.Add(), ast.Constant(str(text))) if "/" in text:
            return posixpath.basename(text)
        case ast.Constant(str(text)):
            return posixpath.basename(text)
    return None


class _Readers:
    """One for each file, so that what it has worked out is not worked out again."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._by_path: dict[str, _Reader] = {}

    def of(self, path: str, parsed: Parsed) -> _Reader:
        if path not in self._by_path:
            self._by_path[path] = _Reader(path, parsed, self)
        return self._by_path[path]


class _Reader:
    """Of one file. `facts` may be those of another, and then know nothing of its nodes."""

    def __init__(self, path: str, parsed: Parsed, readers: _Readers) -> None:
        self._path = path
        self.outline = _outline(parsed)
        self._readers = readers
        self._facts = readers.facts
        # Many ways lead to the same variable, and their number grows with the power of the depth.
        self.file, self.pickled, self._sources = cache(self._file), cache(self._pickled), cache(self._find_sources)

    def saves(self) -> Iterator[Save]:
        calls = list(filter(self.is_save, self.outline.calls.get("save", ())))
        forwarded = [outer for inner in calls for outer in self._forwarded(inner)]
        for call in calls + forwarded:
            payload, path = syntax.argument(call, 0, "obj"), syntax.argument(call, 1, "f")
            if payload is None:
                continue
            dicts: list[tuple[_Reader, ast.expr]] = [
                (reader, source) for reader, source in self._sources(payload) if isinstance(source, ast.Dict)
            ]
            for reader, saved in dicts or [(self, payload)]:
                # Of another file only the syntax is known, but what its one caller passes is known here too.
                is_only_one = len(dicts) == 1 and reader is not self and self._is_object(payload)
                yield Save(
                    place=f"{self._path}:{call.lineno}",
                    file=self.file(path),
                    keys=_keys(saved),
                    pickled=reader.pickled(saved, 0) or (ast.unparse(payload) if is_only_one else ""),
                    variable=syntax.variable_name(saved) if self._facts[saved].is_unknown else "",
                )

    def _forwarded(self, save: ast.Call) -> Iterator[ast.Call]:
        """For `torch.save(*args)`, the calls in this file of the function that passes its arguments on."""
        match save.args:
            case [ast.Starred(ast.Name(name))]:
                for function in self.outline.functions:
                    is_inside = function.lineno <= save.lineno <= (function.end_lineno or 0)
                    parameters = function.args
                    if is_inside and not parameters.args and parameters.vararg and parameters.vararg.arg == name:
                        yield from self.outline.calls.get(function.name, ())

    def _file(self, path: ast.expr | None, variables: int = 0) -> File:
        """Through `open` and the variables that hold it."""
        if path is None or variables >= _MOST_VARIABLES:
            return File(None, frozenset())
        path = _opened(path)
        if not isinstance(path, ast.Name):
            is_new_each_time = isinstance(path, ast.Call) and not path.args  # Such as `io.BytesIO()`.
            return File(_file_name(path), frozenset([path if is_new_each_time else ast.unparse(path)]))
        files = [reader.file(source, variables + 1) for reader, source in self._latest_sources(path)]
        spellings = frozenset(spelling for file in files for spelling in file.spellings)
        if not files:  # A parameter is its function's own. Any other name may be imported, and so be shared.
            function = self._function_that_takes(path)
            spellings = frozenset([(function, path.id)])
        names = {file.name for file in files}
        return File(names.pop() if len(names) == 1 else None, spellings)

    def is_save(self, call: ast.Call) -> bool:
        match call.func:
            case ast.Attribute(ast.Name(module), "save") if f"{module}.save" in self.outline.save_names:
                return True
        return self._facts.callee(call) == "torch.save"

    def _function_that_takes(self, node: ast.Name) -> ast.FunctionDef | None:
        for function in self.outline.functions:
            is_inside = function.lineno <= node.lineno <= (function.end_lineno or 0)
            if is_inside and any(parameter.arg == node.id for parameter in function.args.args):
                return function
        return None

    def _find_sources(self, node: ast.expr) -> list[tuple[_Reader, ast.expr]]:
        """What a variable is assigned, or what the calls of its function pass for it, each with its file."""
        if not isinstance(node, ast.Name):
            return []
        if function := self._function_that_takes(node):
            return list(self._passed(function, node.id))
        last = self._last_assigned(node)
        if isinstance(last, ast.Call) and any(syntax.same(node, arg) for arg in last.args):
            return [(self, last)]  # As in `state = asdict(state)`, after which the earlier values are gone.
        return [(self, value) for value in self.outline.assigned.get(node.id, [])]

    def _latest_sources(self, node: ast.Name) -> list[tuple[_Reader, ast.expr]]:
        """A name such as `f` or `path` is used again and again, each time for another file."""
        last, function = self._last_assigned(node), self._function_that_takes(node)
        if last and (function is None or last.lineno > function.lineno):
            return [(self, last)]
        return self._sources(node)

    def _last_assigned(self, node: ast.Name) -> ast.expr | None:
        earlier = [value for value in self.outline.assigned.get(node.id, []) if value.lineno < node.lineno]
        return max(earlier, key=lambda value: value.lineno, default=None)

    def _passed(self, function: ast.FunctionDef, name: str) -> Iterator[tuple[_Reader, ast.expr]]:
        parameters = [parameter.arg for parameter in function.args.args if parameter.arg not in ("self", "cls")]
        if name not in parameters:
            return
        defaults = dict(zip(reversed(parameters), reversed(function.args.defaults), strict=False))
        for path, parsed in self._facts.project.files_that_may_call(function.name, self._path):
            caller = self._readers.of(path, parsed)
            for call in caller.outline.calls.get(function.name, ()):
                if caller.is_save(call):
                    continue
                if argument := syntax.argument(call, parameters.index(name), name):
                    yield caller, argument
                elif name in defaults:
                    yield self, defaults[name]

    def _pickled(self, node: ast.expr, variables: int) -> str:
        parts = _parts(node)
        if parts is not None:
            return next(filter(None, (self.pickled(part, variables) for part in parts)), "")
        if self._is_object(node):
            return ast.unparse(node)
        value = self._facts[node]
        may_hold_one = value.is_unknown or value.sort in (Sort.MAPPING, Sort.SEQUENCE)
        if not may_hold_one or variables >= _MOST_VARIABLES:
            return ""
        if any(reader.pickled(source, variables + 1) for reader, source in self._sources(node)):
            return ast.unparse(node)
        return ""

    def _is_object(self, node: ast.expr) -> bool:
        value = self._facts[node]
        if value.sort is Sort.ARRAY or (value.is_number and value.tags & NUMPY):
            return True
        if value.sort is Sort.OBJECT:
            return any(made.name != STATE_DICT for made in self._facts.made(node)) or bool(self._facts.classes(node))
        if not value.is_unknown:
            return any(isinstance(ref, Instance) for held in self._facts.held(node) for ref in held.refs)
        if isinstance(node, ast.Call):
            return bool(_MAKES_OBJECT.fullmatch(syntax.method_name(node) or syntax.variable_name(node.func)))
        if not isinstance(node, ast.Name | ast.Attribute):
            return False
        calls = (
            call for name in OBJECT_METHODS for call in self.outline.calls.get(name, ()) if syntax.method_name(call)
        )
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
