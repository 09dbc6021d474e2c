"""Read version pins: torch's says which release the code was written for, and old ones must go once it is migrated.

Every format is read a line at a time, since a note must quote the line to use, and setup.py must not be run.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from torch_migrate.transforms.model import AFTER_LEGACY, LEGACY, MODERN, TODAY, Finding, Kind, Pin, Release

STALE_PIN_RULE = "stale-pin"

_FILE = re.compile(
    r"(?:^|/)(?:[^/]*requirements[^/]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)|(?:environment|conda)[^/]*\.ya?ml"
    r"|env\.ya?ml|setup\.py|setup\.cfg|pyproject\.toml|Pipfile)$"
)

# The oldest release of each package that migrated code is meant for.
_CURRENT: dict[str, Release] = {
    "torch": (2, 6),
    "torchvision": (0, 21),
    "numpy": (2, 0),
    "scipy": (1, 13),
    "pandas": (2, 2),
    "scikit-learn": (1, 5),
    "pillow": (10, 0),
    "python": (3, 10),
}
_NAME = r"(?P<name>(?:py)?torch(?:-cpu|-gpu)?|torchvision|numpy|scipy|pandas|scikit[-_]learn|pillow|python|fastai)"
_VERSION = r"\d[\w.*+]*"
_CLAUSE = rf"(?:===?|~=|!=|[<>]=?|[=^~])[ \t]*{_VERSION}"
_CLAUSES = rf"{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*"
_REQUIREMENT = re.compile(rf"(?i)(?<![\w./-]){_NAME}(?:\[[\w,]*\])?[ \t]*(?P<spec>{_CLAUSES})(?:=\w+)?")
_TOML_KEY = re.compile(
    rf"""(?i)^\s*["']?{_NAME}["']?\s*=\s*(?:\{{.*?version\s*=\s*)?["'](?P<spec>{_CLAUSES}|{_VERSION})["']"""
)
_CONDA_SPACED = re.compile(rf"(?i)(?<=- ){_NAME} +(?P<spec>{_VERSION})")
_WHEEL = re.compile(rf"(?i)(?<![^\s\"'])[^\s\"']*/{_NAME}-(?P<spec>\d[\w.]*)[^\s/\"']*\.whl")


@dataclass(frozen=True)
class Requirement:
    name: str
    line: int
    start: int
    end: int
    code: str
    lowest: Release | None
    highest: Release | None
    replacement: str  # For `code[start:end]`, with `{}` for the version.


def is_requirements_file(path: str) -> bool:
    return _FILE.search(path) is not None


def requirements(text: str) -> Iterator[Requirement]:
    for number, code in enumerate(text.split("\n"), 1):
        if len(code) > 5000:
            continue
        visible = re.sub(r"(?:^|\s)#.*", "", code)
        for pattern in (_TOML_KEY, _WHEEL, _REQUIREMENT, _CONDA_SPACED):
            matches = list(pattern.finditer(visible))
            for match in matches:
                name = re.sub(r"^py(?=torch)|-[cg]pu$", "", match["name"].lower().replace("_", "-"))
                start, end = match.span("spec" if pattern is _TOML_KEY else 0)
                replacement = ("" if pattern is _TOML_KEY else match["name"]) + ">={}"
                yield Requirement(name, number, start, end, code, *_bounds(match["spec"]), replacement)
            if matches:
                break


def _bounds(spec: str) -> tuple[Release | None, Release | None]:
    lowest = highest = None
    for operator, major, minor, rest in re.findall(r"([=~!<>^]*)\s*(\d+)(?:\.(\d+))?([\w.*+]*)", spec):
        release = int(major), int(minor or 0)
        if operator in (">", ">="):
            lowest = release
        elif operator == "<" and not rest.strip(".0"):
            highest = (release[0], release[1] - 1) if release[1] else (release[0] - 1, 99)
        elif operator in ("<", "<="):
            highest = release
        elif operator != "!=":
            whole_major = not minor or (operator == "^" and major != "0") or (operator == "~=" and not rest)
            lowest, highest = release, (release[0], 99) if whole_major else release
    return lowest, highest


def _range(requirement: Requirement) -> tuple[Release, Release] | None:
    """The first and the last release of torch that it admits. None if that is all that matter, as with `>=0.3`."""
    lowest, highest = requirement.lowest, requirement.highest
    if requirement.name == "fastai":
        return (LEGACY, LEGACY) if highest and (0, 6) <= highest < (1, 0) else None
    if highest and highest < AFTER_LEGACY:
        return highest, highest
    if lowest and lowest >= AFTER_LEGACY:
        return lowest, highest or TODAY
    return (LEGACY, highest) if highest and highest < MODERN else None


def pins(path: str, text: str) -> list[Pin]:
    """At most one: torch's own, or else the one that fastai 0.7 implies."""
    found = [r for r in requirements(text) if r.name in ("torch", "fastai") and _range(r)]
    if posixpath.basename(posixpath.dirname(path)) == "requirements":
        path = posixpath.dirname(path)  # These files speak for the folder that holds theirs.
    best = min(found, key=_vagueness, default=None)
    return [Pin(path, best.line, *releases)] if best and (releases := _range(best)) else []


def _vagueness(requirement: Requirement) -> tuple[bool, bool]:
    """fastai 0.7 says more than a range of torch that has both 0.3 and later releases in it."""
    first, last = _range(requirement) or (LEGACY, TODAY)
    return first < AFTER_LEGACY <= last, requirement.name != "torch"


def stale(text: str) -> list[Finding]:
    """A note for each pin that shuts out the releases that migrated code is meant for; torch's first."""
    notes = []
    for found in sorted(requirements(text), key=lambda requirement: requirement.name != "torch"):
        if found.highest is None or re.search(rf"torch-migrate:\s*ignore(?!\[(?![^]]*{STALE_PIN_RULE}))", found.code):
            continue
        if found.name == "fastai" and found.highest < (1, 0):
            message = "this fastai needs torch 0.3"
            help = "drop the pin, put a copy of fastai 0.7 in the project, and migrate it with the rest"
        elif found.highest < _CURRENT.get(found.name, (0, 0)):
            wanted = found.replacement.format("{}.{}".format(*_CURRENT[found.name]))
            message = f"this pin keeps {found.name} at an old release"
            help = f"use `{(found.code[: found.start] + wanted + found.code[found.end :]).strip()}`"
        else:
            continue
        notes.append(Finding(STALE_PIN_RULE, Kind.NOTE, found.line, found.start, found.line, found.end, message, help))
    return notes
