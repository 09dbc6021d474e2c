"""The data that passes between the application and the transforms."""

from __future__ import annotations

import ast
import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple, Protocol

from torch_migrate.transforms.stored import Checkpoints

Release = tuple[int, int]
Key = tuple[str, int, int, int, int]  # Names a finding among those of its file: its rule, and where it starts and ends.

LEGACY = (0, 3)
AFTER_LEGACY = (0, 4)
MODERN = (2, 0)  # Stands for today's torch, where one release has to be named.
OLDEST_SUPPORTED = (2, 6)  # Migrated code is written for this release and later ones.
TODAY = (99, 0)  # The end of a range that has no upper bound.

# In a notebook's text, a top-level statement that is just this name stands between two cells. No edit crosses it.
CELL_BREAK = "__torch_migrate_cell__"
FOREIGN_CELL = "__torch_migrate_foreign_cell__"  # This name stands for a cell that is not Python, or does not parse.
MAGIC = "__torch_migrate_magic__"  # A call of this stands for a magic or a shell line.


def spelled(release: Release) -> str:
    return "{}.{}".format(*release)


class Releases(NamedTuple):
    """Those from `since` up to, and without, `before`."""

    since: Release = (0, 0)
    before: Release = (TODAY[0] + 1, 0)

    def holds(self, release: Release) -> bool:
        return self.since <= release < self.before

    def __str__(self) -> str:
        """Such as "0.3", "before 1.6" or "0.4 and later, before 1.13"."""
        if self.before == AFTER_LEGACY:
            return spelled(LEGACY)
        bounds = []
        if self.since > LEGACY:
            bounds.append(f"{spelled(self.since)} and later")
        if self.before <= TODAY:
            bounds.append(f"before {spelled(self.before)}")
        return ", ".join(bounds) or "any release"


LEGACY_ONLY = Releases(before=AFTER_LEGACY)


class Kind(str, enum.Enum):
    """How far a finding can be trusted."""

    SAFE = "safe"
    ASSUMED = "assumed"
    MANUAL = "manual"
    NOTE = "note"


@dataclass(frozen=True)
class Parsed:
    """A source as Python 3, with `\\n` line ends and no form feeds."""

    text: str
    tree: ast.Module
    python2: bool = False  # It was Python 2 before its syntax was repaired.


class Dialect(enum.Enum):
    """What a file's own code shows of the Python that it was written for."""

    ONLY_2 = enum.auto()  # Python 3 could not even import it.
    TWO = enum.auto()
    THREE = enum.auto()
    EITHER = enum.auto()


# These end the whole run, since the next file would meet them too. Python 3.11 raises a SystemError when it has no
# memory for a call.
EXHAUSTION = (MemoryError, SystemError)


class SourceError(Exception):
    """A file cannot be read, parsed or migrated."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message, line)
        self.message = message
        self.line = line


class Source(Protocol):
    """One file of a project. Parsing is put off, because most of a large tree is of no concern to one file."""

    @property
    def path(self) -> str:
        """Relative to the project's root, with forward slashes."""

    @property
    def raw(self) -> str:
        """The code before any repair, to scan for imports and idioms. Empty if it cannot be read."""

    @property
    def committed(self) -> date | None:
        """A day by which this very text existed, if that is known and was before today's torch."""

    @property
    def dialect(self) -> Dialect:
        """Most files need not be parsed for this."""

    @property
    def checkpoints(self) -> Checkpoints | None:
        """Those of its project. None if it is just a text, with no place on a disk."""

    @property
    def magics(self) -> Magics:
        """Nothing is parsed for this."""

    @property
    def links(self) -> Mapping[str, str]:
        """The symbolic links of its project, each with the path that it leads to in the end."""

    def parse(self, python2_because: str = "") -> Parsed:
        """With a reason, it is Python 2 though its own code does not show it. Raises SourceError."""


class Written(NamedTuple):
    """A module that a notebook's cells write. Its source has a path such as `book.ipynb:cell 2`."""

    destination: str  # The path of the file that they make, which may be among the project's too.
    source: Source


class Magics(NamedTuple):
    """What a file's IPython syntax holds, of which `Source.raw` has only stand-ins."""

    hidden: str = ""  # The magics, shell lines and cells that are not read as Python.
    pin: Pin | None = None  # The torch that it installs.
    written: Sequence[Written] = ()


