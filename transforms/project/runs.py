"""`%run FILE` leaves that file's names behind, so it is read as a star import.

The import names no real module: it holds the path, in hexadecimal. It is relative, so nothing takes it for a package.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection

from torch_migrate.transforms.project import loading

_PREFIX = "__torch_migrate_run_"
STAND_IN = re.compile(rf"from \.{_PREFIX}(\d+)_\w* import \*")  # Its group is the number.


def stand_in(number: int, target: str) -> str:
    """`target` is the path as the magic gives it. `number` tells one magic from another."""
    return f"from .{_PREFIX}{number}_{target.encode('utf-8', 'replace').hex()} import *"


def is_run(dotted: str) -> bool:
    return dotted.startswith(_PREFIX)


def files_meant(dotted: str, runner: str, paths: Collection[str]) -> list[str]:
    """Of these `paths`, those that a stand-in in the file `runner` may mean."""
    target = bytes.fromhex(dotted.rpartition("_")[2]).decode()
    names = [target, f"{target}.py"]  # IPython adds the suffix.
    for name in names:
        if found := [path for path in loading.places(name, runner) if path in paths]:
            return found[:1]
    # It may follow a `%cd`, or start with a folder that is on another machine.
    file_names = set(map(posixpath.basename, names))
    return [path for path in paths if posixpath.basename(path) in file_names]
