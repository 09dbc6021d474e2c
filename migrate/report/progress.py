"""A progress bar that shows only on a terminal, and only once a run has proved long."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TextIO

import click

_DELAY = 0.5  # Seconds. A shorter run is over before a bar could be read.


@contextlib.contextmanager
def progress_bar(stream: TextIO, label: str = "Files") -> Iterator[Callable[[int, int], None]]:
    """Gives the function to call with the number that are done, and the number in all."""
    due = time.monotonic() + _DELAY
    bar = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if time.monotonic() < due or not stream.isatty():
            return
        if bar is None:
            bar = stack.enter_context(click.progressbar(length=total, label=label, show_pos=True, file=stream))
        bar.update(done - bar.pos)

    with contextlib.ExitStack() as stack:
        yield show
