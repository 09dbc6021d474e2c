"""What every format of requirements is read into."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version


class Span(NamedTuple):
    """Offsets in a listing's text."""

    start: int
    end: int


class Form(enum.Enum):
    PIP = enum.auto()  # torch==0.3.1
    CONDA = enum.auto()  # pytorch=0.3.1=py36_2
    TABLE = enum.auto()  # torch = "==0.3.1", and python_requires
    ONE_RELEASE = enum.auto()  # A Pipfile's python_version, which cannot be a range.


@dataclass(frozen=True)
class Entry:
    """One requirement. Its extras lie between its two spans, and its marker after them."""

    name: str  # Normalised, and as PyPI has it: `torch` for conda's `pytorch`.
    written: str  # The name as the file spells it.
    versions: SpecifierSet
    form: Form
    name_span: Span  # With a conda channel. For a bare address, all of that.
    versions_span: Span  # With a conda build, or the address after an `@`.
    item: Span | None = None  # What goes if it is removed, with its quotes, marker and hashes. None if it cannot be.
    marker: str = ""
    url: str = ""
    ends_at_comma: bool = False  # It stands without quotes in YAML's brackets.

    @property
    def is_exact(self) -> bool:
        return any(clause.operator == "==" for clause in self.versions)

    @property
    def lowest(self) -> Version | None:
        bounds = (clause for clause in self.versions if clause.operator in ("==", "~=", ">=", ">"))
        return max(map(version_in, bounds), default=None)

    def admits_since(self, version: str) -> bool:
        """Whether that release, or any later one, would do."""
        first = Version(version)
        named = [version_in(clause) for clause in self.versions]
        just_after = [Version(f"{each.base_version}.0.0.1") for each in named]
        candidates = (each for each in (first, *named, *just_after) if each >= first)
        return any(self.versions.contains(each, prereleases=True) for each in candidates)


@dataclass(frozen=True)
class Slot:
    """Where requirements are added, and how."""

    offset: int
    template: str  # For one of them, with `{name}` and `{versions}`.
    form: Form = Form.PIP
    opening: str = ""  # It goes before the first.
    comma_at: int | None = None  # The end of a last item that has no comma yet.
    wrap_at: int | None = None  # In a list with several items to a line: the column at which another line begins.
    is_empty: bool = False  # The brackets have nothing in them, so the first item needs no comma before it.


@dataclass
class Listing:
    text: str
    entries: list[Entry] = field(default_factory=list)
    mentions: list[Entry] = field(default_factory=list)  # They show the code's age, and are not there to be edited.
    includes: list[str] = field(default_factory=list)  # Paths from its folder, of the files that are installed with it.
    slot: Slot | None = None  # None if it has no list that can be added to.
    conda_slot: Slot | None = None
    channels: list[tuple[str, Span]] = field(default_factory=list)
    channel_slot: Slot | None = None  # For the first of a conda environment's channels.
    pip_section: Span | None = None  # The `pip:` of a conda environment, if no option or path is listed under it.
    options: list[tuple[str, Span]] = field(default_factory=list)  # pip's own, such as `--index-url URL`.
    hashes: list[Span] = field(default_factory=list)
    open_tuples: list[Span] = field(default_factory=list)  # The items of each tuple that has no comma after its last.


def version_in(clause: Specifier) -> Version:
    return Version(clause.version.removesuffix(".*"))


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def slot_in_brackets(text: str, bracket: int, items: list[Span]) -> Slot:
    """After the last item of a list in Python or TOML, and laid out like it. `bracket` is where the list opens."""
    if not items:
        inside = bracket + 1
        return Slot(inside, ', "{name}{versions}"', wrap_at=inside - line_start(text, inside), is_empty=True)
    last = items[-1]
    quote = "'" if text[last.end - 1] == "'" else '"'
    new = f"{quote}{{name}}{{versions}}{quote}"
    start = line_start(text, last.start)
    indent = text[start : last.start]
    if indent.strip():
        first_on_line = next(item for item in items if item.start >= start)
        return Slot(last.end, f", {new}", wrap_at=first_on_line.start - start)
    end = line_end(text, last.end)
    rest = text[last.end : end].partition("#")[0].strip()
    if rest not in ("", ","):  # The bracket closes on this line.
        return Slot(last.end, f",\n{indent}{new}")
    return Slot(end, f"\n{indent}{new},", comma_at=None if rest else last.end)
