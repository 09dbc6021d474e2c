"""A file's content as the transforms see it, and the way back to its bytes and to the places that a user knows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from torch_migrate.sources import limits, stray_bytes, syntax
from torch_migrate.sources.text import Text
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import SourceError


class Row(NamedTuple):
    """What a line of a document's text is to the user."""

    cell: int | None
    line: int  # In the cell, if there is one.
    code: str
    file_line: int


@dataclass(frozen=True)
class Remark:
    """An error or a warning about a file."""

    message: str
    line: int | None = None
    cell: int | None = None


class Document(Protocol):
    data: bytes
    text: str  # Before any repair. `repair` may still hide the cells that do not parse.
    warnings: list[Remark]
    has_stray_bytes: bool  # If so, `text` has stand-ins for them, which no report may show.

    def repair(self, *, convert: bool, python2_because: str = "") -> syntax.Repair: ...

    def rows(self) -> list[Row]:
        """One for each line of `text`, and one for the end."""

    def check(self, old: str, new: str) -> None:
        """Raise SourceError unless `new` compiles as well as `old` did."""

    def render(self, text: str) -> bytes:
        """The file's bytes for a new version of the text."""

    def headed(self, comments: Iterable[str]) -> bytes:
        """The file's bytes with these lines at the top of its code."""


class Script:
    """A Python file."""

    def __init__(self, content: bytes | str) -> None:
        limits.check_size(len(content), limits.MAX_CODE_BYTES, "code")
        self._text = Text.of(content) if isinstance(content, str) else Text.decode(content)
        self.data = self._text.mark + self._text.body
        self.text = self._text.text
        self.has_stray_bytes = self._text.has_stray_bytes
        self.warnings = []
        if self.has_stray_bytes:
            message = f"Python cannot run this file: {stray_bytes.CAUSE}. It keeps its bytes; {stray_bytes.REMEDY}"
            self.warnings.append(Remark(message))

    def repair(self, *, convert: bool, python2_because: str = "") -> syntax.Repair:
        if not self.has_stray_bytes:
            return syntax.repair(self.text, convert=convert, python2_because=python2_because)
        stray_bytes.check_backslashes(self.text)
        try:
            return syntax.repair(self.text, convert=convert, python2_because=python2_because)
        except SourceError as error:
            # Half of a character can read as a brace or a bracket.
            message = f"{error.message} (perhaps because {stray_bytes.CAUSE}; {stray_bytes.REMEDY})"
            raise SourceError(message, error.line) from None

    def rows(self) -> list[Row]:
        return [Row(None, number, code, number) for number, code in enumerate(self.text.split("\n"), 1)]

    def check(self, old: str, new: str) -> None:
        check_compiles(old, new)

    def render(self, text: str) -> bytes:
        data = self._text.encode(text)
        if self._text.encoding != "utf-8" and not self.has_stray_bytes and Text.decode(data).has_stray_bytes:
            raise SourceError("an edit would displace the coding line")
        return data

    def headed(self, comments: Iterable[str]) -> bytes:
        return self.render(marks.headed(self.text, comments))


def quotable(document: Document, text: str) -> str:
    """Make text that may quote the document's code fit for a report."""
    return stray_bytes.readable(text) if document.has_stray_bytes else text


def check_compiles(old: str, new: str) -> None:
    """Code that only parsed before, such as a `return` outside a function, must still parse."""
    error = syntax.compile_error(new)
    if error and not (syntax.compile_error(old) and syntax.parse_as_python3(new)):
        code = (error.text or "").strip()[:80]
        raise SourceError(f"the migrated code would not compile, which is a bug in torch-migrate: {error.msg}: {code}")
