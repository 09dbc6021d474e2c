"""The modules of the old `torch`, by name: what `sys.modules` is to the real one.

`namespace` fills this table with the parts of the model. It stands apart from them because some parts call back into
the old `torch`, as those of 0.3.1 did: a program that replaces `torch.randperm` also changes how its loader shuffles.
"""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from torch_migrate.legacy.errors import refuse

Late = dict[str, Callable[[], Any]]  # For each name, the function that gives its value.

_MODULES: dict[str, types.ModuleType] = {}


class Package(types.ModuleType):
    """A module with names that are looked up at each use."""

    def __getattr__(self, name: str) -> Any:
        late = vars(self).get("_late", {})
        if name in late:
            return late[name]()
        if name == "__all__":
            return [key for key in (*vars(self), *late) if not key.startswith("_")]
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class Unmodelled(Package):
    """A part of torch 0.3 whose names may be imported but not called or subclassed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Unmodelled(f"{self.__name__}.{name}")

    def __call__(self, *_: object, **__: object) -> Any:
        refuse(self.__name__)

    def __mro_entries__(self, bases: object) -> Any:
        refuse(self.__name__)


def add(path: str, names: dict[str, Any], late: Late | None = None) -> None:
    """Make the module `torch.PATH`, or with an empty path `torch` itself."""
    module = Package(_full_name(path))
    vars(module).update(names, _late=late or {})
    add_module(path, module)


def add_module(path: str, module: types.ModuleType) -> None:
    """Let a module that already exists be `torch.PATH`."""
    name = _full_name(path)
    _MODULES[name] = module
    parent, _, last = name.rpartition(".")
    if parent and last not in vars(_MODULES[parent]):  # As then, a function may hide the module of its name.
        setattr(_MODULES[parent], last, module)


def _full_name(path: str) -> str:
    return f"torch.{path}" if path else "torch"


def old_torch() -> Any:
    return _MODULES["torch"]


def find(name: str) -> Any:
    """The module that `import name` gave."""
    if name in _MODULES:
        return _MODULES[name]
    parent, _, last = name.rpartition(".")
    if isinstance(find(parent), Unmodelled):
        return getattr(find(parent), last)
    raise ModuleNotFoundError(f"No module named {name!r} in torch 0.3.1", name=name)
