"""What a run gives back, in the user's terms: files, cells, and lines as they are saved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from torch_migrate.sources.document import Remark
from torch_migrate.transforms.model import Era, Finding, Kind


@dataclass(frozen=True)
class Place:
    """Lines count from 1, within the cell if there is one. Columns count characters from 0."""

    line: int
    column: int
    end_line: int
    end_column: int
    code: str  # The first line.
    end_code: str  # The last.
    file_line: int  # In a notebook, the line of its JSON.
    cell: int | None = None


@dataclass(frozen=True)
class LocatedOrigin:
    """What is not known about an undecided place, and where that comes from, as far as it comes from somewhere."""

    cause: str
    path: Path | None = None  # Absolute.
    line: int | None = None  # Within the cell, if there is one.
    file_line: int | None = None  # In a notebook, the line of its JSON.
    cell: int | None = None


@dataclass(frozen=True)
class Located:
    """A finding and where it is. `finding`'s own lines are those of the text that the transforms saw."""

    finding: Finding
    place: Place
    origin: LocatedOrigin | None = None  # Only an undecided place has one.
    strict: bool = False  # It is undecided, and the settings count that as work left.
    is_settled: bool = False  # It asks for a package that the requirements now list. Reports leave it out.

    @property
    def is_left(self) -> bool:
        """Whether a person still has something to do after `fix`."""
        finding = self.finding
        if self.is_settled:
            return False
        if finding.kind is Kind.NOTE:
            return self.strict
        return finding.kind is Kind.MANUAL or not finding.applied


@dataclass
class FileResult:
    path: Path  # Absolute.
    root: Path
    findings: list[Located] = field(default_factory=list)
    era: Era | None = None
    before: bytes | None = None  # Both are None unless the file changes.
    after: bytes | None = None
    written: bool = False
    error: Remark | None = None  # The file was left untouched.
    warnings: list[Remark] = field(default_factory=list)
    review: object = None  # What the reviewer returned, if there was one.
    is_code: bool = True  # False for a requirements file.
    is_new: bool = False  # The run creates it. `before` is then empty.
    summary: list[str] = field(default_factory=list)  # What `--pins` did to a requirements file, and what it left.

    @property
    def changed(self) -> bool:
        return self.after is not None

    @property
    def name(self) -> str:
        """The path to show: relative to the current folder if it is below it."""
        return shown(self.path)


@dataclass
class Report:
    """The results of one run, in order of path."""

    files: list[FileResult] = field(default_factory=list)
    has_run: bool = False  # The code was watched while it ran.

    def findings(self) -> Iterator[tuple[FileResult, Located]]:
        return ((file, located) for file in self.files for located in file.findings if not located.is_settled)

    @property
    def changed(self) -> list[FileResult]:
        return [file for file in self.files if file.changed]

    @property
    def errors(self) -> list[FileResult]:
        return [file for file in self.files if file.error]

    @property
    def has_undecided(self) -> bool:
        return any(located.origin for _, located in self.findings())

    @property
    def work_left(self) -> bool:
        return any(located.is_left for _, located in self.findings())


@dataclass(frozen=True)
class Migration:
    """The migration of one string."""

    text: str
    findings: list[Located]
    era: Era
    warnings: list[Remark]


def shown(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
