"""Opens a run's projects. One that writes has them to itself, and first finishes the work of a killed run."""

from __future__ import annotations

import contextlib
import os
import posixpath
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from torch_migrate.config import ConfigError
from torch_migrate.sources import journal, pins, staging, writing
from torch_migrate.sources.document import Remark
from torch_migrate.sources.project import Project, StrPath, load_project, paths_by_root
from torch_migrate.transforms.model import Options

_PATIENCE = 120  # Seconds. Nearly every run that holds a project is over by then.


@contextlib.contextmanager
def projects(paths: Iterable[StrPath], options: Options, exclude: list[str], write: bool) -> Iterator[list[Project]]:
    """Raises ConfigError."""
    by_root = paths_by_root(paths)
    with contextlib.ExitStack() as locks:
        for root in sorted(by_root) if write else ():  # In one order, so that two runs never wait for each other.
            locks.enter_context(_locked(root))
        yield [_open(root, named, options, exclude, write) for root, named in by_root.items()]


@contextlib.contextmanager
def _locked(root: Path) -> Iterator[None]:
    """The lock is kept outside the project, so that not even a kill leaves it there."""
    import filelock

    key = staging.digest(os.fsencode(f"{os.path.expanduser('~')}:{root}"))  # Another user could not open this one's.
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"torch-migrate-{key[:32]}.lock"))
    try:
        lock.acquire(timeout=_PATIENCE)
    except filelock.Timeout:
        raise ConfigError(f"another `fix` is at work in {root}: run this one when it has finished") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(lock.lock_file)  # A run that is waiting notices, and makes a new one.
        lock.release()


def _open(root: Path, named: list[Path], options: Options, exclude: list[str], write: bool) -> Project:
    project = load_project(root, named, options, exclude)
    if not os.path.lexists(root / journal.NAME):
        if write:
            staging.discard(root, project.staged)
        return project
    if not write:
        project.warnings[journal.NAME] = Remark("a `fix` was interrupted: run it again to finish")
        return project
    recovery = _recover(project)
    staging.discard(root, project.staged)
    project = load_project(root, named, options, exclude)  # Its files and its pins may be others now.
    project.warnings |= dict.fromkeys(recovery.finished, Remark("written now, to finish a `fix` that was interrupted"))
    if recovery.failures:
        path, reason = next(iter(recovery.failures.items()))
        message = f"a `fix` was interrupted, and {path} may not fit the files that it wrote ({reason})"
        project.errors[journal.NAME] = Remark(message)
    return project


def _recover(project: Project) -> journal.Recovery:
    """Raises ConfigError unless the journal is done with."""
    location = project.root / journal.NAME
    try:
        with writing.uninterrupted():
            recovery = journal.recover(project.root, partial(_may_write, project))
    except journal.Unreadable:
        advice = "restore the project from version control, and delete that file"
        raise ConfigError(f"a `fix` was interrupted, and {location} cannot be read: {advice}") from None
    if recovery.refused:
        raise ConfigError(
            f"{location} would replace {recovery.refused[0]!r}, which this run was not asked to migrate: if a `fix`"
            " of yours was interrupted, run it again as it was; otherwise delete that journal"
        )
    return recovery


def _may_write(project: Project, path: str) -> bool:
    from torch_migrate.transforms.project import packages

    if path in project.targets or path in project.requirements:
        return True
    if project.is_excluded(path):
        return False
    if pins.is_requirements_file(path):  # `--pins` edits those that speak for the code that is named.
        return _has_a_target(pins.folder_of(path), project)
    folder, name = posixpath.split(path)
    is_new_module = name in (f"{each}.py" for each in packages.NAMES) and not os.path.lexists(project.root / path)
    return is_new_module and _has_a_target(folder, project)


def _has_a_target(folder: str, project: Project) -> bool:
    return any(target.startswith(posixpath.join(folder, "")) for target in project.targets)
