"""Read the files that list a project's requirements, keeping the place of each. Nothing in them is run."""

from __future__ import annotations

import posixpath
from importlib import import_module

from torch_migrate.sources import limits
from torch_migrate.sources.listings.model import Listing

# Each reader is loaded when it is needed, since some bring a parser with them.
_READERS = {".py": "setup_script", ".cfg": "setup_cfg", ".toml": "toml", "": "toml", ".yml": "conda", ".yaml": "conda"}


def read(path: str, text: str) -> Listing:
    """`text` has `\\n` line ends. Raises SourceError."""
    reader = _READERS.get(posixpath.splitext(path)[1], "pip")
    try:
        listing: Listing = import_module(f"{__name__}.{reader}").read(text)
    except RecursionError:
        raise limits.too_deep() from None
    listing.entries.sort(key=lambda entry: entry.name_span)
    return listing
