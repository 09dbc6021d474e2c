"""A file's new content waits beside it, under a hidden name, until it is renamed into place."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from torch_migrate.sources.discovery import STAGED_SUFFIX

ABSENT = ""  # In place of the digest of a file that does not exist.
CHANGED = "changed on disk since it was read, so it was not overwritten"


def name_for(path: str) -> str:
    """Short, since the file's own name may be as long as a name can be."""
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}.{digest(os.fsencode(name))[:16]}{STAGED_SUFFIX}"


def digest(data: bytes | None) -> str:
    import hashlib  # It loads OpenSSL, which a run that writes nothing can do without.

    return ABSENT if data is None else hashlib.sha256(data).hexdigest()


def content(location: Path) -> bytes | None:
    """None if there is no such file. Raises OSError."""
    return location.read_bytes() if os.path.lexists(location) else None


def stage(root: Path, path: str, data: bytes) -> None:
    """With the mode and the owner of the file that it is to replace. Raises OSError."""
    location, staged = root / path, root / name_for(path)
    if not os.path.lexists(location):
        create(staged, data, mode=0o666)
        return
    like = location.stat()
    create(staged, data, mode=0o600)
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(staged, like.st_uid, like.st_gid)
    staged.chmod(stat.S_IMODE(like.st_mode))


def create(location: Path, data: bytes, mode: int) -> None:
    """It is on the disk when this returns. Raises OSError."""
    location.unlink(missing_ok=True)
    with open(location, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def install(root: Path, path: str, expected: str) -> str | None:
    """Put the staged content in place, if the file still has this digest. Otherwise gives the reason."""
    try:
        if digest(content(root / path)) != expected:
            return CHANGED
        os.replace(root / name_for(path), root / path)
    except OSError as error:
        return f"cannot write: {error.strerror}"
    return None


def discard(root: Path, paths: Iterable[str]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            (root / path).unlink()
