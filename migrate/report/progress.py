"""A progress bar that shows only on a terminal, and only once a run has proved long."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import Any, TextIO

import click

# Seconds.
_DELAY = 0.5  # A shorter run is over before a bar could be read.
_PAUSE = 0.1  # Between two versions of the phrase beside it.


class Bar:
    def __init__(self, stream: TextIO, label: str, stack: contextlib.ExitStack) -> None:
        self._stream = stream
        self._label = label
        self._stack = stack
        self._start = self._last_said = time.monotonic()
        self._done = self._total = 0
        self._bar: Any = None

    def __call__(self, done: int, total: int) -> None:
        self._done, self._total = done, total
        self._show(None)

    def say(self, activity: str) -> None:
        """For a step in which the count stands still."""
        if time.monotonic() > self._last_said + _PAUSE:
            self._last_said = time.monotonic()
            self._show(activity)

    def _show(self, activity: str | None) -> None:
        if time.monotonic() < self._start + _DELAY or not self._stream.isatty():
            return
        if self._bar is None:
            shown: dict[str, Any] = {"show_pos": True, "show_eta": False, "item_show_func": lambda phrase: phrase}
            bar = click.progressbar(length=self._total, label=self._label, file=self._stream, width=20, **shown)
            self._bar = self._stack.enter_context(bar)
        self._bar.current_item = activity
        self._bar.update(self._done - self._bar.pos)
        self._bar.render_progress()


@contextlib.contextmanager
def progress_bar(stream: TextIO, label: str = "Files") -> Iterator[Bar]:
    """Gives the function to call with the number that are done, and the number in all."""
    with contextlib.ExitStack() as stack:
        yield Bar(stream, label, stack)
