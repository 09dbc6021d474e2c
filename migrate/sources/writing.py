"""Write a project's migrated files as one step.

A file's migration depends on the old text of the others, so a half-written project could not be finished by
analysing it again. New contents are first staged beside their files, then a journal lists them, and only then are they
renamed into place. If a file changes on disk before its turn, those of its group that were written are put back.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from torch_migrate.sources import journal, staging


class Change(NamedTuple):
    path: str
    before: bytes | None  # None creates the file.
    after: bytes


class _Obstacle(NamedTuple):
    path: str
    reason: str


Group = Sequence[Change]


def why_unwritable(location: Path) -> str | None:
    try:
        if not location.stat().st_mode & 0o222 or not os.access(location, os.W_OK):  # Root respects the mode too.
            return "the file is read-only"
    except OSError:
        return None  # Reading it will say why.
    return None if os.access(location.parent, os.W_OK) else "its folder is read-only"


def commit(root: Path, groups: Iterable[Group]) -> dict[str, str]:
    """Write each group wholly or not at all. Returns, for each path that was not written, the reason."""
    with uninterrupted():
        return _Commit(root).run([group for group in groups if group])


class _Commit:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._failures: dict[str, str] = {}
        self._to_put_back: list[Change] = []
        self._to_discard: list[Change] = []

    def run(self, groups: list[Group]) -> dict[str, str]:
        staged = [group for group in groups if self._is_clear(group, self._stage(group))]
        # Staging takes long enough for somebody to save a file.
        ready = [group for group in staged if self._is_clear(group, self._first_changed(group))]
        changes = [change for group in ready for change in group]
        try:
            if len(changes) > 1:
                journal.write(self._root, {change.path: staging.digest(change.before) for change in changes})
        except OSError as error:
            self._failures |= {
                each.path: f"cannot write a journal in {self._root}: {error.strerror}" for each in changes
            }
            self._to_discard += changes
        else:
            for group in ready:
                self._install(group)
            self._put_back()
            staging.discard(self._root, [journal.NAME])
        staging.discard(self._root, (staging.name_for(change.path) for change in self._to_discard))
        return self._failures

    def _is_clear(self, group: Group, obstacle: _Obstacle | None) -> bool:
        """If there is an obstacle, the whole group fails."""
        if obstacle:
            self._fail(group, obstacle)
        return obstacle is None

    def _fail(self, group: Group, obstacle: _Obstacle) -> None:
        self._failures |= {change.path: f"not written, as it goes with {obstacle.path}" for change in group}
        self._failures[obstacle.path] = obstacle.reason
        self._to_discard += group

    def _stage(self, group: Group) -> _Obstacle | None:
        for change in group:
            try:
                staging.stage(self._root, change.path, change.after)
            except OSError as error:
                return _Obstacle(change.path, f"cannot write: {error.strerror}")
        return None

    def _first_changed(self, group: Group) -> _Obstacle | None:
        for change in group:
            try:
                if staging.content(self._root / change.path) != change.before:
                    return _Obstacle(change.path, staging.CHANGED)
            except OSError as error:
                return _Obstacle(change.path, f"cannot write: {error.strerror}")
        return None

    def _install(self, group: Group) -> None:
        for position, change in enumerate(group):
            if reason := staging.install(self._root, change.path, staging.digest(change.before)):
                self._fail(group, _Obstacle(change.path, reason))
                self._to_put_back += group[:position]
                return

    def _put_back(self) -> None:
        """This has a journal of its own, so a kill does not stop it halfway either."""
        if not self._to_put_back:
            return
        olds = {change.path: change.before for change in self._to_put_back if change.before is not None}
        digests = {change.path: staging.digest(change.after) for change in self._to_put_back}
        try:
            for path, old in olds.items():
                staging.stage(self._root, path, old)
            journal.write(self._root, {path: digests[path] for path in olds})
        except OSError as error:
            self._failures |= dict.fromkeys(digests, f"written, and it could not be put back: {error.strerror}")
            return
        for path in olds:
            if reason := staging.install(self._root, path, digests[path]):
                self._failures[path] = f"written, and it could not be put back: {reason}"
        for change in self._to_put_back:
            with contextlib.suppress(OSError):
                if change.before is None and staging.content(self._root / change.path) == change.after:
                    (self._root / change.path).unlink()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and a polite kill until the files are in place."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) is not None]
    handlers = {number: signal.signal(number, lambda caught, _: received.append(caught)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in received[:1]:
            signal.raise_signal(caught)
