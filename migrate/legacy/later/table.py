"""The table of reversals, and how a topic adds to it."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any, NoReturn, TypeVar

from torch_migrate.legacy.errors import NotModelled
from torch_migrate.transforms.model import AFTER_LEGACY, MODERN

Release = tuple[int, int]
Call = Callable[..., Any]
Scope = Callable[[FrameType], bool]
_Function = TypeVar("_Function", bound=Call)


class Kind(enum.Enum):
    CHANGED = enum.auto()  # `old(today, ...)` is called in place of each target.
    REMOVED = enum.auto()  # `old` is what each target was.
    SETTING = enum.auto()  # `old()` is called once, and has no target.


@dataclass(frozen=True)
class Reversal:
    """One old behaviour, which held from the release `since` up to, but not in, `before`."""

    name: str
    kind: Kind
    targets: tuple[str, ...]
    old: Any
    since: Release = AFTER_LEGACY
    before: Release = MODERN
    only_if_exact: bool = False
    scope: Scope | None = None  # Whose calls it takes, if not as is usual for the target.

    def holds(self, release: Release, exact: bool) -> bool:
        return self.since <= release < self.before and (exact or not self.only_if_exact)


REVERSALS: list[Reversal] = []


def _adding(kind: Kind, targets: tuple[str, ...], when: dict[str, Any]) -> Callable[[_Function], _Function]:
    def add(old: _Function) -> _Function:
        REVERSALS.append(Reversal(old.__name__, kind, targets, old, **when))
        return old

    return add


def changed(*targets: str, **when: Any) -> Callable[[_Function], _Function]:
    """The function gets today's target and then the call's arguments. Of two for one target, the later is outermost."""
    return _adding(Kind.CHANGED, targets, when)


def removed(*targets: str, **when: Any) -> Callable[[_Function], _Function]:
    """The function is what these names were."""
    return _adding(Kind.REMOVED, targets, when)


def setting(**when: Any) -> Callable[[_Function], _Function]:
    """The function alters something for the whole process, so it must be of no consequence to libraries."""
    return _adding(Kind.SETTING, (), when)


def removed_value(target: str, value: object, **when: Any) -> None:
    REVERSALS.append(Reversal(target, Kind.REMOVED, (target,), value, **when))


def operations(names: str) -> list[str]:
    """Each as a method of tensors and, where there is one, as a function of `torch`."""
    functions = [f"torch.{name}" for name in names.split() if not name.startswith("__")]
    return [*within("torch.Tensor", names), *functions]


def functional(names: str) -> list[str]:
    return within("torch.nn.functional", names)


def within(owner: str, names: str) -> list[str]:
    return [f"{owner}.{name}" for name in names.split()]


def refuse(what: str) -> NoReturn:
    raise NotModelled(f"{what} is not modelled for this release of torch")
