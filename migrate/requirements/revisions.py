"""Decide what becomes of each requirement in a file. The `stale-pin` note and `fix --pins` both ask here."""

from __future__ import annotations

import enum
import re
import sys
from dataclasses import dataclass

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from torch_migrate.requirements import retired
from torch_migrate.requirements.releases import FLOORS, STACK
from torch_migrate.requirements.retired import Wanted
from torch_migrate.sources.listings.model import Entry, Form, Listing, line_end, line_start, version_in
from torch_migrate.sources.listings.specs import normalised
from torch_migrate.sources.pins import STALE_PIN_RULE

_SILENCED = re.compile(rf"torch-migrate:\s*ignore(?![-\w])(?!\[(?![^]]*{STALE_PIN_RULE}))")
_FILE_SILENCED = re.compile(rf"torch-migrate:\s*ignore-file(?!\[(?![^]]*{STALE_PIN_RULE}))")
_CONDA_BUILD_FOLDER = re.compile(r"file://.*(?:/tmp/build/|conda-bld|/home/conda/|/croot|/ci(?:_\w+)?/).*")
_TORCH_SOURCE = re.compile(r"github\.com[/:]pytorch/")
_OLD_CUDA = re.compile(r"cuda\d+")
_FREEZE_LENGTH = 10  # A shorter list of exact pins was probably written by hand.
_PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_PLATFORMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}


class Action(enum.Enum):
    RAISED = "raised"  # To a release that is known to work.
    LOOSENED = "loosened"  # Nothing is known of it, but it is as old as the rest.
    REPLACED = "replaced"
    REMOVED = "removed"
    DEAD = "dead"  # Removed, and nothing provides it any more.


@dataclass(frozen=True)
class Revision:
    entry: Entry
    action: Action
    wanted: Wanted | None = None  # None if it goes.
    reason: str = ""  # Why it goes, or what to do without it.


@dataclass(frozen=True)
class Code:
    """What the code below a file shows, as far as it bears on that file."""

    was_old: bool = False  # This run changes it.
    has_own_fastai: bool = False
    uses_old_fastai: bool = False
    uses_later_torchtext: bool = False
    held_back: tuple[Wanted, ...] = ()  # The old releases that it cannot do without.

    def release_of(self, name: str) -> Wanted | None:
        return next((each for each in self.held_back if each.name == name), None)