@dataclass(frozen=True)
class Pin:
    """The releases of torch that a requirements file admits. It holds for the files in and below that file's folder."""

    path: str
    line: int
    release: Release  # The first of them.
    latest: Release


@dataclass(frozen=True)
class Era:
    """The releases of torch that a file could have been written for, and why that is believed.

    `release` is the likeliest, which is enough for an edit that harms no other. `earliest` and `latest` default to it.
    """

    release: Release
    evidence: str
    earliest: Release = (0, 0)
    latest: Release = (0, 0)
    is_presumed: bool = False  # It is taken for today's torch only because nothing suggests an older one.

    def __post_init__(self) -> None:
        if self.earliest == (0, 0):
            object.__setattr__(self, "earliest", self.release)
        object.__setattr__(self, "latest", max(self.latest, self.release))

    @property
    def legacy(self) -> bool:
        """It is 0.3 code, or older."""
        return self.release < AFTER_LEGACY

    @property
    def modern(self) -> bool:
        """Such code runs today as its author meant it to, so no fault is presumed of it without a sign."""
        return self.release >= MODERN

    @property
    def span(self) -> str:
        """Such as "0.3", "0.4 to 1.2" or "1.0 or later"."""
        if self.latest == TODAY:
            return f"{spelled(self.earliest)} or later"
        if self.latest == self.earliest:
            return spelled(self.latest)
        major, minor = self.latest  # A pin such as `<2` ends at the minor release 99.
        return f"{spelled(self.earliest)} to {major}.{'x' if minor == TODAY[0] else minor}"

    def is_within(self, releases: Releases) -> bool:
        return releases.holds(self.earliest) and releases.holds(self.latest)

    def first_among(self, releases: Releases) -> Release | None:
        """The earliest of its releases that is one of these."""
        first = max(self.earliest, releases.since)
        return first if first <= self.latest and releases.holds(first) else None


@dataclass(frozen=True)
class Options:
    select: frozenset[str] = frozenset()  # Empty selects every rule.
    ignore: frozenset[str] = frozenset()
    release: Release | None = None  # --from
    exact: bool = False
    safe_only: bool = False
    strict: bool = False  # An undecided place is work left.

    def enables(self, rule: str) -> bool:
        # Converting a Python 2 file erases the proof that its divisions floored, so those go with it.
        implied = rule == "python2-division" and "python2" in self.select
        return rule not in self.ignore and (not self.select or rule in self.select or implied)


UNDECIDED = "undecided"  # The rule of a note on a place whose meaning may have changed, where nothing shows whether.


@dataclass(frozen=True)
class Origin:
    """Where the knowledge that would decide a place runs out. Places with equal origins are reported together."""

    cause: str  # A phrase for what is not known, such as "the result of `pickle.load`".
    path: str = ""  # Empty if it is nowhere in particular.
    line: int = 0  # In that file's `Parsed.text`.


@dataclass(frozen=True)
class Finding:
    """Lines count from 1 and columns from 0, in characters of `Parsed.text`."""

    rule: str
    kind: Kind
    line: int
    column: int
    end_line: int
    end_column: int
    message: str  # What is wrong; for an assumed edit, also the evidence.
    help: str = ""  # The rewrite, or what to do by hand.
    fixable: bool = False  # It comes with an edit.
    applied: bool = False  # That edit is in `Outcome.text`.
    origin: Origin | None = None  # Only an undecided place has one.
    needs_other_files: bool = False  # Its edit is right only together with edits to files that this run leaves alone.

    @property
    def key(self) -> Key:
        return self.rule, self.line, self.column, self.end_line, self.end_column


@dataclass(frozen=True)
class SharedHelper:
    """A helper as it stands in the module where a package keeps them."""

    name: str
    code: str
    imports: frozenset[str]  # The statements that it needs.


@dataclass(frozen=True)
class Sharing:
    """A file's migration in another form, which imports its helpers and does not define them."""

    text: str
    home: str  # The path of the module that it imports them from. That may not exist yet.
    helpers: frozenset[SharedHelper]


@dataclass(frozen=True)
class Outcome:
    """The migration of one file."""

    text: str
    era: Era
    findings: list[Finding] = field(default_factory=list)
    sharing: Sharing | None = None  # If `text` defines a helper that its package could keep.
