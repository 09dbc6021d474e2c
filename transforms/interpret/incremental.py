"""Brings an analysis up to date with an edit to one module, quickly enough for every keystroke.

The new syntax tree is grafted onto the old one, so whatever did not change keeps its nodes, and with them its facts.
Only the functions that changed run again, with the arguments that they were last called with.

The result is a draft. Slots only ever widen, so a fact that the edit removed may linger, and other modules do not
run again. It is good for showing findings, and must not be the ground of an edit.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any

from torch_migrate.transforms.domain.objects import Frame, FunctionNode
from torch_migrate.transforms.domain.values import UNKNOWN
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.model import Parsed, Source
from torch_migrate.transforms.project.modules import Module


class Interrupted(BaseException):
    """The analysis was given up. It is no fault of a file, so nothing that reports those may catch it."""


class LiveAnalysis(Analysis):
    """An analysis that can be given up while it is solved, and revised afterwards."""

    def __init__(self, modules: Iterable[Module], interrupted: Callable[[], bool]) -> None:
        self._interrupted: Callable[[], bool] = interrupted
        self._edited: Module | None = None
        super().__init__(modules)
        self._interrupted = bool

    def _run(self, frame: Frame) -> None:
        if self._interrupted():
            raise Interrupted
        if self._edited in (None, frame.module) or not frame.runs:
            super()._run(frame)
        else:
            self.stale.pop(frame, None)

    def revise(self, module: Module, source: Source) -> None:
        """Raises SourceError, before anything is changed, if the source does not parse."""
        parsed, tree, era = source.parse(), module.parsed.tree, module.era
        graft = _Graft(module.parsed.text, parsed.text)
        bindings = _bindings(tree)
        graft.node(tree, parsed.tree, tree)
        _forget_cached(module)
        _forget_cached(self)
        module.source, module.parsed = source, Parsed(parsed.text, tree, parsed.python2)

        self._edited = module
        top = self.module_frame(module)
        frames = [top]
        for function, by_signature in self._calls.items():
            if function.scope.module is module:
                frames += (frame for same in by_signature.values() for frame in same)
        everything = bindings != _bindings(tree) or module.era.legacy != era.legacy
        for frame in frames:
            frame.runs = min(frame.runs, 1)
            if everything or frame.node in graft.changed:
                _match_parameters(frame)
                frame.trains = frame.builds = frame.consumes = False
                self.stale[frame] = None
        if everything:
            top.imported.clear()
            self._stars.pop(module, None)
            self._all_stars.clear()
        self._settle()
        self._gather(frames, module)

    def _gather(self, earlier: list[Frame], module: Module) -> None:
        """Run the functions that are new, and list the module's frames that are in use."""
        for node, function in list(self.functions.items()):
            if function.scope.module is module and function not in self._calls:
                self.frames.setdefault(node, []).append(self.frame_for(function, self._guess_arguments(function)))
        self._settle()
        todo = [frame for frame in earlier if frame in self.frames.get(frame.node, ())]
        for frame in todo:
            for callee in frame.callees:
                if callee not in self.frames.setdefault(callee.node, []):
                    self.frames[callee.node].append(callee)
                    todo.append(callee)


def _forget_cached(owner: object) -> None:
    for name in [name for name in vars(owner) if hasattr(getattr(type(owner), name, None), "attrname")]:
        delattr(owner, name)


def _bindings(tree: ast.Module) -> list[str]:
    """What decides the meaning of names in every function."""
    return [
        _name(node) or ast.dump(node)
        for node in tree.body
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Try | ast.FunctionDef | ast.ClassDef)
    ]


def _match_parameters(frame: Frame) -> None:
    if not isinstance(frame.node, ast.Module):
        spec = frame.node.args
        parameters = filter(None, (*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg))
        frame.arguments = {arg.arg: frame.arguments.get(arg.arg, UNKNOWN) for arg in parameters}


class _Graft:
    """Makes an old tree equal to a new one, keeping as many of its nodes as it can."""

    def __init__(self, old: str, new: str) -> None:
        self._old_lines, self._new_lines = old.split("\n"), new.split("\n")
        self.changed: set[ast.AST] = set()  # The functions, and perhaps the module, whose own code differs.

    def node(self, old: Any, new: Any, scope: ast.AST) -> Any:
        """What is to stand in the place of `old`."""
        if type(old) is not type(new) or (not isinstance(old, ast.AST) and old != new):
            self.changed.add(scope)
            return new
        if not isinstance(old, ast.AST):
            return old
        if isinstance(old, ast.stmt) and _written(old, self._old_lines) == _written(new, self._new_lines):
            _move(old, new.lineno - old.lineno)
            return old
        for name in old._attributes:
            setattr(old, name, getattr(new, name))
        is_function = isinstance(old, FunctionNode)
        if is_function and ast.dump(old.args) != ast.dump(new.args):  # type: ignore[attr-defined]
            self.changed.add(old)
        for name in old._fields:
            before, after = getattr(old, name), getattr(new, name)
            inner = old if is_function and name == "body" else scope
            setattr(old, name, (self._items if type(before) is list else self.node)(before, after, inner))
        return old

    def _items(self, old: list[Any], new: list[Any], scope: ast.AST) -> list[Any]:
        if len(old) == len(new) and all(_name(a) == _name(b) for a, b in zip(old, new, strict=True)):
            return [self.node(a, b, scope) for a, b in zip(old, new, strict=True)]
        self.changed.add(scope)
        unused: dict[str, list[Any]] = {}
        for item in reversed(old):
            unused.setdefault(_likeness(item), []).append(item)
        return [self.node(same.pop(), item, scope) if (same := unused.get(_likeness(item))) else item for item in new]


def _written(node: ast.stmt, lines: list[str]) -> tuple[object, ...]:
    decorators = getattr(node, "decorator_list", None)
    first = decorators[0].lineno if decorators else node.lineno
    return node.col_offset, node.end_col_offset, lines[first - 1 : node.end_lineno]


def _move(statement: ast.stmt, lines: int) -> None:
    todo: list[Any] = [statement] if lines else []
    for node in todo:
        fields = vars(node)
        for value in fields.values():
            if type(value) is list:
                todo += (item for item in value if isinstance(item, ast.AST))
            elif isinstance(value, ast.AST):
                todo.append(value)
        if "lineno" in fields:
            node.lineno += lines
            node.end_lineno += lines


def _name(item: object) -> str:
    return f"{type(item).__name__} {item.name}" if isinstance(item, ast.FunctionDef | ast.ClassDef) else ""


def _likeness(item: object) -> str:
    return _name(item) or (ast.dump(item) if isinstance(item, ast.AST) else repr(item))