class Reviser:
    def __init__(self, listing: Listing, code: Code) -> None:
        self._listing, self._code = listing, code
        self.entries = [entry for entry in listing.entries if not is_silenced(listing, entry) and _is_for_today(entry)]
        self.is_old = any(map(self._shows_age, self.entries))
        self._is_modern = not self.is_old and not code.was_old and any(map(_is_todays_torch, self.entries))
        exact = sum(entry.is_exact for entry in listing.entries)
        self._is_old_freeze = self.is_old and exact >= _FREEZE_LENGTH and exact >= 0.8 * len(listing.entries)

    def revisions(self) -> list[Revision]:
        found = (
            self._removal(entry) or self._replacement(entry) or self._new_versions(entry) for entry in self.entries
        )
        return [revision for revision in found if revision and (revision.wanted or revision.entry.item)]

    def _shows_age(self, entry: Entry) -> bool:
        if entry.name in STACK and not entry.admits_since(STACK[entry.name].oldest):
            return True
        return bool(_OLD_CUDA.fullmatch(entry.name)) or self._is_old_fastai(entry) or self._admits_old_torch(entry)

    def _admits_old_torch(self, entry: Entry) -> bool:
        """A lower bound that migrated code does not keep to. A living project may well support torch 1."""
        if entry.name not in ("torch", "torchvision") or entry.lowest is None:
            return False
        if self._code.was_old:
            return entry.lowest < Version(STACK[entry.name].oldest)
        return entry.lowest < Version("1.0" if entry.name == "torch" else "0.2.2")

    def _is_old_fastai(self, entry: Entry) -> bool:
        return entry.name == "fastai" and (self._code.uses_old_fastai or not entry.admits_since("1.0"))

    def _removal(self, entry: Entry) -> Revision | None:
        if entry.form is Form.ONE_RELEASE and not entry.admits_since(STACK["python"].oldest):
            return Revision(entry, Action.REMOVED, reason="today's torch needs Python 3.10 or later")
        if self._is_old_fastai(entry):
            if self._code.has_own_fastai:
                return Revision(entry, Action.REMOVED, reason="the project has its own copy")
            return Revision(entry, Action.DEAD, reason=retired.OLD_FASTAI_ADVICE)
        if entry.name == "torchtext" and self._is_later_torchtext(entry):
            return Revision(entry, Action.DEAD, reason=retired.LATER_TORCHTEXT_ADVICE)
        if entry.name in retired.DEAD_ENDS and not self._is_modern:
            return Revision(entry, Action.DEAD, reason=retired.DEAD_ENDS[entry.name])
        if entry.form is Form.PIP and entry.name == "python":
            return Revision(entry, Action.REMOVED, reason="pip cannot install it; torch needs Python 3.10 or later")
        if entry.form is not Form.CONDA and entry.written in sys.stdlib_module_names and not self._is_modern:
            return Revision(entry, Action.REMOVED, reason="part of Python 3")
        for reason, names in self._reasons_to_remove(entry):
            if names.fullmatch(entry.name):
                return Revision(entry, Action.REMOVED, reason=reason)
        return None

    def _is_later_torchtext(self, entry: Entry) -> bool:
        is_pinned_later = entry.lowest is not None and entry.lowest >= Version(retired.LATER_TORCHTEXT)
        return is_pinned_later or self._code.uses_later_torchtext

    def _reasons_to_remove(self, entry: Entry) -> list[tuple[str, re.Pattern[str]]]:
        tables = [retired.NEVER_INSTALLS]
        if not self._is_modern:
            tables.append(retired.BACKPORTS)
        if self.is_old:
            tables.append(retired.BROUGHT_BY_OTHERS)
        if self._is_old_freeze:
            tables.append(retired.OF_ONE_MACHINE)
        if self.is_old and entry.form is Form.CONDA:
            tables.append(retired.CONDA_LIBRARIES if entry.is_exact else retired.CONDA_CONFLICTS)
        return [row for table in tables for row in table.items()]

    def _replacement(self, entry: Entry) -> Revision | None:
        if entry.form is Form.PIP and entry.name == "torch" and entry.written.lower() == "pytorch":
            return Revision(entry, Action.REPLACED, Wanted("torch", f">={STACK['torch'].current}"))
        successor = self._code.release_of(entry.name) or retired.SUCCESSORS.get(entry.name)
        if successor is None or (entry.form is Form.CONDA and entry.name in retired.ALIVE_IN_CONDA):
            return None
        if successor.name == entry.name:
            if self._is_modern or _keeps_to(entry, SpecifierSet(successor.versions)):
                return None
        elif normalised(successor.name) in {each.name for each in self.entries}:
            return Revision(entry, Action.REMOVED, reason=f"{successor.name} is listed too")
        return Revision(entry, Action.REPLACED, successor)

    def _new_versions(self, entry: Entry) -> Revision | None:
        if entry.form is Form.ONE_RELEASE:
            return None
        if entry.name in FLOORS and self._is_stale(entry):
            return Revision(entry, Action.RAISED, Wanted(_name_of(entry), f">={FLOORS[entry.name].current}"))
        if _CONDA_BUILD_FOLDER.fullmatch(entry.url):  # As `pip freeze` lists what conda installed.
            return Revision(entry, Action.LOOSENED, Wanted(entry.written))
        if not self.is_old or not is_capped(entry) or entry.url:
            return None
        if entry.name in retired.SUCCESSORS and entry.form is not Form.CONDA:
            return None  # It already has the releases that work.
        if self._code.release_of(entry.name):
            return None
        if (entry.name not in FLOORS and self._is_old_freeze) or (
            entry.form is Form.CONDA and self._is_for_old_python(entry)
        ):
            bound = f">={entry.lowest.base_version}" if entry.lowest else ""
            return Revision(entry, Action.LOOSENED, Wanted(entry.written, bound))
        return None

    def _is_for_old_python(self, entry: Entry) -> bool:
        """conda builds a package for each Python, so an old one is of no use even if its code would still run."""
        names_build = "=" in self._listing.text[entry.versions_span.start : entry.versions_span.end].lstrip("=<>")
        return entry.name not in FLOORS or (entry.is_exact and names_build)

    def _is_stale(self, entry: Entry) -> bool:
        floors = FLOORS[entry.name]
        if not self.is_old:
            return not entry.admits_since(floors.oldest)
        if _TORCH_SOURCE.search(entry.url) and entry.name in STACK:
            return True
        return not entry.admits_since(floors.current) or self._admits_old_torch(entry)


def is_capped(entry: Entry) -> bool:
    return not entry.admits_since("99999999")


def is_silenced(listing: Listing, entry: Entry) -> bool:
    text, start = listing.text, entry.name_span.start
    return bool(_SILENCED.search(text, line_start(text, start), line_end(text, start)) or _FILE_SILENCED.search(text))


def _keeps_to(entry: Entry, allowed: SpecifierSet) -> bool:
    if entry.versions == allowed:
        return True
    if entry.lowest is None or entry.lowest not in allowed:
        return False
    return entry.is_exact or entry.lowest > max(map(version_in, allowed))


def _is_todays_torch(entry: Entry) -> bool:
    return entry.name == "torch" and entry.lowest is not None and entry.lowest >= Version(STACK["torch"].oldest)


def _name_of(entry: Entry) -> str:
    """Builds of torch for one device had names of their own, which went with their channel or index."""
    if entry.name == "torch" and entry.form is Form.CONDA:
        return "pytorch" if entry.written == "torch" else entry.written
    if entry.name in ("torch", "torchvision") and entry.written.lower() != entry.name:
        return entry.name
    return entry.written


def _is_for_today(entry: Entry) -> bool:
    """False if its marker rules out every Python that today's torch runs on."""
    if "python" not in entry.marker or "extra" in entry.marker:
        return True
    pythons = [{"python_version": python, "python_full_version": f"{python}.0"} for python in _PYTHONS]
    platforms = [{"sys_platform": name, "platform_system": system} for name, system in _PLATFORMS.items()]
    try:
        marker = Marker(entry.marker.replace('\\"', '"'))
        return any(marker.evaluate(python | platform) for python in pythons for platform in platforms)
    except ValueError:  # It is not a marker, or compares what cannot be compared.
        return True
