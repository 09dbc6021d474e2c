"""What an upgrade did, and what it could not do."""

from __future__ import annotations

from collections import Counter
from typing import Any

from torch_migrate.checkpoints.nodes import Places

_PLACES_SHOWN = 3


class Log:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._places: Places | None = None
        self._changes: Counter[str] = Counter()
        self._left: dict[str, list[str]] = {}
        self._notes: dict[str, list[str]] = {}

    def change(self, message: str) -> None:
        """Something without which the file does not work today. One of these is what makes a file old."""
        self._changes[message] += 1

    def leave(self, message: str, node: Any = None) -> None:
        """Something that will fail, or give other numbers, until a person acts."""
        self._left.setdefault(message, []).extend(self._place(node))

    def note(self, message: str, node: Any = None) -> None:
        self._notes.setdefault(message, []).extend(self._place(node))

    def forget_graph(self) -> None:
        self._root = self._places = None

    @property
    def changes(self) -> list[str]:
        return [text if count == 1 else f"{text} ({count:,} times)" for text, count in self._changes.items()]

    @property
    def left(self) -> list[str]:
        return [_with_places(message, places) for message, places in self._left.items()]

    @property
    def notes(self) -> list[str]:
        return [_with_places(message, places) for message, places in self._notes.items()]

    def _place(self, node: Any) -> list[str]:
        if node is None:
            return []
        self._places = self._places or Places(self._root)
        place = self._places.of(node)
        return [place] if place else []


def _with_places(message: str, places: list[str]) -> str:
    if not places:
        return message
    more = f" and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
    return f"{', '.join(places[:_PLACES_SHOWN])}{more}: {message}"
