"""Brings an analysis up to date with an edit to one module, quickly enough for every keystroke.

The new syntax tree is grafted onto the old one, so whatever did not change keeps its nodes, and with them its facts.
Only the functions that changed run again, with the arguments that they were last called with.

The result is a draft. Slots only ever widen, so a fact that the edit removed may linger, and other modules do not
run again. It is good for showing findings, and must not be the ground of an edit.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from functools import cached_property

from torch_migrate.transforms.domain.objects import Frame
from torch_migrate.transforms.domain.values import UNKNOWN
from torch_migrate.transforms.interpret import graft
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.model import Parsed, Source
from torch_migrate.transforms.project import dialects
from torch_migrate.transforms.project.focus import Focus
from torch_migrate.transforms.project.modules import Module


class Interrupted(BaseException):
    """The analysis was given up. It is no fault of a file, so nothing that reports those may catch it."""


class LiveAnalysis(Analysis):
    """An analysis that can be given up while it is solved, and revised afterwards."""

    def __init__(self, modules: Iterable[Module], focus: Focus | None, interrupted: Callable[[], bool]) -> None:
        self._interrupted: Callable[[], bool] | None = interrupted
        self._edited: Module | None = None
        super().__init__(modules, focus)
        self._interrupted = None  # A revision that was given up would leave the facts half changed.

    def may_run(self, frame: Frame) -> bool:
        if self._interrupted and self._interrupted():
            raise Interrupted
        is_elsewhere = self._edited is not None and frame.module is not self._edited
        if is_elsewhere and frame.runs > 0:
            return False
        return super().may_run(frame)

    def revise(self, module: Module, source: Source) -> None:
        """Raises SourceError, before anything is changed, if the source does not parse."""
        new, old = source.parse(dialects.why_python2(module)), module.parsed
        was_legacy, old_bindings = module.era.legacy, _bindings(old.tree)
        changed = graft.graft(old, new)
        forget_cached(module)
        forget_cached(self)
        module.source, module.parsed = source, Parsed(new.text, old.tree, new.python2)
        self._edited = module

        frames = self.frames_ever_made(module)
        changes_everything = _bindings(old.tree) != old_bindings or module.era.legacy != was_legacy
        for frame in frames:
            frame.runs = min(frame.runs, 1)  # Each revision gets the solver's allowance of runs anew.
            if changes_everything or frame.node in changed:
                self._reset(frame)
        if changes_everything:
            self.module_frame(module).imported.clear()
            self.forget_stars(module)
        self.settle()
        self._run_new_functions(module)
        self._add_callees(frames)

    def _reset(self, frame: Frame) -> None:
        """Have it run again, with the arguments that it had for the parameters that it still has."""
        if not isinstance(frame.node, ast.Module):
            spec = frame.node.args
            parameters = filter(None, (*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg))
            frame.arguments = {each.arg: frame.arguments.get(each.arg, UNKNOWN) for each in parameters}
        frame.trains = frame.builds = frame.consumes = False
        self.stale[frame] = None

    def _run_new_functions(self, module: Module) -> None:
        for node, function in list(self.functions.items()):
            if function.scope.module is module and not self.has_run(function):
                self.frames.setdefault(node, []).append(self.guessed_frame(function))
        self.settle()

    def _add_callees(self, callers: list[Frame]) -> None:
        """What those of these frames that are in use now call is in use too."""
        in_use = [frame for frame in callers if frame in self.frames.get(frame.node, ())]
        for frame in in_use:  # It grows while it is walked.
            for callee in frame.callees:
                if callee not in self.frames.setdefault(callee.node, []):
                    self.frames[callee.node].append(callee)
                    in_use.append(callee)


def forget_cached(owner: object) -> None:
    for name in list(vars(owner)):
        if isinstance(getattr(type(owner), name, None), cached_property):
            delattr(owner, name)


def _bindings(tree: ast.Module) -> list[str]:
    """What decides the meaning of names in every function."""
    binding = (ast.Import, ast.ImportFrom, ast.Try, ast.FunctionDef, ast.ClassDef)
    return [graft.likeness(node) for node in tree.body if isinstance(node, binding)]
