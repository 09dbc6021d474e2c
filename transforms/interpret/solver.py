"""Runs a group of modules, and every function in them, until the facts stop changing.

A function is run once for each different set of arguments, so that `to_np(loss)` and `to_np(batch)` do not blur.
Limits on those sets and on reruns make it end, whatever the cycles among imports and calls.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.merging import forget_joins, join
from torch_migrate.transforms.domain.objects import Binding, Call, Frame, Function, Instance, Made
from torch_migrate.transforms.domain.sightings import Sightings
from torch_migrate.transforms.domain.values import UNKNOWN, Value, thing
from torch_migrate.transforms.interpret.functions import bind
from torch_migrate.transforms.interpret.interpreter import DoubtingInterpreter, Interpreter, ObservingInterpreter
from torch_migrate.transforms.interpret.program import Program
from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.models import registry
from torch_migrate.transforms.project.focus import Focus
from torch_migrate.transforms.project.modules import Module

# A frame runs again whenever something that it read has widened, and nearly all settle in a few runs. One that has had
# this many is left as it is, so the last of them proves nothing of any tensor.
MOST_RUNS = 12
# A callee is run in the middle of its caller, so a long chain of calls takes Python's own stack. One that is deeper
# than this waits its turn with the stale frames, and its caller runs again afterwards.
DEEPEST_RUN = 30
# An early run knows little, so a later one's result replaces it. Results can then go back and forth, as those of a
# recursive function do. From this run on they are merged instead, which settles.
FIRST_WIDENING_RUN = 4


Watch = Callable[[int, int], None]  # Hears how many functions have been run, and how many are known so far.


class _Budget(NamedTuple):
    """How many frames one function may have. A call that gets none of its own shares one, with merged arguments."""

    signatures: int  # Calls with any further signature are treated as if they all had the same one.
    frames_per_signature: int  # Calls with any further arguments widen the last of these.


# Short functions are the generic helpers, whose callers differ most; long ones cost the most to run again.
LONG_FUNCTION = 40  # Lines.
_SHORT_BUDGET = _Budget(signatures=16, frames_per_signature=3)
_LONG_BUDGET = _Budget(signatures=5, frames_per_signature=1)
_LARGE_GROUP_BUDGET = _Budget(signatures=2, frames_per_signature=1)


def _budget(function: Function) -> _Budget:
    lines = (function.node.end_lineno or 0) - function.node.lineno
    return _SHORT_BUDGET if lines < LONG_FUNCTION else _LONG_BUDGET


def _essence(argument: Value) -> object:
    """What is worst to blur between calls: flags, functions and classes passed in, and volatility.

    A call's signature is the essence of each of its arguments.
    """
    if argument.is_object:
        return tuple([ref.name if isinstance(ref, Made) else ref for ref in argument.refs])
    if argument.is_sequence:
        return volatility.of([argument]) is not None
    if argument.items:  # A `**kwargs` that is passed on.
        return argument.keys, tuple(map(_essence, argument.items))
    if argument.dtype == "bool":
        return argument.const
    if argument.is_none:
        return True
    return argument.volatile.when if argument.volatile else None


class Analysis(Program):
    """It is solved when it is made. With a `focus`, only the code that the focus includes is run."""

    sees_callers = True  # Those in other files too.

    def __init__(
        self,
        modules: Iterable[Module],
        focus: Focus | None = None,
        sightings: Sightings | None = None,
        watch: Watch | None = None,
    ) -> None:
        group = list(modules)
        super().__init__(group)
        self.sightings = sightings or Sightings()
        self._interpreter = ObservingInterpreter if sightings else Interpreter
        self.modules = focus.modules if focus else group
        self.failures: dict[Module, SourceError] = {}
        self.frames: dict[ast.AST, list[Frame]] = {}  # The frames of each module and function that are in use.
        self.is_focused = focus is not None
        self._focus = focus
        self._watch = watch
        self._group = group
        self._depth = 0  # How many frames are running, each in the middle of the one before.
        self._module_frames: dict[Module, Frame] = {}
        self._function_frames: dict[Function, dict[object, list[Frame]]] = {}  # All that were made, by signature.
        self._called: set[ast.AST] = set()  # The functions that have a frame in use, or have just got one.
        forget_joins()
        self._solve()
        self._watch = None

    # The order in which things run.

    def _solve(self) -> None:
        """Run the modules, and then the functions that they leave uncalled, which may define further ones."""
        for module in self.modules:
            self.module_frame(module)
        entries = list(self._module_frames.values())
        guessed: set[ast.AST] = set()
        while True:
            self.settle()
            self.frames = _frames_in_use(entries)
            uncalled = [function for function in self._uncalled() if function.node not in guessed]
            if not uncalled:
                return
            self._called = set(self.frames)
            for function in uncalled:
                for needed in (*_constructors(function), function):
                    if needed.node not in self._called:
                        guessed.add(needed.node)
                        entries.append(self.guessed_frame(needed))

    def _uncalled(self) -> list[Function]:
        """Callers tend to come after what they call, so going backwards gives most functions real arguments."""
        uncalled = [function for node, function in reversed(self.functions.items()) if node not in self.frames]
        if self._focus is None:
            return uncalled
        return [function for function in uncalled if self._focus.includes(function.scope.module, function.node.lineno)]

    def settle(self) -> None:
        """Run the stale frames until there are none."""
        while self.stale:
            self._run(next(iter(self.stale)))

    def may_run(self, frame: Frame) -> bool:
        """It is asked before every run. A frame that may not run keeps the facts that it has."""
        return not frame.running and frame.runs < MOST_RUNS

    def _run(self, frame: Frame) -> None:
        self.stale.pop(frame, None)
        if not self.may_run(frame):
            return
        if self._watch:
            self._watch(min(len(self._function_frames), len(self.functions)), len(self.functions))
        frame.start_run()
        self._depth += 1
        effects = frame.trains, frame.builds, frame.consumes
        try:
            interpreter = self._interpreter if frame.runs < MOST_RUNS else DoubtingInterpreter
            result = interpreter(self, frame).execute()
        except RecursionError:
            line = None if isinstance(frame.node, ast.Module) else frame.node.lineno
            self.failures[frame.module] = SourceError("it is nested too deeply to analyse", line)
            result = UNKNOWN
        finally:
            frame.running = False
            self._depth -= 1
        if result != frame.result.value or effects != (frame.trains, frame.builds, frame.consumes):
            frame.result.value = result if frame.runs < FIRST_WIDENING_RUN else join(frame.result.value, result)
            self.stale.update(frame.result.readers)

    # Frames.

    def module_frame(self, module: Module) -> Frame:
        return self._module_frames.get(module) or self._import(module)

    def _import(self, module: Module) -> Frame:
        try:
            tree = module.parsed.tree
        except SourceError as error:
            self.failures[module] = error
            self._module_frames[module] = Frame(module, ast.Module([], []))
            return self._module_frames[module]
        frame = self._module_frames[module] = Frame(module, tree)
        depth, self._depth = self._depth, 0  # Its facts must not depend on who imports it first.
        self._run(frame)
        self._depth = depth
        return frame

    def frame_for(self, function: Function, arguments: dict[str, Value]) -> Frame:
        self._called.add(function.node)
        budget = _LARGE_GROUP_BUDGET if self.is_large else _budget(function)
        by_signature = self._function_frames.setdefault(function, {})
        signature: object = tuple(map(_essence, arguments.values()))
        if signature not in by_signature and len(by_signature) >= budget.signatures:
            signature = None
        frames = by_signature.setdefault(signature, [])
        for frame in frames:
            if frame.arguments == arguments:
                return frame
        if len(frames) >= budget.frames_per_signature:
            self._widen(frames[-1], arguments)
            return frames[-1]
        frame = Frame(function.scope.module, function.node, function)
        frame.arguments = arguments
        frames.append(frame)
        if self._depth < DEEPEST_RUN:
            self._run(frame)
        else:
            self.stale[frame] = None
        return frame

    def _widen(self, frame: Frame, arguments: dict[str, Value]) -> None:
        wider = {name: join(value, arguments[name]) for name, value in frame.arguments.items()}
        if wider != frame.arguments:
            frame.arguments = wider
            frame.runs = min(frame.runs, MOST_RUNS - 1)  # It must see its widest arguments.
            self.stale[frame] = None

    def guessed_frame(self, function: Function) -> Frame:
        """A frame for a function that nothing in the project is seen to call."""
        return self.frame_for(function, guessed_arguments(function))

    def with_all_top_levels(self) -> Analysis:
        """One that can tell what any file of the group imports."""
        return self

    def has_run(self, function: Function) -> bool:
        return function in self._function_frames

    def every_frame(self) -> list[Frame]:
        """Of all its modules and functions, in use or not."""
        alike = (frames for by_signature in self._function_frames.values() for frames in by_signature.values())
        return [*map(self.module_frame, self.modules), *(frame for frames in alike for frame in frames)]

    def frames_ever_made(self, module: Module) -> list[Frame]:
        """That of its top level, and then those of its functions, in use or not."""
        frames = [self.module_frame(module)]
        for function, by_signature in self._function_frames.items():
            if function.scope.module is module:
                frames += [frame for alike in by_signature.values() for frame in alike]
        return frames

    @cached_property
    def unfocused(self) -> Analysis:
        """That of the whole group, without a run, for a question that any of its code may answer."""
        return Analysis(self._group) if self.is_focused else self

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


def guessed_arguments(function: Function) -> dict[str, Value]:
    """Those of a caller that is out of sight."""
    args = []
    if function.owner and function.binding is Binding.CLASS:
        args.append(thing(function.owner))
    elif function.owner and function.binding is not Binding.STATIC:
        args.append(thing(Instance(function.owner)))
    return bind(function, Call(args, {}, starred=True, spread=registry.subclasses.likely_argument(function)))


def _constructors(method: Function) -> list[Function]:
    """The `__init__` of its class, which must have run for the attributes to be known."""
    init = method.owner.members.get("__init__") if method.owner else None
    if init is None:
        return []
    return [ref for ref in init.refs if isinstance(ref, Function)]


def _frames_in_use(entries: list[Frame]) -> dict[ast.AST, list[Frame]]:
    """The entries, and the frames that their latest runs lead to. Those that only earlier runs called are left out."""
    reached = list(dict.fromkeys(entries))
    seen = set(reached)
    for frame in reached:  # It grows while it is walked.
        for callee in frame.callees:
            if callee not in seen:
                seen.add(callee)
                reached.append(callee)
    called = {callee for frame in reached for callee in frame.callees if callee.node is not frame.node}
    has_callers = {frame.node for frame in called}
    # A frame with guessed arguments gives way to those of real calls that turned up later.
    superseded = {frame for frame in entries if frame not in called and frame.node in has_callers}
    in_use: dict[ast.AST, list[Frame]] = {}
    for frame in reached:
        if frame not in superseded:
            in_use.setdefault(frame.node, []).append(frame)
    return in_use
