"""Finds the checkpoints that a project's code names, for `fix`. Most runs ask for none, and so pay for nothing."""

from __future__ import annotations

import os
import re
from functools import cached_property
from pathlib import Path

from torch_migrate import folders
from torch_migrate.transforms.stored import Stored

# A search that is not told how the name ends goes by these, since it cannot open every image of a data set.
_SUFFIXES = (".pt", ".pth", ".tar", ".h5", ".ckpt", ".chkpt", ".pkl", ".pickle", ".bin", ".model", ".t7", ".torch")
_MOST_ENTRIES = 20_000  # Of folders, the shallowest first. A checkpoint beyond them is as good as absent.
_MOST_READ = 8  # For one pattern. The checkpoints of a run's epochs are alike.
_SKIPPED = ("site-packages", "node_modules", "__pycache__")


class Catalog:
    """The transforms' `Checkpoints`. Paths are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[tuple[str, int, int], Stored | None] = {}  # By path and version, since a server lives long.

    def at(self, path: str) -> Stored | None:
        location = self._root / path
        if not os.path.isfile(location):
            return None
        from torch_migrate.checkpoints.survey import survey

        try:
            status = location.stat()
            version = path, status.st_mtime_ns, status.st_size
            if version not in self._read:
                self._read[version] = survey(location, path)
        except OSError:
            return None
        return self._read[version]

    def matching(self, pattern: str) -> list[Stored]:
        paths = [path for path in self._files if re.fullmatch(pattern, path)]
        if pattern.endswith(".*"):
            paths = [path for path in paths if path.endswith(_SUFFIXES)]
        return [file for file in map(self.at, paths[:_MOST_READ]) if file]

    @cached_property
    def _files(self) -> list[str]:
        found: list[str] = []
        waiting, seen = [""], 0
        for folder in waiting:
            entries = folders.entries(self._root / folder, _MOST_ENTRIES - seen)
            seen += len(entries)
            if any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
                continue
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _SKIPPED:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{folder}{entry.name}/")
                else:
                    found.append(folder + entry.name)
        return found
