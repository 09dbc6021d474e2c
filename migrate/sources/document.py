"""A file's content as the transforms see it, and the way back to its bytes and to the places that a user knows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from torch_migrate.sources import exported, limits, magics, stray_bytes, syntax
from torch_migrate.sources.ipython_script import MaskedScript
from torch_migrate.sources.text import Text
from torch_migrate.sources.written import WrittenModule
from torch_migrate.transforms import marks
from torch_migrate.transforms.model import SourceError

# These bear on other files, so a script with one is searched for magics at once. Any other is if it fails to parse.
_SIGNS_OF_IPYTHON = (exported.SIGN, "%run ", " install ")
_IPYTHON = re.compile(r"^[ \t]*(?:[\w.,][\w., ]*=[ \t]*)?(?:!(?!=)|%%?[a-z]|get_ipython\(\)\.)", re.MULTILINE)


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
    python2_kernel: bool
    written: Sequence[WrittenModule]  # What its cells write.

    @property
    def hidden(self) -> list[str]:
        """The magics, shell lines and cells that `text` has only stand-ins for."""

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

    python2_kernel = False
    written: Sequence[WrittenModule] = ()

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
        self._masked: MaskedScript | None = None
        if any(sign in self.text for sign in _SIGNS_OF_IPYTHON):
            self._hide_magics()

    def _hide_magics(self) -> bool:
        """False if there are none, or no more."""
        if self._masked or not _IPYTHON.search(self.text):
            return False
        masked = MaskedScript(self.text)
        if masked.text == self.text:
            return False
        for piece in filter(magics.holds_old_code, masked.hidden):
            line = self.text.count("\n", 0, max(0, self.text.find(piece))) + 1
            self.warnings.append(Remark(magics.NOT_MIGRATED, line))
        self._masked, self.text = masked, masked.text
        return True

    @property
    def hidden(self) -> list[str]:
        return self._masked.hidden if self._masked else []

    def repair(self, *, convert: bool, python2_because: str = "") -> syntax.Repair:
        try:
            return self._repair(convert, python2_because)
        except SourceError as error:
            if self._hide_magics():
                return self.repair(convert=convert, python2_because=python2_because)
            if self._masked is None or error.line is None:
                raise
            rows = self.rows()
            raise SourceError(error.message, rows[min(error.line, len(rows)) - 1].line) from None

    def _repair(self, convert: bool, python2_because: str) -> syntax.Repair:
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
        rows = [Row(None, number, code, number) for number, code in enumerate(self._text.text.split("\n"), 1)]
        return [rows[line - 1] for line in self._masked.file_lines()] if self._masked else rows

    def check(self, old: str, new: str) -> None:
        check_compiles(old, new)

    def render(self, text: str) -> bytes:
        data = self._text.encode(self._masked.unmask(text) if self._masked else text)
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
