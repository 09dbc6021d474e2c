"""Analyses one file of a large group of current code by itself.

Such code runs on today's torch, so little is left to find in it, and nearly all of that shows within one file. Alone,
the files can be shared among processes and freed one by one, where the whole group would take gigabytes.
"""

from __future__ import annotations

import ast
import re
from weakref import WeakKeyDictionary

from torch_migrate.transforms.domain.objects import Frame, Function
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.interpret.program import Star
from torch_migrate.transforms.interpret.solver import Analysis, guessed_arguments
from torch_migrate.transforms.project.circle import PLAINLY_CURRENT
from torch_migrate.transforms.project.modules import Module

# Characters. The front of a library may star-import all of it. A name that only the files beyond these pass on is
# unknown, and is left as it is.
_MOST_FOLLOWED = 200_000

_IMPORT = re.compile(r"^(?:from|import) +(?P<package>\w+)[^(\n]*(?:\([^)]*\))?", re.MULTILINE)
_OUTSIDE_NAMES: WeakKeyDictionary[Module, set[str]] = WeakKeyDictionary()  # Most files take from the same few.


def stands_alone(module: Module) -> bool:
    return module.circle.is_large_and_current and module.era.release >= PLAINLY_CURRENT


class _Narrow(Analysis):
    """Runs the top levels of the `followed` files, and of what those star-import. To them, any other file is empty."""

    def __init__(self, modules: list[Module], followed: set[Module]) -> None:
        self._followed = followed
        self._blank_frames: dict[Module, Frame] = {}
        super().__init__(modules)

    def module_frame(self, module: Module) -> Frame:
        if module in self._followed:
            return super().module_frame(module)
        if module not in self._blank_frames:
            self._blank_frames[module] = Frame(module, ast.Module([], []))
        return self._blank_frames[module]

    def add_star(self, module: Module, star: Star) -> None:
        if isinstance(star, Module) and self._has_room():
            self._followed.add(star)
        super().add_star(module, star)

    def _has_room(self) -> bool:
        return True


class _TopLevels(_Narrow):
    """It runs that of a file when it is first asked about."""

    def module_frame(self, module: Module) -> Frame:
        if not self._depth:  # It is no import that asks.
            self._followed.add(module)
        return super().module_frame(module)


class LoneAnalysis(_Narrow):
    """Of other files, it runs only the top levels through which the module may get a library's names.

    Any function may have callers that are out of sight, so each has one frame, with unknown arguments.
    """

    sees_callers = False

    def __init__(self, module: Module) -> None:
        self._module = module
        self._only_frames: dict[Function, Frame] = {}
        super().__init__([module], {module, *_lenders(module)})

    def with_all_top_levels(self) -> Analysis:
        return _TopLevels([], set())

    def _has_room(self) -> bool:
        return sum(len(module.raw) for module in self._followed if module is not self._module) < _MOST_FOLLOWED

    def frame_for(self, function: Function, arguments: dict[str, Value]) -> Frame:
        if function not in self._only_frames:
            self._only_frames[function] = super().frame_for(function, guessed_arguments(function))
        return self._only_frames[function]

    def defines_method(self, name: str) -> bool:
        return name in self._module.circle.function_names

    def _uncalled(self) -> list[Function]:
        return [function for function in super()._uncalled() if function.scope.module is self._module]


def _lenders(module: Module) -> set[Module]:
    """The files from which it takes, by name, something that they import from outside the project."""
    found = set()
    for node in module.parsed.tree.body:
        if isinstance(node, ast.ImportFrom):
            home = module.project.find(module, node.module or "", node.level)
            if home and any(alias.name in _outside_names(home) for alias in node.names):
                found.add(home)
    return found


def _outside_names(module: Module) -> set[str]:
    """The words of the imports from outside the project that stand at its margin."""
    if module not in _OUTSIDE_NAMES:
        own = module.project.names_of(module)  # A package does not find itself.
        imports = (found for found in _IMPORT.finditer(module.raw) if found["package"] not in own)
        outside = (found[0] for found in imports if not module.project.find(module, found["package"]))
        _OUTSIDE_NAMES[module] = set(re.findall(r"\w+", " ".join(outside)))
    return _OUTSIDE_NAMES[module]
