"""A look into a folder that may be huge, or unreadable."""

from __future__ import annotations

import itertools
import os
from pathlib import Path


def entries(folder: Path, most: int | None = None) -> list[os.DirEntry[str]]:
    """By name. With `most`, they are the first that the system lists. One that cannot be read has none."""
    try:
        with os.scandir(folder) as listing:
            return sorted(itertools.islice(listing, most), key=lambda entry: entry.name)
    except OSError:
        return []
