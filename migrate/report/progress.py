"""A progress bar that shows only on a terminal, and only once a run has proved long."""

from __future__ import annotations

import time
from typing import TextIO

_DELAY = 0.5
_INTERVAL = 0.1
_WIDTH = 30


class ProgressBar:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._next = time.monotonic() + _DELAY if stream.isatty() else float("inf")
        self._drawn = 0

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() < self._next:
            return
        self._next = time.monotonic() + _INTERVAL
        text = f"[{'#' * (_WIDTH * done // total):<{_WIDTH}}] {done}/{total} files"
        self._drawn = len(text)
        self._write(f"\r{text}")

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            self._write(f"\r{' ' * self._drawn}\r")

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
