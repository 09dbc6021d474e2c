"""The list of staged files that lets a later run finish the writing of one that was killed.

It is a JSON object: for each path, the SHA-256 of the content that its staged file is to replace, or "" if it is to be
created. A journal can come with a clone, so it has a say only over what the run that finds it could write anyway.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from torch_migrate.sources import staging
from torch_migrate.sources.discovery import STAGED_SUFFIX

NAME = ".torch-migrate-journal"


class Unreadable(Exception):
    pass


class Recovery(NamedTuple):
    finished: list[str]
    failures: dict[str, str]  # With the reason. Their staged files are gone.
    refused: list[str]  # While there is one of these, the journal is kept.


def write(root: Path, digests: Mapping[str, str]) -> None:
    """It replaces any other at once. Raises OSError."""
    try:
        staging.create(root / (NAME + STAGED_SUFFIX), json.dumps(digests).encode(), mode=0o600)
        os.replace(root / (NAME + STAGED_SUFFIX), root / NAME)
    except OSError:
        staging.discard(root, [NAME + STAGED_SUFFIX])
        raise


def recover(root: Path, may_write: Callable[[str], bool]) -> Recovery:
    """Complete the journal, if there is one. Raises Unreadable."""
    pending = {path: digest for path, digest in _read(root).items() if _is_staged(root, path)}
    recovery = Recovery([], {}, [])
    for path, digest in pending.items():
        if not may_write(path):
            recovery.refused.append(path)
        elif reason := staging.install(root, path, digest):
            recovery.failures[path] = reason
        else:
            recovery.finished.append(path)
    if not recovery.refused:
        staging.discard(root, [NAME])
    staging.discard(root, map(staging.name_for, recovery.failures))
    return recovery


def _read(root: Path) -> dict[str, str]:
    if not os.path.lexists(root / NAME):
        return {}
    if not os.path.isfile(root / NAME):
        raise Unreadable
    try:
        entries = json.loads((root / NAME).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise Unreadable from error
    if not isinstance(entries, dict) or not all(isinstance(digest, str) for digest in entries.values()):
        raise Unreadable
    return entries


def _is_staged(root: Path, path: str) -> bool:
    """Within the project, and not by way of a link."""
    try:
        staged = root / staging.name_for(path)
    except UnicodeError:
        return False
    return os.path.isfile(staged) and staged.resolve() == staged and staged.is_relative_to(root)
