"""Finds Python scripts that have no suffix. Only opening a file shows that, and data folders have millions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

_HOMES = {"bin", "scripts", "script", "tools"}
# A folder with more names like a command's than these holds data. The first is for a folder where scripts are likely.
_MOST_WHERE_LIKELY = 500
_MOST_ELSEWHERE = 20


def may_name_script(name: str) -> bool:
    return "." not in name and not name[:1].isdigit()


def is_in_usual_place(path: str) -> bool:
    """It is named like a script, and is at the root or in a folder that is named for scripts."""
    folder, _, name = path.rpartition("/")
    return may_name_script(name) and (not folder or folder.rpartition("/")[2] in _HOMES)


def scripts_among(files: Sequence[os.DirEntry[str]], folder: str, has_code: bool) -> list[os.DirEntry[str]]:
    """`files` are those of `folder`, which is relative to the root, that `may_name_script` admits."""
    if folder.rpartition("/")[2] in _HOMES:
        suspects = list(files)
    elif has_code or "/" not in folder:
        suspects = list(files) if len(files) <= _MOST_WHERE_LIKELY else []
    elif len(files) <= _MOST_ELSEWHERE:
        suspects = [file for file in files if os.access(file.path, os.X_OK)]
    else:
        suspects = []
    return [file for file in suspects if is_script(Path(file.path))]


def is_script(location: Path) -> bool:
    try:
        if not location.is_file():
            return False
        with location.open("rb") as file:
            first = file.readline(200).removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return False
    return first.startswith(b"#!") and b"python" in first
