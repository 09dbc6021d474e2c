"""Puts a new file in place in one step, and loses no file in doing so."""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from torch_migrate.checkpoints.nodes import Unreadable

PARTIAL_SUFFIX = ".torch-migrate-part"


@contextlib.contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A hidden file beside it, which is gone afterwards. If the process is killed, the next one takes it over."""
    name = hashlib.sha256(os.fsencode(destination.name)).hexdigest()[:16]  # Its own may be as long as a name can be.
    partial = destination.with_name(f".{name}{PARTIAL_SUFFIX}")
    partial.unlink(missing_ok=True)
    try:
        partial.touch(0o600, exist_ok=False)
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def flush(partial: Path) -> os.stat_result:
    with open(partial, "rb+") as file:
        os.fsync(file.fileno())
        return os.fstat(file.fileno())


def check_unchanged(path: Path, before: os.stat_result) -> None:
    now = path.stat()
    if (now.st_ino, now.st_size, now.st_mtime_ns) != (before.st_ino, before.st_size, before.st_mtime_ns):
        raise Unreadable("another program wrote to it meanwhile, so it was left as it is")


def replace(path: Path, partial: Path) -> Path:
    """Gives the name under which the original is kept."""
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(partial, path.stat().st_uid, path.stat().st_gid)
    shutil.copymode(path, partial)
    backup = backup_name(path)
    if not os.path.lexists(backup):
        _link(path, backup)
    os.replace(partial, path)
    return backup


def create(path: Path, partial: Path, like: Path) -> None:
    partial.chmod(like.stat().st_mode & 0o666 | 0o200)
    _link(partial, path)


def backup_name(path: Path) -> Path:
    """NAME.orig; or NAME.1.orig and so on, if that holds something else."""
    numbered = (f"{path.name}.{number}.orig" for number in itertools.count(1))
    names = map(path.with_name, itertools.chain([f"{path.name}.orig"], numbered))
    return next(name for name in names if not os.path.lexists(name) or _is_copy(name, path))


def _is_copy(copy: Path, path: Path) -> bool:
    return copy.is_file() and not copy.is_symlink() and filecmp.cmp(copy, path, shallow=False)


def _link(path: Path, new: Path) -> None:
    """Gives the file a name that nothing has. Where there are no hard links, as on FAT, it loses its old one."""
    try:
        os.link(path, new)
    except OSError:
        if os.path.lexists(new):
            raise
        os.rename(path, new)
