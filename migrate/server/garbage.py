"""Keeps the cycle collector away from keystrokes. A full collection takes tenths of a second, and cannot give way."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collection() -> Iterator[None]:
    """An analysis makes very many objects, and all of them stay alive. No later collection walks them by itself."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class Collector:
    """Frees what is left of the analyses that were replaced."""

    def __init__(self) -> None:
        self._survivors = 0

    def collect(self) -> None:
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        self._survivors = gc.get_freeze_count()

    def collect_if_doubled(self) -> None:
        """For a short pause, so that memory has a bound even if no long one comes."""
        self._survivors = self._survivors or gc.get_freeze_count()
        if gc.get_freeze_count() > 2 * self._survivors:
            self.collect()
