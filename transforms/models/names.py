"""Dotted names of things outside the project, and what star imports from outside it bring in."""

from __future__ import annotations

import builtins
from functools import cache

from torch_migrate.transforms.domain.values import UNKNOWN, Value, thing
from torch_migrate.transforms.models import registry

_BUILTINS = frozenset(dir(builtins))

# Any attribute of an outside name is another outside name, so `node = node.parent` in a loop would make new ones for
# ever. Real names are shorter than this. One that has more parts is unknown.
MOST_PARTS = 8


@cache
def outside(dotted: str) -> Value:
    """What this name refers to. Each thing has one spelling: `torch.nn.modules.linear.Linear` is `torch.nn.Linear`."""
    if len(dotted.split(".")) > MOST_PARTS:
        return UNKNOWN
    canonical = registry.library_of(dotted).canonical
    return thing(canonical(dotted) if canonical else dotted)


@cache
def attribute(owner: str, name: str) -> Value:
    """An attribute of an outside module, class or function."""
    dotted = f"{owner}.{name}"
    return registry.library_of(dotted).constants.get(dotted) or outside(dotted)


def builtin(name: str) -> Value:
    """What a name is that nothing binds."""
    return outside(f"builtins.{name}") if name in _BUILTINS else UNKNOWN


def from_star(package: str, name: str) -> Value | None:
    """What `name` is after `from package import *`, where nothing in the project defines it."""
    if name in _BUILTINS:
        return None
    dotted = registry.library_of(package).from_star(package, name)
    return outside(dotted) if dotted else None
