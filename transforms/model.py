"""The data that passes between the application and the transforms."""

from __future__ import annotations

import ast
import enum
from dataclasses import dataclass, field
from typing import Protocol

Release = tuple[int, int]
Key = tuple[str, int, int, int, int]  # Names a finding among those of its file: its rule, and where it starts and ends.

# In a notebook's text, a top-level statement that is just this name stands between two cells. No edit crosses it.
CELL_BREAK = "__torch_migrate_cell__"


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

    def parse(self) -> Parsed:
        """Raises SourceError."""


@dataclass(frozen=True)
class Pin:
    """A torch release that a requirements file asks for. It holds for the files in and below that file's folder."""

    path: str
    line: int
    release: Release


@dataclass(frozen=True)
class Era:
    """The torch release that a file was written for, and why that is believed."""

    release: Release
    evidence: str

    @property
    def legacy(self) -> bool:
        return self.release < (0, 4)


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

    @property
    def key(self) -> Key:
        return self.rule, self.line, self.column, self.end_line, self.end_column


@dataclass(frozen=True)
class Outcome:
    """The migration of one file."""

    text: str
    era: Era
    findings: list[Finding] = field(default_factory=list)
