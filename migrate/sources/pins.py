"""What a requirements file shows of the release of torch that the code was written for."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from torch_migrate.transforms.model import AFTER_LEGACY, LEGACY, MODERN, TODAY, Pin, Release, SourceError, spelled

if TYPE_CHECKING:
    from packaging.specifiers import Specifier, SpecifierSet

STALE_PIN_RULE = "stale-pin"

# `fix --pins` leaves this comment while code waits to be migrated. It speaks in place of the pins, which were raised.
RECORD = "# torch-migrate: what is not yet migrated was written for torch"
RECORD_LINE = re.compile(rf"^{RECORD}(?P<versions>.*)\n?", re.MULTILINE)

_FILE = re.compile(
    r"(?:^|/)(?:[^/]*requirements[^/]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)|(?:environment|conda)[^/]*\.ya?ml"
    r"|env\.ya?ml|setup\.py|setup\.cfg|pyproject\.toml|Pipfile)$"
)
_LAST_MINOR = 99
_CLAUSE = r"(?:[=<>~]=|[=<>]) *\d[\w.*+]*"
_LOOSE_PIN = re.compile(rf"(?<![\w./-])(?:py)?torch *(?P<versions>{_CLAUSE}(?: *, *{_CLAUSE})*)")


def is_requirements_file(path: str) -> bool:
    return _FILE.search(path) is not None


def folder_of(path: str) -> str:
    """The folder that it speaks for: its own, or the one above a folder called `requirements`."""
    folder = posixpath.dirname(path)
    if posixpath.basename(folder) == "requirements":
        return posixpath.dirname(folder)
    return folder


def pins(path: str, text: str) -> list[Pin]:
    """At most one: torch's own, or else the one that fastai 0.7 implies."""
    if not re.search("(?i)torch|fastai", text):
        return []
    found = [(name, line, span) for name, line, versions in _stated(path, text) if (span := _range(name, versions))]
    if not found:
        return []
    _, line, releases = min(found, key=_vagueness)
    if folder_of(path) != posixpath.dirname(path):
        path = posixpath.dirname(path)
    return [Pin(path, line, *releases)]


def record_of(pin: Pin | None) -> str:
    """The comment that reads as this pin, or as none."""
    if pin is None:
        return f"{RECORD} of an unstated release"
    first, last = spelled(pin.release), spelled(pin.latest)
    if pin.latest == TODAY:
        return f"{RECORD}>={first}"
    if first == last:
        return f"{RECORD}=={first}"
    return f"{RECORD}>={first},<={last}"


def _stated(path: str, text: str) -> list[tuple[str, int, SpecifierSet]]:
    """The name, line and versions of each requirement that bears on torch's release."""
    from torch_migrate.sources import listings  # Only a project with such a file pays for loading `packaging`.
    from torch_migrate.sources.listings.specs import versions_of

    if record := RECORD_LINE.search(text):
        return [("torch", text.count("\n", 0, record.start()) + 1, versions_of(record["versions"]))]
    try:
        listing = listings.read(path, text)
    except SourceError:
        return _stated_anywhere(text)
    entries = (entry for entry in (*listing.entries, *listing.mentions) if entry.name in ("torch", "fastai"))
    found = [(entry.name, listing.text.count("\n", 0, entry.name_span.start) + 1, entry.versions) for entry in entries]
    return found or _stated_anywhere(text)


def _stated_anywhere(text: str) -> list[tuple[str, int, SpecifierSet]]:
    """A pin dates the code even where no installer would look, or in a file that none can read."""
    from torch_migrate.sources.listings.specs import versions_of

    matches = (_LOOSE_PIN.search(line.partition("#")[0]) for line in text.split("\n"))
    return [("torch", number, versions_of(match["versions"])) for number, match in enumerate(matches, 1) if match]


def _range(name: str, versions: SpecifierSet) -> tuple[Release, Release] | None:
    """The first and the last release of torch that it admits. None if that is all that matter, as with `>=0.3`."""
    lowest = max((_release(clause) for clause in versions if clause.operator in ("==", "~=", ">=", ">")), default=None)
    highest = min(filter(None, map(_highest, versions)), default=None)
    if name == "fastai":
        return (LEGACY, LEGACY) if highest and (0, 6) <= highest < (1, 0) else None
    if highest and highest < AFTER_LEGACY:
        return highest, highest
    if lowest and lowest >= AFTER_LEGACY:
        return lowest, highest or TODAY
    return (LEGACY, highest) if highest and highest < MODERN else None


def _numbers(clause: Specifier) -> tuple[int, ...]:
    from torch_migrate.sources.listings.model import version_in

    return version_in(clause).release


def _release(clause: Specifier) -> Release:
    major, minor, *_ = *_numbers(clause), 0
    return major, minor


def _highest(clause: Specifier) -> Release | None:
    numbers, (major, minor) = _numbers(clause), _release(clause)
    if clause.operator in (">", ">=", "!="):
        return None
    if clause.operator == "<" and not any(numbers[2:]):
        return (major, minor - 1) if minor else (major - 1, _LAST_MINOR)
    if (clause.operator, len(numbers)) in (("==", 1), ("~=", 2)):
        return major, _LAST_MINOR
    return major, minor


def _vagueness(found: tuple[str, int, tuple[Release, Release]]) -> tuple[bool, bool]:
    """fastai 0.7 says more than a range of torch that has both 0.3 and later releases in it."""
    name, _, (first, last) = found
    return first < AFTER_LEGACY <= last, name != "torch"
