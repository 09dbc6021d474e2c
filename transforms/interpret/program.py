"""What all the frames of an analysis have in common."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable

from torch_migrate.transforms.domain.objects import Class, Contents, Frame, Function, FunctionNode, Made, Slot
from torch_migrate.transforms.domain.sightings import Sightings
from torch_migrate.transforms.domain.values import Cell, Value
from torch_migrate.transforms.project.circle import LARGE_GROUP
from torch_migrate.transforms.project.modules import Module

Star = Module | str  # What a star import takes its names from: a module of the project, or an outside one's name.


class Program(ABC):
    def __init__(self, modules: list[Module]) -> None:
        self.is_large = sum(len(module.raw) for module in modules) > LARGE_GROUP
        self.stale: dict[Frame, None] = {}  # The frames that must run again, in order.
        self.sightings = Sightings()

        self.publishers: dict[Frame, Callable[[Iterable[str]], None]] = {}  # `Machine.publish` of each running module.

        # What the project defines.
        self.classes: dict[ast.ClassDef, Class] = {}
        self.functions: dict[FunctionNode, Function] = {}  # An inner function is here as it was first defined.
        self.methods: dict[str, list[Class]] = {}  # The classes that define a method of each name.
        self.exports: dict[Module, set[object]] = {}  # The `__all__` of each module that has one.
        self._stars: dict[Module, list[Star]] = {}
        self._all_stars: dict[Module, list[Star]] = {}  # A cache for `stars_of`.

        # What its values hold.
        self.contents: defaultdict[Cell, Contents] = defaultdict(Contents)
        self.any_objects: dict[str, Made] = {}
        # What is known to be under each attribute's or key's name, in any object. It answers for unknown objects.
        self.by_name: defaultdict[str, Slot] = defaultdict(Slot)

    @abstractmethod
    def module_frame(self, module: Module) -> Frame:
        """The frame of its top level, which is run first if it never was."""

    @abstractmethod
    def frame_for(self, function: Function, arguments: dict[str, Value]) -> Frame:
        """The frame that stands for this call. A new one is run first, as a rule; one that had to widen, later."""

    def defines_method(self, name: str) -> bool:
        return name in self.methods

    def add_star(self, module: Module, star: Star) -> None:
        stars = self._stars.setdefault(module, [])
        if star not in stars:
            stars.append(star)
            self._all_stars.clear()

    def forget_stars(self, module: Module) -> None:
        self._stars.pop(module, None)
        self._all_stars.clear()

    def stars_of(self, module: Module) -> list[Star]:
        """Everything that it star-imports, directly or not. Where two have a name, the later one's counts."""
        if module not in self._all_stars:
            found: dict[Star, None] = {module: None}
            self._find_stars(module, found)
            del found[module]
            self._all_stars[module] = list(reversed(found))
        return self._all_stars[module]

    def _find_stars(self, module: Module, found: dict[Star, None]) -> None:
        for star in reversed(self._stars.get(module, [])):
            if star not in found:
                found[star] = None
                if isinstance(star, Module):
                    self._find_stars(star, found)

    def is_exported(self, module: Module, name: str) -> bool:
        """A star import of the module takes this name, if the module has it."""
        if module in self.exports:
            return name in self.exports[module]
        return not name.startswith("_")
