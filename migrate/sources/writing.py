"""Write a project's migrated files as one step.

A file's migration depends on the old text of the others, so a half-written project could not be finished by
analysing it again. New contents are first staged beside their files, then a journal lists them, and only then are they
renamed into place. A run that finds a journal completes it; staged files without one are thrown away.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import stat
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from torch_migrate.sources.discovery import STAGED_SUFFIX

JOURNAL = ".torch-migrate-journal"
_CHANGED = "changed on disk since it was read, so it was not overwritten"
_ABSENT = ""  # In the journal, in place of the digest of a file that is to be created.
_MAY_CREATE = re.compile(r"([^./][^/]*/)*[^./][^/]*\.(py|txt)")


class Change(NamedTuple):
    path: str
    before: bytes | None  # None creates the file.
    after: bytes


def why_unwritable(location: Path) -> str | None:
    try:
        if not location.stat().st_mode & 0o222 or not os.access(location, os.W_OK):  # Root respects the mode too.
            return "the file is read-only"
    except OSError:
        return None  # Reading it will say why.
    return None if os.access(location.parent, os.W_OK) else "its folder is read-only"


def commit(root: Path, groups: Iterable[Sequence[Change]]) -> dict[str, str]:
    """Write each group wholly or not at all. Returns, for each path that was not written, the reason."""
    failures: dict[str, str] = {}
    ready: list[Change] = []
    with _uninterrupted():
        for group in groups:
            if failure := _stage(root, group):
                path, reason = failure
                failures.update({change.path: f"not written, as it goes with {path}" for change in group})
                failures[path] = reason
                discard(root, (_staged_name(change.path) for change in group))
            else:
                ready += group
        digests = {change.path: _digest(change.before) for change in ready}
        if len(ready) > 1:
            try:
                _create(root / (JOURNAL + STAGED_SUFFIX), json.dumps(digests).encode())
                os.replace(root / (JOURNAL + STAGED_SUFFIX), root / JOURNAL)
            except OSError as error:
                discard(root, [JOURNAL + STAGED_SUFFIX, *map(_staged_name, digests)])
                return failures | dict.fromkeys(digests, f"cannot write a journal in {root}: {error.strerror}")
        return failures | _install(root, digests)


def recover(root: Path) -> tuple[list[str], dict[str, str]]:
    """Complete the journal of a run that was killed. Returns the paths written, and the failures as `commit` does."""
    try:
        entries = dict(json.loads((root / JOURNAL).read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return [], {}
    except (OSError, ValueError, TypeError):
        return [], {JOURNAL: "cannot be read: restore the project from version control, and delete this file"}
    pending = {path: digest for path, digest in entries.items() if _is_pending(root, str(path), digest)}
    with _uninterrupted():
        failures = _install(root, pending)
    return [path for path in pending if path not in failures], failures


def discard(root: Path, paths: Iterable[str]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            (root / path).unlink()


def _is_pending(root: Path, path: str, digest: object) -> bool:
    """A journal can come with a clone, so it gets no say outside the project, and creates only what a run could."""
    files = [root / _staged_name(path)]
    if digest != _ABSENT:
        files.append(root / path)
    elif not _MAY_CREATE.fullmatch(path):
        return False
    return all(os.path.isfile(file) and file.resolve() == file and file.is_relative_to(root) for file in files)


def _stage(root: Path, group: Sequence[Change]) -> tuple[str, str] | None:
    for change in group:
        location, staged = root / change.path, root / _staged_name(change.path)
        try:
            if _content(location) != change.before:
                return change.path, _CHANGED
            if change.before is None:
                _create(staged, change.after, mode=0o666)
            else:
                _create(staged, change.after, location.stat())
        except OSError as error:
            return change.path, f"cannot write: {error.strerror}"
    return None


def _content(location: Path) -> bytes | None:
    return location.read_bytes() if os.path.lexists(location) else None


def _create(location: Path, data: bytes, like: os.stat_result | None = None, mode: int = 0o600) -> None:
    location.unlink(missing_ok=True)
    with open(location, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if like:
        if hasattr(os, "chown"):
            with contextlib.suppress(OSError):
                os.chown(location, like.st_uid, like.st_gid)
        location.chmod(stat.S_IMODE(like.st_mode))


def _install(root: Path, digests: dict[str, str]) -> dict[str, str]:
    failures = {}
    for path, digest in digests.items():
        try:
            if _digest(_content(root / path)) == digest:
                os.replace(root / _staged_name(path), root / path)
            else:
                failures[path] = _CHANGED
        except OSError as error:
            failures[path] = f"cannot write: {error.strerror}"
    discard(root, [JOURNAL, *map(_staged_name, failures)])
    return failures


def _staged_name(path: str) -> str:
    """Short, since the file's own name may be as long as a name can be."""
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}.{_digest(os.fsencode(name))[:16]}{STAGED_SUFFIX}"


def _digest(data: bytes | None) -> str:
    import hashlib  # It loads OpenSSL, which a run that writes nothing can do without.

    if data is None:
        return _ABSENT
    return hashlib.sha256(data).hexdigest()


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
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
