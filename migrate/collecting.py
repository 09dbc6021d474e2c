"""Keeps Python's cycle collector out of a run's way."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator

_RARELY = (2_000_000, 2, 2)


@contextlib.contextmanager
def rare_collections() -> Iterator[None]:
    """Syntax trees are many small objects that all stay alive, and the collector would walk them again and again."""
    thresholds = gc.get_threshold()
    if thresholds == _RARELY or not thresholds[0]:  # Another run will put them back, or the caller wants none.
        yield
        return
    gc.set_threshold(*_RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
