"""Runs a group of modules, and every function in them, until the facts stop changing.

A function is run once for each different set of arguments, so that `to_np(loss)` and `to_np(batch)` do not blur.
Limits on those sets and on reruns make it end, whatever the cycles among imports and calls.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import cached_property

from torch_migrate.transforms.domain import classes
from torch_migrate.transforms.domain.objects import Call, Cell, Class, Frame, Function, FunctionNode, Instance, Made
from torch_migrate.transforms.domain.values import (
    MAPPING_,
    NONE_,
    OBJECT_,
    SEQUENCE_,
    UNKNOWN,
    Value,
    join,
    leaves,
    thing,
)
from torch_migrate.transforms.interpret import calls
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.project import names
from torch_migrate.transforms.project.focus import Focus
from torch_migrate.transforms.project.modules import Module

MOST_RUNS = 8
LONG_FUNCTION = 40  # Lines.
FRAMES_PER_SIGNATURE = 3
MOST_SIGNATURES = 16
_NO_GRAD = frozenset({"torch.no_grad", "torch.set_grad_enabled", "torch.inference_mode", "torch.autograd.no_grad"})


def _signature(arguments: dict[str, Value]) -> tuple[object, ...]:
    """What must never be blurred between calls: flags, functions and classes passed in, and volatility."""

    def essence(value: Value) -> object:
        if value.sort is OBJECT_:
            return tuple(ref.name if isinstance(ref, Made) else ref for ref in value.refs)
        if value.sort is MAPPING_ and value.items:
            return value.const, tuple(map(essence, value.items))
        if value.sort is SEQUENCE_:
            return any(leaf.volatile for leaf in leaves(value))
        return value.const if value.dtype == "bool" else value.sort is NONE_ or (value.volatile and value.volatile.when)

    return tuple(map(essence, arguments.values()))


class Analysis:
    def __init__(self, modules: Iterable[Module], focus: Focus | None = None) -> None:
        self.modules = focus.modules if focus else list(modules)
        self.focus = focus
        self.stale: dict[Frame, None] = {}
        self.classes: dict[ast.ClassDef, Class] = {}
        self.functions: dict[FunctionNode, Function] = {}
        self.methods: dict[str, list[Class]] = {}
        self.exports: dict[Module, set[object]] = {}
        self.declared_global: set[str] = set()
        self.command_line = Cell()
        self.any_layer = Made(classes.ANY_LAYER, ast.Pass(), Call([], {}))
        self.depth = 0
        self.failures: dict[Module, SourceError] = {}
        self.frames: dict[ast.AST, list[Frame]] = {}  # Once solved: those of each scope that are still in use.
        self._module_frames: dict[Module, Frame] = {}
        self._calls: dict[Function, dict[object, list[Frame]]] = {}
        self._called: set[ast.AST] = set()
        self._stars: dict[Module, list[Module | str]] = {}
        self._all_stars: dict[Module, list[Module | str]] = {}
        self._outside: dict[str, Value] = {}
        self._solve()

    def _solve(self) -> None:
        for module in self.modules:
            self.module_frame(module)
        entries = list(self._module_frames.values())
        self._settle()
        tried: set[ast.AST] = set()
        while True:
            self._collect(entries)
            # Callers tend to come after what they call, so going backwards gives most functions real arguments.
            waiting = [
                f for node, f in reversed(self.functions.items()) if node not in self.frames and node not in tried
            ]
            if focus := self.focus:
                waiting = [f for f in waiting if focus.includes(f.scope.module, f.node.lineno)]
            if not waiting:
                return
            self._called = set(self.frames)
            for function in waiting:
                init = function.owner and function.owner.members.get("__init__")
                for needed in (*(init.refs if init else ()), function):
                    if isinstance(needed, Function) and needed.node not in self._called:
                        tried.add(needed.node)
                        entries.append(self.frame_for(needed, self._guess_arguments(needed)))
            self._settle()

    def _guess_arguments(self, function: Function) -> dict[str, Value]:
        """For a function that nothing in the project is seen to call."""
        owner, args = function.owner, []
        if owner and function.binding != "static":
            args.append(thing(owner if function.binding == "class" else Instance(owner)))
        spread, name = UNKNOWN, getattr(function.node, "name", "")
        if owner and name == "forward" and owner.inherits("torch.nn."):
            spread = UNKNOWN._replace(variable=True)
        elif owner and name in ("forward", "backward") and owner.inherits(classes.FUNCTION):
            spread = UNKNOWN._replace(variable=function.binding == "static" and name == "backward")
        return calls.bind(function, Call(args, {}, None, True, spread))

    def _settle(self) -> None:
        while self.stale:
            frame = next(iter(self.stale))
            self._run(frame)

    def _collect(self, entries: list[Frame]) -> None:
        reached = dict.fromkeys(entries)
        todo = list(entries)
        for frame in todo:
            for callee in frame.callees:
                if callee not in reached:
                    reached[callee] = None
                    todo.append(callee)
        called = {callee for frame in reached for callee in frame.callees if callee.node is not frame.node}
        has_callers = {frame.node for frame in called}
        guessed = set(entries) - called
        self.frames = {}
        for frame in reached:
            if frame not in guessed or frame.node not in has_callers:
                self.frames.setdefault(frame.node, []).append(frame)

    def _run(self, frame: Frame) -> None:
        self.stale.pop(frame, None)
        if frame.running or frame.runs >= MOST_RUNS:
            return
        frame.running = True
        frame.runs += 1
        for found in (frame.values, frame.unreached, frame.callees, frame.effects, frame.consumers):
            found.clear()
        before = frame.trains, frame.builds, frame.consumes
        try:
            result = Machine(self, frame).execute()
        except RecursionError:
            self.failures[frame.module] = SourceError(
                "it is nested too deeply to analyse", getattr(frame.node, "lineno", None)
            )
            result = UNKNOWN
        finally:
            frame.running = False
        if result != frame.result.value or before != (frame.trains, frame.builds, frame.consumes):
            frame.result.value = result if frame.runs < MOST_RUNS // 2 else join(frame.result.value, result)
            self.stale.update(frame.result.readers)

    def module_frame(self, module: Module) -> Frame:
        frame = self._module_frames.get(module)
        if frame is None:
            try:
                frame = self._module_frames[module] = Frame(module, module.parsed.tree)
            except SourceError as error:
                self.failures[module] = error
                frame = self._module_frames[module] = Frame(module, ast.Module([], []))
            else:
                depth, self.depth = self.depth, 0
                self._run(frame)
                self.depth = depth
        return frame

    def frame_for(self, function: Function, arguments: dict[str, Value]) -> Frame:
        self._called.add(function.node)
        by_signature = self._calls.setdefault(function, {})
        signature: object = _signature(arguments)
        # Short functions are the generic helpers, whose callers differ most; long ones cost the most to run again.
        share = 1 if (function.node.end_lineno or 0) - function.node.lineno < LONG_FUNCTION else 3
        if signature not in by_signature and len(by_signature) >= MOST_SIGNATURES // share:
            signature = None
        frames = by_signature.setdefault(signature, [])
        frame = next((frame for frame in frames if frame.arguments == arguments), None)
        if frame is None and len(frames) < FRAMES_PER_SIGNATURE // share:
            frame = Frame(function.scope.module, function.node, function)
            frame.arguments = arguments
            frames.append(frame)
            self._run(frame)
        elif frame is None:
            frame = frames[-1]
            wider = {name: join(value, arguments[name]) for name, value in frame.arguments.items()}
            if wider != frame.arguments:
                frame.arguments = wider
                frame.runs = min(frame.runs, MOST_RUNS - 1)  # It must see its widest arguments.
                self.stale[frame] = None
        return frame

    def outside(self, dotted: str) -> Value:
        value = self._outside.get(dotted)
        if value is None:
            value = self._outside[dotted] = thing(names.canonical(dotted)) if dotted.count(".") < 8 else UNKNOWN
        return value

    def add_star(self, module: Module, source: Module | str) -> None:
        stars = self._stars.setdefault(module, [])
        if source not in stars:
            stars.append(source)
            self._all_stars.clear()

    def stars_of(self, module: Module) -> list[Module | str]:
        """Everything that it star-imports, directly or not; the last one wins."""
        if module not in self._all_stars:
            found: dict[Module | str, None] = {}

            def visit(source: Module | str) -> None:
                if source not in found:
                    found[source] = None
                    for inner in reversed(self._stars.get(source, ()) if isinstance(source, Module) else ()):
                        visit(inner)

            visit(module)
            self._all_stars[module] = list(found)[:0:-1]
        return self._all_stars[module]

    def predicate(self, function: object) -> list[object]:
        """The types that a one-line test such as `def is_listy(x): return isinstance(x, (list, tuple))` accepts."""
        if not isinstance(function, Function) or isinstance(function.node, ast.Lambda):
            return []
        match function.node.body:
            case [*_, ast.Return(ast.Call(ast.Name("isinstance"), [ast.Name(), ast.Tuple(types)]))] if (
                len(function.node.body) < 3
            ):
                return [f"builtins.{kind.id}" if isinstance(kind, ast.Name) else None for kind in types]
        return []

    @staticmethod
    def disables_grad(callee: Value) -> bool:
        """`torch.no_grad`, or the project's own function that returns it."""
        return any(
            ref in _NO_GRAD
            or (isinstance(ref, Function) and any(getattr(n, "attr", "") == "no_grad" for n in ast.walk(ref.node)))
            for ref in callee.refs
        )

    @cached_property
    def volatile_consumers(self) -> dict[ast.AST, set[str]]:
        """For each source of volatile data, the files in which it meets parameters outside `no_grad`."""
        found: dict[ast.AST, set[str]] = {}
        for frames in self.frames.values():
            for frame in frames:
                for volatile in frame.consumers.values():
                    for source in volatile.sources:
                        found.setdefault(source, set()).add(frame.module.path)
        return found
