"""A module that is being upgraded."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from torch_migrate.checkpoints.log import Log
from torch_migrate.checkpoints.modules import Module


@dataclass
class Layer(Module):
    log: Log
    base: str | None  # The class of torch.nn that it is or derives from. None if only its attributes suggest one.
    is_before_1_0: bool
    is_before_1_3: bool

    def add(self, **attributes: Any) -> None:
        """Gives it those that it lacks."""
        missing = {name: value for name, value in attributes.items() if not self.has(name)}
        self.attributes.update(missing)
        if missing:
            self.change("gains " + ", ".join(_shown(name, value) for name, value in missing.items()))

    def change(self, message: str) -> None:
        self.log.change(f"{self.name} {message}")

    def leave(self, message: str) -> None:
        self.log.leave(f"{self.name} {message}", self.node)

    def note(self, message: str) -> None:
        self.log.note(f"{self.name} {message}", self.node)

    def check_own(self, name: str, harmless: Any) -> None:
        """For an attribute that torch did not have when this was saved: one that is there is the user's."""
        if self.has(name) and self.get(name) != harmless:
            self.leave(f"has its own `{name}`, which torch's class now reads too: rename it, in the code and here")


def _shown(name: str, value: Any) -> str:
    is_short = value is None or isinstance(value, str | int | float)
    return f"{name}={value!r}" if is_short and not name.startswith("_") else name
