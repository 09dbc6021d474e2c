"""What a project's checkpoint files hold, as plain data that the application hands to the transforms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from torch_migrate.transforms.observed import Form

OUTDATED_RULE = "old-checkpoint"


@dataclass(frozen=True)
class Held:
    """One value in a file. With none of these fields, it is an object of which nothing is said."""

    form: Form | None = None  # Of a tensor, an array, a number or a string.
    entries: Mapping[str | None, Sequence[Held]] | None = None  # Of a dict. Those under None are not told apart by key.
    items: tuple[Held, ...] | None = None  # The first few of a list or a tuple.
    is_whole_tuple: bool = False


@dataclass(frozen=True)
class Stored:
    """One file. What it takes to load is that of the file as `convert` leaves it; the rest is as it was first saved."""

    path: str  # Relative to the project's root.
    fault: str = ""  # Why it cannot be read. The other fields then say nothing.
    is_outdated: bool = False  # It is of no use today until it is converted.
    held: Held = Held()
    devices: frozenset[str] = frozenset()  # Such as "cpu" and "cuda:1".
    has_layers: bool = False
    has_old_statistics: bool = False  # A state dict in it has running statistics, and is from before 0.4.
    classes: frozenset[str] = frozenset()  # All that `torch.load` must be told to trust, by dotted name.
    obstacles: frozenset[str] = frozenset()  # Why even that is not enough.
    unknown_calls: frozenset[str] = frozenset()  # What loading it would run, beyond making objects.

    @property
    def is_plain(self) -> bool:
        """`torch.load` takes it by default."""
        return not (self.classes or self.obstacles or self.unknown_calls)


class Checkpoints(Protocol):
    """A project's checkpoints. They are read when they are asked for, and nothing in them is run."""

    def at(self, path: str) -> Stored | None:
        """None if there is no such file, or it is no checkpoint."""

    def matching(self, pattern: str) -> list[Stored]:
        """A few of those whose whole path matches this regular expression."""
